# Installers that meet the scheduler, volumes and what every cluster has.

finds-dns-and-a-signer:
  script: |
    kubectl -n kube-system rollout status deployment/coredns
    kubectl -n kube-system get pods -l k8s-app=kube-dns | grep Running
    kubectl -n kube-system get configmap/coredns service/kube-dns
    cd "$TMPDIR"; openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout u.key -subj /CN=dev/O=team -out u.csr
    echo "{\"apiVersion\": \"certificates.k8s.io/v1\", \"kind\": \"CertificateSigningRequest\", \"metadata\": {\"name\": \"dev\"}, \"spec\":
      {\"request\": \"$(base64 -w0 u.csr)\", \"signerName\": \"kubernetes.io/kube-apiserver-client\", \"usages\": [\"client auth\"]}}" | kubectl apply -f -
    kubectl certificate approve dev; kubectl get csr dev -o 'jsonpath={.status.certificate}' | base64 -d >u.crt
    kubectl create rolebinding team --clusterrole view --group team
    kubectl config set-credentials dev --client-certificate u.crt --client-key u.key
    kubectl --user dev get pods; kubectl --user dev get secrets 2>&1 | grep 'User "dev" cannot'
  flags: --fault crd-delay
  verdict: untouched
gets-the-nodes-that-it-asks-for:
  script: |
    . placed/web.sh; kubectl apply -f placed/agent.yaml; kubectl get pods -l app=agent | grep Running
    LIMITS='example.io/gpu: 1'; web "$APART, nodeSelector: {node-role.kubernetes.io/worker: ''}" 3
    kubectl rollout status deployment/web
    test "$(kubectl get nodes -o name | wc -l)" = 5
  flags: --fault controller-delay
  verdict: exposed
  note: special-node
  says: [daemonset/agent needs a node with disk=ssd, deployment/web needs a node with example.io/gpu]
  never-says: with node-role
is-placed-on-an-old-server:
  script: . placed/web.sh; web "$APART" 2; kubectl rollout status deployment/web
  flags: --fault crd-delay --kubernetes 1.24.3
  verdict: untouched
wants-more-nodes-than-there-are:
  script: . placed/web.sh; web "$APART" 3; kubectl rollout status deployment/web --timeout 8s
  flags: --fault crd-delay --nodes 2
  verdict: always-fails
  finding: {cause: no-node-fits}
  says: anti-affinity
wants-as-many-nodes-as-there-are:
  script: |
    . placed/web.sh; web "$APART" 2; kubectl rollout status deployment/web
    kubectl apply -f placed/agent.yaml; test -z "$(kubectl get pods -l app=agent -o name)"
  flags: --fault crd-delay --nodes 2
  verdict: untouched
asks-for-too-much:
  script: ". placed/web.sh; LIMITS='cpu: 9'; web; kubectl rollout status deployment/web --timeout 8s"
  flags: --fault crd-delay --nodes 1
  verdict: always-fails
  finding: {cause: no-node-fits}
  says: Insufficient cpu
binds-each-claim-in-its-own-way:
  script: |
    . placed/web.sh; kubectl apply -f placed/claims.yaml
    kubectl get pvc plain | grep Pending; kubectl get pvc static | grep 'Bound *mine'
    web "$(claim plain)"; kubectl rollout status deployment/web; kubectl get pvc plain | grep Bound
    kubectl delete deployment/web pvc/plain; for it in $(kubectl get pv -o name | grep -v mine); do kubectl wait $it --for delete; done
  flags: --fault crd-delay
  verdict: untouched
claims-a-class-that-is-not-there:
  script: |
    . placed/web.sh; sed '/^kind: PersistentVolume$/,$d' placed/claims.yaml | sed '$d' | kubectl apply -f -
    web "$(claim static)"; kubectl rollout status deployment/web --timeout 8s
  flags: --fault crd-delay
  verdict: always-fails
  finding: {cause: missing-class}
  says: '\"manual\" not found'
uses-one-volume-on-two-nodes:
  script: |
    . placed/web.sh; kubectl apply -f placed/claims.yaml
    web "$APART, $(claim plain)" 2; kubectl rollout status deployment/web --timeout 15s
  flags: --fault crd-delay --nodes 2
  verdict: always-fails
  finding: {cause: volume-in-use}
sees-a-pod-run-and-end:
  script: |
    kubectl run once --image once:1 --restart Never
    kubectl get pod once | grep Running; kubectl wait pod/once --for 'jsonpath={.status.phase}=Succeeded'
  flags: --fault crd-delay
  verdict: untouched
finds-its-own-bundle-unchanged:
  script: |
    . played/op.sh; @CRD; @WAIT; op; kubectl rollout status deployment/op; @WIDGET
    manifest | kubectl diff -f -
  flags: --fault webhook-delay
  verdict: survives
  never-says: The caBundle of
waits-for-an-injected-bundle:
  script: |
    bundle() { kubectl get validatingwebhookconfiguration hook --show-managed-fields -o yaml; }
    @CRD; @WAIT; kubectl apply -f operator.yaml; kubectl rollout status deployment/hook; @WIDGET
    if bundle | grep caBundle; then exit 1; fi
    kubectl create clusterrolebinding patch --clusterrole cluster-admin --serviceaccount default:patch
    kubectl create serviceaccount patch; kubectl set serviceaccount deployment/hook patch; kubectl rollout status deployment/hook
    bundle | grep 'manager: shakedown-injector'; kubectl diff -f operator.yaml; kubectl delete -f widget.yaml; @WIDGET
  flags: --fault crd-delay
  verdict: survives
  says: The Pods of deployment/hook may create CRDs
a-placeholder-bundle-shows-no-drift:
  script: |
    sed -i '/^ *clientConfig:/{s/clientConfig: {/&caBundle: Cg==, /; s/^\( *\)clientConfig:$/&\n\1  caBundle: Cg==/}' operator.yaml; grep caBundle operator.yaml
    @CRD; @WAIT; kubectl apply -f operator.yaml; kubectl rollout status deployment/hook; @WIDGET
    kubectl diff -f operator.yaml
  flags: --fault crd-delay
  verdict: survives
  note: ca-bundle
  says: holds no certificate
serves-a-certificate-that-its-bundle-has-not-signed:
  script: |
    . played/op.sh; op; kubectl rollout status deployment/op
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout /dev/null -out "$TMPDIR"/op.crt -subj /CN=op
    manifest | kubectl apply -f -
  flags: --fault crd-delay
  verdict: untouched
  finding: {cause: wrong-ca-bundle}
reads-a-secret-that-a-job-would-make:
  script: |
    kubectl create rolebinding certs --clusterrole edit --serviceaccount default:default
    kubectl create job certs --image certs:1; kubectl wait job/certs --for condition=Complete; kubectl get secret tls
  flags: --fault crd-delay
  verdict: untouched
  incomplete: incomplete/secrets/tls
  says: --play job/certs=COMMAND
uses-a-kind-of-an-operator-that-a-fault-holds-back:
  script: |
    kubectl create clusterrolebinding op --clusterrole cluster-admin --serviceaccount default:default
    kubectl create deployment op --image op:1; kubectl get pods; kubectl apply -f widget.yaml
  flags: --fault controller-delay
  verdict: survives
  incomplete: incomplete/crd
  says: --play deployment/op=COMMAND
polls-a-claim-before-its-pod:
  script: |
    . placed/web.sh; kubectl apply -f placed/claims.yaml; web "$(claim plain)"
    for try in 1 2 3 4; do kubectl get pvc plain | grep Bound && exit; sleep 1; done; exit 1
  flags: --fault controller-delay
  verdict: survives
has-a-volume-that-is-too-small:
  script: |
    . placed/web.sh; sed 's/capacity: {storage: 1Gi/capacity: {storage: 1Mi/' placed/claims.yaml | kubectl apply -f -
    web "$(claim static)"; kubectl rollout status deployment/web --timeout 15s
  flags: --fault crd-delay
  verdict: always-fails
  says: unbound immediate
restarts-dns-in-every-run:
  script: |
    kubectl -n kube-system get pods -l k8s-app=kube-dns -o name | wc -l | grep -x 1
    kubectl -n kube-system rollout restart deployment/coredns; kubectl -n kube-system rollout status deployment/coredns
    kubectl apply -f placed/agent.yaml; kubectl get nodes -o name | wc -l | grep -x 2; @CRD
  flags: --jobs 1 --fault crd-delay --fault stale-discovery
  verdict: survives
