version: 1
family: recovery
title: One of a chart's objects is stored, and Helm gets a time-out
inspired-by: https://github.com/ovn-kubernetes/ovn-kubernetes/pull/1420
cause: Helm marks the release as failed, and the next run must take over the object that is there.
remedy: Run `helm upgrade --install` again.
tests: lost-answer
fixtures: {chart: charts/plain}
matrix: [{helm: [3.19.0, 4.2.0]}]
faults: [api-lost-answer: {verb: write, resource: configmaps}]
steps: [helm upgrade --install app ./chart]
rerun: true
checks: [object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}]
