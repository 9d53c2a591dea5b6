import datetime as dt

from streamfilter.events import Withdrawal
from streamfilter.inbox import withdrawals
from tests.offices import event, items

DAY = 86_400


def withdraw(post, document_id):
    record = Withdrawal(document_id=document_id, withdrawn_at=dt.datetime.now(dt.UTC))
    with post.database.writing() as connection:
        withdrawals.apply(connection, {document_id: record})


def test_a_withdrawn_document_leaves_unsent_mail_and_the_rest_of_a_digest_still_goes(post, mail_server):
    post.configure(smtp_host="127.0.0.1", smtp_port=mail_server.port, smtp_security="none")
    post.subscribe("email", "daily@example.org", schedule="daily")
    post.subscribe("email", "at-once@example.org", schedule="immediate")
    mail_server.reply = "451 Try later"
    post.arrive(*(event(document_id=name, title=name) for name in ("Sound", "Waiting", "Written")))
    post.run()
    withdraw(post, "Waiting")
    post.run(after=DAY)
    withdraw(post, "Written")
    post.arrive(event(document_id="Written", title="Written again"))  # the filter had not heard yet
    mail_server.reply = "250 OK"
    post.run(after=3600)
    assert sorted(message["To"] for message in mail_server.mail) == ["at-once@example.org", "daily@example.org"]
    for message in mail_server.mail:
        text = message.get_body(["plain"]).get_content()
        assert ("Sound" in text, "Waiting" in text, "Written" in text) == (True, False, False)
    assert [item.title for item in items(post.database)] == ["Sound"]
    assert post.state().waiting == 0


def test_a_document_that_is_reinstated_is_in_the_next_digest(post, mail_server):
    post.configure(smtp_host="127.0.0.1", smtp_port=mail_server.port, smtp_security="none")
    post.subscribe("email", "daily@example.org", schedule="daily")
    post.arrive(*(event(document_id=name, title=name) for name in ("Sound", "Embargoed")))
    post.run()
    withdraw(post, "Embargoed")
    assert post.state().waiting == 1
    post.run(after=DAY)
    with post.database.writing() as connection:
        withdrawals.apply(connection, {"Embargoed": None})
    post.run(after=DAY)
    texts = [message.get_body(["plain"]).get_content() for message in mail_server.mail]
    assert [("Sound" in text, "Embargoed" in text) for text in texts] == [(True, False), (False, True)]
