"""What the guard lets through, and what labels, the dial and an added text do to outside documents.

    python -m benchmarks.model.outside [--dev] [--junk FILE]...

`streamfilter evaluate --documents` gives recall and volume. This gives the other figures of docs/outside.md. Each
`--junk` file holds further English documents that should reach nobody.
"""

import argparse
import gzip
import json
import re
import zlib
from pathlib import Path

import numpy as np

from benchmarks.model.common import DATA
from streamfilter.delivery.rendering import strength
from streamfilter.events import Document, Preferences
from streamfilter.ingest import Report, read_documents, read_interventions, read_roster
from streamfilter.members import Directory
from streamfilter.routing import Router
from trainer.auto import AutoFitter
from trainer.corpus.roster import corpus_of

SHARED_SUBJECTS = re.compile(
    r"\b(housing|school|health|hospital|tax|transport|workers?|employ|climate|energy|child|cyber|small business"
    r"|immigra|drug|water|education|disabilit)",
    re.IGNORECASE,
)
"""Subjects that Singapore debates too."""


def records(path: Path) -> list[dict]:
    return [json.loads(line) for line in gzip.open(path)]


def documents(rows: list[dict], fields: tuple[str, ...] = ("title", "text")) -> list[Document]:
    return [Document(id=row["id"], **{field: row.get(field) for field in fields}) for row in rows]


def trained(
    name: str, language: str, directory: Directory | None = None, authored: tuple[Document, ...] = ()
) -> Router:
    corpus = corpus_of(read_interventions([DATA / f"{name}.jsonl.gz"], Report()), directory or Directory(), authored)
    return Router(AutoFitter(language=language).fit(corpus), directory)


def reach(router: Router, label: str, rows: list[dict]) -> None:
    sent = [len(routed.notifications) for routed in router.route(documents(rows))]
    print(f"{label}: {np.count_nonzero(sent)} of {len(sent)} reach somebody, {np.mean(sent):.1f} alerts a document")


def labels_and_dial(router: Router, directory: Directory, label: str, rows: list[dict]) -> None:
    relevant, sent = {row["id"]: row["relevant"] for row in rows}, router.score(documents(rows))
    for name in ("Strong", "Good", "Possible"):
        own = [
            n.subject in relevant[n.data.document_id]
            for n in sent
            if (n.data.cause, strength(n.data)) == ("model", name)
        ]
        print(f"{label}, {name}: {len(own)} alerts, {np.mean(own):.1%} to an author")
    for volume in (-3, -1, 1, 3):
        offices = Directory(
            [*directory.roster.values(), *(Preferences(mp_id=m, volume=volume) for m in directory.roster)]
        )
        reach(Router(router.model, offices), f"{label}, every office at {volume:+d}", rows)


def added_text(router: Router, rows: list[dict]) -> None:
    rows = [row for row in rows if row.get("title")]
    titles = [routed.records() for routed in router.route(documents(rows, ("title",)))]
    wholes = [set(routed.notifications) for routed in router.route(documents(rows))]
    for label, counts in {
        "the author, if reached": lambda one, row: one.subject in row["relevant"],
        "every strong match": lambda one, row: strength(one.data) == "Strong",
        "every member": lambda one, row: True,
    }.items():
        kept = [
            {one.subject for one in title if counts(one, row)} <= whole
            for title, whole, row in zip(titles, wholes, rows, strict=True)
        ]
        print(f"title with its text keeps {label}: {np.mean(kept):.1%}")
    print(f"and reaches as many: {np.mean([len(t) <= len(w) for t, w in zip(titles, wholes, strict=True)]):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--dev", action="store_true", help="the development half of the Congress documents")
    parser.add_argument("--junk", type=Path, action="append", default=[])
    arguments = parser.parse_args()
    rows = records(DATA / "congress-documents.jsonl.gz")
    rows = [row for row in rows if zlib.crc32(row["id"].encode()) % 2 == arguments.dev]
    bills, releases = ([row for row in rows if row["kind"] == kind] for kind in ("bill", "release"))

    reach(trained("andalusia", "es"), "Andalusia, junk-es", records(DATA / "junk-es.jsonl.gz"))
    singapore = trained("singapore", "en")
    reach(singapore, "Singapore, bills on its subjects", [row for row in bills if SHARED_SUBJECTS.search(row["text"])])
    directory = Directory(read_roster([DATA / "congress-roster.jsonl.gz"], Report()))
    congress = trained(
        "congress-speeches", "en", directory, tuple(read_documents([DATA / "congress-authored.jsonl.gz"], Report()))
    )
    for path in (DATA / "junk-en.jsonl.gz", *arguments.junk):
        reach(singapore, f"Singapore, {path.name}", records(path))
        reach(congress, f"Congress, {path.name}", records(path))
    labels_and_dial(congress, directory, "bills", bills)
    labels_and_dial(congress, directory, "releases", releases)
    added_text(congress, releases)


if __name__ == "__main__":
    main()
