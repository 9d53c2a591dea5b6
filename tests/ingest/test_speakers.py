import pytest

from streamfilter.ingest.speakers import parse_speaker, role_of, without_directions

OFFICES = {
    "chair": [
        "Madam Deputy Speaker",
        "An Leas-Cheann Comhairle",
        "Acting Chairman",
        "The CHAIRPERSON OF THE NCOP",
        "The Deputy Presiding Officer",
        "VICEPRESIDENTE PRIMERO DEL PARLAMENTO DE ANDALUCÍA",
        "PRESIDENTA DE LA COMISIÓN",
        "Presidenten",
    ],
    "government": [
        "Lord Commissioner of the Treasury",
        "Lord Privy Seal",
        "Baroness in Waiting",
        "Assistant Whip",
        "Vice-Chamberlain of Her Majesty's Household",
        "President of the Treasury Board",
        "The Parliamentary Under-Secretary of State for Wales",
        "The Tánaiste",
        "The PRESIDENT OF THE REPUBLIC",
        "VICEPRESIDENTE PRIMERO Y CONSEJERO DE LA PRESIDENCIA",
        "PRESIDENTE DE LA JUNTA DE ANDALUCÍA",
        "Statsråd",
    ],
    "member": [
        "Opposition Whip",
        "Shadow Minister for Health",
        "Chairperson of the Committee for the Office of the First Minister",
    ],
    "guest": ["CONSEJERO MAYOR DE LA CÁMARA DE CUENTAS"],
    None: ["PRESIDENTE DE LA CÁMARA DE CUENTAS", "Cities of London and Westminster", "Saltmarsh"],
}


@pytest.mark.parametrize("role", OFFICES)
def test_offices(role):
    assert {office: role_of(office) for office in OFFICES[role]} == dict.fromkeys(OFFICES[role], role)


@pytest.mark.parametrize(
    ("line", "role"),
    [
        ("Dr North Fen (Marshes)", None),
        ("NORTH FEN:", None),
        ("3. Ms North Fen (", None),
        ("The Minister for Health (Ms North Fen)", "government"),
        ("Ms North Fen (The Minister for Health)", "government"),
        ("La señora NORTH FEN, CONSEJERA DE SALUD", "government"),
        ("Acting Chairman (Deputy North Fen)", "chair"),
    ],
)
def test_one_person_has_one_id_however_they_are_introduced(line, role):
    speaker = parse_speaker(line)
    assert (speaker.id, speaker.role) == ("north-fen", role)


def test_a_crowd_is_nobody_and_a_bare_surname_keeps_its_title():
    assert {parse_speaker(line) for line in ("Several hon. Members", "A Deputy", "Noble Lords", "...")} == {None}
    assert parse_speaker("Mr Fen").id != parse_speaker("Mrs Fen").id


def test_directions_go_and_other_brackets_stay():
    assert without_directions("Yes [Applause.] to [it] (Risas.) in [2]") == "Yes to [it] in [2]"
