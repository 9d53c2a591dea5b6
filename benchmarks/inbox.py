"""How fast `deliver` stores a million notifications for 650 members, and how fast `serve` then answers.

    python -m benchmarks.inbox [--postgres] [--notifications N] [CORPUS.jsonl.gz]

Titles and passages are cut from a real corpus, so that words have their real frequencies. Members' shares follow a
Zipf law. Pages are fetched over HTTP for random members, and for the busiest one. CPU time includes PostgreSQL's.
"""

import argparse
import gzip
import itertools
import os
import random
import statistics
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import orjson
import sqlalchemy as sa

from streamfilter.bus import Outgoing, open_bus
from streamfilter.delivery.service import deliver
from streamfilter.inbox import notifications as inbox
from streamfilter.inbox.tables import items
from streamfilter.settings import Settings
from tests.offices import Site, event, in_background
from tests.postgres import Postgres

MEMBERS = [f"member-{number}" for number in range(650)]
SHARES = list(itertools.accumulate(1 / (rank + 10) for rank in range(len(MEMBERS))))
RECIPIENTS = 8
REQUESTS = 100


def read_text(corpus):
    with gzip.open(corpus) as lines:
        return " ".join(orjson.loads(line)["text"] for line in itertools.islice(lines, 8000))


def notifications(text, count, topic):
    chance, record = random.Random(0), orjson.loads(event().dump())

    def cut(size):
        start = chance.randrange(len(text) - size)
        return text[start : start + size].partition(" ")[2].rpartition(" ")[0]

    def endless():
        for number in itertools.count():
            record["data"] |= {"document_id": f"paper-{number}", "title": cut(110)}
            for mp_id in dict.fromkeys(chance.choices(MEMBERS, cum_weights=SHARES, k=RECIPIENTS)):
                passage = cut(420)
                record.update(id=f"{chance.getrandbits(128):032x}", subject=mp_id)
                record["data"].update(mp_id=mp_id, score=chance.random(), passage=passage, terms=passage.split()[:6])
                yield Outgoing(topic, mp_id, orjson.dumps(record))

    return itertools.islice(endless(), count)


def cpu_clock(server):
    """This process's CPU seconds, plus those of the PostgreSQL server and its children."""
    if server is None:
        return time.process_time
    pid = (server.folder / "data/postmaster.pid").read_text().split()[0]

    def clock():
        seconds = time.process_time()
        for process in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            with suppress(OSError):
                seconds += int(Path(f"/proc/{process}/schedstat").read_text().split()[0]) / 1e9
        ended = Path(f"/proc/{pid}/stat").read_text().split()[15:17]
        return seconds + sum(map(int, ended)) / os.sysconf("SC_CLK_TCK")

    return clock


def measure_storing(settings, count, cpu):
    started = time.perf_counter(), cpu()
    with in_background(deliver, settings) as service:
        while service.registry.get_sample_value("streamfilter_inbox_stored_total") < count:
            assert not service.stopping.wait(0.25), "deliver stopped"
        wall, used = time.perf_counter() - started[0], cpu() - started[1]
    print(f"stored {count:,} notifications: {count / wall:,.0f} a second, {count / used:,.0f} a CPU-second", flush=True)


def measure_pages(site, text, cpu):
    chance = random.Random(1)
    # Drawn from running text, so that common words, the costliest to look up, are the likeliest.
    words = [word for word in text[:2_000_000].split() if word.isalpha() and len(word) > 3]
    with site.database.reading() as connection:
        busiest = connection.scalar(sa.select(sa.func.count()).where(items.c.mp_id == MEMBERS[0]))
    pages = {
        "inbox": lambda mp_id: {},
        "inbox, 500 items on": lambda mp_id: {"cursor": inbox.page(site.database, (mp_id,), limit=500).next or ""},
        "marked relevant (none)": lambda mp_id: {"show": "relevant"},
        "search, one word": lambda mp_id: {"q": chance.choice(words)},
        "search, three words": lambda mp_id: {"q": " ".join(chance.sample(words, 3))},
    }
    print(f"{'page':24}{'members':26}{'p50 ms':>8}{'p95 ms':>8}{'CPU p95':>9}")
    for who, members in [("random", MEMBERS), (f"busiest ({busiest:,} items)", MEMBERS[:1])]:
        visits = [(mp_id, site.bearer(mp_id)) for mp_id in chance.choices(members, k=REQUESTS)]
        site.client.get("/", headers=visits[0][1])
        for name, parameters in pages.items():
            walls, cpus = [], []
            for mp_id, headers in visits:
                query, used, started = parameters(mp_id), cpu(), time.perf_counter()
                site.client.get("/", params=query, headers=headers).raise_for_status()
                walls.append(1000 * (time.perf_counter() - started))
                cpus.append(1000 * (cpu() - used))
            p95, cpu_p95 = (statistics.quantiles(times, n=20)[-1] for times in (walls, cpus))
            print(f"{name:24}{who:26}{statistics.median(walls):8.1f}{p95:8.1f}{cpu_p95:9.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    usual = Path(os.environ.get("STREAMFILTER_REAL_DATA", ".")) / "andalusia.jsonl.gz"
    parser.add_argument("corpus", nargs="?", type=Path, default=usual)
    parser.add_argument("--notifications", type=int, default=1_000_000)
    parser.add_argument("--postgres", action="store_true", help="use a throw-away PostgreSQL server, not SQLite")
    arguments = parser.parse_args()
    text = read_text(arguments.corpus)
    with ExitStack() as stack:
        server = stack.enter_context(Postgres(durable=True)) if arguments.postgres else None
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        settings = Settings(data_dir=folder, kafka=None, models=None, database_url=server and server.create_database())
        with open_bus(settings) as bus:
            stream = notifications(text, arguments.notifications, bus.topics.notifications)
            while batch := list(itertools.islice(stream, 20_000)):
                bus.publish(batch)
        measure_storing(settings, arguments.notifications, cpu_clock(server))
        measure_pages(stack.enter_context(Site(settings)), text, cpu_clock(server))


if __name__ == "__main__":
    main()
