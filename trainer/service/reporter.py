"""Reports what the trainer has done: in the model store, in its metrics and as dead letters."""

import logging
from collections.abc import Sequence

from streamfilter.bus import Bus, Message
from streamfilter.bus.dead_letters import dead_letter, read_dead_letters
from streamfilter.errors import ModelError, RecordError
from streamfilter.model.store import ModelStore
from streamfilter.model.store.training import Training
from trainer.service.metrics import Metrics

log = logging.getLogger(__name__)
_LEVELS = {"published": logging.INFO, "refused": logging.WARNING, "failed": logging.ERROR}


class Reporter:
    """Keeps the `TrainerState` in the store, and the metrics in step with it."""

    def __init__(self, store: ModelStore, metrics: Metrics) -> None:
        self._store, self._metrics = store, metrics
        self.state = store.trainer_state()
        self._dead_lettered: set[tuple[str, int, int]] | None = None
        metrics.show(self.state.training, self.state.live)

    def update(self, **fields: object) -> None:
        """Change and save the state. If the store cannot be written to, the next update saves this one too."""
        if (state := self.state.model_copy(update=fields)) == self.state:
            return
        self.state = state
        self._metrics.show(state.training, state.live)
        self.save()

    def save(self) -> None:
        try:
            self._store.save_trainer_state(self.state)
        except (ModelError, OSError) as error:
            log.error("cannot save the trainer's state: %s", error)

    def trained(self, training: Training) -> None:
        fields = {"outcome": training.outcome, "version": training.version, "seconds": round(training.seconds, 2)}
        log.log(_LEVELS[training.outcome], "training %s: %s", training.outcome, training.reason, extra=fields)
        self.update(training=training)
        self._metrics.count(training)

    def reject(self, bus: Bus, bad: Sequence[tuple[Message, RecordError]]) -> None:
        """Give each bad record one dead letter, though every start meets it again.

        The saved marks outlive the dead letters, which expire. The letters cover a kill before the marks were saved.
        """
        marks = dict(self.state.reported)
        new = [(message, error) for message, error in bad if not _within(message, marks.get(_partition(message)))]
        if not new:
            return
        if self._dead_lettered is None:
            letters = read_dead_letters(bus, since=min(message.timestamp for message, _ in new))
            own = (bus.topics.interventions, bus.topics.feedback, bus.topics.authored)
            self._dead_lettered = {
                (each.topic, each.partition, each.offset) for _, each in letters if each.topic in own
            }
        unsent = [(message, error) for message, error in new if message[:3] not in self._dead_lettered]
        bus.publish([dead_letter(bus.topics, message, error) for message, error in unsent])
        self._metrics.rejected.inc(len(unsent))
        if unsent:
            first, error = unsent[0]
            log.warning("%d bad records, from %s offset %d: %s", len(unsent), first.topic, first.offset, error)
        for message, _ in new:
            _, timestamp = marks.get(_partition(message), (0, 0))
            marks[_partition(message)] = (message.offset, max(timestamp, message.timestamp))
        self.update(reported=marks)


def _partition(message: Message) -> str:
    return f"{message.topic}/{message.partition}"


def _within(message: Message, mark: tuple[int, float] | None) -> bool:
    """Whether the message was already reported. The time tells a topic that was made anew from the old one."""
    return mark is not None and message.offset <= mark[0] and message.timestamp <= mark[1]
