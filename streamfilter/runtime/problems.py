"""What a service finds wrong, left in the data folder for `status`, which runs in another process."""

import json
import logging
import time

from streamfilter.settings import Settings

log = logging.getLogger(__name__)

_FORMAT = 1
_STALE_SECONDS = 86_400


def record(settings: Settings, name: str, problems: list[str]) -> None:
    """Replace the sentences kept under a name such as `feeds`. They lapse after a day, unless recorded again."""
    path = settings.data_dir / "problems" / f"{name}.json"
    try:
        if not problems:
            path.unlink(missing_ok=True)
            return
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps({"format": _FORMAT, "at": time.time(), "problems": problems}))
        partial.replace(path)
    except OSError as error:  # the service's own work matters more
        log.warning("cannot leave word for `status` in %s: %s", path, error.strerror)


def recorded(settings: Settings, now: float) -> list[str]:
    """The sentences of every service that shares this data folder."""
    found: list[str] = []
    for path in sorted(settings.data_dir.glob("problems/*.json")):
        try:
            content = json.loads(path.read_text())
            found += content["problems"] if content["at"] > now - _STALE_SECONDS else []
        except FileNotFoundError:
            pass  # it was put right just now
        except (OSError, ValueError, KeyError):
            found.append(f"{path} cannot be read.")
    return found
