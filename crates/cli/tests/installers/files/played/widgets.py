"""An operator that sees only what its Pod gives it. It judges widgets, labels them and holds a finalizer."""

import json
import os
import ssl
import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

ROOT = os.environ["POD_ROOT"] if "--no-mounts" in sys.argv else ""
ACCOUNT = Path(f"{ROOT}/var/run/secrets/kubernetes.io/serviceaccount")
SERVER = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}"
WIDGETS = "/apis/example.io/v1/namespaces/default/widgets"


def send(method: str, path: str, body: object = None) -> Any:
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    headers = {"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}", "Content-Type": kind}
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(SERVER + path, data, headers, method=method)
    trust = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    for _ in range(60):
        try:
            return urllib.request.urlopen(request, context=trust)
        except HTTPError as error:
            # The first watch of a new kind is told to come back.
            if error.code != 429:
                raise
            time.sleep(1)
    raise TimeoutError(path)


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        is_allowed = request["name"] != os.environ["REFUSED"]
        review["response"] = {"uid": request["uid"], "allowed": is_allowed}
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def reconcile(widget: dict[str, Any]) -> None:
    metadata = widget["metadata"]
    wanted = [] if "deletionTimestamp" in metadata else ["example.io/tidy"]
    if metadata.get("finalizers", []) != wanted:
        labels = {"seen-by": sys.argv[-1]}
        patch = {"metadata": {"finalizers": wanted, "labels": labels}}
        send("PATCH", f"{WIDGETS}/{metadata['name']}", patch)


tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(f"{ROOT}/certs/tls.crt", f"{ROOT}/certs/tls.key")
server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Webhook)
server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
threading.Thread(target=server.serve_forever, daemon=True).start()
print("serving", flush=True)
for line in send("GET", f"{WIDGETS}?watch=true"):
    event = json.loads(line)
    if event["type"] != "DELETED":
        reconcile(event["object"])
