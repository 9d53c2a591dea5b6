"""The --since flag, and times as commands print them."""

import datetime as dt
from typing import Any

import typer


def _moment(text: str) -> float:
    try:
        moment = dt.datetime.fromisoformat(text.strip())
        return moment.timestamp() if moment.year > 1970 else 0.0
    except (ValueError, OverflowError):
        raise typer.BadParameter("write it as YYYY-MM-DD, or as YYYY-MM-DDTHH:MM") from None


def since_option(help: str) -> Any:
    """A local date or time, which the command gets in seconds since the epoch."""
    return typer.Option("--since", parser=_moment, metavar="DATE", help=help, show_default=False)


def local_time(timestamp: float) -> str:
    return f"{dt.datetime.fromtimestamp(timestamp):%Y-%m-%d %H:%M:%S}"
