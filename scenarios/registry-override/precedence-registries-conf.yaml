version: 1
family: registry-override
title: A drop-in is added beside a rule for one repository in registries.conf
inspired-by: https://github.com/rancher/rancher/issues/39104
cause: The longest prefix wins, whichever file has it. For the same prefix, the file that is read last wins.
remedy: Give a specific rule a longer prefix than any global one.
cluster: lab
requires: {packages: [skopeo]}
registry:
  images: ["own.example.com/app:1", "global.example.com/app:1", "global.example.com/team/app:1"]
files:
  ~/.config/containers/registries.conf: |
    [[registry]]
    prefix = "docker.io/team"
    location = "own.example.com"
faults:
  - action:
      - write:
          ~/.config/containers/registries.conf.d/50-global.conf: |
            [[registry]]
            prefix = "${{ prefix }}"
            location = "global.example.com"
steps: ["skopeo inspect --raw docker://docker.io/team/app:1"]
subjects:
  shorter-prefix:
    vars: {prefix: docker.io}
    checks: [journal: {has: GET own.example.com/*/manifests/1, lacks: "* global.example.com*"}]
  same-prefix:
    about: A drop-in is meant to replace a rule that has the same prefix.
    vars: {prefix: docker.io/team}
    afterwards:
      - name: name the host that the last file gives
        sh: cat ~/.config/containers/registries.conf ~/.config/containers/registries.conf.d/* 2>/dev/null | grep location | tail -n 1
        capture: {winner: '/"(.*)"/'}
        show: .+
    checks: [journal: {has: "GET ${{ winner }}/*/manifests/1"}]
