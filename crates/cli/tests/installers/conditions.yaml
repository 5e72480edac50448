# Mirrors, policies, uninstalls, and waits that cannot end.
an-image-in-a-pod-that-came-and-went:
  flags: --fault air-gap --mirror mirror.example.com/hub
  script: |
    kubectl create deployment web --image mirror.example.com/hub/web:1
    kubectl run once --image busybox
    kubectl delete pod once
  verdict: exposed
  finding: {cause: image-not-mirrored, objects: [pods/once]}
a-host-that-only-starts-like-the-mirror:
  flags: --fault air-gap --mirror mirror.example.com
  script: kubectl create cronjob tidy --schedule '@daily' --image mirror.example.com.example.org/tidy:1
  verdict: exposed
  finding: {cause: image-not-mirrored}
an-image-in-a-variable-is-a-note-and-a-url-is-none:
  flags: --fault air-gap --mirror mirror.example.com
  script: kubectl run web --image mirror.example.com/web:1 --env HELPER_IMAGE=quay.io/team/helper:2 --env DB=postgres://db.example.com:5432/shop --env PEER=db.example.com:5432
  verdict: survives
  says: quay.io/team/helper:2
  never-says: '"image": "db.example.com'
a-mirror-that-loses-its-path:
  flags: --fault mirror-forms --mirror mirror.example.com
  script: |
    registry=mirror.example.com
    kubectl create deployment web --image "${registry%%/*}/web:1"
  verdict: exposed
  finding: {cause: mirror-name-mangled}
a-pull-secret-through-the-account:
  flags: --fault pull-secret --mirror mirror.example.com
  script: |
    kubectl create secret docker-registry login --docker-server mirror.example.com --docker-username me --docker-password open-sesame
    kubectl patch serviceaccount default -p '{"imagePullSecrets": [{"name": "login"}]}'
    kubectl create deployment web --image mirror.example.com/web:1
  verdict: survives
pods-that-are-refused-after-exit-0:
  flags: --fault pod-security
  script: kubectl create deployment web --image example.com/web:1
  verdict: exposed
  finding: {cause: refused-by-policy}
  says: violates PodSecurity
a-namespace-that-asks-for-its-rights:
  flags: --fault pod-security
  script: |
    kubectl create namespace agents
    kubectl label namespace agents --overwrite pod-security.kubernetes.io/enforce=privileged
    kubectl create deployment agent --namespace agents --image example.com/agent:1
  verdict: untouched
no-requests-under-a-quota:
  flags: --fault quota
  script: kubectl create deployment web --image example.com/web:1
  verdict: exposed
  finding: {cause: refused-by-quota}
a-cluster-role-outlives-the-uninstall:
  flags: --fault uninstall --uninstall 'kubectl delete configmap settings'
  script: |
    kubectl create configmap settings
    kubectl create clusterrole reader --verb get --resource pods --dry-run=client -o yaml | kubectl apply -f -
  verdict: exposed
  finding: {cause: cluster-role-left}
a-crd-is-kept-on-purpose:
  flags: --fault uninstall --uninstall 'helm uninstall app --wait' --tool helm@3.19.0
  script: helm install app ./chart
  verdict: survives
  note: uninstall
  says: customresourcedefinition.apiextensions.k8s.io/widgets.example.io
an-uninstall-that-fails:
  flags: --fault uninstall --uninstall 'kubectl delete configmap settings other'
  script: kubectl create configmap settings
  verdict: exposed
  finding: {cause: uninstall-fails}
a-rollout-that-lacks-its-account:
  flags: --fault crd-delay --timeout 20m
  script: |
    kubectl create deployment web --image example.com/web:1 --dry-run=client -o yaml | kubectl set serviceaccount --local -f - web -o yaml | kubectl apply -f -
    kubectl rollout status deployment/web
  verdict: always-fails
  finding: {cause: missing-account}
  never-says: raise --timeout
an-uninstall-of-the-wrong-thing:
  flags: --fault uninstall --uninstall 'kubectl delete configmap other'
  script: kubectl create configmap settings
  verdict: not-run
  says: check its release name
a-service-that-selects-no-pod:
  flags: --fault crd-delay
  script: |
    kubectl create deployment web --image example.com/web:1
    kubectl create service clusterip wbe --tcp 80
  verdict: untouched
  finding: {cause: service-selects-no-pod, where: "install.sh:4"}
a-built-in-role-that-may-relabel-no-pod:
  flags: --fault crd-delay
  script: |
    kubectl create deployment web --image example.com/web:1
    kubectl create rolebinding web --clusterrole view --serviceaccount default:default
    kubectl create service clusterip wbe --tcp 80
  verdict: untouched
  finding: {cause: service-selects-no-pod}
replicas-in-the-manifest-of-an-autoscaled-workload:
  flags: --fault crd-delay --also replicas-with-autoscaler
  script: |
    kubectl create deployment web --image example.com/web:1 --dry-run=client -o yaml | kubectl apply -f -
    kubectl autoscale deployment web --min 2 --max 3
  verdict: untouched
  finding: {cause: replicas-with-autoscaler}
a-service-of-a-workload-scaled-to-zero:
  flags: --fault crd-delay
  script: |
    kubectl create deployment web --image example.com/web:1 --replicas 0
    kubectl create service clusterip web --tcp 80
  verdict: untouched
a-rollback-after-a-second-run:
  flags: --fault rollback
  script: helm upgrade --install app ./plain
  verdict: survives
a-rollback-after-a-second-run-that-fails:
  flags: --fault rollback
  script: helm install app ./plain
  verdict: not-run
  says: before the rollback could be tried
a-rollback-that-the-server-rejects:
  flags: --fault rollback --tool helm@3.19.0
  script: helm upgrade --install app ./freezes
  verdict: exposed
  finding: {cause: rollback-fails, where: "freezes/templates/settings.yaml:2"}
