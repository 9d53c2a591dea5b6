from docs.generate import FOLDER, pages
from streamfilter.settings import Settings


def test_the_reference_pages_are_current():
    stale = [path for path, content in pages().items() if (FOLDER / path).read_text(encoding="utf-8") != content]
    assert not stale, "run `python -m docs.generate`"


def test_every_setting_is_listed_with_its_meaning():
    page = pages()["settings.md"]
    fields = Settings.model_json_schema()["properties"]
    assert fields.keys() == Settings.model_fields.keys()
    assert not [name for name, field in fields.items() if not field.get("description") or f"| `{name}` |" not in page]
