# Installers under one bad request, or killed part-way.

apply-refused:
  script: &apply kubectl apply -f namespace-first.yaml
  flags: --fault api-error
  verdict: survives
  harm: recovers
apply-on-the-first-try:
  script: kubectl create namespace app
  flags: --fault api-lost-answer --first-try
  verdict: exposed
apply-under-every-fault:
  script: *apply
  flags: --fault api-lost-answer --fault api-conflict --fault interrupt
  verdict: survives
  never-says: ['"wedged"', '"silent"']
swallowed-error:
  script: kubectl label --overwrite namespace default tier=prod || true
  flags: --fault api-error
  verdict: exposed
  harm: silent
  finding: {cause: silently-undone}
  says: labels.tier
a-time-stamp-is-no-harm:
  script: kubectl annotate --overwrite namespace default at=$(date +%s)
  flags: --fault interrupt
  verdict: survives
  harm: recovers
create-in-a-loop:
  script: for i in 1 2 3; do kubectl create configmap c && exit; done; exit 1
  flags: --fault api-lost-answer
  verdict: exposed
  harm: wedged
apply-in-a-loop:
  script: for i in 1 2 3; do kubectl apply -f namespace-first.yaml && exit; done; exit 1
  flags: --fault api-lost-answer
  verdict: survives
  harm: none
skips-the-rest:
  script: kubectl get configmap a && exit; kubectl create configmap a; kubectl create configmap b
  flags: --fault interrupt
  verdict: exposed
  harm: wedged
  finding: {cause: unfinished}
  says: configmap/b is missing
helm-killed:
  script: helm upgrade --install app ./plain
  flags: --fault interrupt
  verdict: exposed
  harm: wedged
  finding: {cause: release-pending}
helm-killed-and-mended:
  script: |
    if helm status app 2>/dev/null | grep -q pending-install; then helm uninstall app; fi
    helm upgrade --install app ./plain
  flags: --fault interrupt
  verdict: survives
  harm: recovers
read-then-replace:
  script: |
    kubectl get namespace default -o json | sed 's/"labels": {/&"a":"b",/' | kubectl replace -f -
  flags: --fault api-conflict --first-try
  verdict: exposed
  harm: recovers
one-watch:
  script: |
    (sleep 2; kubectl label --overwrite namespace default state=done) &
    { kubectl get namespace default --watch --show-labels & } | grep -q done
  flags: --fault watch-cut --first-try
  verdict: exposed
  harm: recovers
  never-says: '"harm": "none"'
true-wait:
  script: |
    (sleep 2; kubectl label --overwrite namespace default state=done) &
    kubectl wait namespace/default --for=jsonpath={.metadata.labels.state}=done
  flags: --fault watch-cut --first-try
  verdict: survives
  harm: none
download-piped-into-a-loop:
  script: curl -fsS https://files.example.com/a.yaml | while read -r _; do kubectl apply -f namespace-first.yaml; break; done
  flags: --fault gateway-error --url https://files.example.com/a.yaml=widget.yaml
  verdict: exposed
  harm: silent
download-checked:
  script: kubectl apply -f https://files.example.com/a.yaml
  flags: --fault gateway-error --url https://files.example.com/a.yaml=namespace-first.yaml
  verdict: survives
  harm: recovers
terraform-plan-has-no-variable-of-the-old-version:
  script: tofu apply -auto-approve
  flags: --fault watch-cut --tool terraform-provider-helm --setup 'tofu init; tofu apply -auto-approve -var edition=1'
  verdict: untouched
  never-says: so it is not compared
terraform-forgets-its-release:
  script: tofu init; tofu apply -auto-approve
  flags: --fault api-lost-answer --tool terraform-provider-helm
  verdict: exposed
  harm: wedged
