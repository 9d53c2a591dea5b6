"""How fast every page and search answers with 650 members, 100,000 documents and a million notifications.

    python -m benchmarks.archive [--postgres] [--documents N] [--requests N] [CORPUS.jsonl.gz]

Texts of about 2 KB are cut from a real corpus and published over a year, and one in a hundred is 30 times as long.
They go through the archive's own intake. Notifications, ten a document, are multiplied inside the database, since
`benchmarks.inbox` measures their intake. Members' shares follow a Zipf law. The model is the demo's, of 12 members.
Pages are fetched over HTTP, one at a time. CPU time includes the client's, and PostgreSQL's.
"""

import argparse
import datetime as dt
import os
import random
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import orjson
import sqlalchemy as sa

from benchmarks.inbox import MEMBERS, SHARES, cpu_clock, read_text
from streamfilter.bus import Message
from streamfilter.demo import parliament
from streamfilter.events import Document, RosterEntry, Routing
from streamfilter.inbox import archiving, audit, drafts, intake, outcomes, reports, search
from streamfilter.inbox import tables as t
from streamfilter.inbox.archive import document_key
from streamfilter.members import member_message
from streamfilter.model.store import ModelStore
from streamfilter.settings import Settings
from tests.offices import Site, event, messages, until
from tests.postgres import Postgres
from trainer.corpus import Corpus
from trainer.methods import make_fitter

BATCH, RECIPIENTS, YEAR = 2000, 10, 365 * 86_400
SOURCES = "folder", "api", "mailbox", "feed parliament.example"
TARGET_MS = 150


def documents(text, count):
    chance, now = random.Random(0), time.time()

    def cut(size):
        start = chance.randrange(len(text) - size)
        return text[start : start + size].partition(" ")[2].rpartition(" ")[0]

    for number in range(count):
        published = now - YEAR * (1 - number / count)
        body = f"HC {number}. {cut(2000 if number % 100 else 60_000)}"
        fields = {"id": f"paper-{number}", "title": cut(110), "text": body, "tags": [f"body:{chance.randrange(30)}"]}
        yield fields | {"streamfilter_source": chance.choice(SOURCES)}, published


def fill(site, text, count):
    """Each document that reached anyone is first stored for a stand-in member, whose items are then copied."""
    database, settings, chance = site.database, site.settings, random.Random(1)
    stream, offset = documents(text, count), 0
    with database.writing() as connection:
        connection.exec_driver_sql("CREATE TABLE recipients (document_key TEXT, mp_id TEXT, word TEXT, n BIGINT)")
    recipients = sa.table("recipients", *map(sa.column, ("document_key", "mp_id", "word", "n")))
    numbers = iter(range(10 * count, 100 * count))
    while batch := [one for _, one in zip(range(BATCH), stream, strict=False)]:
        amended = [(fields | {"text": fields["text"].replace(" de ", " del ", 5)}, at) for fields, at in batch[::10]]
        published = [
            Message("documents", 0, (offset := offset + 1), None, orjson.dumps(f), at) for f, at in batch + amended
        ]
        archiving.store_documents(database, settings, published)
        routings, events, rows = {}, [], []
        for fields, at in batch:
            key, reached = document_key(fields["id"]), set()
            while int(key, 16) % 11 and len(reached) < RECIPIENTS + 1:  # one document in eleven reaches nobody
                reached.add(chance.choices(MEMBERS, cum_weights=SHARES)[0])
            routings[key] = Routing.model_construct(fingerprint="f", notified=reached, reason=None)
            rows += [(key, mp_id, search.columns(mp_id, "", sqlite=True)["starts"], next(numbers)) for mp_id in reached]
            passage = fields["text"][500:920]
            shown = {"passage": passage, "terms": passage.split()[1:7], "score": chance.random()}
            events += messages(event("stand-in", fields["id"], fields["title"], **shown), at=at) if reached else []
        intake.store_notifications(database, settings, events)
        with database.writing() as connection:
            outcomes.note_routings(connection, routings)
            marks = ", ".join(["?" if database.sqlite else "%s"] * 4)
            connection.exec_driver_sql(f"INSERT INTO recipients VALUES ({marks})", rows)
    with database.writing() as connection:
        items, to = t.items.c, recipients.c
        own = {"id": to.n, "change": to.n, "alert": to.n, "mp_id": to.mp_id, "unread": to.n % 3 == 0}
        own["relevant"] = sa.case((to.n % 30 == 1, True), (to.n % 30 == 2, False))
        own["starts"] = to.word.op("||")(sa.func.substr(items.starts, 14))
        copies = sa.select(*(own.get(column.name, column) for column in items))
        copies = copies.select_from(recipients.join(t.items, items.document_key == to.document_key)).order_by(to.n)
        connection.execute(t.items.insert().from_select(list(items.keys()), copies))
        search.index(connection, after=10 * count - 1)
        latest = (
            sa.select(items.mp_id, sa.func.max(items.change)).where(items.mp_id != "stand-in").group_by(items.mp_id)
        )
        connection.execute(t.inboxes.insert().from_select(["mp_id", "change"], latest))
        entry = {"at": 0, "role": "member", "actor": "a", "action": audit.SIGN_IN, "subject": "", "details": "{}"}
        connection.execute(
            t.audit.insert(), [entry | {"mp_id": chance.choice(MEMBERS[:600])} for _ in range(count // 4)]
        )
    if not database.sqlite:  # as autovacuum would have, in the course of a year
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")


def pages(site, text, count):
    """For each page: who asks, and a function from the member to the address and its parameters."""
    chance = random.Random(2)
    # Drawn from running text, so that common words, the costliest to look up, are the likeliest.
    words = [word for word in text[:2_000_000].split() if word.isalpha() and len(word) > 3]
    draft = drafts.add(site.database, Document(id="draft", text=text[:20_000]))

    def key(step=1):
        return document_key(f"paper-{chance.randrange(0, count, step)}")

    def item(mp_id):
        with site.database.reading() as connection:
            return chance.choice(connection.scalars(sa.select(t.items.c.id).filter_by(mp_id=mp_id).limit(500)).all())

    def month():
        start = dt.date.today() - dt.timedelta(days=chance.randrange(365))
        return {"date_from": start - dt.timedelta(days=30), "date_to": start}

    searches = {
        "latest": dict,
        "one word": lambda: {"q": chance.choice(words)},
        "three words": lambda: {"q": " ".join(chance.sample(words, 3))},
        "a reference": lambda: {"q": f"hc-{chance.randrange(count)}"},
        "word and month": lambda: {"q": chance.choice(words), **month()},
        "word, tag, source": lambda: {
            "q": chance.choice(words),
            "tag": f"body:{chance.randrange(30)}",
            "source": "api",
        },
    }
    for name, query in searches.items():
        for who, place, path in (("office", "inbox", "/"), ("busiest", "inbox", "/"), ("office", "all", "/documents")):
            yield f"{place}: {name}", who, lambda _, path=path, query=query: (path, query())
    yield "reading an alert", "office", lambda mp_id: (f"/items/{item(mp_id)}", {})
    yield "reading a long text", "desk", lambda _: (f"/documents/{key(100)}", {})
    yield "sending", "desk", lambda _: (f"/desk/documents/{key()}/send", {})
    yield "API, one word", "desk", lambda _: ("/v1/documents", searches["one word"]())
    yield "API, unrouted", "desk", lambda _: ("/v1/documents", {"show": "unrouted"})
    yield "a day", "desk", lambda _: ("/desk", {"day": month()["date_to"]})
    for path in ("/withdrawn", "/preferences", "/delivery", "/staff", "/try"):
        yield path, "office", lambda _, path=path: (path, {})
    for name in ("queue", "add", f"drafts/{draft}", "roster", "invitations", "committees", "report", "audit"):
        yield f"/desk/{name}", "desk", lambda _, name=name: (f"/desk/{name}", {})


def measure(site, text, count, requests, cpu):
    chance, slow = random.Random(3), 0
    callers = {
        "office": [(mp_id, site.bearer(mp_id)) for mp_id in chance.choices(MEMBERS, k=requests)],
        "busiest": [(MEMBERS[0], site.bearer(MEMBERS[0]))] * requests,
        "desk": [(None, site.bearer(role="desk"))] * requests,
    }
    print(f"{'page':28}{'for':9}{'p50 ms':>8}{'p95 ms':>8}{'CPU p95':>9}")
    for name, who, address in pages(site, text, count):
        walls, cpus = [], []
        for mp_id, headers in [callers[who][-1], *callers[who]]:
            path, query = address(mp_id)
            used, started = cpu(), time.perf_counter()
            site.client.get(path, params=query, headers=headers).raise_for_status()
            walls.append(1000 * (time.perf_counter() - started))
            cpus.append(1000 * (cpu() - used))
        del walls[0], cpus[0]  # it compiled the template
        p95, cpu_p95 = (statistics.quantiles(times, n=20, method="inclusive")[-1] for times in (walls, cpus))
        slow += p95 >= TARGET_MS
        print(f"{name:28}{who:9}{statistics.median(walls):8.1f}{p95:8.1f}{cpu_p95:9.1f}", flush=True)
    print(f"{slow} took {TARGET_MS} ms or more at the 95th percentile")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    usual = Path(os.environ.get("STREAMFILTER_REAL_DATA", ".")) / "andalusia.jsonl.gz"
    parser.add_argument("corpus", nargs="?", type=Path, default=usual)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--requests", type=int, default=40, help="for each page")
    parser.add_argument("--postgres", action="store_true", help="use a throw-away PostgreSQL server, not SQLite")
    arguments = parser.parse_args()
    text, count = read_text(arguments.corpus), arguments.documents
    with ExitStack() as stack:
        server = stack.enter_context(Postgres()) if arguments.postgres else None
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        settings = Settings(data_dir=folder, kafka=None, models=None, database_url=server and server.create_database())
        ModelStore(settings.models_location).publish(make_fitter("auto", "en").fit(Corpus.of(parliament.speeches())))
        site, cpu = stack.enter_context(Site(settings)), cpu_clock(server)
        roster = [
            RosterEntry(
                id=mp_id, name=f"Member for Seat {n}", party=f"Party {n % 8}", committees=[f"Committee {n % 40}"]
            )
            for n, mp_id in enumerate(MEMBERS)
        ]
        site.bus.publish(member_message(site.bus.topics.members, entry) for entry in roster)
        site.enrol(roster[-1])
        until(lambda: site.state.watcher.model)
        started = time.perf_counter(), cpu()
        fill(site, text, count)
        with site.database.reading() as connection:
            total = connection.scalar(sa.select(sa.func.count()).where(t.items.c.mp_id != "stand-in"))
        wall, used = time.perf_counter() - started[0], cpu() - started[1]
        print(f"built {count:,} documents and {total:,} notifications in {wall:.0f} s ({used:.0f} s of CPU)")
        used = cpu()
        reports.refresh(site.database, site.settings)
        print(f"the hourly totals took {cpu() - used:.1f} s of CPU", flush=True)
        measure(site, text, count, arguments.requests, cpu)


if __name__ == "__main__":
    main()
