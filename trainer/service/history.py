"""Detects an interventions topic that has lost records. A model of the rest would quietly forget members."""

from streamfilter.bus import Bus
from streamfilter.model.store import Summary
from streamfilter.settings import Settings
from trainer.corpus import Corpus


def lost_history(bus: Bus, settings: Settings, corpus: Corpus, latest: Summary | None, learnt_to: int) -> str | None:
    """Why the interventions topic cannot be the whole history, if it cannot. `latest` read it up to `learnt_to`."""
    topic = bus.topics.interventions
    start, end = max(bus.bounds(topic).values(), default=(0, 0))
    cure = "Publish the whole history again"
    if start > settings.history_start:
        return (
            f"the topic {topic} has lost history: its records before offset {start} are gone. {cure}, "
            f"then set history_start to {start}"
        )
    if latest is not None and settings.gate and end < learnt_to:
        held, learnt = corpus.summary()["interventions"], latest.info.get("interventions", 0)
        if held < learnt:
            return (
                f"the topic {topic} has lost history: it was replaced or cut short, and holds {held:,} speeches where "
                f"model {latest.version} learnt from {learnt:,}. {cure}"
            )
    return None
