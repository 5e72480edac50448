#!/bin/sh
set -e
kubectl apply -f operator/job.yaml
kubectl wait job/seed --for=condition=Complete
kubectl get configmap settings
