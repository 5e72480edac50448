version: 1
family: image-drift
title: crane pulls an image from a registry that misbehaves
cause: crane retries a request that fails, but not a download that has begun. It checks digests and certificates.
remedy: Retry the whole command.
cluster: none
matrix: [{crane: [0.21.3, 0.21.6]}]
registry:
  hosts: [{name: registry.example.com, tokens: true}]
  images: [{name: "registry.example.com/app:1", platforms: [linux/amd64, linux/arm64]}]
steps: ["crane pull --platform linux/arm64 registry.example.com/app:1 app.tar"]
subjects:
  two-503s:
    tests: retry-unavailable
    faults: [gateway: {path: "*/manifests/*", times: 2, do: {status: 503}}]
  reset:
    tests: retry-reset
    faults: [gateway: {path: "*/manifests/*", times: 1, do: reset}]
  truncated-blob:
    tests: retry-cut-short
    faults: [gateway: {times: 1, do: truncate}]
  corrupt-blob:
    tests: corrupt-blob
    refusal: {required: true}
    faults: [gateway: {do: corrupt}]
  expired-token:
    tests: renew-token
    faults: [gateway: {host: registry.example.com, path: "*/blobs/*", times: 1, do: expire-token}]
  redirect:
    tests: follow-redirect
    faults: [gateway: {do: {redirect: blobs.example.com}}]
  untrusted-certificate:
    tests: untrusted-certificate
    refusal: {required: true}
    faults: [gateway: {do: untrusted-certificate}]
