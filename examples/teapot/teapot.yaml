apiVersion: example.io/v1
kind: Teapot
metadata: {name: blue}
