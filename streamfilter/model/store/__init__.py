"""Models on disk or in object storage: the bundle format, the store that versions bundles, and a watcher of it."""

from streamfilter.model.store.store import ModelStore, Summary, serial

__all__ = ["ModelStore", "Summary", "serial"]
