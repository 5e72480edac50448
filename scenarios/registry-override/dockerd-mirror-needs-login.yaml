version: 1
family: registry-override
title: dockerd's mirror needs a login
source: https://github.com/moby/moby/issues/30880
cause: dockerd does not use the login that it has for a mirror. When the mirror refuses, it goes to Docker Hub without a word.
remedy: Pull by the mirror's own name. Let the mirror serve without a login only if it has nothing but public images.
cluster: lab
requires: {packages: [docker.io]}
vars: {mirror: open.example.com, password: open-sesame}
faults: [setting: {mirror: private.example.com}]
registry:
  hosts: [{name: private.example.com, login: "deploy:${{ password }}"}]
  images: ["docker.io/library/app:1", "${{ mirror }}/library/app:1"]
record: {only: ["* */manifests/1"]}
setup:
  - lab-engine --registry-mirror https://${{ mirror }}
  - {run: "docker login ${{ mirror }} --username deploy --password-stdin", stdin: "${{ password }}"}
checks:
  - journal: {lacks: "HEAD registry-1.docker.io/*"}
subjects:
  as-a-mirror:
    steps: ["docker pull app:1"]
  by-its-own-name:
    steps: ["docker pull ${{ mirror }}/library/app:1"]
