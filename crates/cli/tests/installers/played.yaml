# Installers whose operator is played by a command.

has-its-crd-made-by-its-operator:
  script: . played/op.sh; admin; kubectl create deployment op --image op:1; kubectl rollout status deployment/op; @WAIT; @WIDGET
  flags: --play 'deployment/op=@CRD'
  verdict: survives
  says: '"workload": "deployment/op"'
  never-says: exposed
gives-its-operator-no-time:
  script: . played/op.sh; admin; kubectl create deployment op --image op:1; @WIDGET
  flags: --fault controller-delay --play 'deployment/op=@CRD'
  verdict: exposed
leaves-the-waiting-to-its-operator:
  script: . played/op.sh; admin; kubectl create deployment op --image op:1; kubectl rollout status deployment/op; @WIDGET
  flags: --fault crd-delay --play 'deploy/op=@CRD; @WAIT'
  verdict: exposed
  finding: {fix-checked: true}
uses-its-real-webhook-and-finalizer:
  script: |
    . played/op.sh; @CRD; @WAIT; rights; op; kubectl rollout status deployment/op
    kubectl logs -l app=op | grep serving
    sed 's/name: w\b/name: bad/' widget.yaml | kubectl apply -f - 2>&1 | grep 'denied the request'
    @WIDGET; kubectl wait -f widget.yaml --for 'jsonpath={.metadata.labels.seen-by}=in-default'
    kubectl rollout restart deployment/op; kubectl rollout status deployment/op
    kubectl delete -f widget.yaml; manifest | kubectl diff -f - | grep -c caBundle | grep 0
    @WIDGET; kubectl wait -f widget.yaml --for 'jsonpath={.metadata.finalizers[0]}'
    kubectl delete deployment op --cascade=foreground; kubectl delete -f widget.yaml --wait=false
    kubectl get -f widget.yaml -o yaml | grep example.io/tidy
  flags: --fault webhook-delay --play 'deployment/op=python3 played/widgets.py "$@"'
  verdict: survives
  never-says: restarted
forgets-the-rights-of-its-operator:
  script: . played/op.sh; @CRD; @WAIT; op; kubectl rollout status deployment/op --timeout 10m
  flags: --fault crd-delay --timeout 10m --play 'deployment/op=python3 played/widgets.py "$@"'
  verdict: always-fails
  says: [it crashes (exit 1), HTTP Error 403]
grants-its-operator-nothing:
  script: kubectl create deployment op --image op:1
  flags: --fault crd-delay --play 'deployment/op=@CRD'
  verdict: always-fails
  says: is forbidden
has-an-operator-that-crashes-at-first:
  script: . played/op.sh; admin; kubectl create deployment op --image op:1; kubectl get pods; kubectl create configmap settings; kubectl rollout status deployment/op
  flags: --fault crd-delay --play 'deployment/op=kubectl get configmap settings'
  verdict: untouched
  note: container-restarted
  says: [(exit 1), not found]
has-a-job-make-its-secret:
  script: . played/op.sh; admin; kubectl create job certs --image certs:1; kubectl wait job/certs --for condition=Complete; kubectl get secret tls
  flags: --fault controller-delay --play 'job/certs=kubectl create secret generic tls' --play 'job/other=true'
  verdict: survives
  says: No Pod of job/other started
lacks-the-program-that-is-to-play:
  script: kubectl create deployment op --image op:1; kubectl rollout status deployment/op
  flags: --fault crd-delay --play deployment/op=./bin/unbuilt
  verdict: not-run
  says: [Build it first, bin/unbuilt]
deletes-its-operator-by-force:
  script: |
    kubectl run op --image op:1; kubectl wait pod/op --for condition=Ready; grep -q sleep "/proc/$(cat op.log)/cmdline"
    kubectl delete pod op --force --grace-period 0; kubectl get pods
    if grep -qs sleep "/proc/$(cat op.log)/cmdline"; then exit 1; fi
  flags: --fault crd-delay --play 'pod/op=echo $$ >op.log; exec sleep 600'
  verdict: untouched
plays-a-container-whose-key-a-simulated-job-was-to-add:
  script: |
    . played/op.sh; admin; kubectl create secret generic login
    kubectl create job filler --image filler:1; kubectl wait job/filler --for condition=Complete
    kubectl run op --image op:1 --overrides '{"spec": {"containers": [{"name": "op", "image": "op:1", "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "login", "key": "a"}}}]}]}}'
  flags: --fault crd-delay --play 'pod/op=printenv A'
  verdict: not-run
  says: the key a of secrets/login
