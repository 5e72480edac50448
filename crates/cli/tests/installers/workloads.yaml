# Installers that need Pods, controllers, RBAC or a URL.

helm-waits-for-hook-and-webhook:
  script: "@CRD; @WAIT; cp operator.yaml hooked/templates; helm install app ./hooked --wait; @WIDGET"
  flags: --fault webhook-delay --fault controller-delay
  verdict: survives
  says: [waits for simulated Jobs (migrate), '"pods": "simulated"']
  never-says: exposed
waits-and-then-registers:
  script: |
    @CRD; @WAIT
    sed '/admissionregistration/,$d' operator.yaml | kubectl apply -f -
    kubectl rollout status deployment/hook
    kubectl apply -f operator.yaml; @WIDGET
  flags: --fault webhook-delay
  verdict: untouched
waits-for-the-wrong-rollout:
  script: |
    kubectl create deployment other --image other:1; kubectl apply -f operator.yaml
    kubectl rollout status deployment/other
    kubectl wait pod -l app=hook --for condition=Ready
  flags: --fault controller-delay
  verdict: exposed
  says: [delaying deployments/default/hook alone, +kubectl rollout status deployment/hook]
  finding: {cause: race, fix-checked: true}
reads-a-token-at-once:
  script: kubectl apply -f token.yaml; kubectl get secret robot -o 'jsonpath={.data.token}' | grep -q .
  flags: --fault controller-delay
  verdict: exposed
retries-past-a-quota-and-an-aggregated-role:
  script: |
    kubectl create quota few --hard configmaps=9
    until kubectl create configmap a; do sleep 1; done
    kubectl apply -f aggregated.yaml
    until kubectl get pods --as reader; do sleep 1; done
  flags: --fault controller-delay
  verdict: survives
  says: [resourcequotas/default/few, clusterroles//all-readers]
uses-a-whole-cluster:
  script: |
    kubectl apply --server-side -f whole.yaml
    kubectl rollout status statefulset/db; kubectl rollout status daemonset/agent
    kubectl get pvc data-db-0 | grep -q Bound
    kubectl get service db -o 'jsonpath={.status.loadBalancer.ingress[0].ip}' | grep -q .
    kubectl wait apiservice v1.numbers.example.io --for condition=Available
    echo '{"apiVersion": "example.io/v2", "kind": "Dial", "metadata": {"name": "a"}}' | kubectl apply -f -
    kubectl get dials.v1.example.io a
    kubectl logs db-0
    kubectl get --raw '/api/v1/namespaces?watch=1&timeoutSeconds=1' | grep -q ADDED
    if kubectl get pods --as nobody; then exit 1; fi
  flags: --fault upgrade --twice --upgrade-from 'kubectl apply --server-side -f whole.yaml'
  verdict: survives
  never-says: exposed
mounts-a-secret-that-nobody-makes:
  script: |
    kubectl apply -f operator.yaml; kubectl rollout status deployment/hook
    kubectl patch deployment hook -p '{"spec": {"template": {"spec": {"containers": [{"name": "hook", "volumeMounts": [{"name": "a", "mountPath": "/a"}]}], "volumes": [{"name": "a", "secret": {"secretName": "a"}}]}}}}'
    kubectl rollout status deployment/hook --timeout 2s
  flags: --fault crd-delay
  verdict: always-fails
reads-a-key-that-a-finished-job-could-add:
  script: |
    kubectl create secret generic login; kubectl create serviceaccount filler
    kubectl create role filler --verb patch --resource secrets --resource-name login
    kubectl create rolebinding filler --role filler --serviceaccount default:filler
    kubectl create job filler --image filler:1 --dry-run=client -o yaml | kubectl set serviceaccount --local -f - filler -o yaml | kubectl create -f -
    kubectl wait job/filler --for condition=Complete; kubectl delete role filler
    kubectl run web --image web:1 --overrides '{"spec": {"containers": [{"name": "web", "image": "web:1", "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "login", "key": "a"}}}]}]}}'
    kubectl wait pod/web --for condition=Ready
  flags: --fault crd-delay
  verdict: untouched
runs-an-image-that-a-webhook-could-repair:
  script: |
    kubectl apply -f operator.yaml; kubectl rollout status deployment/hook
    kubectl create -f - <<END
    apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: images}
    webhooks:
    - {name: images.example.io, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: default, name: hook}},
       rules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}
    END
    kubectl create deployment web --image web:INJECTED+LATER; kubectl rollout status deployment/web
  flags: --fault crd-delay
  verdict: untouched
waits-for-its-operator:
  script: |
    @CRD; @WAIT; kubectl apply -f operator.yaml; @WIDGET
    kubectl wait -f widget.yaml --for condition=Ready --timeout 10m
  flags: --fault crd-delay --timeout 10m
  verdict: survives
  incomplete: incomplete/widgets.example.io/w
  says: [waits for widget.example.io/w, --cluster kind, "registry.example.io/hook:1"]
deletes-and-waits:
  script: kubectl apply -f crd.yaml; kubectl delete -f crd.yaml; kubectl create -f crd.yaml
  flags: --fault deletion-delay
  verdict: survives
deletes-what-goes-at-once:
  script: kubectl apply -f operator.yaml; kubectl delete -f operator.yaml; kubectl create -f operator.yaml
  flags: --fault deletion-delay
  verdict: untouched
reinstalls-from-a-repository:
  script: |
    helm repo add shop https://charts.example.io/stable
    helm install a shop/owns-crd; helm uninstall a; helm install a shop/owns-crd
    kubectl apply -f https://releases.example.io/v1/widget.yaml
  flags: >-
    --fault deletion-delay --helm-repo https://charts.example.io/stable=owns-crd
    --helm-repo https://charts.example.io/stable/=plain --url https://releases.example.io/v1=.
  verdict: exposed
  says: Add --wait
has-a-job-that-does-other-work:
  script: |
    @CRD; @WAIT; cp operator.yaml hooked/templates; sed -i s/pre-install/post-install/ hooked/templates/job.yaml
    helm install app ./hooked; @WIDGET
  flags: --fault webhook-delay
  verdict: inconclusive
  incomplete: incomplete-verdict/jobs.batch/migrate
  says: --job-waits migrate
leaves-a-policy-behind:
  script: kubectl create configmap first; @CRD; @WAIT; kubectl apply -f policy.yaml; sleep 2
  flags: --jobs 1 --fault crd-delay --fault stale-discovery --fault apiservice-down
  verdict: survives
