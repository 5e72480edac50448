# What `check` suggests. The first remedy whose `client` fits a User-Agent of the run is shown.

# Objects that a tool rewrites on every run as its own record. `--twice` lets them change.
bookkeeping:
  - secrets/sh.helm.release.v1.*
  - configmaps/sh.helm.release.v1.*

remedies:
  crd-delay:
    - client: "*terraform*"
      text: Put the CRDs in a configuration of their own and apply it first, or ship them in a chart's crds/ folder.
    - client: "*helm*"
      text: >-
        Keep the CRDs in the chart's crds/ folder, and with Helm 4 add --wait. CRDs that are applied another way need
        `kubectl wait --for=condition=Established -f CRDS` before the release.
    - client: kubectl
      text: "After the CRDs, add: kubectl wait --for=condition=Established -f CRDS"
    - text: Watch or poll each CRD until its Established condition is True, and only then run discovery again.
  webhook-delay:
    - client: "*helm*"
      text: Install the webhook in a release of its own with --wait, and retry the first object that it judges.
    - client: kubectl
      text: "Retry `kubectl apply --dry-run=server -f OBJECT` until it passes, then apply for real."
    - text: Retry a write that fails with "failed calling webhook".
  service-account-delay:
    - client: kubectl
      text: "After the namespace, add: kubectl wait --for=create serviceaccount/default -n NAMESPACE"
    - text: Wait for the namespace's default ServiceAccount, or give the Pod an account that you make yourself.
  namespace-stuck:
    - client: kubectl
      text: "Leave out --wait=false, or add: kubectl wait --for=delete namespace/NAME"
    - text: Poll until the namespace is gone before using its name again.
  apiservice-down:
    - client: "*helm*"
      text: Upgrade Helm, or wait for the APIService to be Available first.
    - text: Treat a failed discovery of one group as a warning, or wait for the APIService to be Available first.
  stale-discovery:
    - client: kubectl
      text: "Name the resource in full (PLURAL.GROUP), or run `kubectl api-resources` after adding CRDs."
    - text: Drop the discovery cache when a kind is not found, and look again.
  registry-throttle:
    - text: Retry on 429, after the seconds in Retry-After.
  registry-unavailable: &retry
    - text: Retry the pull or the push a few times, or upgrade to a version of the tool that does.
  registry-reset: *retry
  registry-truncate:
    - text: Retry the download, and check its digest before keeping it.
  registry-redirect:
    - text: Follow redirects for blobs, since most registries serve them from another host.
  twice:
    - client: "*helm*"
      text: Use `helm upgrade --install`, and keep random values and times out of the templates.
    - client: kubectl
      text: Use `kubectl apply` in place of `create`, with fixed names, and no times or random values.
    - text: Look for each object before making it, and write only what differs.
