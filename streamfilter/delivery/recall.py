"""Keeps withdrawn documents out of the messages that wait in the outbox."""

from typing import Any

import sqlalchemy as sa

from streamfilter.delivery import subscriptions
from streamfilter.delivery.subscriptions import Subscription
from streamfilter.inbox import tables as t


def recall(connection: sa.Connection, subscription: Subscription, message: sa.Row[Any]) -> bool:
    """Delete an unsent message if it tells of a withdrawn document, and say whether it did.

    The other documents of a digest wait again, and the digest is due at once.
    """
    told = t.items.c.id.in_([int(number) for number in (message.item_ids or "").split()])
    if not message.item_ids or not connection.scalar(sa.select(sa.exists().where(told, t.items.c.withdrawn > 0))):
        return False
    connection.execute(t.outbox.delete().filter_by(id=message.id))
    unlisted = ~sa.exists().where(t.waiting.c.subscription_id == subscription.id, t.waiting.c.item_id == t.items.c.id)
    others = sa.select(sa.literal(subscription.id), t.items.c.id).where(told, t.items.c.withdrawn.is_(None), unlisted)
    again = t.waiting.insert().from_select(["subscription_id", "item_id"], others).returning(t.waiting.c.item_id)
    if connection.execute(again).all():
        subscriptions.change(connection, subscription, next_digest=message.created)
    return True
