"""Judge a campaign by what was sent, what a reader saw and what the inbox holds."""

from collections import Counter, defaultdict


def is_backfill(key):
    return key.startswith("backfill-")


def check(sent, seen, inbox, expected):
    """Each kind of violation, with the keys of the documents that show it. Empty if all is well.

    `inbox` has a row of member, document, notification ids and whether it alerts, for each item.
    `expected(version, source)` is who that model notifies of that text when it is scored with no bus at all.
    """
    found = defaultdict(list)
    stored = defaultdict(Counter)
    for mp_id, key, notification_ids, alerts in inbox:
        if alerts == is_backfill(key):
            found["backfill taken for news" if alerts else "news taken for a backfill"].append(key)
        stored[key].update((mp_id, notification_id) for notification_id in notification_ids)
    for key in {*seen.routings, *seen.notifications, *seen.dead_letters, *stored} - sent.keys():
        found["never sent"].append(key)
    for key, (_, source) in sent.items():
        routings, letters = seen.routings.get(key, []), seen.dead_letters.get(key, 0)
        notifications = seen.notifications.get(key, [])
        members = Counter(mp_id for mp_id, _, _ in notifications)
        version, notified = routings[0] if routings else (None, [])
        due = Counter({(mp_id, notification_id) for mp_id, _, notification_id in notifications})
        violations = {
            "document lost": not routings and not letters,
            "document repeated": len(routings) + letters > 1,
            "good document dead-lettered": source is not None and letters,
            "poison routed": source is None and routings,
            "notification lost": Counter(notified) - members,
            "notification repeated": members - Counter(notified),
            "scored by two models": any(used != version for _, used, _ in notifications),
            "not what the model gives": routings and source is not None and notified != expected(version, source),
            "missing from the inbox": due - stored[key],
            "repeated in the inbox": stored[key] - due,
        }
        for name in (name for name, violated in violations.items() if violated):
            found[name].append(key)
    return dict(found)
