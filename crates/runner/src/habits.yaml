# What is known of particular tools. The runner's code names none.

# Objects in which a tool keeps a history of its own. They may change on every run.
histories:
  - objects: [secrets/sh.helm.release.v1.*, configmaps/sh.helm.release.v1.*]
    # An end state has only the newest of each series, and only what one label says of it.
    shown-as: releases
    series: name
    order: version
    says: status

# Output that shows that the harness, and not the command, lacks something. `$1` is the first group.
lacks:
  - sign: '(?m)(?:\d|sh|eval|exec): ([\w.+-]+): (?:command )?not found$'
    says: It needs `$1`, which is not on PATH. Install it, or add `--tool $1` or `--tool $1=PATH`.
  - sign: 'exec: \\?"([\w.+-]+)\\?": executable file not found'
    says: It needs `$1`, which is not on PATH. Install it, or add `--tool $1` or `--tool $1=PATH`.
  - sign: '(?m)^(?:/usr/bin/env|env|make(?:\[\d+\])?): [‘'']?([\w+-]+)[’'']?: No such file or directory'
    says: It needs `$1`, which is not on PATH. Install it, or add `--tool $1` or `--tool $1=PATH`.
  - sign: 'list\s+of\s+available\s+versions\s+for\s+provider\s+\S*/([\w-]+)|resolve\s+provider\s+\S*/([\w-]+)'
    says: It needs the provider `$1`. Add `--tool terraform-provider-$1`, with `=PATH` if the lock lacks it, or `--online`.
  - sign: 'no-docker\.sock|docker: (?:command )?not found|"docker\\?": executable'
    says: >-
      It needs Docker, and your own engine is no part of a check. Use `--cluster lab`, which has one of its own,
      with `--image` for its images, or pass an engine that it may change with `--env DOCKER_HOST=ADDRESS`.
