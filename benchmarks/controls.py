"""How well an office's controls work on real debates: feedback, the dial's preview and declared interests.

    python -m benchmarks.controls [CORPUS.jsonl.gz] [--dev]

The default model learns from the first four fifths, and the rest are routed, as titles and as openings.
Offices are simulated: no real office marked or declared anything. `--dev` leaves the last fifth out altogether, for
choosing constants.
"""

import argparse
import datetime as dt
import os
from collections import Counter, defaultdict
from pathlib import Path
from random import Random
from statistics import median

import numpy as np

from streamfilter.events import Feedback, Preferences, RosterEntry, Routing
from streamfilter.ingest import Report, read_interventions
from streamfilter.members import Directory
from streamfilter.routing import Preview, Router
from streamfilter.routing.dial import VOLUMES
from streamfilter.text.analysis import fold, words
from trainer.auto import AutoFitter
from trainer.corpus import Corpus
from trainer.evaluation.protocols import document
from trainer.service.feedback import adjust

MARKS = 5


def alerts(model, documents, records=()):
    """For each member, the rows of the documents that they get."""
    received = defaultdict(list)
    for row, routed in enumerate(Router(model, Directory(records)).stream(documents)):
        for mp_id in routed.notifications:
            received[mp_id].append(row)
    return received


def title_words(debates):
    """Each debate's title words, without short ones and those in over 3% of the titles."""
    found = [
        {fold(word) for word in words(debate.title or "") if len(word) > 4 and word.isalpha()} for debate in debates
    ]
    uses = Counter(word for title in found for word in title)
    return [{word for word in title if uses[word] <= 0.03 * len(debates)} for title in found]


def answerers(debates):
    """Who spoke for the government: a label for the portfolio that the document itself does not carry."""
    return [{speech.mp_id for speech in debate.speeches if speech.role == "government"} for debate in debates]


def marked_fields(model, documents):
    """What a mark keeps of each document: the inbox takes it from the routing."""
    kept = {"document_id", "title", "text", "tags"}
    return [Routing.parse(routed.routing).model_dump(include=kept) for routed in Router(model).stream(documents)]


def feedback(model, documents, topics):
    """Each office marks its first five alerts on one topic. What arrives afterwards, with and without the marks?"""
    shown = marked_fields(model, documents)
    before, marks, chosen = alerts(model, documents), [], {}
    for mp_id, rows in before.items():
        counts = Counter(topic for row in rows for topic in sorted(topics[row]))
        if topic := next((t for t, count in counts.most_common() if 2 * MARKS <= count <= len(rows) / 2), None):
            marked = [row for row in rows if topic in topics[row]][:MARKS]
            chosen[mp_id] = topic, marked[-1]
            marks += [Feedback(mp_id=mp_id, relevant=False, **shown[row]) for row in marked]
    after = alerts(adjust(model, marks), documents)
    was, now = (
        Counter(topic in topics[row] for m, (topic, last) in chosen.items() for row in received[m] if row > last)
        for received in (before, after)
    )
    others = sum(before[mp_id] != after[mp_id] for mp_id in {*before, *after} - set(chosen))
    changes = (
        f"{name} {was[on]} to {now[on]} ({now[on] / max(was[on], 1) - 1:+.0%})"
        for name, on in (("on the topic", True), ("on the rest", False))
    )
    return f"{len(chosen)} offices; alerts {', '.join(changes)}; other members changed: {others}"


def scattered(model, documents):
    """Each office rejects five documents drawn at random. With no topic in common, little should be lost."""
    shown = marked_fields(model, documents)
    marks = [Feedback(mp_id=m, relevant=False, **one) for m in model.columns for one in Random(m).sample(shown, MARKS)]
    was, now = (sum(map(len, alerts(one, documents).values())) for one in (model, adjust(model, marks)))
    return f"alerts {was} to {now} ({now / was - 1:+.0%})"


def steady_marking(model, debates, documents):
    """Through the first half, each office marks every alert by whether its member spoke. Is the second half better?"""
    half, before = len(documents) // 2, alerts(model, documents)
    shown = marked_fields(model, documents)
    marks = [
        Feedback(mp_id=mp_id, relevant=mp_id in debates[row].speakers, **shown[row])
        for mp_id, rows in before.items()
        for row in rows
        if row < half
    ]
    later = {mp_id: set(range(half, len(documents))) for mp_id in model.columns}
    was, now = (
        quality({m: later[m].intersection(received[m]) for m in later}, later, debates, documents)
        for received in (before, alerts(adjust(model, marks), documents))
    )
    return f"{len(marks):,} marks; without them {was}; with them {now}"


def quality(sent, rows, debates, documents):
    """Precision, recall and F over these members' rows, leaving out the documents that they wrote."""
    spoke = {m: {r for r in rows[m] if m in debates[r].speakers and m not in documents[r].authors} for m in sent}
    right, relevant = sum(len(sent[m] & spoke[m]) for m in sent), sum(map(len, spoke.values()))
    total = max(sum(m not in documents[row].authors for m in sent for row in sent[m]), 1)
    return f"precision {right / total:.3f}, recall {right / relevant:.3f}, F {2 * right / (total + relevant):.3f}"


def within_by_chance(rates, weeks_before, weeks_after):
    """The share of previews within 30% if alerts came at these steady weekly rates, with only Poisson noise."""
    random, rates = np.random.default_rng(0), np.repeat(rates, 1000)
    promised, real = (random.poisson(rates * weeks) / weeks for weeks in (weeks_before, weeks_after))
    return np.mean(np.abs(promised - real) <= 0.3 * real)


def dial(model, documents):
    """Halfway through, each office's preview of each volume, against its alerts in the weeks with business after."""
    mondays = [one.date - dt.timedelta(one.date.weekday()) for one in documents]
    weeks = sorted(set(mondays))
    coming, preview = set(weeks[len(weeks) // 2 :]), Preview()
    for routed, monday in zip(Router(model).stream(documents), mondays, strict=True):
        if monday not in coming:
            noon = dt.datetime.combine(routed.document.date, dt.time(12), dt.UTC)
            preview.add(Routing.parse(routed.routing), noon.timestamp())
    followed = {v: alerts(model, documents, [Preferences(mp_id=m, volume=v) for m in model.columns]) for v in VOLUMES}
    pairs = [
        (promised, sum(mondays[row] in coming for row in followed[volume][mp_id]) / len(coming))
        for mp_id in model.columns
        for volume, promised in preview.per_week(mp_id).items()
    ]
    overall = sum(promised for promised, _ in pairs) / sum(real for _, real in pairs) - 1
    lines = [f"over the next {len(coming)} weeks, all previews together are {overall:+.0%} off"]
    for name, least, most in (("1 to 5", 1, 5), ("5 or more", 5, float("inf"))):
        if errors := [abs(promised - real) / max(real, 1e-9) for promised, real in pairs if least <= promised < most]:
            rates = [promised for promised, _ in pairs if least <= promised < most]
            lines.append(
                f"{len(errors)} previews of {name} a week: median error {median(errors):.0%}, "
                f"{sum(error <= 0.3 for error in errors) / len(errors):.0%} within 30% "
                f"({within_by_chance(rates, len(weeks) - len(coming), len(coming)):.0%} if each rate were steady)"
            )
    totals = {volume: sum(map(len, received.values())) for volume, received in followed.items()}
    lines.append("alerts by volume: " + ", ".join(f"{v:+d} x{total / totals[0]:.2f}" for v, total in totals.items()))
    return "\n  ".join(lines)


def interests(model, past, debates, documents):
    """Each backbencher's twin has no model, and declares the five title words most typical of their past debates."""
    titles = title_words(past)
    uses, own = Counter(word for title in titles for word in title), defaultdict(Counter)
    for debate, title in zip(past, titles, strict=True):
        for mp_id in debate.speakers:
            own[mp_id].update(sorted(title))
    judged = [m.id for m in model.members if m.debates >= 10 and not m.government and not m.dormant]
    twins = [
        RosterEntry(
            id=f"twin of {m}", interests=sorted(own[m], key=lambda w, m=m: -(own[m][w] ** 2) / (uses[w] + 5))[:5]
        )
        for m in judged
    ]
    received, rows = alerts(model, documents, twins), {mp_id: set(range(len(documents))) for mp_id in judged}
    ways = {
        "five declared words": {m: set(received[f"twin of {m}"]) for m in judged},
        "their own model": {m: set(received[m]) for m in judged},
        "every document": rows,
    }
    return "\n  ".join(f"{name}: {quality(sent, rows, debates, documents)}" for name, sent in ways.items())


def report(model, past, debates):
    for view in ("title", "opening"):
        documents = [document(debate, view).model_copy(update={"id": str(n)}) for n, debate in enumerate(debates)]
        print(f"\n{len(documents):,} documents, {view} view")
        print("Five marks on a title word:", feedback(model, documents, title_words(debates)))
        print("Five marks on a portfolio:", feedback(model, documents, answerers(debates)))
        print("Five unrelated marks:", scattered(model, documents))
        print("Every alert marked:", steady_marking(model, debates, documents))
        print("The dial:", dial(model, documents), sep="\n  ")
        print("Declared interests:", interests(model, past, debates, documents), sep="\n  ")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    default = Path(os.environ.get("STREAMFILTER_REAL_DATA", ".")) / "andalusia.jsonl.gz"
    parser.add_argument("corpus", nargs="?", type=Path, default=default)
    parser.add_argument("--dev", action="store_true")
    arguments = parser.parse_args()
    if not arguments.corpus.exists():
        parser.error(f"{arguments.corpus} is missing: name a corpus, or set STREAMFILTER_REAL_DATA")
    debates = [d for d in Corpus.of(read_interventions([arguments.corpus], Report())).debates if d.date]
    debates = debates[: len(debates) * 4 // 5] if arguments.dev else debates
    cut = len(debates) * 4 // 5
    report(AutoFitter().fit(Corpus(debates[:cut])), debates[:cut], debates[cut:])


if __name__ == "__main__":
    main()
