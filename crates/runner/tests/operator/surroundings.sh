#!/bin/sh
# What holds on a one-node cluster, be its Pods real or simulated.
set -ex

# `pod NAME KEYS` makes a Pod that has these keys too.
pod() {
  echo "{apiVersion: v1, kind: Pod, metadata: {name: $1, labels: {app: $1}}, spec: {$2,
    containers: [{name: a, image: 'registry.example.com/web:1', resources: {requests: {cpu: ${3:-0}}}}]}}" |
    sed '1i ---' | kubectl create -f -
}
until_its() { kubectl wait "$1" --for "jsonpath={$2}=$3" --timeout 3m; }
is_refused() {
  for _ in $(seq 180); do
    if kubectl get "pod/$1" -o 'jsonpath={.status.conditions[0].message}' | grep "$2"; then return; fi
    sleep 1
  done
  exit 1
}
claim() {
  echo "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: $1},
    spec: {storageClassName: $2, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}" |
    sed '1i ---' | kubectl create -f -
}
uses() { echo "volumes: [{name: a, persistentVolumeClaim: {claimName: $1}}]"; }

kubectl -n kube-system rollout status deployment/coredns --timeout 3m
kubectl -n kube-system get service kube-dns -o 'jsonpath={.spec.clusterIP}' | grep -x 10.96.0.10

# `app NAME CONTAINER_KEYS POD_KEYS IMAGE` prints a Pod. These are checked last, so the kubelet works on them meanwhile.
app() {
  echo "---
{apiVersion: v1, kind: Pod, metadata: {name: $1}, spec: {containers: [{name: a, image: '${4:-registry.example.com/web:1}', ${2:-}}], ${3:-}}}"
}
mount='volumeMounts: [{name: v, mountPath: /v}]'
port='ports: [{name: web, containerPort: 80}]'
kubectl create secret generic data --from-literal user=a
kubectl create configmap data --from-literal user=a
{
  app no-variable 'env: [{name: A, valueFrom: {secretKeyRef: {name: data, key: login}}}]'
  app no-secret-file "$mount" 'volumes: [{name: v, secret: {secretName: data, items: [{key: login, path: a}]}}]'
  app no-config-file "$mount" 'volumes: [{name: v, configMap: {name: data, items: [{key: login, path: a}]}}]'
  app no-tag '' '' 'registry.example.com/web:'
  app root 'securityContext: {runAsUser: 0}' 'securityContext: {runAsNonRoot: true}'
  app windows '' 'os: {name: windows}'
  app readiness "$port, readinessProbe: {tcpSocket: {port: http}, periodSeconds: 1}"
  app startup "$port, startupProbe: {tcpSocket: {port: http}, periodSeconds: 1}"
  app tolerated "$port, $mount, readinessProbe: {tcpSocket: {port: web}, periodSeconds: 1}, livenessProbe: {tcpSocket: {port: http}},
    env: [{name: A, valueFrom: {secretKeyRef: {name: data, key: login, optional: true}}}]" \
    'volumes: [{name: unmounted, secret: {secretName: absent}},
    {name: v, configMap: {name: data, optional: true, items: [{key: login, path: a}]}}]'
} | kubectl create -f -

pod first 'restartPolicy: Always'
until_its pod/first .status.phase Running
pod apart 'affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
  [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: first}}}]}}'
is_refused apart anti-affinity
pod greedy 'restartPolicy: Always' 1000
is_refused greedy 'Insufficient cpu'
pod picky 'nodeSelector: {disk: ssd}'
is_refused picky "node affinity/selector"
kubectl label node --all disk=ssd
until_its pod/picky .status.phase Running

claim lost missing
pod lost "$(uses lost)"
is_refused lost 'unbound immediate'
kubectl create -f volume.yaml
claim own local
kubectl get pvc own | grep Pending
pod own "$(uses own)"
until_its pvc/own .spec.volumeName own
until_its pod/own .status.phase Running

# The scheduler has until the next Pod to hear of this.
kubectl taint node --all full=yes:NoSchedule

openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout dev.key -subj /CN=dev -out dev.csr
echo "{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, metadata: {name: dev},
  spec: {request: $(base64 -w0 dev.csr), signerName: kubernetes.io/kube-apiserver-client, usages: [client auth]}}" |
  sed '1i ---' | kubectl create -f -
kubectl certificate approve dev
kubectl wait csr/dev --for 'jsonpath={.status.certificate}' --timeout 3m

pod late 'restartPolicy: Always'
is_refused late taint

# `kubelet_refuses NAME REASON MESSAGE`. A real kubelet gives some messages only in an Event.
kubelet_refuses() {
  for _ in $(seq 180); do
    status=$(kubectl get "pod/$1" -o 'jsonpath={.status}')
    events=$(kubectl get events --field-selector "involvedObject.name=$1" -o 'jsonpath={..message}')
    if echo "$status" | grep -q "\"reason\":\"$2\"" && printf '%s %s' "$status" "$events" | tr -d "\\" | grep -qF "$3"; then return; fi
    sleep 1
  done
  exit 1
}
kubectl wait pod/tolerated --for condition=Ready --timeout 3m
kubelet_refuses no-variable CreateContainerConfigError "couldn't find key login in Secret default/data"
kubelet_refuses no-secret-file ContainerCreating 'MountVolume.SetUp failed for volume "v" : references non-existent secret key: login'
kubelet_refuses no-config-file ContainerCreating 'MountVolume.SetUp failed for volume "v" : configmap references non-existent config key: login'
kubelet_refuses no-tag InvalidImageName 'Failed to apply default image tag "registry.example.com/web:": couldn'"'t parse image name"
kubelet_refuses root CreateContainerConfigError "container's runAsUser breaks non-root policy"
kubelet_refuses windows PodOSNotSupported "Failed to admit pod as the OS field doesn't match node OS"
# These have had as long as `tolerated`, whose probe has the right name.
for name in readiness startup; do
  until_its "pod/$name" .status.phase Running
  kubectl get "pod/$name" -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status}' | grep -x False
done
