"""The trainer service's rebuild after one more sitting day, against `streamfilter train` on the same file.

    python -m benchmarks.retraining [CORPUS] [--language es] [--days 10]

Times are CPU seconds. A rebuild's covers reading the day's speeches, starting the child process, loading and saving
its earlier work, the gate and publishing. That of `train` is the whole command's.
"""

import argparse
import os
import resource
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from streamfilter.bus import Outgoing, open_bus
from streamfilter.model.store import ModelStore
from streamfilter.runtime import Service
from streamfilter.settings import Settings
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
        language = ["--language", arguments.language] if arguments.language else []
        command = [sys.executable, "-m", "streamfilter", "train", arguments.corpus, "--models", f"{folder}/trained"]
        with subprocess.Popen([*command, *language], stderr=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("`streamfilter train` failed")
    train = usage.ru_utime + usage.ru_stime
    print(f"train from the file: {train:.2f} s, {usage.ru_maxrss / 1024:,.0f} MB at most")
    for name, seconds in {"median": median(rebuilds), "mean": mean(rebuilds)}.items():
        print(f"{name} rebuild: {seconds:.2f} s, {train / seconds:.1f} times as fast")


def _rebuilds(settings: Settings, path: str, days: int) -> list[float]:
    store, seconds = ModelStore(settings.models_location), []
    # Another process reads the file and publishes, so that this one's time and memory are the trainer's alone.
    with ProcessPoolExecutor(1, get_context("spawn")) as publisher, open_bus(settings) as bus:
        dates = publisher.submit(_read, settings, path).result()
        with Trainer(settings, bus, Service("trainer")) as trainer:
            for batch in [dates[:-days], *([date] for date in dates[-days:])]:
                publisher.submit(_publish, settings, batch).result()
                before, started = store.last_training(), _cpu_seconds()
                while (training := store.last_training()) == before:
                    trainer.step()
                seconds.append(_cpu_seconds() - started)
                if not training.version:
                    sys.exit(f"the training {training.outcome}: {training.reason}")
                check = store.describe().info["gate"]["check"]
                print(f"up to {batch[-1]}: {seconds[-1]:.2f} s, {training.outcome}, {check}", flush=True)
            sizes = dict(line.split()[:2] for line in Path("/proc/self/smaps_rollup").read_text().splitlines())
            child = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
            print(
                f"the idle trainer: {int(sizes['Pss:']) / 1024:,.0f} MB PSS. Its child: {child / 1024:,.0f} MB at most"
            )
    return seconds[1:]


_sittings: dict[str, list[Outgoing]] = {}


def _read(settings: Settings, path: str) -> list[str]:
    """Hold the file's speeches by date, and return the dates."""
    from streamfilter.ingest import Report, read_interventions

    with open_bus(settings) as bus:
        for speech in read_interventions([path], Report()):
            message = Outgoing(bus.topics.interventions, speech.id, speech.dump())
            _sittings.setdefault(str(speech.date), []).append(message)
    return sorted(_sittings)


def _publish(settings: Settings, dates: list[str]) -> None:
    with open_bus(settings) as bus:
        bus.publish(message for date in dates for message in _sittings.pop(date))


def _cpu_seconds() -> float:
    """Of this process, and of its children that have ended."""
    return sum(os.times()[:4])


if __name__ == "__main__":
    main()
