version: 1
title: A registry responds with 503 once
cause: curl does not retry unless it is told to.
remedy: Retry the request.
cluster: none
requires: {programs: [curl]}
registry: {images: ["registry.example.com/app:1"]}
faults: [gateway: {path: "*/manifests/*", times: 1, do: {status: 503}}]
subjects:
  once: {steps: ["curl -fsS -o manifest https://registry.example.com/v2/app/manifests/1"]}
  retry: {steps: ["curl -fsS --retry 3 -o manifest https://registry.example.com/v2/app/manifests/1"]}
