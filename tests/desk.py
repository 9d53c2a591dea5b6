"""What the tests of the archive and the desk share."""

import itertools
import time
from contextlib import ExitStack

from streamfilter.bus import Message, Outgoing
from streamfilter.events import Notification
from streamfilter.events.inputs import ReplayedDocument
from streamfilter.inbox import archive, archiving
from streamfilter.model.store import ModelStore
from tests.offices import Site, in_background, until

_offsets = itertools.count()


def paper(document_id="d1", title="Harbour dredging", text="The channel has silted up.", **more):
    return ReplayedDocument(id=document_id, title=title, text=text, **more)


def shelve(database, settings, *documents, at=None):
    """Store documents as the next messages of their topic."""
    messages = [Message("documents", 0, next(_offsets), one.id, one.dump(), at or time.time()) for one in documents]
    archiving.store_documents(database, settings, messages)
    return messages


def found(database, query="", *conditions, ids=()):
    return [one.details.id for one in archive.find(database, ids, *conditions, query=query, limit=1000)[0]]


class System(Site):
    """`serve`, with `deliver` and a filter at work."""

    def __init__(self, settings, model):
        from streamfilter.delivery.service import deliver
        from streamfilter.filter.service import serve

        ModelStore(settings.models_location).publish(model)
        super().__init__(settings)
        with ExitStack() as services:
            for work in (deliver, serve):
                services.enter_context(in_background(work, self.settings))
            self.enter_context(services.pop_all())
        self.desk = self.bearer(role="desk")
        until(lambda: self.state.watcher.model)

    def publish(self, *documents):
        """Publish, and wait until all that follows is in the database."""
        self.bus.publish([Outgoing(self.bus.topics.documents, one.id, one.dump()) for one in documents])
        self.settle()

    def settle(self):
        from streamfilter.filter import GROUP
        from streamfilter.inbox import positions
        from streamfilter.inbox.tables import positions as table

        def stored(topic):
            with self.database.reading() as connection:
                rows = connection.execute(table.select().filter_by(source=positions.source(self.settings, topic)))
                start = {row.partition: row.next_offset for row in rows}
            with self.bus.reader(topic, start=start) as reader:
                return not list(reader.drain())

        topics = self.bus.topics
        until(lambda: not any(self.bus.group_lag(topics.documents, GROUP).values()))
        followed = "documents", "routings", "notifications", "withdrawals", "refusals", "dead_letters"
        until(lambda: all(stored(getattr(topics, name)) for name in followed))

    def sent(self, document_id):
        """What the notifications topic holds about a document."""
        with self.bus.reader(self.bus.topics.notifications) as reader:
            every = [Notification.parse(message.value).data for message in reader.drain()]
        return [data for data in every if data.document_id == document_id]

    def listed(self, **query):
        return [one["id"] for one in self.client.get("/v1/documents", params=query, headers=self.desk).json()["items"]]
