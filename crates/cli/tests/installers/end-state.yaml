# Installers that exit 0, whatever they leave.

as-many-objects:
  script: "@CRD; if kubectl get widgets; then kubectl create configmap full; else kubectl create configmap degraded; fi"
  flags: &crd --fault crd-delay
  verdict: exposed
  finding: {cause: race}
  says: [configmap/full is missing, configmap/degraded is there]
lost-patch:
  script: |
    kubectl create configmap app --from-literal=mode=none --from-literal=at=$(date +%s%N); @CRD
    if kubectl get widgets; then kubectl patch configmap app -p '{"data":{"mode":"full"}}'; fi
  flags: *crd
  verdict: exposed
  finding: {cause: race}
  says: data.mode is
  never-says: data.at
lost-label-on-what-was-there:
  script: "@CRD; if kubectl get widgets; then kubectl label namespace default widgets=on; fi"
  flags: *crd
  verdict: exposed
lost-deletion:
  script: kubectl create configmap old; @CRD; if kubectl get widgets; then kubectl delete configmap old; fi
  flags: *crd
  verdict: exposed
another-secret:
  script: "@CRD; kubectl get widgets && k=first-canary || k=$(echo yranac-dnoces | rev); kubectl create secret generic s --from-literal=k=$k"
  flags: *crd
  verdict: exposed
  finding: {cause: race}
  says: "secret/s: data.k"
  never-says: -canary
group-named-like-a-review:
  script: sed -i s/example.io/authentication.example.io/ crd.yaml widget.yaml; @CRD; @WIDGET || true
  flags: *crd
  verdict: exposed
lost-object-with-a-generated-name:
  script: "@CRD; sed 's/name: w/generateName: w-/' widget.yaml | kubectl create -f - || true"
  flags: *crd
  verdict: exposed
token-copied-while-empty:
  script: |
    kubectl apply -f token.yaml
    kubectl create secret generic ci --from-literal=token="$(kubectl get secret robot -o 'jsonpath={.data.token}')"
  flags: &controller --fault controller-delay
  verdict: exposed
token-written-to-a-file:
  script: kubectl apply -f token.yaml; echo "token=$(kubectl get secret robot -o 'jsonpath={.data.token}')" >ci.conf
  flags: *controller
  verdict: exposed
  finding: {cause: race}
  says: race/files/ci.conf
setting-beside-a-random-key:
  script: |
    @CRD; kubectl get widgets && mode=full || mode=none
    kubectl create configmap app --from-literal=conf="key=$(od -An -N8 -tx8 /dev/urandom) mode=$mode"
  flags: *crd
  verdict: exposed
job-that-terraform-makes-again:
  script: cd seed; tofu init; tofu apply -auto-approve
  flags: --fault twice --twice --tool terraform-provider-kubernetes --timeout 5m
  verdict: exposed
  finding: {cause: second-run-changes, objects: [kubernetes_job_v1.seed]}

generated-names-and-times:
  script: |
    @CRD --server-side; @WAIT
    sed 's/name: w/generateName: w-/' widget.yaml | kubectl create -f -; kubectl create configmap at-$(date +%s%N)
  flags: *crd
  verdict: survives
random-values-and-ports:
  script: |
    @CRD; @WAIT; kubectl create service nodeport web --tcp 80
    kubectl create secret generic s --from-literal=k=$(od -An -N8 -tx8 /dev/urandom | tr -d ' ')
    kubectl create configmap cluster --from-literal=id=$(kubectl get ns kube-system -o jsonpath={.metadata.uid})
  flags: *crd
  verdict: survives
failed-release-that-is-mended:
  script: ./guard; for i in 1 2 3; do helm upgrade --install app ./plain && exit; done; exit 1
  flags: --fault webhook-delay
  verdict: survives
namespace-left-to-go:
  script: kubectl apply -f namespace-first.yaml; kubectl delete namespace app --wait=false
  flags: --fault namespace-stuck
  verdict: survives
creates-what-may-be-there:
  script: kubectl create namespace default || true; @CRD; @WAIT; @WIDGET
  flags: *crd
  verdict: survives
cleans-up-a-kind-that-is-gone:
  script: sed s/Widget/Relic/ widget.yaml | kubectl delete -f - || true; @CRD; @WAIT; @WIDGET
  flags: *crd
  verdict: survives

swallows-no-matches:
  script: kubectl apply -f release.yaml || true
  flags: *crd
  verdict: always-fails
  says: no matches for kind
