"""Describes the fields of records and settings by the docstrings under them.

Pydantic's `use_attribute_docstrings` would read the source whenever a class is defined. Only a JSON schema needs it.
"""

import ast
import inspect
import textwrap
from contextlib import suppress
from itertools import pairwise
from typing import Any


def describe_fields(schema: dict[str, Any], model: type) -> None:
    """A `json_schema_extra` that gives each property its field's docstring."""
    properties = schema.get("properties", {})
    for cls in model.__mro__:
        if getattr(cls, "model_fields", None):
            for name, text in _docstrings(cls).items():
                properties.get(name, {}).setdefault("description", text)


def _docstrings(cls: type) -> dict[str, str]:
    found = {}
    with suppress(OSError, TypeError):  # a class that was made at run time has no source
        definition: Any = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0]
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    found[name] = inspect.cleandoc(text)
    return found
