#!/bin/sh
# Each pair of arguments is the key of a pull secret, and whether the kubelet is to use it: `true` or `false`.
set -ex

number=0
expected=
while [ $# -gt 0 ]; do
  number=$((number + 1))
  kubectl create secret docker-registry "key-$number" --docker-server "$1" --docker-username user --docker-password example-password
  echo "---
{apiVersion: v1, kind: Pod, metadata: {name: key-$number}, spec: {imagePullSecrets: [{name: key-$number}],
  containers: [{name: a, image: 'eu.private.example.com/team/web:1', imagePullPolicy: Always}]}}" >>pods.yaml
  expected="$expected key-$number=$2"
  shift 2
done
kubectl create -f pods.yaml

for pod in $expected; do
  for _ in $(seq 180); do
    state=$(kubectl get "pod/${pod%=*}" -o 'jsonpath={.status.containerStatuses[0].state}')
    case $state in
      *running*) has_pulled=true ;;
      *ErrImagePull* | *ImagePullBackOff*) has_pulled=false ;;
      *) has_pulled=unknown && sleep 1 && continue ;;
    esac
    break
  done
  [ "$has_pulled" = "${pod#*=}" ]
done
