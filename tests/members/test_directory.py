import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfilter.bus import Message, Outgoing
from streamfilter.events import Preferences, RosterEntry
from streamfilter.members import Directory, member_message


def message(key, value):
    return Message("members", 0, 7, key, value, 0.0)


def test_the_latest_record_of_each_key_counts(bus):
    topic = bus.topics.members
    records = [RosterEntry(id="a/1", name="Old"), RosterEntry(id="a/1", name="New"), Preferences(mp_id="b", volume=2)]
    bus.publish([*(member_message(topic, record) for record in records), Outgoing(topic, "preferences/b", None)])
    directory = Directory.read(bus)
    assert (directory.entry("a/1").name, directory.preferences_of("b").volume) == ("New", 0)


def test_only_a_real_change_raises_the_revision():
    directory, entry = Directory(), message("roster/a", b'{"id": "a", "aliases": ["b"]}')
    assert [directory.apply(m) for m in (entry, entry, message("roster/z", None))] == [True, False, False]
    assert (directory.revision, directory.canonical("b")) == (1, "a")
    directory.apply(message("roster/a", None))
    assert (directory.revision, directory.canonical("b")) == (2, "b")


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("preferences/a", b'{"mp_id": "a", "volume": 99, "interests": ["secret"]}'),
        ("preferences/a", b'{"mp_id": "b"}'),
        ("preferences/a", b"\xff"),
        ("roster/a", b'{"id": "a", "start": "2024-01-02", "end": "2024-01-01"}'),
        ("other/a", b"{}"),
        (None, None),
    ],
)
def test_a_bad_message_is_logged_and_the_last_good_one_stands(key, value, caplog):
    directory = Directory([Preferences(mp_id="a", volume=1)])
    assert not directory.apply(message(key, value))
    assert (directory.preferences_of("a").volume, directory.people()) == (1, ["a"])
    assert "members[0] offset 7" in caplog.text
    assert "secret" not in caplog.text


def test_what_was_said_under_an_alias_still_counts():
    directory = Directory(
        [
            RosterEntry(id="a", aliases=["b"], interests=["rail"]),
            RosterEntry(id="b", aliases=["c"], interests=["roads"]),
            Preferences(mp_id="c", interests=["buses", "rail"]),
        ]
    )
    assert (directory.people(), directory.interests_of("a")) == (["a"], ("buses", "rail", "roads"))


IDS = st.sampled_from("abcde")
ENTRY = st.builds(RosterEntry, id=IDS, aliases=st.lists(IDS, max_size=2), erased=st.booleans())


@given(st.lists(ENTRY, unique_by=lambda entry: entry.id))
def test_tangled_aliases_resolve_alike_in_any_order(entries):
    one, other = Directory(entries), Directory(reversed(entries))
    for mp_id in "abcde":
        assert one.canonical(mp_id) == other.canonical(mp_id) == one.canonical(one.canonical(mp_id))
        assert mp_id in one.ids_of(mp_id)
        assert (mp_id in one.erased) == (one.canonical(mp_id) in one.erased)
    assert all(one.erased >= {entry.id, *entry.aliases} for entry in entries if entry.erased)
