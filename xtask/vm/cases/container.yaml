version: 1
title: A container with a memory limit runs in a lab
cluster: lab
requires: {images: [pause]}
timeout: 10m
setup:
  - docker load --quiet --input ${{ image.pause }}
steps:
  - {run: docker run --rm --memory 64m --entrypoint sh shakedown/pause -c "echo ran", show: ran}
