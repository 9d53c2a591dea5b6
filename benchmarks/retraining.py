"""The trainer service's rebuild after one more sitting day, gate and publishing included, against `train`.

    python -m benchmarks.retraining [CORPUS] [--language es] [--days 10]

Both run in this process with their compiled code loaded, so neither pays for start-up. Times are CPU seconds.
"""

import argparse
import os
import resource
import time
from collections import defaultdict
from statistics import mean, median
from tempfile import TemporaryDirectory

from streamfilter.bus import Outgoing, open_bus
from streamfilter.ingest import Report, read_interventions
from streamfilter.model.store import ModelStore
from streamfilter.runtime import Service
from streamfilter.settings import Settings
from trainer.corpus import Corpus
from trainer.methods import make_fitter
from trainer.service import Trainer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", nargs="?", default=f"{os.getenv('STREAMFILTER_REAL_DATA', '.')}/andalusia.jsonl.gz")
    parser.add_argument("--language")
    parser.add_argument("--days", type=int, default=10)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        settings = Settings(
            data_dir=folder, models=None, kafka=None, language=arguments.language, retrain_after=1, retrain_quiet=0
        )
        rebuilds = _rebuilds(settings, arguments.corpus, arguments.days)
        print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")
        started = time.process_time()
        corpus = Corpus.of(read_interventions([arguments.corpus], Report()))
        ModelStore(settings.models_location).publish(make_fitter("auto", arguments.language).fit(corpus))
        train = time.process_time() - started
    print(f"train from the file: {train:.2f} s")
    for name, seconds in {"median": median(rebuilds), "mean": mean(rebuilds)}.items():
        print(f"{name} rebuild: {seconds:.2f} s, {train / seconds:.1f} times as fast")


def _rebuilds(settings: Settings, path: str, days: int) -> list[float]:
    store, seconds = ModelStore(settings.models_location), []
    with open_bus(settings) as bus:
        sittings = defaultdict(list)
        for speech in read_interventions([path], Report()):
            sittings[str(speech.date)].append(Outgoing(bus.topics.interventions, speech.id, speech.dump()))
        dates = sorted(sittings)
        with Trainer(settings, bus, Service("trainer")) as trainer:
            for batch in [dates[:-days], *([date] for date in dates[-days:])]:
                bus.publish(message for date in batch for message in sittings.pop(date))
                before, started = store.last_training(), time.process_time()
                while (training := store.last_training()) == before:
                    trainer.step()
                seconds.append(time.process_time() - started)
                check = store.describe().info["gate"]["check"] if training.version else training.reason
                print(f"up to {batch[-1]}: {seconds[-1]:.2f} s, {training.outcome}, {check}", flush=True)
    return seconds[1:]


if __name__ == "__main__":
    main()
