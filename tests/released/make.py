"""Makes `0.1.0/`. It needs that release: in its checkout, run `PYTHONPATH=. python -P THIS_FILE FOLDER`."""

import datetime as dt
import json
import shutil
import sys
import tempfile
import time
from ipaddress import ip_network
from pathlib import Path

from streamfilter.bus import Outgoing, open_bus
from streamfilter.delivery.service import deliver
from streamfilter.demo import parliament
from streamfilter.events import RosterEntry
from streamfilter.ingest.service import serve as ingest
from streamfilter.members import member_message
from streamfilter.model.store import ModelStore
from streamfilter.settings import Settings
from tests.filter.harness import command, filtering, read, settle
from tests.offices import Endpoint, MailServer, Site, in_background, items, until
from trainer.auto import AutoFitter
from trainer.corpus import Corpus

OFFICE = "saltmarsh"


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(record.dump() + b"\n" for record in records))


def make(out, work, mail, endpoint):
    settings = Settings(
        data_dir=work / "data",
        models=str(work / "models"),
        watch_documents=out / "documents",
        watch_interventions=out / "interventions",
        watch_settle=0.1,
        smtp_host="127.0.0.1",
        smtp_port=mail.port,
        smtp_security="none",
        webhook_allowed_networks=[ip_network("127.0.0.1/32")],
    )
    ModelStore(settings.models).publish(AutoFitter(language="en").fit(Corpus.of(parliament.speeches())))
    papers = parliament.documents(48, date=dt.date.today())
    own = [paper for paper in papers if OFFICE in parliament.interested(paper.id)][:4]
    other = next(paper for paper in papers if OFFICE not in parliament.interested(paper.id))
    sitting = [speech.model_copy(update={"sitting": "day-1", "revision": "2"}) for speech in parliament.speeches(2)]
    write(out / "interventions/day-1.jsonl", sitting)
    with Site(settings) as site, filtering(settings) as router, in_background(deliver, settings):
        bus, base, token = site.bus, f"/v1/members/{OFFICE}", site.token(OFFICE)

        def call(method, path, **body):
            answer = site.client.request(method, base + path, json=body, headers={"Authorization": f"Bearer {token}"})
            return answer.raise_for_status().content and answer.json()

        def waiting():
            return [one["waiting"] for one in call("GET", "/subscriptions")]

        site.enrol(RosterEntry(id=OFFICE, name=parliament.MEMBERS[OFFICE], aliases=["saltmarsh-2019"]))
        bus.publish([member_message(bus.topics.members, RosterEntry(id="old-sarum", erased=True))])
        call("PUT", "/preferences", volume=1, mute_words=["golf"], always_words=["lighthouse"])
        call("PUT", "/email", time_zone="Europe/Madrid")
        call("POST", "/subscriptions", channel="email", target="at-once@example.org", schedule="immediate")
        call("POST", "/subscriptions", channel="email", target="daily@example.org", schedule="daily")
        secret = call("POST", "/subscriptions", channel="webhook", target=endpoint.url)["secret"]
        with in_background(ingest, settings):
            write(out / "documents/first.jsonl", [*own[:3], other])
            until(lambda: len(mail.mail) == len(endpoint.requests) == 3 and waiting() == [0, 3, 0])
            mail.reply, endpoint.answer = "451 Try later", lambda body: (503, {})
            write(out / "documents/second.jsonl", own[3:])
            until(
                lambda: (
                    waiting() == [1, 4, 1] and sum(bool(s["last_error"]) for s in call("GET", "/subscriptions")) == 2
                )
            )
        bus.publish([Outgoing(bus.topics.documents, "broken", b"{")])
        settle(bus, router)
        call("PUT", "/feedback", document_id=own[0].id, relevant=True)
        call("PUT", "/feedback", document_id=own[1].id, relevant=False)
        facts = {
            "made": time.time(),
            "tokens": {"member": token, "ingest": site.token(role="ingest"), "operator": site.token(role="operator")},
            "session": site.signed_in(OFFICE)[0].cookies["streamfilter"],
            "feed": call("POST", "/feed")["url"].rpartition("/")[2],
            "webhook_secret": secret,
            "changes_cursor": call("GET", "/notifications?order=changes&limit=2")["next"],
            "unsubscribe": mail.mail[0]["List-Unsubscribe"].strip("<>").rpartition("/")[2],
            "inbox": [
                {"id": item.event_id, "document_id": item.data.document_id, "title": item.title}
                for item in items(site.database, OFFICE, order="changes")
            ],
        }
    with open_bus(settings) as bus:
        names = "documents", "interventions", "members", "feedback", "notifications", "routings", "dead_letters"
        facts["topics"] = {name: len(read(bus, getattr(bus.topics, name))) for name in names}
    command(Settings(data_dir=settings.data_dir), "backup", out / "backup.gz")
    shutil.copytree(settings.data_dir, out / "data", ignore=shutil.ignore_patterns("*.lock", "instances"))
    (out / "facts.json").write_text(json.dumps(facts, indent=2) + "\n")


if __name__ == "__main__":
    server = MailServer()
    server.start()
    with tempfile.TemporaryDirectory() as folder, Endpoint() as receiver:
        make(Path(sys.argv[1]).resolve(), Path(folder), server, receiver)
    server.stop()
