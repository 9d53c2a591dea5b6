"""The table of presets in docs/methods.md: quality on the live protocol, training time and scoring speed.

    python -m benchmarks.presets [CORPUS] [--language es] [--method NAME]...

Each method is trained eight times, so all twelve take about twenty minutes on Andalusia.
"""

import argparse
import os

from streamfilter.ingest import Report, read_interventions
from trainer.corpus import Corpus
from trainer.evaluation.protocols import make_plan
from trainer.evaluation.trials import try_method
from trainer.methods import METHODS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    default = f"{os.environ.get('STREAMFILTER_REAL_DATA', '.')}/andalusia.jsonl.gz"
    parser.add_argument("corpus", nargs="?", default=default)
    parser.add_argument("--language")
    parser.add_argument("--method", action="append", help="by default, every preset")
    arguments = parser.parse_args()
    corpus = Corpus.of(read_interventions([arguments.corpus], Report()))
    plan, language = make_plan(corpus, "live"), corpus.languages(arguments.language)[0]

    speeds = [f"{view.capitalize()}s a second" for view in plan.views]
    columns = ["Method", *(view.capitalize() for view in plan.views), "Training, s", *speeds]
    print("|", " | ".join(columns), "|\n|" + "---|" * len(columns))
    for method in arguments.method or METHODS:
        views = [result.summary for result in try_method(method, plan, language=language) if result.view in plan.views]
        quality = [" / ".join(f"{view[name]:.3f}" for name in ("macro_f", "micro_f", "backbench_f")) for view in views]
        speeds = [f"{round(view['documents_a_second'], -2):,.0f}" for view in views]
        print(
            "|", " | ".join([f"`{method}`", *quality, f"{views[0]['training_seconds']:.1f}", *speeds]), "|", flush=True
        )


if __name__ == "__main__":
    main()
