from streamfilter.inbox import audit, offices

DESK = audit.Actor("desk", "Enquiries (1f)")


def test_entries_come_latest_first_and_in_pages(database):
    for number in range(3):
        audit.record(database, DESK, "send", f"d{number}", members=number)
    first = audit.entries(database, limit=2)
    assert [(entry.subject, entry.details) for entry in first] == [("d2", {"members": 2}), ("d1", {"members": 1})]
    assert [entry.subject for entry in audit.entries(database, before=first[-1].id)] == ["d0"]
    assert audit.entries(database, role="operator") == []


def test_an_erasure_takes_the_entries_that_name_the_member(database):
    for mp_id in ("north", "south"):
        audit.record(database, audit.Actor("member", "2e"), audit.SIGN_IN, mp_id=mp_id)
    offices.erase(database, "north")
    assert [entry.mp_id for entry in audit.entries(database)] == ["south"]
