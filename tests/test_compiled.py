"""numba's disk cache watches only a function's own file, so a value from another module would go stale in it."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = [
    path
    for package in ("streamfilter", "trainer")
    for path in sorted((ROOT / package).rglob("*.py"))
    if "@compiled" in path.read_text()
]


def borrowed(source):
    """The names from our other modules that compiled functions use, directly or through their module's constants."""
    tree = ast.parse(source)

    def used(nodes):
        return {name.id for node in nodes for name in ast.walk(node) if isinstance(name, ast.Name)}

    imports = [node for node in tree.body if isinstance(node, ast.ImportFrom)]
    foreign = {a.asname or a.name for n in imports if n.module.startswith(("streamfilter", "trainer")) for a in n.names}
    for node in tree.body:
        if isinstance(node, ast.Assign) and used([node.value]) & foreign:
            foreign |= used(node.targets)
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    kernels = [node for node in functions if any(name.startswith("compiled") for name in used(node.decorator_list))]
    return used(statement for kernel in kernels for statement in kernel.body) & foreign


@pytest.mark.parametrize("path", MODULES, ids=lambda path: str(path.relative_to(ROOT)))
def test_a_compiled_function_uses_nothing_from_another_module(path):
    assert not borrowed(path.read_text()), "pass these as arguments"


def test_a_borrowed_constant_is_noticed():
    assert borrowed("from trainer.x import A\nB = A + 1\n@compiled\ndef f(): return B") == {"B"}
