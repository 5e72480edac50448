#!/bin/sh
set -e
kubectl apply -f teapot/crd.yaml
kubectl apply -f teapot/teapot.yaml
