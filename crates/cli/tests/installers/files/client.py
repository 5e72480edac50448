#!/usr/bin/env python3
"""An installer that talks to the API server itself. Usage: client.py poll|watch|websocket|hasty"""

import base64
import json
import os
import socket
import ssl
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
NAME = "widgets.example.io"
CONFIG = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
CLUSTER = CONFIG["clusters"][0]["cluster"]
TRUST = ssl.create_default_context(cadata=base64.b64decode(CLUSTER["certificate-authority-data"]).decode())
TOKEN = f"Bearer {CONFIG['users'][0]['user']['token']}"


def send(path: str, body: object = None) -> Any:
    headers = {"Authorization": TOKEN, "Content-Type": "application/yaml"}
    data = None if body is None else str(body).encode()
    request = urllib.request.Request(CLUSTER["server"] + path, data, headers)
    return urllib.request.urlopen(request, context=TRUST)


def wait_over_a_websocket() -> None:
    host, port = CLUSTER["server"].removeprefix("https://").split(":")
    with TRUST.wrap_socket(socket.create_connection((host, int(port))), server_hostname=host) as stream:
        head = [
            f"GET {CRDS}?watch=true&resourceVersion=0 HTTP/1.1",
            f"Host: {host}",
            f"Origin: {CLUSTER['server']}",
            f"Authorization: {TOKEN}",
            "Connection: Upgrade",
            "Upgrade: websocket",
            "Sec-WebSocket-Version: 13",
            f"Sec-WebSocket-Key: {base64.b64encode(os.urandom(16)).decode()}",
        ]
        stream.sendall("\r\n".join([*head, "", ""]).encode())
        seen = b""
        while b"InitialNamesAccepted" not in seen:
            seen += stream.recv(65536) or sys.exit("the watch has closed")


def is_established(crd: Any) -> bool:
    conditions = crd["status"].get("conditions") or []
    return any(it["type"] == "Established" and it["status"] == "True" for it in conditions)


def main(style: str) -> None:
    send(CRDS, Path("crd.yaml").read_text())
    if style == "poll":
        for _ in range(100):
            if is_established(json.load(send(f"{CRDS}/{NAME}"))):
                break
            time.sleep(0.1)
    elif style == "watch":
        events = send(f"{CRDS}?watch=true&timeoutSeconds=60")
        next(line for line in events if is_established(json.loads(line)["object"]))
    elif style == "websocket":
        wait_over_a_websocket()
    served = json.load(send("/apis/example.io/v1"))["resources"]
    plural = next(resource["name"] for resource in served if resource["kind"] == "Widget")
    send(f"/apis/example.io/v1/namespaces/default/{plural}", Path("widget.yaml").read_text())


if __name__ == "__main__":
    main(sys.argv[1])
