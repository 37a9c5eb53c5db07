"""token_server.py FOLDER: a vendor's token endpoint on loopback, whose refresh tokens work once.

It is an HTTPS proxy that answers for every host itself, and prints its port. It notes each use of a token in
FOLDER/renewals, and holds its answer back for as long as FOLDER/hold exists.
"""

import base64
import json
import re
import ssl
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[1])
RENEWALS = FOLDER / "renewals"
HOSTS = ["platform.claude.com", "api.anthropic.com", "auth.openai.com", "chatgpt.com"]
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
LOCK = threading.Lock()


def make_certificates() -> None:
    new_key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = ",".join(f"DNS:{host}" for host in HOSTS)
    for arguments in [
        "-subj /CN=authority -keyout authority.key -out authority.pem",
        (
            "-subj /CN=vendor -keyout key.pem -out certificate.pem -CA authority.pem -CAkey authority.key"
            f" -addext subjectAltName={names} -addext basicConstraints=CA:FALSE"
        ),
    ]:
        subprocess.run(f"openssl {new_key} {arguments}".split(), cwd=FOLDER, check=True, capture_output=True)
    TLS.load_cert_chain(FOLDER / "certificate.pem", FOLDER / "key.pem")


def new_login(number: int) -> dict[str, object]:
    claims = {"exp": int(time.time()) + 3600, "https://api.openai.com/auth": {"chatgpt_account_id": "a"}}
    payload = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    token = f"e30.{payload}.access-{number}"
    tokens = {"access_token": token, "id_token": token, "refresh_token": f"refresh-{number}"}
    return {**tokens, "expires_in": 3600, "scope": "user:inference"}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_CONNECT(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.request = TLS.wrap_socket(self.connection, server_side=True)
        self.setup()
        self.close_connection = False

    def do_GET(self) -> None:
        if not self.path.endswith("accounts/check"):
            return self.answer(404, {})
        # codex asks where its account is served before its first call.
        routing = {
            "workspace_backend_origin": "https://chatgpt.com",
            "account_routing_override": "NO_CONSTRAINT",
        }
        return self.answer(200, {"accounts": [{"id": "a", **routing}]})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        used = re.search(rb"refresh-(\d+)", body)
        if not used or not self.path.endswith("oauth/token"):
            return self.answer(404, {})
        with LOCK:
            notes = RENEWALS.read_text()
            is_current = int(used[1]) == notes.count("renewed")
            RENEWALS.write_text(notes + ("renewed\n" if is_current else "spent\n"))
        while (FOLDER / "hold").exists():
            time.sleep(0.02)
        if is_current:
            return self.answer(200, new_login(int(used[1]) + 1))
        return self.answer(400, {"error": "invalid_grant"})

    def answer(self, status: int, reply: dict[str, object]) -> None:
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


make_certificates()
RENEWALS.touch()
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
# It ends with the test that started it.
sys.stdin.read()
