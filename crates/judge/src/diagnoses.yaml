# The server's common refusals, and the reasons for which a Pod never starts. The first that fits counts.
# A pattern is matched against text on one line, with no backslashes. `$1` is the group that matched.
# That group goes into the finding's id, unless it `varies`. With `is-hint`, the finding keeps the cause that it has without the pattern.
# A fix must be safe to follow on a cluster that is in use. Where it can lose data or take from another owner, it says so.
patterns:
  - name: missing-account
    pattern: 'serviceaccount "([^"]+)" not found'
    cause: Its Pods need the ServiceAccount $1, which does not exist.
    fix: Create $1 before the workload. A pre-install hook runs before the rest of its chart, so give it a ServiceAccount that is a hook too, with a lower weight.
  - name: webhook-has-no-backend
    pattern: 'failed calling webhook "([^"]+)"'
    cause: The webhook $1 fails closed, and its backend does not respond.
    fix: Start the webhook's Pods before it is needed, and exempt only those Pods from it, with an objectSelector or a namespace of their own.
  - name: refused-by-policy
    pattern: 'violates PodSecurity "(\w+)'
    cause: Its namespace enforces the Pod Security level $1, which its Pods do not meet.
    fix: Set the fields that the error names. If the Pods need those privileges, give them a namespace of their own, since a lower level applies to every Pod in it.
  - name: refused-by-quota
    pattern: '(?:exceeded|failed) quota: ([\w.-]+)'
    cause: The ResourceQuota $1 rejects it.
    fix: Give every container the requests and limits that the quota counts, and keep their sum within it.
  - name: missing-class
    pattern: '(?i)storageclass(?:\.storage\.k8s\.io)? "([^"]+)" not found|no PriorityClass with name (\S+) was found|RuntimeClass "([^"]+)" not found'
    cause: It uses the class $1, which a new cluster does not have.
    fix: Leave the name out to get the default, or create the class first. If your clusters all have it, create it with --setup.
  - name: unused-claim
    pattern: 'waiting for first consumer'
    cause: It waits for a claim that no Pod uses, and the claim's class binds a volume only once one does.
    fix: Create the claim only when a workload mounts it, or do not wait for it to be Bound.
  - name: missing-object
    pattern: '^((?:secret|configmap|persistentvolumeclaim) "[^"]+") not found|available: (persistentvolumeclaim "[^"]+") not found'
    cause: Its Pods need the $1, which nothing creates.
    fix: Create it before the workload. Mark the reference as optional only if the container is safe to run without it. If users must provide it, create it with --setup.
  - name: missing-key
    pattern: '[Cc]ouldn''t find key (\S+) in (?:Secret|ConfigMap)|references non-existent (?:secret|config) key: ([\w.-]+)'
    cause: Its Pods need the key $1, which their Secret or ConfigMap does not have.
    fix: Add $1 to that object, or correct the key's name in the Pod. Mark the reference as optional only if the container is safe to run without it.
  - name: invalid-image
    pattern: 'Failed to apply default image tag "([^"]*)"'
    varies: true
    cause: The image name `$1` is invalid.
    fix: Write it as HOST/REPOSITORY:TAG, with the repository in lower case. Look for a value that rendered as empty, or a `+` in the tag.
  - name: root-forbidden
    pattern: 'runAsUser breaks non-root policy'
    cause: 'A container has `runAsUser: 0`, which `runAsNonRoot: true` forbids. Either may come from the Pod''s security context.'
    fix: 'Give the container another user. If it needs root, set `runAsNonRoot: false` on that container only.'
  - name: unknown-probe-port
    pattern: '(?:Readiness|Startup) probe errored[\w ]*: (?:port "([^"]+)" not found|strconv\.Atoi: parsing "([^"]+)")'
    cause: A probe names the port $1, which its container does not declare, so the Pod is never Ready.
    fix: Name one of that container's ports $1, or give the probe the port's real name or its number.
  - name: wrong-os
    pattern: 'OS field doesn''t match node OS'
    cause: Its Pod was placed on a node whose operating system is not the one in `spec.os`.
    fix: Add a `kubernetes.io/os` node selector with the same value, since the scheduler ignores `spec.os`.
  - name: volume-in-use
    pattern: 'Multi-Attach error'
    cause: A new Pod needs a ReadWriteOnce volume that is still attached to another node.
    fix: 'Give the Deployment `strategy: {type: Recreate}`. It is then down for a moment in each rollout.'
  - name: no-node-fits
    pattern: 'nodes are available: .*anti-affinity'
    cause: No node fits its Pod, because of a required anti-affinity.
    fix: 'Make the anti-affinity preferred. If only a rollout needs the extra node, set `maxSurge: 0` and `maxUnavailable: 1`, which takes a single replica down during a rollout.'
  - name: no-node-fits
    pattern: 'nodes are available: '
    cause: No node fits its Pod.
    fix: Relax the selector, the requests or the claim that the scheduler names, or give the cluster such a node.
  - name: annotations-too-long
    pattern: 'metadata\.annotations: Too long'
    cause: An object is too large for a client-side apply, which keeps a copy of it in an annotation.
    fix: Use `kubectl apply --server-side`.
  - name: release-too-large
    pattern: 'sh\.helm\.release\S+ is invalid: data: Too long|create: Request entity too large'
    cause: The release does not fit into the 1 MiB Secret in which Helm keeps it.
    fix: 'Put the files that no template reads into .helmignore. Before you move a CRD out of `templates`, release it with the annotation `helm.sh/resource-policy: keep`, or the upgrade deletes the CRD and all its objects.'
  - name: name-too-long
    pattern: 'must be no more than (\d+) (?:characters|bytes)'
    varies: true
    cause: A name or a label has more than $1 characters.
    fix: 'Shorten the base name with `trunc`, so that it has at most $1 characters with its suffix. Cutting the suffix off could give two objects one name. Leave names that fit as they are, since a renamed object is replaced.'
  - name: immutable-field
    pattern: 'spec is immutable after creation|PersistentVolume(?:Claim)? "[^"]+" is invalid: .*field is immutable'
    cause: It changes the spec of a PersistentVolumeClaim or its volume, which is immutable.
    fix: Keep the spec the same in every revision, and do not copy `volumeName` into it with `lookup`. Do not delete or rename the claim, since that can destroy its data. For another class or access mode, add a second claim and copy the data.
  - name: immutable-field
    pattern: 'is invalid: \[?([\w.]+): Invalid value: .*(?:field is immutable|may not change once set)'
    cause: It changes $1, which is immutable.
    fix: Keep versions and other values that change out of $1, so that it stays as the installed object has it. Replacing the object is a migration, in which its Pods, its address or its data can be lost.
  - name: immutable-field
    pattern: 'updates to statefulset spec for fields other than|field is immutable'
    cause: It changes an immutable field, such as a StatefulSet's volumeClaimTemplates.
    fix: Keep versions and other values that change out of such fields, so that they stay as the installed object has them. Replacing the object is a migration, in which its Pods or its data can be lost.
  - name: unknown-field
    pattern: 'unknown field "([^"]+)"|(\.\S+): field not declared in schema'
    cause: The API server does not know the field $1.
    fix: Check its spelling and its indentation. If it is new, update the CRD first, or use a Kubernetes that has it.
  - name: owned-by-another
    pattern: '(?:(\w+ "[^"]+") in namespace "[^"]*" exists and cannot be imported into the current release: )?invalid ownership metadata.*must equal "[^"]*": current value is'
    cause: An object of the chart already exists, and belongs to another release.
    fix: Give each release its own object. Put the release's name into the object's name, and for a cluster-scoped object the release's namespace too. Do not adopt or delete the existing one, since the other release depends on it.
  - name: owned-by-another
    pattern: '(?:(\w+ "[^"]+") in namespace "[^"]*" exists and cannot be imported into the current release: )?invalid ownership metadata'
    cause: An object of the chart already exists, and is not part of this release.
    fix: Create it in one place only, or give the chart's object another name. Find out what uses the existing one before you let Helm adopt it, since Helm then overwrites it, and deletes it at an uninstall.
  - name: field-conflict
    pattern: 'conflicts? with "([^"]+)"'
    cause: A server-side apply changes a field that $1 owns.
    fix: Leave that field out of your manifest. Use `--force-conflicts` only if $1 is an earlier form of your own installer, since it overwrites the owner's value.
  - name: missing-namespace
    pattern: 'namespaces "([^"]+)" not found'
    cause: The namespace $1 does not exist.
    fix: Create it first, or add `--create-namespace` for Helm. If users must provide it, create it with --setup.
  - name: missing-value
    pattern: 'execution error at \(([^)]+)\)'
    cause: The chart rejects its values, at $1.
    fix: Set the values that the chart requires. `shakedown charts` takes them from `ci/*-values.yaml`.
  - name: unknown-kind
    pattern: 'no matches for kind "(\w+)"'
    names-kind: true
    cause: It uses the kind $1, which the API server does not serve.
    fix: Apply the CRD in an earlier command, and wait until it is Established. If the CRD belongs to another project, install that with --setup.
  - name: port-taken
    pattern: 'provided port is already allocated'
    cause: Two Services request the same node port.
    fix: Leave `nodePort` out, or give each Service its own.
  - name: stored-version-dropped
    pattern: 'status\.storedVersions\[\d+\]: Invalid value: "([^"]+)"'
    is-hint: true
    cause: The new CRD drops the version $1, in which objects may still be stored.
    fix: 'Keep $1 in `spec.versions`, with `storage: false`. Drop it in a later release, once every object has been migrated and $1 has been removed from `status.storedVersions`. Do not delete the CRD, since that deletes all its objects.'
  - name: invalid-yaml
    pattern: 'YAML parse error on ([^\s:]+)|error parsing (\S+): error converting YAML'
    is-hint: true
    cause: $1 does not give valid YAML.
    fix: Check its indentation and its quotes. In a template, the mistake is at or below the line shown. Helm counts the lines of the rendered text, which `helm template --debug` prints.
  - name: nil-pointer
    pattern: 'at <([^>]+)>: nil pointer evaluating'
    is-hint: true
    cause: A template reads $1, but a parent map in that path is not set.
    fix: Correct the path, or give that map a default in values.yaml. If it is optional, guard it with `with`, or use `dig`. Inside `range` and `with`, start the path at `$`.
  - name: missing-template
    pattern: 'no template "([^"]+)" associated|template "([^"]+)" not defined'
    is-hint: true
    cause: It includes the named template $1, which no file defines.
    fix: Correct the name, or define it. If it belongs to a library chart, add that chart to `dependencies`.
  - name: wrong-type
    pattern: 'wrong type for value|incompatible types for comparison|can''t evaluate field|range can''t iterate over|invalid value; expected'
    is-hint: true
    cause: A template gets a value of the wrong type.
    fix: Convert the value with `toString` or `int`, or correct its path. Inside `range` and `with`, the dot is no longer the chart's top level, and `$` is.
  - name: invalid-template
    pattern: 'parse error (?:at|in) \(([^):]+)'
    is-hint: true
    cause: $1 is not a valid Go template.
    fix: Look at that line for a misspelt function or an open quote, and above it for an `if`, `with` or `range` that has no `end`.
  - name: values-rejected
    pattern: 'values don''t meet the specifications of the schema(?:.*?- (?:at ''/([^'']*)''|([\w.]+):))?'
    is-hint: true
    cause: The chart's values.schema.json rejects its values.
    fix: Correct the value that the error names, or allow it in the schema.
  - name: missing-dependency
    pattern: 'missing in charts/ directory: ([\w.-]+)'
    is-hint: true
    cause: The chart's dependency $1 has not been fetched.
    fix: Run `helm dependency build` before the install.
  - name: release-exists
    pattern: 'cannot re-?use a name that is still in use'
    is-hint: true
    cause: A Helm release of that name already exists.
    fix: If that release is your own, use `helm upgrade --install`. Otherwise choose another name.
  - name: release-in-progress
    pattern: 'another operation \(install/upgrade/rollback\) is in progress'
    is-hint: true
    cause: The Helm release is pending, because another Helm process is working on it or was killed.
    fix: Look at `helm status RELEASE`. Once no other Helm process is running, roll back to the last revision that was deployed.
  - name: missing-file
    pattern: 'the path "([^"]+)" does not exist|path "([^"]+)" not found'
    is-hint: true
    cause: The file $1 does not exist.
    fix: Correct the path. A relative path starts at the command's working directory, not at the script's directory.
  - name: wrong-field-type
    pattern: 'cannot unmarshal \w+ into Go struct field (\S+) of type|(\.\S+): expected (?:string|numeric|boolean|list|map)'
    is-hint: true
    cause: The field $1 has a value of the wrong type.
    fix: Where a string is expected, put a number or a boolean in quotes, in a template with `quote`. Otherwise check the indentation.
  - name: missing-volume
    pattern: 'volumeMounts\[\d+\]\.name: Not found: "([^"]+)"'
    is-hint: true
    cause: A container mounts $1, and its Pod has no volume of that name.
    fix: Add the volume, or remove the mount. In a template, put both under the same condition.
  - name: invalid-object
    pattern: '" is invalid: '
    is-hint: true
    cause: The API server rejects an object as invalid.
    fix: Correct the field that the error names. In a template, look for a value that rendered as empty.
  - name: forbidden
    pattern: 'is forbidden: User "[^"]+" cannot (\w+ resource "[^"]+")'
    is-hint: true
    cause: Its user is not allowed to $1.
    fix: Grant that verb on that resource in a Role or ClusterRole, and bind it to the account that the error names.

# From the Kubernetes project's guide to deprecated APIs. The first that fits counts.
removed-apis:
  - {versions: [extensions/v1beta1, networking.k8s.io/v1beta1], kinds: [Ingress, IngressClass], removed: '1.22', successor: networking.k8s.io/v1}
  - {versions: [extensions/v1beta1], kinds: [NetworkPolicy], removed: '1.16', successor: networking.k8s.io/v1}
  - {versions: [extensions/v1beta1], kinds: [PodSecurityPolicy], removed: '1.16', successor: the labels of Pod Security admission}
  - {versions: [extensions/v1beta1, apps/v1beta1, apps/v1beta2], removed: '1.16', successor: apps/v1}
  - {versions: [admissionregistration.k8s.io/v1beta1], kinds: [MutatingWebhookConfiguration, ValidatingWebhookConfiguration], removed: '1.22', successor: admissionregistration.k8s.io/v1}
  - {versions: [apiextensions.k8s.io/v1beta1], removed: '1.22', successor: apiextensions.k8s.io/v1}
  - {versions: [apiregistration.k8s.io/v1beta1], removed: '1.22', successor: apiregistration.k8s.io/v1}
  - {versions: [certificates.k8s.io/v1beta1], kinds: [CertificateSigningRequest], removed: '1.22', successor: certificates.k8s.io/v1}
  - {versions: [coordination.k8s.io/v1beta1], kinds: [Lease], removed: '1.22', successor: coordination.k8s.io/v1}
  - {versions: [rbac.authorization.k8s.io/v1beta1], removed: '1.22', successor: rbac.authorization.k8s.io/v1}
  - {versions: [scheduling.k8s.io/v1beta1], kinds: [PriorityClass], removed: '1.22', successor: scheduling.k8s.io/v1}
  - {versions: [storage.k8s.io/v1beta1], kinds: [CSIDriver, CSINode, StorageClass, VolumeAttachment], removed: '1.22', successor: storage.k8s.io/v1}
  - {versions: [batch/v1beta1], removed: '1.25', successor: batch/v1}
  - {versions: [discovery.k8s.io/v1beta1], removed: '1.25', successor: discovery.k8s.io/v1}
  - {versions: [events.k8s.io/v1beta1], removed: '1.25', successor: events.k8s.io/v1}
  - {versions: [autoscaling/v2beta1], removed: '1.25', successor: autoscaling/v2}
  - {versions: [policy/v1beta1], kinds: [PodDisruptionBudget], removed: '1.25', successor: policy/v1}
  - {versions: [policy/v1beta1], kinds: [PodSecurityPolicy], removed: '1.25', successor: the labels of Pod Security admission}
  - {versions: [node.k8s.io/v1beta1], removed: '1.25', successor: node.k8s.io/v1}
  - {versions: [autoscaling/v2beta2], removed: '1.26', successor: autoscaling/v2}
  - {versions: [flowcontrol.apiserver.k8s.io/v1beta1], removed: '1.26', successor: flowcontrol.apiserver.k8s.io/v1}
  - {versions: [storage.k8s.io/v1beta1], kinds: [CSIStorageCapacity], removed: '1.27', successor: storage.k8s.io/v1}
  - {versions: [flowcontrol.apiserver.k8s.io/v1beta2], removed: '1.29', successor: flowcontrol.apiserver.k8s.io/v1}
  - {versions: [flowcontrol.apiserver.k8s.io/v1beta3], removed: '1.32', successor: flowcontrol.apiserver.k8s.io/v1}
