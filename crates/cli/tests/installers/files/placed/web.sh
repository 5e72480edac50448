# `web SPEC [REPLICAS]` applies a Deployment whose Pods have these keys too.
web() {
  kubectl apply -f - <<END
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: ${2:-1}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1", resources: {limits: {$LIMITS}}}], $1}
END
}
LIMITS=
APART='affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}'
claim() { echo "volumes: [{name: data, persistentVolumeClaim: {claimName: $1}}]"; }
