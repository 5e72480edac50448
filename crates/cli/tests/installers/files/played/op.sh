# `op` installs the operator with a certificate of its own, and `rights` lets it work.
op() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout "$TMPDIR"/op.key -out "$TMPDIR"/op.crt -days 1 \
    -subj /CN=op -addext subjectAltName=DNS:op.default.svc 2>/dev/null
  kubectl create secret tls op --cert "$TMPDIR"/op.crt --key "$TMPDIR"/op.key
  manifest | kubectl apply -f -
}
manifest() { sed "s|BUNDLE|$(base64 -w0 "$TMPDIR"/op.crt)|" played/operator.yaml; }
rights() {
  kubectl create role op --verb '*' --resource widgets.example.io
  kubectl create rolebinding op --role op --serviceaccount default:op
}
# `admin` gives every right to the Pods that name no ServiceAccount.
admin() { kubectl create clusterrolebinding op --clusterrole cluster-admin --serviceaccount default:default; }
