"""A trainer that is stepped by hand, under a clock that the tests move."""

from contextlib import ExitStack

from streamfilter.bus import Outgoing
from streamfilter.demo import parliament
from streamfilter.members import member_message
from streamfilter.model.store import ModelStore
from streamfilter.runtime import Service
from trainer.methods import make_fitter
from trainer.service import Trainer
from trainer.service.models import Models
from trainer.service.process import ModelProcess

SPEECHES = parliament.speeches(24)


class InThisProcess(ModelProcess):
    """Starts no child, which is quicker, and lets a test watch and disturb the fits."""

    def __init__(self, settings, service):
        super().__init__(settings, service)
        self.models = Models(settings, lambda done, total: service.beat())


class Rig:
    """N is 10, T is 300 s, and an import is over after 5 s."""

    def __init__(self, settings, bus):
        self.settings, self.bus = settings.model_copy(update={"retrain_after": 10, "language": "en"}), bus
        self.store, self.now, self.stack = ModelStore(settings.models_location), 0.0, ExitStack()
        self.fits, self.during_fit, self.corpus = 0, lambda: None, None

    def watch_fits(self, monkeypatch):
        monkeypatch.setattr("trainer.service.loop.ModelProcess", InThisProcess)
        monkeypatch.setattr("trainer.gate.gate.make_fitter", self.make_fitter)

    def make_fitter(self, *arguments, **choices):
        rig, fitter = self, make_fitter(*arguments, **choices)

        class Counted:
            def fit(self, corpus, progress):
                rig.fits, rig.corpus = rig.fits + 1, corpus
                rig.during_fit()
                return fitter.fit(corpus, progress=progress)

        return Counted()

    def start(self, **changes):
        self.stack.close()
        self.service = Service("trainer", clock=lambda: self.now)
        settings = self.settings.model_copy(update=changes)
        self.trainer = self.stack.enter_context(Trainer(settings, self.bus, self.service, lambda: self.now))
        return self.wait(5)

    def wait(self, seconds):
        """Read everything, let time pass, and return how many versions there are."""
        self.trainer.step()
        self.trainer.step()
        self.now += seconds
        self.trainer.step()
        return len(self.store.versions())

    def send(self, speeches):
        self.bus.publish(Outgoing(self.bus.topics.interventions, speech.id, speech.dump()) for speech in speeches)

    def send_member(self, record):
        self.bus.publish([member_message(self.bus.topics.members, record)])

    def metric(self, name, **labels):
        return self.service.registry.get_sample_value(f"streamfilter_{name}", labels)
