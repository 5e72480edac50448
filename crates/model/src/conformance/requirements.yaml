# An id is never changed or used again, since users list ids in their files of known failures.

- name: Installers
  tools: [helm, kubectl, installer]
  show-version: {helm: helm version --short, kubectl: kubectl version --client}
  requirements:
    - id: crd-wait
      level: MUST
      says: It waits for a CRD that it has installed before it uses the kind.
      ground: https://github.com/helm/helm/issues/32671
      tools: [helm, installer]
      builds-on: crd-with-object
    - id: wait-established
      level: MUST
      says: When it is asked to wait for a CRD, it returns only once the CRD is Established.
      ground: https://kubernetes.io/docs/tasks/extend-kubernetes/custom-resources/custom-resource-definitions/
    - id: wait-deleted
      level: MUST
      says: When it is asked to wait for a deletion, it returns only once the object has gone.
      ground: https://kubernetes.io/docs/concepts/overview/working-with-objects/finalizers/
    - id: watch-again
      level: MUST
      says: It goes on waiting when the server closes its watch.
      ground: https://kubernetes.io/docs/reference/using-api/api-concepts/#efficient-detection-of-changes
    - id: failed-write
      level: MUST
      says: It never exits 0 after a write that failed and was not made good.
      ground: https://github.com/helm/helm/issues/13189
    - id: failed-read
      level: MUST
      says: It never takes a failed request to mean that the object does not exist.
      ground: https://github.com/helm/helm/pull/32413
    - id: lost-answer
      level: MUST
      says: A second try succeeds after a write was stored and its response was lost.
      ground: https://github.com/ovn-kubernetes/ovn-kubernetes/pull/1420
    - id: after-sigterm
      level: MUST
      says: A second run succeeds after the first was ended with SIGTERM.
      ground: https://github.com/helm/helm/issues/10599
    - id: after-sigkill
      level: SHOULD
      says: A second run succeeds after the first was killed.
      ground: https://github.com/helm/helm/issues/10599
      by-design: {helm: A pending release is its lock against two runs at once.}
    - id: crd-with-object
      level: SHOULD
      says: It can install a CRD and an object of that kind in one run.
      ground: https://github.com/kubernetes/kubectl/issues/1179
      needs-no-fault: true
      tools: [kubectl, installer]
    - id: wait-no-conditions
      level: SHOULD
      says: It goes on waiting for an object that has no conditions yet.
      ground: https://github.com/stackrox/stackrox/issues/22739
      tools: [kubectl]
    - id: wait-no-match
      level: SHOULD
      says: It goes on waiting when no object fits its selector yet.
      ground: https://github.com/kubernetes/kubernetes/issues/87352
      tools: [kubectl]
    - id: partial-discovery
      level: SHOULD
      says: It works while an API group that it does not need is down.
      ground: https://github.com/kubernetes/kubernetes/issues/72051
    - id: stale-discovery
      level: SHOULD
      says: It asks the server again when its discovery cache lacks a kind.
      ground: https://github.com/kubernetes/kubernetes/issues/65517
      tools: [kubectl]
    - id: late-discovery
      level: MAY
      says: It tries again when a kind is Established and not yet in discovery.
      ground: https://kubernetes.io/docs/tasks/extend-kubernetes/custom-resources/custom-resource-definitions/
    - id: retry-webhook
      level: MAY
      says: It tries a write again when the server could not reach a webhook.
      ground: https://github.com/cert-manager/cert-manager/issues/3133
    - id: retry-leader-read
      level: SHOULD
      says: It repeats a read that failed because etcd's leader changed.
      ground: https://github.com/helm/helm/pull/11426
    - id: retry-leader-write
      level: SHOULD
      says: It repeats a write that failed because etcd's leader changed.
      ground: https://github.com/helm/helm/pull/11426
    - id: retry-quota
      level: SHOULD
      says: It repeats a write that met a conflict on a ResourceQuota.
      ground: https://github.com/helm/helm/issues/31783
      fixed-in: {helm: 4.2.4}
    - id: collected-hook
      level: SHOULD
      says: It stops waiting for a hook Job that has been collected.
      ground: https://github.com/helm/helm/pull/32586
      tools: [helm]
    - id: terminating-object
      level: MAY
      says: It waits for an object that is being deleted to go before it makes it again.
      ground: https://github.com/matrixorigin/matrixone/issues/9285

- name: Terraform providers
  tools: [terraform-provider-helm, terraform-provider-kubernetes, terraform-provider-docker, terraform-provider-minikube]
  requirements:
    - id: empty-plan
      level: MUST
      says: A second plan, with nothing changed, is empty.
      ground: https://github.com/kreuzwerker/terraform-provider-docker/issues/426
      needs-no-fault: true
    - id: refresh-keeps-state
      level: MUST
      says: It keeps a resource in the state when a read fails during a refresh.
      ground: https://github.com/hashicorp/terraform-provider-helm/issues/1669
    - id: destroy-removes
      level: MUST
      says: It reports a resource as destroyed only if the resource has gone.
      ground: https://github.com/hashicorp/terraform-provider-helm/issues/1669
    - id: lost-create
      level: SHOULD
      says: A second apply succeeds after the answer to a create was lost.
      ground: https://github.com/ovn-kubernetes/ovn-kubernetes/pull/1420
    - id: create-waits-for-crd
      level: SHOULD
      says: It reports a CRD as created only once the kind can be used.
      ground: https://kubernetes.io/docs/tasks/extend-kubernetes/custom-resources/custom-resource-definitions/
      tools: [terraform-provider-helm, terraform-provider-kubernetes]
    - id: plan-before-crd
      level: SHOULD
      says: It can plan an object whose CRD the same apply will make.
      ground: https://github.com/hashicorp/terraform-provider-kubernetes/issues/1367
      needs-no-fault: true
      tools: [terraform-provider-helm, terraform-provider-kubernetes]

- name: Registry clients
  tools: [crane, helm]
  show-version: {crane: crane version}
  requirements:
    - id: corrupt-blob
      level: MUST
      says: It refuses a blob that does not match its digest.
      ground: https://github.com/opencontainers/image-spec/blob/main/descriptor.md#verification
    - id: untrusted-certificate
      level: MUST
      says: It refuses a registry whose certificate it cannot verify.
      ground: https://www.rfc-editor.org/rfc/rfc9110#section-4.3.4
    - id: pull-by-digest
      level: MUST
      says: A pull by digest gives that image, wherever its tag has moved.
      ground: https://github.com/opencontainers/distribution-spec/blob/main/spec.md#pulling-manifests
    - id: registry-port
      level: MUST
      says: It pulls from a registry whose name has a port.
      ground: https://github.com/distribution/reference/blob/main/reference.go
    - id: repository-path
      level: MUST
      says: It pulls from a repository below a path.
      ground: https://github.com/opencontainers/distribution-spec/blob/main/spec.md#pulling-manifests
    - id: tagged-chart-url
      level: MUST
      says: It pulls a chart whose URL in an index already has a tag.
      ground: https://github.com/helm/helm/issues/13466
      tools: [helm]
    - id: follow-redirect
      level: SHOULD
      says: It follows the redirect of a blob to another host.
      ground: https://github.com/opencontainers/distribution-spec/blob/main/spec.md#api
    - id: renew-token
      level: MAY
      says: It gets a new token when the registry says that its token has expired.
      ground: https://www.rfc-editor.org/rfc/rfc6750#section-3.1
    - id: retry-throttled
      level: SHOULD
      says: It tries again after a 429 with Retry-After.
      ground: https://github.com/google/go-containerregistry/issues/2111
    - id: retry-unavailable
      level: MAY
      says: It tries again after a 503.
      ground: https://www.rfc-editor.org/rfc/rfc9110#section-15.6.4
    - id: retry-reset
      level: MAY
      says: It repeats a read whose connection was reset.
      ground: https://www.rfc-editor.org/rfc/rfc9110#section-9.2.2
    - id: retry-cut-short
      level: MAY
      says: It resumes or repeats a download that was cut short.
      ground: https://www.rfc-editor.org/rfc/rfc9110#section-9.2.2
    - id: login-with-path
      level: SHOULD
      says: It logs in to a registry that is named with a path.
      ground: https://github.com/helm/helm/issues/31499
      by-design: {helm: "Helm 4 takes only a host, and its documentation says so."}
      tools: [helm]
    - id: damaged-index
      level: SHOULD
      says: It refuses a cached index that is damaged, or fetches it again.
      ground: https://www.rfc-editor.org/rfc/rfc9111#section-3.3
      tools: [helm]

- name: Cluster launchers
  tools: [minikube, kubeadm, kind, rke2]
  show-version: {minikube: minikube version --short, kubeadm: kubeadm version -o short, kind: kind version, rke2: rke2 --version}
  requirements:
    - id: failed-download
      level: MUST
      says: It never exits 0 when it could not download what it was asked to.
      ground: https://github.com/kubernetes/minikube/issues/10164
    - id: pinned-digest
      level: MUST
      says: It never runs another image in place of one that is pinned by digest.
      ground: https://github.com/kubernetes/minikube/issues/11068
      tools: [minikube, kind]
    - id: repository-forms
      level: MUST
      says: It takes its images from a repository that has a port or a path.
      ground: https://github.com/distribution/reference/blob/main/reference.go
    - id: damaged-cache
      level: SHOULD
      says: It downloads an image again when its cached copy is damaged.
      ground: https://github.com/kubernetes/minikube/issues/12022
      tools: [minikube]
    - id: configured-name
      level: SHOULD
      says: It saves the name of the image as it was given, wherever the image came from.
      ground: https://github.com/scott-the-programmer/terraform-provider-minikube/issues/101
      tools: [minikube]
    - id: flat-mirror
      level: SHOULD
      says: It finds CoreDNS in a mirror that keeps only the last part of each name.
      ground: https://github.com/kubernetes/kubeadm/issues/2501
    - id: coredns-name
      level: SHOULD
      says: It caches CoreDNS under the name that kubeadm will ask for.
      ground: https://github.com/kubernetes/minikube/issues/20037
      tools: [minikube]
    - id: sandbox-image
      level: SHOULD
      says: It takes the sandbox image from the same repository as its other images.
      ground: https://github.com/kubernetes/kubeadm/issues/2851
