import html
import random
import re

from streamfilter.web import excerpts
from streamfilter.web.changes import MAX_SHOWN, changes


def test_only_the_changed_words_are_marked_and_stay_text():
    before, after = (
        "One stays.\nUp to sixteen turbines. Last.",
        "One  stays. Up to\n<b>twenty</b> turbines. Last. More.",
    )
    assert changes(before, after).shown == [
        "Up to <del>sixteen</del> <ins>&lt;b&gt;twenty&lt;/b&gt;</ins> turbines.",
        "<ins>More.</ins>",
    ]
    assert changes("Only the\nlayout.", "Only the layout.").shown == []


def test_many_changes_are_counted():
    before, after = (" ".join(f"Clause {n} stays. Item {n} is {word}." for n in range(9000)) for word in ("old", "new"))
    found = changes(before, after)
    assert (len(found.shown), found.more) == (MAX_SHOWN, 9000 - MAX_SHOWN)


def test_what_is_marked_accounts_for_every_word_gained_and_lost():
    chance = random.Random(0)
    for _ in range(300):
        before, after = ([f"w{chance.randrange(12)}." for _ in range(chance.randrange(12))] for _ in range(2))
        page = " ".join(changes(" ".join(before), " ".join(after)).shown)
        lost, gained = (" ".join(re.findall(f"<{tag}>(.*?)</", page)).split() for tag in ("del", "ins"))
        assert sorted(before + gained) == sorted(after + lost)
        assert bool(page) == (before != after)


def test_the_parts_of_any_text_hold_all_of_it_and_its_passage(monkeypatch):
    monkeypatch.setattr(excerpts, "PART_CHARACTERS", 60)
    chance = random.Random(0)
    for _ in range(200):
        text = "".join(chance.choices(["tide", "<i>", "&", " ", " ", "\n", "海", "x" * 70], k=40))
        words = text.split()
        passage = " ".join(words[(start := chance.randrange(len(words))) : start + 4])
        span = excerpts.locate(text, f"…{passage}…")
        page = "".join(
            line for part in excerpts.parts(text) for line in excerpts.paragraphs(text, part, span, ["tide"], "")
        )
        marked = "".join(re.findall(r'<span class="passage".*?>(.*?)</span>', page))
        for shown, whole in ((page, text), (marked, passage)):
            assert "".join(html.unescape(re.sub("<.*?>", "", shown)).split()) == "".join(whole.split())
        assert page.count('id="passage"') == 1
