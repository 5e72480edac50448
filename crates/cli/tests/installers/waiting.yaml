# What counts as waiting.

no-wait:
  script: "@CRD; @WIDGET"
  flags: &crd --fault crd-delay
  verdict: exposed
  finding: {cause: race, objects: [widgets.example.io/w, widgets.example.io]}
  says: did not wait for widgets.example.io
sleeps:
  script: "@CRD; sleep 2; kubectl get crd; @WIDGET"
  flags: *crd
  verdict: exposed
waits-for-the-wrong-condition:
  script: "@CRD; kubectl wait --for condition=NamesAccepted -f crd.yaml; @WIDGET"
  flags: *crd
  verdict: exposed
waits-for-another-crd:
  script: "@CRD -f gadget-crd.yaml; kubectl wait --for condition=Established -f gadget-crd.yaml; @WIDGET"
  flags: *crd
  verdict: exposed
  finding: {objects: [widgets.example.io/w, widgets.example.io], fix-checked: true}
  says: crd/widgets.example.io
reads-three-times:
  script: "@CRD; for i in 1 2 3; do kubectl get crd widgets.example.io; done; @WIDGET"
  flags: *crd
  verdict: exposed
three-releases:
  script: "@CRD; for r in a b c; do helm install $r ./plain; done; helm install d ./needs-crd"
  flags: *crd
  verdict: exposed
  finding: {fix-checked: true}
  says: Before `helm install d ./needs-crd`, add
looks-once-and-goes-on:
  script: "@CRD; kubectl get widgets || true; @WIDGET"
  flags: *crd
  verdict: exposed
tries-a-second-spelling:
  script: "@CRD; kubectl get widgets || kubectl get widgets.example.io || true; @WIDGET"
  flags: *crd
  verdict: exposed
watches-another-label:
  script: "@CRD; kubectl get crd -l app=other --watch --request-timeout=2s || true; @WIDGET"
  flags: *crd
  verdict: exposed
watches-for-a-fixed-time:
  script: "@CRD; kubectl get crd --watch --request-timeout=3s || true; @WIDGET"
  flags: *crd
  verdict: exposed
applies-twice:
  script: kubectl apply -f release.yaml || true; kubectl apply -f release.yaml || true
  flags: *crd
  verdict: exposed
helm-4:
  script: helm install app ./chart
  flags: --fault crd-delay --tool helm@4.2.0
  verdict: exposed
  says: Add --wait
python-in-haste:
  script: python3 client.py hasty
  flags: *crd
  verdict: exposed
terraform-in-two-applies:
  script: cd manifest; tofu init; tofu apply -auto-approve -target kubernetes_manifest.crd; tofu apply -auto-approve
  flags: --fault crd-delay --tool terraform-provider-kubernetes --timeout 5m
  verdict: exposed
needs-either-of-two:
  script: |
    @CRD -f gadget-crd.yaml
    kubectl api-resources | grep -E 'widgets|gadgets'
  flags: *crd
  verdict: exposed
  says: together breaks
stale-cache:
  script: "@CRD --cache-dir other; @WAIT --cache-dir other; kubectl get wd"
  flags: --fault stale-discovery --tool kubectl@1.24.3
  verdict: exposed

waits:
  script: "@CRD; @WAIT; @WIDGET"
  verdict: survives
  says: (a watch of
waits-by-label:
  script: "@CRD; kubectl label crd --all app=shop; kubectl wait crd -l app=shop --for condition=Established --timeout 2m; @WIDGET"
  flags: *crd
  verdict: survives
two-tries:
  script: "@CRD; @WIDGET || { sleep 1; kubectl apply --filename ./widget.yaml; }"
  flags: *crd
  verdict: survives
  says: 2 tries in
three-tries-before-other-work:
  script: |
    @CRD; n=0
    until @WIDGET; do n=$((n + 1)); test $n -lt 3; done
    for r in a b c; do helm install $r ./plain; done
  flags: *crd
  verdict: survives
one-apply-in-a-loop:
  script: for i in 1 2 3; do kubectl apply -f release.yaml && exit; done; exit 1
  flags: *crd
  verdict: survives
helm-in-a-loop:
  script: "@CRD; for i in 1 2 3; do helm upgrade --install app ./needs-crd && exit; done; exit 1"
  flags: *crd
  verdict: survives
polls-the-crd:
  script: "@CRD; for _ in $(seq 20); do kubectl get -f crd.yaml -o yaml | grep -q InitialNamesAccepted && break; done; @WIDGET"
  flags: *crd
  verdict: survives
polls-discovery:
  script: "@CRD; for _ in $(seq 20); do kubectl api-resources | grep -q Widget && break; done; @WIDGET"
  flags: *crd
  verdict: survives
own-token:
  script: |
    kubectl create sa ci; kubectl create clusterrolebinding ci --clusterrole=cluster-admin --serviceaccount=default:ci
    kubectl config set-credentials ci --token=$(kubectl create token ci); kubectl config set-context --current --user=ci
    @CRD; @WAIT; @WIDGET
  flags: *crd
  verdict: survives
helm-3:
  script: helm install app ./chart
  flags: --tool helm@3.19.0
  verdict: survives
helm-4-with-a-wait:
  script: helm install --generate-name ./chart --wait
  flags: --fault crd-delay --tool helm@4.2.0
  verdict: survives
python-polls:
  script: python3 client.py poll
  flags: *crd
  verdict: survives
python-watches:
  script: python3 client.py watch
  flags: *crd
  verdict: survives
python-watches-over-a-websocket:
  script: python3 client.py websocket
  flags: *crd
  verdict: survives
terraform-release:
  script: tofu init; tofu apply -auto-approve
  flags: --fault crd-delay --tool terraform-provider-helm --timeout 5m
  verdict: survives

unblocked-writes:
  script: ./guard; kubectl create secret generic s; for i in 1 2 3; do kubectl label --overwrite secret s n=$i; done; kubectl create configmap c
  flags: &hook --fault webhook-delay
  verdict: exposed
webhook-patched-to-fail:
  script: |
    ./guard Ignore
    kubectl patch validatingwebhookconfiguration guard --type=json -p '[{"op":"replace","path":"/webhooks/0/failurePolicy","value":"Fail"}]'
    kubectl create configmap c
  flags: *hook
  verdict: exposed
webhook-removed-again:
  script: ./guard; kubectl delete validatingwebhookconfiguration guard; kubectl create configmap c
  flags: *hook
  verdict: survives
probe-with-a-generated-name:
  script: |
    ./guard
    for i in 1 2 3; do
      echo '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"generateName":"probe"}}' | kubectl create --dry-run=server -f - && break
    done
    kubectl create configmap c
  flags: *hook
  verdict: survives
probe-with-a-new-name-each-time:
  script: ./guard; for i in 1 2 3; do kubectl create configmap probe-$i --dry-run=server && break; done; kubectl create configmap c
  flags: *hook
  verdict: survives

pod-at-once:
  script: kubectl create namespace team; kubectl run app -n team --image app
  flags: &account --fault service-account-delay
  verdict: exposed
pod-after-its-account:
  script: kubectl create namespace team; kubectl wait --for=create sa/default -n team; kubectl run app -n team --image app
  flags: *account
  verdict: survives
namespace-made-again-at-once:
  script: kubectl create namespace team; kubectl delete namespace team --wait=false; kubectl create namespace team
  flags: &stuck --fault namespace-stuck
  verdict: exposed
  says: Remove --wait=false
namespace-made-again-in-a-loop:
  script: |
    kubectl create namespace team; kubectl delete namespace team --wait=false
    for i in 1 2 3; do kubectl create namespace team && exit; sleep 5; done; exit 1
  flags: *stuck
  verdict: survives
wants-every-group:
  script: kubectl api-resources
  flags: --fault apiservice-down --kubernetes 1.24.3 --tool kubectl@1.24.3
  verdict: exposed
waits-for-every-apiservice:
  script: kubectl wait apiservice --all --for condition=Available --timeout 2m; kubectl api-resources
  flags: &down --fault apiservice-down
  verdict: survives
