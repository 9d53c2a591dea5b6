"""The table of cases: each a feature, an interface, the thing that grows, and how to time it at a size."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import streamfilter
from benchmarks.features import routes
from benchmarks.features.bench import DOCUMENTS, MEMBERS, RULES_EACH, SPEECHES, Bench
from benchmarks.features.material import SPEAKERS
from streamfilter.events import Feedback
from streamfilter.ingest import Report, read_documents
from streamfilter.ingest.folder import WatchedFolder
from streamfilter.ingest.ledger import open_ledger
from streamfilter.members import Directory
from trainer.service.feedback import adjust


class Case(NamedTuple):
    """`run` gives the seconds at a size, or those of several steps by name. Commands are named in backticks."""

    interface: str
    feature: str
    usual: int
    unit: str
    run: Callable[[Bench, int], float | dict[str, float]]


SYSTEM = 1, "system"
"""The work stays the same, and everything that is stored grows."""


def documents(b, n):
    return b.jsonl(b.material.documents(n, "new"))


def speeches(b, n):
    return b.jsonl(b.material.speeches(n))


def roster(b, n):
    return b.table(b.material.roster(n), "id", "name", "aliases", "party", "committees", "emails")


def offices(b, members=MEMBERS, each=RULES_EACH):
    return [*b.material.roster(members), *b.material.preferences(members, each)]


def command(*words):
    """A command on a new system with the usual model. A function among its words makes an input of the size."""
    return lambda b, n: b.empty(model=b.model).command(*(word(b, n) if callable(word) else word for word in words))


def on_system(*lines):
    """Commands on the system of the size. FILE is a new text file, and SOURCE that of a dead letter."""

    def run(b, n):
        system = b.system(n)
        given = {"FILE": b.text_files(1), "SOURCE": system.dead_letter}
        return {line: system.command(*(given.get(word, word) for word in line.split())) for line in lines}

    run.lines = lines
    return run


def restore(b, n):
    saving = b.system(n).command("backup", file := b.path())
    return {"backup": saving, "restore": b.empty().command("restore", file)}


def enrolled(b, members=MEMBERS, each=RULES_EACH, **options):
    system = b.empty(**options)
    system.enrol(*offices(b, members, each))
    return system


def post(path, role, make):
    def run(b, n):
        site, content = b.system(1).site, make(b, n).read_bytes()
        return b.timed(routes.send, site, "POST", path, content=content, headers=site.bearer(role=role))

    return run


def pages(requests):
    return lambda b, n: routes.time_requests(b, b.system(n).site, requests)


def score(b, number=1000, members=()):
    """Loading the model, and scoring."""
    papers = b.material.documents(number)
    streamfilter.load(b.model, members=offices(b, 1)).score(papers[:10])  # loads the compiled loops
    return b.timed(lambda: streamfilter.load(b.model, members=members).score(papers))


def why(b, n):
    router, papers = streamfilter.load(b.model, members=offices(b, n)), b.material.documents(21)
    return min(b.timed(router.why, paper, "seat-1") for paper in papers[1:])


def change_a_rule(b, n):
    """What a filter does when one office saves a rule: it renews its router, and routes the next batch."""
    directory, papers = Directory(offices(b, each=n // MEMBERS)), b.material.documents(200)
    router = streamfilter.Router(streamfilter.load(b.model).model, directory)
    router.route(papers)
    directory.put(streamfilter.Preferences(mp_id="seat-1", always_words=["a new rule"]))
    return b.timed(lambda: router.refreshed(router.model, directory, router.today).route(papers))


def marks(b, n):
    model, papers = streamfilter.load(b.model).model, b.material.documents(n)
    given = [
        Feedback(mp_id=model.members[at % len(model.members)].id, document_id=one.id, relevant=False, title=one.title)
        for at, one in enumerate(papers)
    ]
    return b.timed(adjust, model, given)


def look(b, n):
    """One look through a watched folder whose files have all been published."""
    with open_ledger(b.path()) as ledger:
        folder = WatchedFolder(b.text_files(n), ledger, 0)
        deque(folder.finished_files(print), 0)
        return b.timed(deque, folder.finished_files(print), 0)


def read(b, n):
    return b.timed(deque, read_documents([b.text_files(n)], Report()), 0)


# fmt: off
CASES = [
    Case("CLI", "`train`", SPEECHES, "speeches", lambda b, n: b.trained(n, SPEAKERS)[1]),
    Case("CLI", "`train`", SPEAKERS, "speakers", lambda b, n: b.trained(SPEECHES, n)[1]),
    Case("CLI", "`evaluate`", 1000, "speeches", command(
        "evaluate", speeches, "--protocol", "holdout", "--min-debates", 2, "--output", lambda b, _: b.path())),
    Case("CLI", "`score`", DOCUMENTS, "documents", command("score", documents)),
    Case("CLI", "`score` one document", MEMBERS, "members", command(
        "score", lambda b, _: documents(b, 1), "--roster", roster)),
    Case("CLI", "`convert` a table", 2000, "documents", command(
        "convert", "documents", lambda b, n: b.table(b.material.documents(n), "title", "date", "text"))),
    Case("CLI", "`convert` a table", SPEECHES, "speeches", command(
        "convert", "interventions", lambda b, n: b.table(b.material.speeches(n), "mp_id", "date", "title", "text"))),
    Case("CLI", "`publish` a folder", 200, "files", command("publish", "documents", Bench.text_files)),
    Case("CLI", "`publish`", SPEECHES, "speeches", command("publish", "interventions", speeches)),
    Case("CLI", "`members import`", 2000, "members", command("members", "import", roster)),
    Case("CLI", "`ingest` a folder of documents", 200, "files",
         lambda b, n: b.empty().watch("documents", b.text_files(n))),
    Case("CLI", "`ingest` 200 files of speeches", MEMBERS, "members",
         lambda b, n: enrolled(b, n).watch("interventions", b.speech_files(200))),
    Case("CLI", "`ingest` looks for new files", 500, "files", look),
    Case("CLI", "`filter` its documents", *SYSTEM, lambda b, n: b.system(n).seconds["filter"]),
    Case("CLI", "`deliver` its notifications", *SYSTEM, lambda b, n: b.system(n).seconds["deliver"]),
    Case("CLI", "`deliver` an email to each", 65, "offices", lambda b, n: b.empty().mail(n)),
    *(Case("HTTP", feature, *SYSTEM, pages(requests)) for feature, requests in routes.GROUPS.items()),
    Case("HTTP", "Score", 1000, "documents", post("/v1/score", "operator", documents)),
    Case("HTTP", "Publish", 1000, "documents", post("/v1/documents", "ingest", documents)),
    Case("HTTP", "Publish", 1000, "speeches", post("/v1/interventions", "ingest", speeches)),
    Case("CLI", "`publish` one file", *SYSTEM, on_system("publish documents FILE")),
    Case("CLI", "`explain`", *SYSTEM, on_system("explain --mp seat-1 --document paper-1")),
    Case("CLI", "`status`", *SYSTEM, on_system("status")),
    Case("CLI", "`members list`, `members export`", *SYSTEM, on_system("members list", "members export")),
    Case("CLI", "`members edit`, `token`", *SYSTEM, on_system("members edit seat-2 --party New", "token --mp seat-2")),
    Case("CLI", "`withdraw`", *SYSTEM, on_system("withdraw paper-150", "withdraw paper-150 --undo")),
    Case("CLI", "`subscribe`", *SYSTEM, on_system("subscribe --mp seat-1 --no-follow")),
    Case("CLI", "`models`", *SYSTEM,
         on_system(*(f"models {rest}" for rest in ("list", "show", "rollback", "pin latest", "unpin", "prune")))),
    Case("CLI", "`dead-letters`", *SYSTEM,
         on_system("dead-letters list", "dead-letters show SOURCE", "dead-letters replay")),
    Case("CLI", "`backup`, `restore`", *SYSTEM, restore),
    Case("CLI", "`replay`", *SYSTEM, on_system("replay --since 2020-01-01")),
    Case("CLI", "`retract`", *SYSTEM, on_system("retract interventions --mp seat-3 --yes")),
    Case("CLI", "`members erase`", *SYSTEM, on_system("members erase seat-4 --yes")),
    Case("Python", "Load and score", DOCUMENTS, "documents", score),
    Case("Python", "Load, and score 1,000", MEMBERS, "members", lambda b, n: score(b, members=offices(b, n))),
    Case("Python", "Load, and score 1,000", 2600, "rules",
         lambda b, n: score(b, members=offices(b, each=n // MEMBERS))),
    Case("Python", "Score 200 after a rule changes", 2600, "rules", change_a_rule),
    Case("Python", "Ask why", MEMBERS, "members", why),
    Case("Python", "Learn from marks", 1000, "marks", marks),
    Case("Python", "Read a folder", 200, "files", read),
    Case("Kafka", "`publish`", 1000, "documents", lambda b, n: b.on_kafka(n).seconds["publish"]),
    Case("Kafka", "`filter`", 1000, "documents", lambda b, n: b.on_kafka(n).seconds["filter"]),
    Case("Kafka", "`filter` 1,000 documents", MEMBERS, "members",
         lambda b, n: enrolled(b, n, kafka=True, model=b.model).route(documents(b, 1000))),
    Case("Kafka", "`deliver`", 1000, "documents", lambda b, n: b.on_kafka(n).deliver()),
    Case("Kafka", "`subscribe`", 1000, "documents", lambda b, n: b.on_kafka(n).command("subscribe", "--no-follow")),
    Case("Kafka", "`trainer`", 1500, "speeches", lambda b, n: b.empty(kafka=True).learn(speeches(b, n))),
    Case("Kafka", "`ingest` a folder of documents", 50, "files",
         lambda b, n: b.empty(kafka=True).watch("documents", b.text_files(n))),
]
# fmt: on

LEFT_OUT = {
    "only start the services above": ["run", "demo"],
    "is timed by its routes": ["serve"],
    "repeats the work of `status`": ["monitor"],
    "has no size, and is run before anything is timed": ["compile"],
    "read formats that `benchmarks.documents` times at two sizes": ["ingest --feeds", "ingest with imap_host"],
}
