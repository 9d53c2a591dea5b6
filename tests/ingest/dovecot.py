"""A Dovecot IMAP server on loopback. It takes a password, or a token that a local endpoint issued."""

import grp
import json
import os
import pwd
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from imapclient import IMAPClient

from tests.broker.cluster import free_ports
from tests.offices import certificate

USER, PASSWORD = "library", "contraseña"
_CONFIGURATION = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
listen = 127.0.0.1
protocols = imap
ssl_cert = <{folder}/certificate.pem
ssl_key = <{folder}/key.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
mail_location = maildir:{folder}/mail/%u
passdb {{
  driver = oauth2
  mechanisms = xoauth2
  args = {folder}/oauth2.conf
}}
passdb {{
  driver = passwd-file
  mechanisms = plain
  args = {folder}/passwords
}}
userdb {{
  driver = static
  args = uid={user} gid={group}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


class _Tokens(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self._answer({"access_token": "issued", "expires_in": 3600})

    def do_GET(self):
        self._answer({"user": USER} if self.path.endswith("=issued") else {})

    def _answer(self, fields):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(fields).encode())

    def log_message(self, *_):
        pass


class Dovecot:
    def __init__(self, program, folder, token_url):
        self.program, self.folder, self.token_url = program, folder, token_url
        self.port, self.tls_port = free_ports(2)
        _, self.certificate = certificate(folder, "IP:127.0.0.1")
        account = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())  # it will not serve as root
        names = {"user": account.pw_name, "group": grp.getgrgid(account.pw_gid).gr_name}
        (folder / "dovecot.conf").write_text(_CONFIGURATION.format(**vars(self), **names))
        (folder / "passwords").write_text(f"{USER}:{{plain}}{PASSWORD}\nplain:{{plain}}secret\n", encoding="utf-8")
        (folder / "oauth2.conf").write_text(f"tokeninfo_url = {token_url}?token=\nusername_attribute = user\n")
        (folder / "mail").mkdir()
        shutil.chown(folder / "mail", **names)
        folder.chmod(0o755)

    def start(self):
        self._process = subprocess.Popen(
            [self.program, "-F", "-c", self.folder / "dovecot.conf"], start_new_session=True
        )
        while self._process.poll() is None:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.02)
        raise AssertionError("Dovecot did not start")

    def stop(self):
        """Kill it with all its sessions, as a crash would."""
        os.killpg(self._process.pid, 9)
        self._process.wait()
        (self.folder / "run/master.pid").unlink(missing_ok=True)

    @contextmanager
    def client(self):
        trust = ssl.create_default_context(cafile=self.certificate)
        with IMAPClient("127.0.0.1", self.tls_port, ssl_context=trust) as client:
            client.plain_login(USER, PASSWORD)
            yield client


@contextmanager
def running_dovecot(program):
    with tempfile.TemporaryDirectory() as folder, HTTPServer(("127.0.0.1", 0), _Tokens) as tokens:
        threading.Thread(target=tokens.serve_forever, args=(0.01,), daemon=True).start()
        server = Dovecot(program, Path(folder), f"http://127.0.0.1:{tokens.server_port}/")
        server.start()
        try:
            yield server
        finally:
            server.stop()
            tokens.shutdown()
