import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from streamfilter.bus import Topics
from streamfilter.settings import Settings

TOPICS = Topics.named("p" * 80, "n" * 52 + ".{mp_id}")


@given(st.sets(st.text(min_size=1, max_size=512) | st.text("aA._-/ ", min_size=1, max_size=3), max_size=30))
def test_every_member_gets_a_legal_topic_of_their_own(members):
    members |= {TOPICS.notifications_for(member).split(".", 1)[1] for member in members}
    names = [TOPICS.notifications_for(member) for member in members]
    assert all(re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name) for name in names)
    assert len({name.replace(".", "_") for name in names}) == len(members)


def test_a_plain_id_is_kept_and_the_shared_topic_is_always_written():
    topics = Topics.named("s.", "notifications.{mp_id}")
    assert topics.notification_targets("MP-42") == ("s.notifications", "s.notifications.MP-42")
    assert Topics.named("s.").notification_targets("MP-42") == ("s.notifications",)


@pytest.mark.parametrize(
    "wrong",
    [
        {"member_topic": "{mp_id}"},
        {"member_topic": "dead-{mp_id}"},
        {"member_topic": "notifications.all"},
        {"member_topic": "{mp_id}.{mp_id}"},
        {"topic_prefix": "a b"},
        {"kafka": "http://broker:9092"},
        {"kafka": "broker:99999"},
        {"kafka_username": "alone"},
    ],
)
def test_wrong_settings_are_refused(wrong):
    with pytest.raises(ValidationError):
        Settings(**wrong)


def test_a_password_turns_tls_on_unless_it_is_turned_off():
    login = {"kafka_username": "clerk", "kafka_password": "hush"}
    assert Settings(**login).kafka_uses_tls
    assert Settings(**Settings(**login).model_dump()).kafka_uses_tls
    assert not Settings(**login, kafka_tls=False).kafka_uses_tls
    assert not Settings().kafka_uses_tls
