import sys

import pytest

from streamfilter.ingest import worker
from streamfilter.ingest.html_page import read_page
from tests.ingest.files import documents, reasons

STORY = "<p>The lifeboat station needs a new slipway before the winter, and the crew needs two more members.</p>"


def read(body, head=""):
    (found,), _ = documents(("page.html", f"<!DOCTYPE html><html><head>{head}</head><body>{body}</body></html>"))
    return found


@pytest.mark.parametrize(
    "section",
    [
        '<section id="search-and-rescue"><h2>Search and rescue</h2><p>KEPT at sea.</p></section>',
        '<div id="transport-links"><p>KEPT by rail, says <a href="/r">a report</a> on the branch line.</p></div>',
        '<div class="share-capital"><p>KEPT in trust.</p></div>',
        '<section id="cookies"><h2>Cookies</h2><p>KEPT by consent.</p></section>',
        '<section id="navigation"><h2>Navigation on the canal</h2><p>KEPT open.</p></section>',
        '<h2 id="social">KEPT together</h2>',
        '<ul><li><a href="/1">KEPT Harbours Bill</a></li><li><a href="/2">Ferries Bill</a></li></ul>',
        '<div hidden="until-found">KEPT folded.</div>',
        '<div class="wide">KEPT on a large screen.</div>',
    ],
)
def test_a_subject_is_not_taken_for_a_part_of_the_site(section):
    styles = "<style>.wide{display:none} @media (min-width: 40em) { .wide{display:block} }</style>"
    assert "KEPT" in read(f"<h1>Lifeboats</h1>{STORY * 3}{section}", styles).text


@pytest.mark.parametrize(
    "part",
    [
        '<div class="social-media"><a href="/a">GONE one</a> <a href="/b">two</a></div>',
        '<div class="shareTools"><h2>Share</h2><a href="/a">GONE</a></div>',
        '<div id="cookie-policy-popup">GONE unless you agree to all of this. <button>Agree</button></div>',
        '<div class="site-footer">GONE, all rights reserved.</div>',
        '<div role="navigation">GONE</div>',
        "<header>GONE</header>",
        "<aside>GONE</aside>",
        f"<div hidden>GONE {STORY * 50}</div>",
    ],
    ids=range(8),
)
def test_the_site_is_left_out(part):
    text = read(f"{part}<h1>Lifeboats</h1>{STORY}").text
    assert "GONE" not in text
    assert "slipway" in text


def test_a_wrapper_with_a_misleading_name_keeps_the_page():
    assert "slipway" in read(f'<div class="has-sidebar">{STORY}</div><div class="sidebar">Home</div>').text


SITE = '<meta property="og:site_name" content="Isles Council">'


@pytest.mark.parametrize(
    ("head", "body", "title"),
    [
        (f"<title>Isles Council: Lifeboats</title>{SITE}", "", "Lifeboats"),
        (f"<title>Lifeboats - a review – Isles Council</title>{SITE}", "", "Lifeboats - a review"),
        (f"<title>Isles Council</title>{SITE}", "<h1>Isles Council</h1><h2>Lifeboats</h2>", "Lifeboats"),
        ("<title>Lifeboats | Isles Council</title>", '<h1><a href="/">Isles Council</a></h1>', "Lifeboats"),
        ("<title>Lifeboats | Isles Council</title>", "<h1>Isles Council</h1><h2>Lifeboats</h2>", "Lifeboats"),
        (
            "<title>Isles Council | Lifeboats</title>",
            "<header><h1>Isles Council</h1></header><h2>Lifeboats</h2>",
            "Lifeboats",
        ),
        ("<title>News</title>", '<div id="logo"><h1>Isles Council</h1></div><h1>Lifeboats</h1>', "Lifeboats"),
        ("<title>Lifeboats - a review</title>", "", "Lifeboats - a review"),
        ("<title>Lifeboats | Isles Council</title>", "<header><h1>Lifeboats</h1></header><h2>Costs</h2>", "Lifeboats"),
        ("", "<h1>Life<del>buoys</del><ins>boats</ins><span hidden> x</span></h1>", "Lifeboats"),
    ],
)
def test_the_title_is_the_subject_and_not_the_site(head, body, title):
    assert read(body + STORY, head).title == title


def test_preformatted_text_keeps_its_lines():
    assert read("<pre>Lifeboats Bill\n  5 March 2024\n</pre>").text == "Lifeboats Bill\n5 March 2024"


def test_endless_nesting_is_refused():
    found, report = documents(("page.html", "<div>" * 5000 + "Lifeboats"))
    assert not found
    assert "deeper than the limit" in reasons(report)


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is set on Linux")
def test_a_million_elements_fit_in_less_memory_than_their_tree_would(monkeypatch):
    monkeypatch.setattr(worker, "WORKER_BYTES", 200 * 2**20)
    assert worker.in_worker(read_page, "<i>a</i>b" * 10**6).lines == ["ab" * 10**6]
