version: 1
title: A release is installed a second time
cause: "`helm install` refuses a name that is in use."
remedy: Use `helm upgrade --install`, and `kubectl apply` in place of `kubectl create`.
matrix: [{helm: 4.2.0}]
fixtures: {chart: charts/plain}
subjects:
  install:
    faults: [action: [helm install app ./chart]]
    steps: [helm install app ./chart]
  upgrade:
    faults: [action: [helm upgrade --install app ./chart]]
    steps: [helm upgrade --install app ./chart]
