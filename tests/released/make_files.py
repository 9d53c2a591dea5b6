"""Makes `0.1.0-files/`: files that release 0.1.0 misread, and the data folder in which it published them.

It needs that release: in its checkout, run `PYTHONPATH=. python -P THIS_FILE FOLDER`.
"""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

from streamfilter.bus import open_bus
from streamfilter.delivery import inbox_lag
from streamfilter.delivery.service import deliver
from streamfilter.demo import parliament
from streamfilter.events import Preferences
from streamfilter.members import member_message
from streamfilter.model.store import ModelStore
from streamfilter.settings import Settings
from tests.filter.harness import command, filtering, settle
from tests.ingest.files import pdf, rss, zipped
from tests.offices import in_background, until
from trainer.auto import AutoFitter
from trainer.corpus import Corpus

WORD = '<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>{}</w:body></w:document>'
CLAUSES = [f"Every lighthouse keeper must trim lamp {name} before dusk and log it" for name in "ABCDEFGH"]
HEADER = "Printed by order of the Assembly"
DOCUMENTS = {
    "lamps-bill.pdf": pdf([HEADER, "Lamps Bill", *CLAUSES[:4]], [HEADER, *CLAUSES[4:6]], [HEADER, *CLAUSES[6:]]),
    "keepers.docx": zipped(
        {
            "word/document.xml": WORD.format(
                "<w:p><w:r><w:t>Keepers</w:t></w:r></w:p><w:p><w:r><w:t>Each lighthouse needs two.</w:t></w:r>"
                "<w:r><w:rPr><w:vanish/></w:rPr><w:t> Ask the treasurer first.</w:t></w:r></w:p>"
            )
        }
    ),
    "budget.html": "<title>Fenland Assembly</title><h2>Budget</h2><p>The lighthouse gets a <del>red</del> new "
    "roof, and the causeway is raised by a metre.</p><section id='social-care'><p>A day centre opens.</p></section>",
    "fog.txt": "Fog signals\nThe order of 3 May 1987 lets a lighthouse stay silent.\n",
    "typeset.jsonl": json.dumps(
        {"id": "p-1", "title": "The keeper\u2019s pay", "text": "A light\xadhouse \u2013 a lighthouse."}
    ),
    "numbered.csv": "id,title,date\n1,Lighthouse dues,2024-03-11\n2,Lighthouse paint,2024-03-11\n",
    "news.rss": rss(("urn:news", "Lighthouse \u201copen day\u201d", "Visitors may climb the tower.")),
}
SPEECHES = {
    "monday.csv": "id,date,speaker,text\n1,2024-03-11,North Fen,Oysters.\n2,2024-03-11,West Moor,Slipways.\n",
    "heckled.csv": "date,topic,speaker,text\n"
    '2024-03-11,Buses,<b>North Fen</b>,"Buses.\nHon. Members: No!\nAnd trams."\n',
}


def make(out, work):
    for folder, files in (("documents", DOCUMENTS), ("interventions", SPEECHES)):
        (out / folder).mkdir(parents=True)
        for name, content in files.items():
            (out / folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    settings = Settings(data_dir=work / "data", models=str(work / "models"))
    ModelStore(settings.models).publish(AutoFitter(language="en").fit(Corpus.of(parliament.speeches())))
    with open_bus(settings) as bus:
        bus.publish([member_message(bus.topics.members, Preferences(mp_id="saltmarsh", always_words=["lighthouse"]))])
        with filtering(settings) as router, in_background(deliver, settings):
            for kind in ("documents", "interventions"):
                assert command(settings, "publish", kind, out / kind).exit_code == 0
            settle(bus, router)
            until(lambda: inbox_lag(settings, bus) == 0)
    shutil.copytree(settings.data_dir, out / "data", ignore=shutil.ignore_patterns("*.lock", "instances"))
    (out / "facts.json").write_text(json.dumps({"made": time.time()}) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(sys.argv[1]).resolve(), Path(scratch))
