# helmfile takes a folder of manifests for a chart.
version: 1
name: helmfile
tools: [helm, kustomize]
show-version: helmfile --version
install: |
  echo "releases: [{name: app, namespace: default, chart: '$FOLDER'}]" >helmfile.yaml
  helmfile sync
uninstall: helmfile destroy
