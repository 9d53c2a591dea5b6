"""Reads a command's help from its source, since importing every command would make `--help` slow."""

import ast
from functools import cache
from importlib.util import find_spec
from pathlib import Path


def help_of(module: str, name: str) -> str | None:
    """A function's docstring, or the `help` given to a `typer.Typer`. None if the source does not show it."""
    for node in _statements(module):
        match node:
            case ast.FunctionDef() if node.name == name:
                return ast.get_docstring(node)
            case ast.Assign(targets=[ast.Name(id=target)], value=ast.Call(keywords=keywords)) if target == name:
                texts = (keyword.value for keyword in keywords if keyword.arg == "help")
                return next((str(text.value) for text in texts if isinstance(text, ast.Constant)), None)
    return None


@cache
def _statements(module: str) -> list[ast.stmt]:
    origin = (spec := find_spec(module)) and spec.origin
    return ast.parse(Path(origin).read_bytes()).body if origin and origin.endswith(".py") else []
