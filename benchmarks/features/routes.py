"""Every page and route, in groups that each make one row of the table."""

import re
import statistics
from functools import cached_property
from itertools import count
from random import Random

import sqlalchemy as sa

from streamfilter.delivery import subscriptions
from streamfilter.events import Document
from streamfilter.inbox import drafts, links, tables, tokens
from streamfilter.inbox.archive import document_key

REPEATS = 5
_OFFICE = "/v1/members/{member}"
_PASTED = {"title": "{words}", "text": "{text}"}
_SEARCHES = "q={word}", "q={words}", "q={rare}", "q=hc-{number}", "q={word}&tag=body:3&date_from=2020-01-01"

GROUPS = {
    "An office's inbox and feed": [
        *(f"member GET /?{query}" for query in ("", "show=unread", "show=relevant")),
        f"member GET {_OFFICE}/notifications",
        f"member GET {_OFFICE}/withdrawals",
        "member GET /withdrawn",
        "nobody GET /feed/{feed}",
    ],
    "Search an inbox": [f"member GET /?{query}" for query in _SEARCHES],
    "Search all documents": [
        *(f"member GET /documents?{query}" for query in ("", *_SEARCHES)),
        *(f"desk GET /v1/documents?{query}" for query in ("q={word}", "show=unrouted")),
    ],
    "Read a document": [
        "member GET /items/{item}",
        "desk GET /documents/{key}",
        "desk GET /documents/{uploaded}/original",
        "desk GET /v1/documents/{document}",
    ],
    "Mark alerts": [
        ("member POST /items/{item}", {"mark": "relevant"}),
        (f"member PUT {_OFFICE}/feedback", {"document_id": "{notified}", "relevant": False}),
        ("member POST /read", {"through": 2**62}),
        ("member POST /unread", {"cleared": 1}),
    ],
    "Show and save preferences": [
        *(f"member GET {path}" for path in ("/preferences", "/learnt", "/try")),
        *(f"member GET {_OFFICE}/{name}" for name in ("preferences", "volume-preview")),
        ("member POST /preferences", {"always_words": "{rare}"}),
        (f"member PUT {_OFFICE}/preferences", {"always_words": ["{rare}"]}),
        ("member POST /learnt", {"strike": "{rare}"}),
        "member GET /preferences?after={rule_change}",
    ],
    "Preview rules": [
        ("member POST /preferences/preview", {"always_words": "{words}"}),
        (f"member POST {_OFFICE}/rules-preview", {"always_words": ["{words}"]}),
    ],
    "Explain or score one text": [
        ("member POST /try", _PASTED),
        (f"member POST {_OFFICE}/explain", _PASTED),
        ("operator POST /v1/score", _PASTED | {"id": "pasted"}),
    ],
    "The same, after a rule changes": [("member POST /try?after={rule_change}", _PASTED)],
    "Delivery and staff": [
        *(f"member GET {path}" for path in ("/delivery", "/staff")),
        *(f"member GET {_OFFICE}/{name}" for name in ("subscriptions", "email", "staff")),
        *(f"member {method} {_OFFICE}/feed" for method in ("POST", "DELETE")),
        ("member POST /delivery/feed", {"wanted": True}),
        ("member POST /delivery/time-zone", {"time_zone": "UTC"}),
        ("member POST /delivery/pause", {"paused": False}),
        (f"member PUT {_OFFICE}/email", {"time_zone": "UTC"}),
        ("member POST /delivery/{channel}", {"target": "{address}"}),
        (f"member POST {_OFFICE}/subscriptions", {"channel": "email", "target": "{address}"}),
        ("member POST /delivery/subscriptions/{subscription}", {"operation": "schedule"}),
        (f"member PUT {_OFFICE}/subscriptions/{{subscription}}", {"hour": 9}),
        f"member POST {_OFFICE}/subscriptions/{{subscription}}/resume",
        f"member DELETE {_OFFICE}/subscriptions/{{subscription}}",
        *(f"nobody {method} /unsubscribe/{{secret}}" for method in ("GET", "POST")),
        ("member POST /staff", {"email": "{address}"}),
        (f"member POST {_OFFICE}/staff", {"email": "{address}"}),
        "member POST /staff/{token_id}/remove",
        f"member DELETE {_OFFICE}/staff/{{token_id}}",
    ],
    "Sign in and out": [
        *(f"nobody GET {path}" for path in ("/sign-in", "/sign-in/sent")),
        ("nobody POST /sign-in/email", {"email": "{address}"}),
        *(("nobody POST /sign-in", {"token": token}) for token in ("{token}", "{mailed_link}")),
        ("member POST /language", {"language": ""}),
        *(f"member POST {path}" for path in ("/welcome", "/sign-out")),
    ],
    "The desk's day, queue and reports": [
        f"desk GET /desk{path}" for path in ("", "/queue", "/add", "/report", "/report.csv", "/audit")
    ],
    "The desk's lists of members": [
        *(f"desk GET /desk/{path}" for path in ("roster", "committees", "invitations", "documents/{key}/send")),
        "desk GET /v1/invitations",
    ],
    "Invite the roster": [f"desk POST {path}?after={{uninvited}}" for path in ("/desk/invitations", "/v1/invitations")],
    "Add one document": [
        ("desk POST /desk/add", _PASTED),
        ("desk POST /desk/upload", {"file": "{text}"}),
        "desk GET /desk/drafts/{draft}",
        ("desk POST /desk/drafts/{draft}", {"action": "publish", "title": "{words}"}),
        ("ingest POST /v1/documents", {"file": "{text}"}),
        ("ingest POST /v1/interventions", {"id": "{address}", "mp_id": "seat-1", "text": "{text}"}),
    ],
    "Send, dismiss or withdraw one": [
        ("desk POST /desk/documents/{key}/send", {"committee": "Committee 1"}),
        ("desk POST /v1/recipients", {"document_id": "{document}", "mp_ids": ["seat-1"]}),
        ("desk POST /v1/dismissals", {"document_id": "{unrouted}"}),
        ("desk POST /desk/queue", {"through": 1}),
        ("desk POST /desk/committees", {"committee": "Committee 1", "tags": "{rare}"}),
        ("desk POST /desk/documents/{key}", {"action": "withdraw"}),
        "desk DELETE /v1/documents/{document}",
        ("desk POST /v1/reinstatements", {"document_id": "{document}"}),
    ],
    "Tokens, deliveries and health": [
        *(f"operator GET /v1/{path}" for path in ("tokens", "deliveries/failing")),
        ("operator POST /v1/tokens", {"mp_id": "seat-1"}),
        "operator DELETE /v1/tokens/{token_id}",
        "operator POST /v1/deliveries/retry",
        *(f"nobody GET {path}" for path in ("/healthz", "/readyz", "/metrics")),
    ],
    "Find speeches to retract": [
        "operator POST /v1/retractions/{kind}?mp=seat-1",
        ("operator POST /v1/retractions/{kind}/files", {"id": "1", "mp_id": "seat-1", "text": "{text}"}),
    ],
}
"""A request is a role, a method and an address, and may have a body. `Placeholders` fills in the braces."""

LEFT_OUT = {
    "need an identity provider": ["GET /sign-in/provider", "GET /sign-in/provider/done"],
    "need a mail to have gone out, and change one row": ["GET /confirm/{}", "POST /confirm/{}"],
    "needs a session in two offices, and changes one row": ["POST /office"],
}


class Placeholders:
    """The values of a request, each made before the clock starts. The office is the one with the fullest inbox."""

    channel, kind = "email", "interventions"
    _numbers = count(1)

    def __init__(self, site, material) -> None:
        self._site, self._database, self._material, self._random = site, site.database, material, Random(0)
        items = tables.items.c
        self.member = self._one(sa.select(items.mp_id).group_by(items.mp_id).order_by(sa.func.count().desc()))

    def __getitem__(self, name: str):
        value = getattr(self, name)
        return value() if callable(value) else value

    def fill(self, value):
        if isinstance(value, dict):
            return {name: self.fill(part) for name, part in value.items()}
        if isinstance(value, list):
            return list(map(self.fill, value))
        return value.format_map(self) if isinstance(value, str) else value

    def number(self):
        return next(self._numbers)

    def word(self):
        return self._random.choice(self._material.common_words)

    def words(self):
        return " ".join(self.word() for _ in range(3))

    def rare(self):
        return self._material.rare_words[self.number()]

    def text(self):
        return self._material.cut(2000, Random(self.number()))

    def address(self):
        return f"desk-{self.number()}@library.example"

    def document(self):
        held = sa.select(tables.versions.c.record).join(tables.archive)
        open_ones = held.where(tables.archive.c.document_key.not_in(sa.select(tables.withdrawals.c.document_key)))
        return Document.parse(self._one(open_ones.offset(self._random.randrange(100)))).id

    def key(self):
        return document_key(self.document())

    def unrouted(self):
        held = sa.select(tables.versions.c.record).filter_by(document_key=tables.outcomes.c.document_key)
        return Document.parse(self._one(held.where(tables.outcomes.c.reached == 0))).id

    def item(self):
        own = sa.select(tables.items.c.id).filter_by(mp_id=self.member, withdrawn=None)
        return self._one(own.offset(self._random.randrange(10)))

    def notified(self):
        event = self._one(sa.select(tables.items.c.event).filter_by(id=self.item()))
        return re.search(rb'"document_id":"(.*?)"', event)[1].decode()

    def draft(self):
        return drafts.add(self._database, Document(id=f"draft-{self.number()}", text=self.text()))

    def token(self):
        return self._site.token(self.member)

    def token_id(self):
        return tokens.id_of(self.token())

    def feed(self):
        return tokens.new_feed(self._database, (self.member,), self.token_id())

    def subscription(self):
        return self._subscribed().id

    def secret(self):
        return self._subscribed().secret

    def mailed_link(self):
        """A link to sign in, for an address on the roster."""
        secret, address = links.new_secret(), f"office@seat-{self._random.randrange(100)}.example"
        with self._database.writing() as connection:
            links.queue(connection, "sign-in", address)
            connection.execute(tables.links.update().filter_by(address=address).values(digest=tokens.digest(secret)))
        return secret

    def uninvited(self):
        with self._database.writing() as connection:
            connection.execute(tables.links.delete())
            connection.execute(tables.staff.delete())

    def rule_change(self):
        """Another office saves a new rule."""
        body, headers = {"always_words": [self.rare()]}, self._site.bearer("seat-7")
        self._site.client.put("/v1/members/seat-7/preferences", json=body, headers=headers).raise_for_status()

    @cached_property
    def uploaded(self):
        """The key of a document that is given an original file."""
        key, original = self.key(), self._site.state.originals.put("paper.txt", self.text().encode())
        own = tables.versions.c.document_key == key
        record = self._one(sa.select(tables.versions.c.record).where(own))
        with self._database.writing() as connection:
            record = b'%b,"streamfilter_original":%b}' % (record[:-1], original.model_dump_json().encode())
            connection.execute(tables.versions.update().where(own).values(record=record))
        return key

    def _subscribed(self):
        with self._database.writing() as connection:  # an office may have only so many
            connection.execute(tables.subscriptions.delete())
        return subscriptions.add(self._database, (self.member,), "email", self.address(), name="", confirmed=True)

    def _one(self, query):
        with self._database.reading() as connection:
            return connection.scalar(query.limit(1))


def time_requests(bench, site, requests) -> dict[str, float]:
    """The median time of each request."""
    values, medians = Placeholders(site, bench.material), {}
    for line, body in map(_with_body, requests):
        role, method, address = line.split()
        headers = {} if role == "nobody" else site.bearer(values.member if role == "member" else None, role)
        times = []
        for _ in range(1 + REPEATS):
            content = values.fill(body)
            if "file" in content:
                options = {"files": {"file": (f"upload-{values.number()}.txt", content["file"].encode())}}
            else:
                options = {"json" if address.startswith("/v1/") else "data": content or None}
            times.append(bench.timed(send, site, method, values.fill(address), headers=headers, **options))
        name = " ".join([method, address, *(str(value) for value in body.values() if "{" in str(value))])
        medians[name] = statistics.median(times[1:])  # the first may compile a template, or load the model
    return medians


def send(site, method: str, address: str, **options) -> None:
    response = site.client.request(method, address, **options)
    site.client.cookies.clear()
    if response.status_code >= 400:
        raise RuntimeError(f"{method} {address} gave {response.status_code}: {response.text[-1500:]}")


def timed_routes() -> set[str]:
    lines = (_with_body(request)[0] for requests in GROUPS.values() for request in requests)
    return {pattern(line.partition(" ")[2].partition("?")[0]) for line in lines}


def pattern(route: str) -> str:
    """A method and a path, without the names of its parameters."""
    return re.sub(r"\{.*?\}", "{}", route)


def _with_body(request) -> tuple[str, dict]:
    return (request, {}) if isinstance(request, str) else request
