#!/usr/bin/env python3
"""An installer that talks to the API server itself. Usage: client.py poll|watch|hasty"""

import base64
import json
import os
import ssl
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
NAME = "widgets.example.io"
CONFIG = json.loads(Path(os.environ["KUBECONFIG"]).read_text())


def send(path: str, body: object = None) -> Any:
    cluster = CONFIG["clusters"][0]["cluster"]
    authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
    headers = {
        "Authorization": f"Bearer {CONFIG['users'][0]['user']['token']}",
        "Content-Type": "application/yaml",
    }
    data = None if body is None else str(body).encode()
    request = urllib.request.Request(cluster["server"] + path, data, headers)
    return urllib.request.urlopen(request, context=ssl.create_default_context(cadata=authority))


def is_established(crd: Any) -> bool:
    conditions = crd["status"].get("conditions") or []
    return any(it["type"] == "Established" and it["status"] == "True" for it in conditions)


def main(style: str) -> None:
    send(CRDS, Path("v1/crd.yaml").read_text())
    if style == "poll":
        for _ in range(100):
            if is_established(json.load(send(f"{CRDS}/{NAME}"))):
                break
            time.sleep(0.1)
    elif style == "watch":
        events = send(f"{CRDS}?watch=true&timeoutSeconds=60")
        next(line for line in events if is_established(json.loads(line)["object"]))
    served = json.load(send("/apis/example.io/v1"))["resources"]
    plural = next(resource["name"] for resource in served if resource["kind"] == "Widget")
    send(f"/apis/example.io/v1/namespaces/default/{plural}", Path("widget.yaml").read_text())


if __name__ == "__main__":
    main(sys.argv[1])
