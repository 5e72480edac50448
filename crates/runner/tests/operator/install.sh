#!/bin/sh
# Installs a real webhook, waits for its rollout and a little more, and sends what it judges.
# The argument is how often to try that.
set -e
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.key -out tls.crt -days 1 \
  -subj /CN=hook -addext subjectAltName=DNS:hook.default.svc 2>/dev/null
kubectl create secret generic hook --from-file tls.crt --from-file tls.key --from-file hook.py
sed "s|BUNDLE|$(base64 -w0 tls.crt)|" operator.yaml | kubectl apply -f -
kubectl rollout status deployment/hook
for _ in $(seq "$1"); do
  sleep 4
  if kubectl create configmap settings; then exit; fi
done
exit 1
