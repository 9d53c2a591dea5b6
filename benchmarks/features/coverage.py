"""Which commands and routes no case times, found from the product itself so that a new one is not missed."""

import re
from collections.abc import Iterator

import typer

from benchmarks.features import cases, routes
from streamfilter.cli.main import app
from streamfilter.runtime import PATHS
from streamfilter.web.app import ROUTERS


def left_out() -> Iterator[str]:
    """A line for each reason, and one for whatever has neither a case nor a reason."""
    reasons = cases.LEFT_OUT | routes.LEFT_OUT
    timed = {name for case in cases.CASES for name in re.findall(r"`(.+?)`", case.feature)} | routes.timed_routes()
    lines = (line for case in cases.CASES for line in getattr(case.run, "lines", ()))
    timed |= {" ".join(line.split()[:2]) for line in lines}
    missing = {*_commands(typer.main.get_command(app)), *_routes()}.difference(timed, *reasons.values())
    for reason, names in (reasons | {"NO CASE YET": sorted(missing)}).items():
        if names:
            yield f"{', '.join(f'`{name}`' for name in names)}: {reason}"


def _commands(group, prefix: str = "") -> Iterator[str]:
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from _commands(command, f"{name} ") if hasattr(command, "list_commands") else [prefix + name]


def _routes() -> Iterator[str]:
    yield from (f"GET {path}" for path in PATHS)
    for route in (route for router in ROUTERS for route in router.routes):
        yield from (routes.pattern(f"{method} {route.path}") for method in route.methods)
