# What an installer means to do raises no alarm.

skips-an-optional-step:
  script: kubectl apply -f namespace-first.yaml; @WIDGET || echo skipped
  flags: &crd --fault crd-delay
  verdict: untouched
goes-on-after-a-refusal:
  script: kubectl create configmap lost -n nowhere 2>/dev/null || true
  flags: *crd
  verdict: untouched
  note: ignored-rejection
  says: configmap/lost
tests-its-own-schema:
  script: "@CRD; @WAIT; sed 's/name: w/name: Not_Allowed/' widget.yaml | { ! kubectl create -f -; }"
  flags: *crd
  verdict: survives
leaves-an-aggregated-role-to-fill:
  script: kubectl create -f aggregated.yaml
  flags: --fault controller-delay
  verdict: survives
keeps-its-hook:
  script: sed -i s/hook-succeeded/before-hook-creation/ hooked/templates/job.yaml; helm upgrade --install app ./hooked
  flags: --fault twice --twice
  verdict: survives
has-a-hook-for-upgrades-alone:
  script: sed -i 's/pre-install,//; s/hook-succeeded/before-hook-creation/' hooked/templates/job.yaml; helm upgrade --install app ./hooked
  flags: --fault upgrade --upgrade-from 'helm install app ./plain'
  verdict: survives
installs-again:
  script: helm install a ./plain; helm uninstall a; helm install a ./plain
  flags: --fault deletion-delay
  verdict: untouched
follows-events-in-the-background:
  script: kubectl create deployment web --image web:1; kubectl get events -w & sleep 15; kubectl rollout status deploy/web; kill $!
  flags: *crd
  verdict: untouched
has-a-webhook-with-no-rules:
  script: sed /rules:/d operator.yaml | kubectl apply -f -; kubectl create configmap c
  flags: --fault webhook-delay
  verdict: untouched
  says: has no rules yet
leaves-the-waiting-to-a-job:
  script: |
    @CRD; @WAIT; cp operator.yaml hooked/templates
    sed -i s/pre-install/post-install/ hooked/templates/job.yaml
    helm install app ./hooked; @WIDGET
  flags: --fault webhook-delay --fault controller-delay --job-waits 'mig*'
  verdict: survives
  says: assumed to wait
  never-says: exposed
makes-a-random-password:
  script: |
    @CRD; @WAIT; cp operator.yaml plain/templates
    echo '{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: "{{ randAlphaNum 20 }}"}}' >plain/templates/db.yaml
    helm install app ./plain --wait
  flags: --fault crd-delay --fault webhook-delay --fault controller-delay --jobs 1
  verdict: survives
  most-runs: 5
