version: 1
title: A registry serves its blobs from another host
cause: curl takes the redirect for the blob, and exits 0.
remedy: Follow redirects, since most registries serve blobs from another host.
cluster: none
requires: {programs: [curl], tools: [crane]}
registry: {images: ["registry.example.com/app:1"]}
setup:
  - {run: "crane manifest registry.example.com/app:1", capture: {config: $.config.digest}}
faults: [gateway: {do: {redirect: blobs.example.com}}]
checks: [file: {path: config.json, has: rootfs}]
subjects:
  stay: {steps: ["curl -fsS -o config.json https://registry.example.com/v2/app/blobs/${{ config }}"]}
  follow: {steps: ["curl -fsSL -o config.json https://registry.example.com/v2/app/blobs/${{ config }}"]}
