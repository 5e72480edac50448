version: 1
family: readiness
title: A Pod is made straight after its namespace
source: https://github.com/kubernetes/kubernetes/issues/66689
cause: >-
  A controller gives each namespace its default ServiceAccount. The API server looks for it for about two seconds,
  then refuses the Pod.
remedy: Wait for the account, give the Pod one that you make yourself, or use a Deployment, which tries again.
faults: [service-account-delay: {}]
matrix: [{kubectl: 1.34.3, kubernetes: 1.34.3}]
checks:
  - object: {apiVersion: v1, kind: Pod, metadata: {name: app, namespace: team}}
subjects:
  no-wait:
    matrix: [{kubectl: kubernetes, kubernetes: [1.24.3, 1.34.3]}]
    steps:
      - kubectl create namespace team
      - &pod kubectl run app --namespace team --image registry.example.com/app:1
  wait-for-account:
    steps:
      - kubectl create namespace team
      - kubectl wait --for=create serviceaccount/default --namespace team
      - *pod
  own-account:
    steps:
      - kubectl create namespace team
      - kubectl create serviceaccount app --namespace team
      - >-
        kubectl run app --namespace team --image registry.example.com/app:1
        --overrides '{"spec":{"serviceAccountName":"app"}}'
  retry:
    steps:
      - kubectl create namespace team
      - {run: *pod, attempts: 6}
