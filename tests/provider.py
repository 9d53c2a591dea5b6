"""An OpenID Connect provider on loopback, which signs in whoever asks and can be told to answer wrongly."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey
from pydantic import SecretStr

CLIENT, SECRET = "streamfilter", "client-secret"


def new_key():
    return ECKey.generate_key("P-256", {"kid": "1"})


class Provider(ThreadingHTTPServer):
    """`claims` override those of its ID tokens, and None leaves one out. It checks the client's secret and PKCE."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.settings = {"oidc_issuer": self.url, "oidc_client_id": CLIENT, "oidc_client_secret": SecretStr(SECRET)}
        self.published_key = self.key = new_key()
        self.claims, self.userinfo, self.codes = {}, {}, {}
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, (_, _, path, query, _) = self.server, urlsplit(self.path)
        if path == "/authorization":
            asked = provider.codes[code := secrets.token_hex(8)] = dict(parse_qsl(query))
            back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            return self.answer(302, {}, Location=back)
        endpoints = {f"{name}_endpoint": f"{provider.url}/{name}" for name in ("authorization", "token", "userinfo")}
        about = {"issuer": provider.url, "jwks_uri": f"{provider.url}/keys"}
        pages = {
            "/.well-known/openid-configuration": about
            | endpoints
            | {"id_token_signing_alg_values_supported": ["ES256"]},
            "/keys": {"keys": [provider.published_key.as_dict(private=False)]},
            "/userinfo": {"sub": "1"} | provider.userinfo,
        }
        return self.answer(200, pages[path])

    def do_POST(self):
        provider, form = self.server, dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked = provider.codes.pop(form["code"], {})
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        login = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
        if (login, asked.get("code_challenge")) != (f"{CLIENT}:{SECRET}", challenge.decode()):
            return self.answer(400, {"error": "invalid_grant"})
        now = int(time.time())
        claims = {"iss": provider.url, "aud": CLIENT, "sub": "1", "iat": now, "exp": now + 600, "nonce": asked["nonce"]}
        claims |= {"email": "Office@North.example", "email_verified": True} | provider.claims
        given = {name: value for name, value in claims.items() if value is not None}
        token = jwt.encode({"alg": "ES256", "kid": "1"}, given, provider.key)
        return self.answer(200, {"access_token": "access", "token_type": "Bearer", "id_token": token})

    def answer(self, status, content, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass
