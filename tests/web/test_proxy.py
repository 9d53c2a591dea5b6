"""The site behind a proxy that ends TLS, as the docs set it up."""

import http.client
import ssl
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from tests.offices import Site, certificate, event, items


class Forwarder(BaseHTTPRequestHandler):
    """Like nginx by default, it gives the site its own address as the host."""

    def do_GET(self):
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.site_port)) as site:
            site.request(self.command, self.path, body, headers | {"X-Forwarded-Proto": "https"})
            answer = site.getresponse()
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.read())

    do_POST = do_GET


@pytest.mark.parametrize("has_public_url", [True, False])
def test_a_session_works_over_https_and_its_cookie_never_travels_in_the_clear(
    embedded_settings, tmp_path, has_public_url
):
    context, trusted = certificate(tmp_path, "IP:127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as proxy:
        proxy.socket, url = (
            context.wrap_socket(proxy.socket, server_side=True),
            f"https://127.0.0.1:{proxy.server_port}",
        )
        with Site(embedded_settings.model_copy(update={"public_url": url if has_public_url else None})) as site:
            proxy.site_port = site.settings.port
            threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
            site.callback(proxy.shutdown)
            site.store(event())
            trust = ssl.create_default_context(cafile=trusted)
            browser = site.enter_context(
                httpx.Client(base_url=url, verify=trust, trust_env=False, follow_redirects=True, timeout=60)
            )

            page = browser.get("/sign-in", params={"token": site.token("north")})
            assert (str(page.url), "Harbour dredging" in page.text) == (f"{url}/", True)
            assert [(c.name.startswith("__Host-"), c.secure) for c in browser.cookies.jar] == [(has_public_url, True)]
            assert browser.get(site.url).status_code == 401

            form = {"csrf": page.text.partition('name="csrf" value="')[2].partition('"')[0], "mark": "relevant"}
            own = {"Origin": url} if has_public_url else {"Origin": url, "Sec-Fetch-Site": "same-origin"}
            assert browser.post("/items/1", data=form, headers={"Origin": "https://a.example"}).status_code == 403
            assert browser.post("/items/1", data=form, headers=own).status_code == 200
            assert items(site.database)[0].relevant
            browser.post("/sign-out", data=form, headers=own)
            assert not browser.cookies
