"""Why one member does or does not get one document."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from streamfilter.events import Notification
from streamfilter.locales import N_, joined
from streamfilter.model.model import Model, Scored
from streamfilter.routing.audience import Audience
from streamfilter.routing.dial import POINTS, dialled, lowest_volume, to_points
from streamfilter.routing.output import Routed
from streamfilter.routing.phrases import MUTE
from streamfilter.routing.unreached import REASONS, unscorable
from streamfilter.text import Batch

Verdict = Literal[
    "model",
    "interest",
    "rule",
    "mention",
    "committee",
    "desk",
    "unknown-member",
    "absent",
    "not-addressed",
    "author",
    "muted",
    "dormant",
    "no-model",
    "unknown-language",
    "no-known-term",
    "not-policy",
    "below-threshold",
]


@dataclass(frozen=True)
class Why:
    """Whether one member gets one document, and on what grounds. It says nothing about any other member."""

    mp_id: str
    notified: bool
    verdict: Verdict
    """The notification's cause, or the first thing that stood in its way."""
    message: str
    """The verdict as a sentence."""
    score: float | None = None
    threshold: float | None = None
    """At the member's volume."""
    terms: tuple[str, ...] = ()
    passage: str | None = None
    volume_needed: int | None = None
    """The lowest volume at which the document would arrive, if it fell short and there is one."""


def why(model: Model, audience: Audience, routed: Routed, mp_id: str) -> Why:
    """Account for what the router did. The decision is read from `routed`, never made again."""
    if (person := audience.people.get(mp_id)) is None:
        if mp_id in audience.absent:
            return Why(
                mp_id, False, "absent", N_("Not sent. The roster says: %(status)s.", status=audience.absent[mp_id])
            )
        return Why(
            mp_id, False, "unknown-member", N_("Not sent: this member has no speeches, roster entry or interests.")
        )
    mp_id, document = audience.ids[person], routed.document
    if event := routed.notifications.get(mp_id):
        data = Notification.parse(event).data
        message = {
            "model": N_("Sent: it resembles what the member speaks about."),
            "interest": N_("Sent: it is about the declared interest “%(interest)s”.", interest="".join(data.terms)),
            "rule": N_("Sent: it meets the always-send rule “%(rule)s”.", rule="".join(data.terms)),
            "mention": N_("Sent: it names the member."),
            "committee": N_("Sent: it has a tag that is tied to “%(committee)s”.", committee="".join(data.terms)),
        }[data.cause]
        if data.cause == "model" and not _sent_without_marks(
            model, audience, audience.rules.read([document]), person, default=True
        ):
            cause = N_("It arrives only because it resembles documents that the office marked as relevant.")
            message = joined(message, cause)
        return Why(mp_id, True, data.cause, message, data.score, data.threshold, data.terms, data.passage)
    if document.only_for is not None and person not in map(audience.people.get, document.only_for):
        return Why(mp_id, False, "not-addressed", N_("Not sent: it was addressed to other members only."))
    if person in map(audience.people.get, document.authors):
        return Why(mp_id, False, "author", N_("Not sent: the member is one of its authors."))
    rules = audience.rules
    scored = model.score_batch(rules.read([document]))
    met = rules.match(scored.batch).rules
    if muted := sorted({rules.texts[w] for w in met[(rules.people[met] == person) & (rules.kinds[met] == MUTE)]}):
        return Why(
            mp_id,
            False,
            "muted",
            N_("Not sent: it is muted by “%(rules)s”.", rules="”, “".join(muted)),
            terms=tuple(muted),
        )
    found = _shortfall(model, audience, audience.struck.applied(scored), person)
    if found.verdict == "below-threshold" and _is_sent(audience, scored, person):
        found = replace(
            found, message=joined(found.message, N_("It would arrive but for words that the office struck out."))
        )
    elif found.verdict == "below-threshold" and _sent_without_marks(
        model, audience, scored.batch, person, default=False
    ):
        cause = N_("It would arrive but for documents like it that the office marked as not relevant.")
        found = replace(found, message=joined(found.message, cause))
    if person in audience.mentions.match(scored.batch).members:
        return replace(found, message=joined(found.message, N_("It names the member, but mentions are switched off.")))
    return found


def _is_sent(audience: Audience, scored: Scored, person: int) -> bool:
    candidates = audience.candidates(scored)
    return bool(((candidates.scores >= audience.needed(candidates)) & (candidates.people == person)).any())


def _sent_without_marks(model: Model, audience: Audience, batch: Batch, person: int, *, default: bool) -> bool:
    """Whether the person would get the document had their office marked nothing. If it has not, `default`."""
    if model.adjustment is None or person not in audience.owners[model.adjustment.members]:
        return default
    return _is_sent(audience, replace(model, adjustment=None).score_batch(batch), person)


def _shortfall(model: Model, audience: Audience, scored: Scored, person: int) -> Why:
    mp_id, volume = audience.ids[person], int(audience.volumes[person])
    candidates = audience.candidates(scored)
    candidate = candidates.take(candidates.people == person)
    columns = np.flatnonzero(audience.owners == person)
    if len(candidate.rules) and candidate.rules[0] >= 0:
        points = candidate.scores[0], candidate.thresholds[0]
        terms: tuple[str, ...] = (audience.rules.texts[candidate.rules[0]],)
        passage = None
    elif not len(columns) and person in map(audience.people.get, model.columns):
        message = N_("Not sent: the member has long been silent. Listing them on the roster brings their alerts back.")
        return Why(mp_id, False, "dormant", message)
    elif not len(columns):
        return Why(
            mp_id, False, "no-model", N_("Not sent: the member has no model yet, and it meets no declared interest.")
        )
    elif not len(candidate.columns) and (verdict := unscorable(scored, 0)):
        return Why(mp_id, False, verdict, N_("Not sent: %(reason)s.", reason=REASONS[verdict]))
    else:
        best = candidate.columns if len(candidate.columns) else columns[[np.argmax(scored.scores[0, columns])]]
        points = to_points(scored.scores[0, best])[0], max(to_points(scored.thresholds[0, best])[0], 1)
        terms, passage = audience.struck.explain(scored.batch, np.zeros(1, np.int64), best)[0]
    score, threshold = int(points[0]) / POINTS, int(points[1]) / POINTS
    enough = lowest_volume(score, threshold)
    advice = (
        N_("No volume setting would send it.")
        if enough is None
        else N_("It would arrive at volume %(volume)s.", volume=format(enough, "+d"))
    )
    message = joined(N_("Not sent: its score is under the member's threshold."), advice)
    return Why(mp_id, False, "below-threshold", message, score, dialled(threshold, volume), terms, passage, enough)
