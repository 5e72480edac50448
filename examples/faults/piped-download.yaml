version: 1
title: A download fails in the middle of a pipe
cause: A pipe has the exit status of its last command, and `sh` succeeds with no input.
remedy: Download to a file, and use the file only if the download succeeded.
cluster: none
requires: {programs: [curl]}
registry: {files: [{url: "https://example.com/install.sh", text: touch installed}]}
faults: [gateway: {times: 1, do: {status: 503}}]
checks: [file: {path: installed}]
subjects:
  pipe: {steps: [sh: "curl -fsS https://example.com/install.sh | sh"]}
  file: {steps: [sh: "curl -fsS --retry 3 -O https://example.com/install.sh && sh install.sh"]}
