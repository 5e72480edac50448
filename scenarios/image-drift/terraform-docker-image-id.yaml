version: 1
family: image-drift
title: A container's image is read back as an ID, so every plan replaces it
source: https://github.com/kreuzwerker/terraform-provider-docker/issues/426
cause: Version 3.0.2 of the provider stores the ID where the configuration has a name, and a change there forces a new container.
remedy: Upgrade the provider, or pass `docker_image.NAME.image_id`.
tests: empty-plan
cluster: lab
matrix: [{tf: [tofu@1.11.5, terraform@1.15.5], terraform-provider-docker: [3.0.2, 3.9.0]}]
fixtures: {.: terraform/container}
env: {TF_CLI_ARGS: -no-color}
registry:
  images: [{built: web, name: "registry.example.com/web:1"}]
redact: {IMAGE-ID: "sha256:[0-9a-f]{64}"}
record: {only: [nothing]}
setup: ["${{ tf }} init"]
# 3.0.2 needs no fault to fail. This one shows that the fixed version holds up when the pull takes another way.
faults: [gateway: {host: registry.example.com, do: {redirect: blobs.example.com}}]
steps:
  - ${{ tf }} apply -auto-approve
  - ${{ tf }} plan -out=second.plan
  - ${{ tf }} show -json second.plan
checks:
  - empty-plan: {identify: "docker image inspect --format {{.Id}} ${{ value }}"}
