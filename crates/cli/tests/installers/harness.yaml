# The harness is never the installer's fault.

owns-the-metrics-api:
  script: kubectl create -f apiservice.yaml
  flags: --fault apiservice-down
  verdict: survives
deletes-its-namespace-first:
  script: kubectl apply -f namespace-first.yaml; kubectl delete -f namespace-first.yaml
  verdict: survives
dry-run-delete:
  script: kubectl create ns app; kubectl delete ns app --dry-run=server
  flags: --fault namespace-stuck
  verdict: untouched
polls-too-slowly-for-our-limit:
  script: "@CRD; until kubectl get -f crd.yaml -o yaml | grep -q InitialNamesAccepted; do sleep 300; done; @WIDGET"
  flags: --fault crd-delay --timeout 20s
  verdict: inconclusive
  says: raise --timeout
slow-with-no-fault:
  script: kubectl get ns; sleep 300
  flags: --fault crd-delay --timeout 2s
  verdict: inconclusive
fails-every-second-run:
  script: "@CRD; @WAIT; @WIDGET; if rmdir plain/ran 2>/dev/null; then exit 1; fi; mkdir plain/ran"
  flags: &counts --fault crd-delay --share plain
  verdict: inconclusive
  says: failed once and passed once
fails-after-the-first-run:
  script: "@CRD; @WAIT; @WIDGET; mkdir plain/ran"
  flags: *counts
  verdict: inconclusive
  says: the fault may not be the cause
fails-on-a-cluster-that-it-has-seen:
  script: "@CRD; @WAIT; @WIDGET; mkdir plain/$(kubectl get ns kube-system -o jsonpath={.metadata.uid})"
  flags: *counts
  verdict: inconclusive
  says: the fault may not be the cause
swept-on-a-cluster-that-it-has-seen:
  script: kubectl create configmap a; mkdir plain/$(kubectl get ns kube-system -o jsonpath={.metadata.uid})
  flags: --fault api-lost-answer --share plain
  verdict: inconclusive
  says: the fault may not be the cause
ends-otherwise-on-a-cluster-that-it-has-seen:
  script: |
    @CRD; @WAIT; id=$(kubectl get ns kube-system -o jsonpath={.metadata.uid})
    if mkdir plain/$id; then kubectl create configmap a --from-literal=new=yes; else kubectl create configmap a --from-literal=new=no; fi
  flags: *counts
  verdict: survives
fails-only-at-first:
  script: kubectl get ns; if mkdir plain/ran; then exit 1; fi
  flags: *counts
  verdict: inconclusive
fails-in-two-ways:
  script: "@CRD; @WIDGET 2>/dev/null || if mkdir plain/ran; then exit 4; else exit 5; fi"
  flags: *counts
  verdict: inconclusive
  says: in different ways
unknown-host:
  script: kubectl apply -f https://releases.example.io/v1/crd.yaml
  flags: &crd --fault crd-delay
  verdict: not-run
  says: [releases.example.io, --online]
unknown-host-in-a-fallback:
  script: "@CRD; @WIDGET || kubectl apply -f https://releases.example.io/v1/other.yaml"
  flags: *crd
  verdict: not-run
missing-tool:
  script: no-such-tool apply
  flags: *crd
  verdict: not-run
  says: --tool no-such-tool
missing-provider:
  script: echo 'provider "unheard" {}' >more.tf; tofu init
  flags: *crd
  verdict: not-run
  says: --tool terraform-provider-unheard=PATH
asks-for-a-file-that-is-not-served:
  script: kubectl apply -f https://releases.example.io/v2/crd.yaml
  flags: --fault crd-delay --url https://releases.example.io/v1/crd.yaml=crd.yaml
  verdict: not-run
  says: --url
has-a-draft-in-its-chart:
  script: helm install app oci://registry.example.io/team/ignoring --version 1.0.0
  flags: --fault crd-delay --chart registry.example.io/team/ignoring:1.0.0=ignoring
  verdict: untouched
has-its-crd-from-the-setup:
  script: "@WIDGET"
  flags: --fault crd-delay --setup '@CRD'
  verdict: untouched
has-a-broken-old-version:
  script: "@CRD"
  flags: --fault upgrade --upgrade-from false
  verdict: not-run
  says: --upgrade-from command failed
leaves-an-old-object-behind:
  script: kubectl create configmap new
  flags: --fault upgrade --upgrade-from 'kubectl create configmap old'
  verdict: exposed
  finding: {cause: upgrade-differs, objects: [configmaps/old]}
