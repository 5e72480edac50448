# Errors as users meet them, each with the scenarios that explain it, likeliest first. These come before the scenarios whose snapshots
# only read alike, since a snapshot may lack the words of a plan or a log, and many scenarios can share one error.
- pattern: '(?i)forces replacement|minikube_cluster\S* must be replaced|^must be replaced'
  scenarios: [image-drift/terraform-provider-minikube, image-drift/truncated-cache]
- pattern: '(?i)tarball: unexpected EOF|kicbase.*unexpected EOF'
  scenarios: [image-drift/truncated-cache, image-drift/terraform-provider-minikube]
- pattern: '(?i)fallback image|kicbase/stable'
  scenarios: [image-drift/truncated-cache, image-drift/primary-fails, image-drift/fallback-in-engine]
- pattern: '(?i)no matches for kind|unable to recognize|ensure CRDs are installed first'
  scenarios: [crd-race/crds-then-objects, crd-race/one-apply, crd-race/helm-crds-folder]
- pattern: '(?i)RFC 3986 URI authorit|system-default-registry'
  scenarios: [registry-override/rke2-default-registry, registry-override/rancher-c-global-wins, registry-override/rancher-d-hand-edit-lost]
- pattern: '(?i)system-agent-installer'
  scenarios: [registry-override/rancher-a-installer-image, registry-override/missing-project-prefix]
- pattern: '(?i)\bregistries\.yaml'
  scenarios: [registry-override/rancher-b-registries-overwritten]
- pattern: '50-rancher\.yaml'
  scenarios: [registry-override/rancher-c-global-wins, registry-override/rancher-d-hand-edit-lost]
