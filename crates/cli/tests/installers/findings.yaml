# One finding for each cause, with its line and a fix that was tried.

a-crd-and-its-object:
  script: |
    @CRD
    @WIDGET
  flags: --fault crd-delay
  verdict: exposed
  finding: {cause: race, where: "install.sh:4", objects: [widgets.example.io/w, widgets.example.io], fix-checked: true}
  says: [crd/widgets.example.io, no matches for kind]
a-chart-and-then-an-object:
  script: |
    @CRD; @WAIT; cp operator.yaml plain/templates
    helm install app ./plain
    @WIDGET
  verdict: exposed
  finding: {faults: [webhook-delay, controller-delay], where: "install.sh:5", fix-checked: true}
  says: Add --wait to `helm install app ./plain`
a-crd-and-then-a-chart:
  script: |
    @CRD; cp widget.yaml plain/templates
    helm install app ./plain --namespace shop --create-namespace
  flags: --fault crd-delay
  verdict: exposed
  finding: {objects: [widgets.example.io/w in shop, widgets.example.io], where: "install.sh:4", fix-checked: true}
like-lines-that-ignore-errors:
  script: |
    set +e; echo 'error: as always' >&2
    kubectl apply -f - <crd.yaml
    kubectl apply -f - <<END
    $(cat widget.yaml)
    END
    echo done
  flags: --fault crd-delay
  verdict: exposed
  finding: {where: "install.sh:5", fix-checked: true}
  says: [+kubectl wait --for=condition=Established, no matches for kind]
  never-says: as always
two-races-in-a-row:
  script: |
    @CRD -f operator.yaml
    @WIDGET
  flags: --fault crd-delay --fault webhook-delay
  verdict: exposed
  finding: {fix-checked: true}
  says: [condition=Established, rollout status deployment/hook]
the-guilty-webhook:
  script: |
    @CRD; @WAIT
    sed -n '/admissionregistration/,$p' operator.yaml | sed 's/{name: hook}/{name: a-innocent}/; s/name: hook.example/name: a.example/; s/widgets/gadgets/' >innocent.yaml
    kubectl apply -f operator.yaml -f innocent.yaml; @WIDGET
  flags: --fault webhook-delay
  verdict: exposed
  finding: {objects: [widgets.example.io/w, hook]}
a-race-before-a-real-operator:
  script: |
    @CRD -f operator.yaml; @WIDGET
    kubectl wait -f widget.yaml --for condition=Ready --timeout 10m
  flags: --fault crd-delay --timeout 10m
  verdict: exposed
  finding: {fix-checked: true}
  incomplete: incomplete/widgets.example.io/w
a-second-install:
  script: helm install app ./plain
  flags: --fault twice --twice
  verdict: exposed
  finding: {cause: second-run-fails, where: "install.sh:3", fix-checked: true}
a-mistake-after-a-wait:
  script: |
    kubectl create job seed --image seed:1; kubectl wait job/seed --for condition=Complete
    kubectl create configmap lost -n nowhere
  flags: --fault crd-delay
  verdict: always-fails
  finding: {where: "install.sh:4", faults: [], fix-checked: false}
