import numpy as np
from scipy.sparse import csr_array

from streamfilter.events import Document
from streamfilter.model.explanation import reasons
from streamfilter.text import Analysis, Vocabulary

VOCABULARY = Vocabulary.fit(
    [Document(id="1", text="ferry harbour school tax", tags=("body:Ports",))], Analysis(("en",))
)


def reason(weights, **fields):
    evidence = csr_array(np.array([weights], np.float32))
    return reasons(VOCABULARY.read([Document(id="x", **fields)]), np.array([0]), evidence)[0]


def test_terms_come_strongest_first_in_the_documents_spelling():
    found = reason([2, 3, -1, 0.1, 1], title="Ferries, HARBOURS, schools and taxes", tags=("body:Ports",))
    assert found == (("HARBOURS", "Ferries", "body:Ports"), None)


def test_the_passage_is_where_most_distinct_terms_meet():
    filler = "Nothing much happens in this sentence here. " * 30
    text = f"{filler}Ferry, ferry, ferry, ferry. {filler}So the ferry\nneeds a harbour. {filler}"
    assert reason([1, 1, 0, 0, 0], text=text).passage.startswith("So the ferry needs a harbour. Nothing")
