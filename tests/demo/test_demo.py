import os
import re
import subprocess
import sys
from collections import Counter

import httpx

from streamfilter.demo import parliament
from streamfilter.routing import Router


def test_the_parliament_is_the_same_every_time_and_can_be_learnt(small_model):
    assert parliament.speeches() == parliament.speeches() != parliament.speeches(seed=1)
    assert parliament.documents(60)[:36] == parliament.documents()
    outcomes = Counter(
        (mp_id in routed.notifications, mp_id in parliament.interested(routed.document.id))
        for routed in Router(small_model).route(parliament.documents(120))
        for mp_id in parliament.MEMBERS
    )
    assert outcomes[True, True] > 2 * (outcomes[True, False] + outcomes[False, True])


def test_the_demo_needs_no_extra_ends_by_itself_and_ignores_the_users_system(tmp_path):
    (tmp_path / "streamfilter.toml").write_text('method = "no such method"')
    (tmp_path / "tmp").mkdir()
    (tmp_path / "hide").mkdir()
    extras = ["alembic", "fastapi", "feedparser", "httpx", "jinja2", "lxml", "matplotlib", "sqlalchemy", "uvicorn"]
    (tmp_path / "hide" / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({extras}))")
    env = {"STREAMFILTER_MODELS": tmp_path / "real", "TMPDIR": tmp_path / "tmp", "PYTHONPATH": tmp_path / "hide"}
    done = subprocess.run(
        [sys.executable, "-m", "streamfilter", "demo"],
        cwd=tmp_path,
        env=os.environ | env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "invented" in done.stdout
    assert "Saltmarsh" in done.stdout
    before, after = re.findall(rf"{parliament.new_document().title}\n(.*)", done.stdout)
    assert "nobody" in before
    assert "Ferry Cross" in after
    assert not (tmp_path / "real").exists()
    assert not list((tmp_path / "tmp").iterdir())


def test_with_serve_it_stays_up_and_prints_links_to_a_filled_inbox_and_the_desk():
    with subprocess.Popen([sys.executable, "-m", "streamfilter", "demo", "--serve"], stdout=subprocess.PIPE) as demo:
        try:
            link = next(found[0].decode() for line in demo.stdout if (found := re.search(rb"http://\S+", line)))
            site, token = link.split("/sign-in?token=")
            with httpx.Client(base_url=site, trust_env=False, follow_redirects=True, timeout=60) as browser:
                assert browser.get(link).status_code == 200
                path = f"/v1/members/{parliament.CONVERT}/notifications"
                items = browser.get(path, headers={"Authorization": f"Bearer {token}"}).json()["items"]
                next(line for line in demo.stdout if b"desk" in line)
                assert "petitions.jsonl" in browser.get(next(demo.stdout).decode().strip()).text
        finally:
            demo.terminate()
        demo.communicate()
    assert demo.returncode == 0
    assert len(items) >= 8
    assert parliament.new_document().id in {item["data"]["document_id"] for item in items}
