# What is known of particular tools. The code of the judge and the runner names none.

# Objects in which a tool keeps a history of its own. They may change on every run.
histories:
  - objects: [secrets/sh.helm.release.v1.*, configmaps/sh.helm.release.v1.*]
    # An end state has only the newest of each series, and only what one label says of it.
    shown-as: releases
    series: name
    order: version
    message: status

# An object with one of these belongs to one moment of a release. A second run or an upgrade may make, change or leave it.
hook-annotations: [helm.sh/hook]

# An object with one of these is meant to outlive an uninstall.
keep-annotations: {helm.sh/resource-policy: keep}

# Whether a Job with this image waits for what is late, by the last part of the image's path.
job-images:
  cert-manager-startupapicheck: true
  cert-manager-ctl: true
  kube-webhook-certgen: false

# Files that a command may write otherwise on every run: a tool's own state and downloads, and logs.
own-files: ['*.tfstate', '*.tfstate.*', '*.tfplan', '*tfplan', '*.lock.hcl', '*.log', '*.out', '*.retry', '*.pyc', 'log/*', 'logs/*', '*/logs/*', '*node_modules/*']

# What is asked after each run of a sweep and after a second run, in every directory that has the marker. The exit status 0 means that all is well.
inspections:
  - marker: .terraform
    programs: [tofu, terraform]
    arguments: plan -detailed-exitcode -input=false -no-color
    # These flags of the user's own command are given to it too.
    passes-on: '-var(?:-file)?[= ][^\s''";&|()<>`]+'
    # After such a command the next plan is meant to have changes.
    partial: '-target\b|\bdestroy\b'
    shown-as: the next plan
    status: 2
    message: has changes
    # What it names as changing.
    names: '(?m)^\s*# (\S+ (?:will|must) be [a-z -]+?)$'

# The pinned tools that a command gets as soon as it runs one. The others make clusters, and a script may look for those to see where it is.
on-first-use: [crane, helm, kubectl, kustomize, terraform, tofu]

# What makes a tool on PATH print its version, with no cluster.
version-arguments: {crane: version, helm: version --short, kubectl: version --client, kustomize: version, terraform: version, tofu: version}

# By how many minor versions a client may differ from the server. One on PATH that differs by more gives way to a pinned one.
max-skew: {kubectl: 1}

# The programs that read `required_providers`.
load-providers: [terraform, terragrunt, tofu]

# Where a program keeps the plugins that its user has installed: below the first of these variables that is set.
plugins:
  - program: helm
    places:
      HELM_PLUGINS: ''
      HELM_DATA_HOME: plugins
      XDG_DATA_HOME: helm/plugins
      HOME: .local/share/helm/plugins

# Output that shows that the harness, and not the command, lacks something. `$1` and `$2` are the groups that matched.
# With `names`, `$1` is something that `check` tries to supply.
lacks:
  - pattern: '(?m)(?:\d|sh|eval|exec): ([\w.+-]+): (?:command )?not found$'
    message: The command needs `$1`, which is not on PATH. Install it, or add `--tool $1` or `--tool $1=PATH`.
  - pattern: 'exec: \\?"([\w.+-]+)\\?": executable file not found'
    message: The command needs `$1`, which is not on PATH. Install it, or add `--tool $1` or `--tool $1=PATH`.
  - pattern: '(?m)^(?:/usr/bin/env|env|make(?:\[\d+\])?): [‘'']?([\w+-]+)[’'']?: No such file or directory'
    message: The command needs `$1`, which is not on PATH. Install it, or add `--tool $1` or `--tool $1=PATH`.
  - pattern: '(?:list\s+of\s+available\s+versions\s+for|resolve)\s+provider\s+(?:\S+/)?([\w-]+/([\w-]+))'
    names: provider
    message: >-
      The command needs a version of the provider `$1` that Shakedown does not have. Add `--online`, or use
      your own with `--tool terraform-provider-$2=PATH`.
  - pattern: '(?s)installing\s+(?:\S+/)?([\w-]+/[\w-]+)\s+v.{0,200}?checksums\s+(?:previously\s+)?recorded\s+in\s+the\s+dependency\s+lock'
    message: Terraform's lock file rejects the build of `$1` that was supplied. Use `--online` with no `--tool` for that provider.
  - pattern: 'no context exists with the name: "(.+?)"|context \\?"(.+?)\\?" does not exist|not found for specified context: (\S+?)\]?(?:[\s,]|$)|error: context (\S+) not found|object with name (\S+) in \S*contexts list'
    names: context
    message: The command cannot find the context `$1`. Any name works if it is the same in each run and is read from $KUBECONFIG.
  - pattern: '(?m): ([A-Z][A-Z0-9_]+): (?:unbound variable|parameter (?:null or )?not set)|required env var `(\w+)` is not set|os(?:>|\.py)", line \d+, in __getitem__\n(?:.*\n){0,2}KeyError: ''([A-Z][A-Z0-9_]+)''$'
    names: variable
    message: The command reads the variable `$1`, but inherits only PATH. Add `--env $1`, or `--env $1=VALUE`.
  - pattern: 'root\s+module\s+input\s+variable\s+"([\w-]+)"\s+is\s+not\s+set'
    message: The Terraform variable `$1` has no value, and the command inherits only PATH. Add `--env TF_VAR_$1`, or `--env TF_VAR_$1=VALUE`.
  - pattern: '(?m)\brepo ([\w-]+) not found$'
    names: repository
    message: >-
      The command uses the Helm repository `$1`, but runs with an empty HOME. Add `--setup 'helm repo add $1 URL'`, with
      `--helm-repo URL=PATH` or `--online`.
  - pattern: 'no repository definition for (https?://[^\s,]*[^\s,.])'
    message: >-
      The chart depends on the Helm repository $1, but the command runs with an empty HOME. Add `--setup 'helm repo add NAME $1'`, with
      `--helm-repo $1=PATH` or `--online`.
  - pattern: 'no repositories found\. You must add one|no repositories configured'
    message: >-
      The command expects Helm to have repositories, but runs with an empty HOME. Add each with `--setup 'helm repo add NAME URL'`, and
      `--helm-repo URL=PATH` or `--online`.
  - pattern: 'unknown command \\?"(diff|git|s3|secrets|unittest|cm-push|mapkubeapis)\\?" for \\?"helm'
    message: The command needs the Helm plugin `$1`. Install it with `helm plugin install`, and the command will see it. For a plugin from git, Helm 4 needs `--verify=false`, so use a source that you trust.
  - pattern: 'fatal: Could not read from remote repository|cannot run ssh: |fatal: unable to (?:look up|connect to) \S+'
    message: The command uses a git remote that is not served. Serve a local clone with `--git URL=PATH`.
  - pattern: 'no-docker\.sock|docker: (?:command )?not found|"docker\\?": executable'
    message: >-
      The command needs Docker, and the sandbox hides your engine. Use `--cluster lab`, which has its own,
      with `--image` for its images, or pass an engine that it may change with `--env DOCKER_HOST=unix://PATH --share PATH`.
  - pattern: '(?i): (?:read-only file system|value too large for defined data type)'
    message: The command writes to a path that the sandbox cannot overlay. If it may change the original, allow that with `--share PATH`.
  - pattern: 'sudo: .*(?:no new privileges|owned by uid|effective uid is not 0)'
    message: The command uses sudo, which the sandbox does not allow. Make it work without sudo, or run the check as root in a throwaway container.
  - pattern: 'Post \\?"(https://[^"?\\]+)[^"]*": proxyconnect'
    message: A webhook is at $1, but the test cluster cannot reach real hosts. Point the webhook at a Service, or at a server that the command starts.

# Clients, by the start of their User-Agent, that give up on a failed download. The family `registry-override` has the snapshots.
weaknesses:
  - clients: [helm]
    message: Helm does not retry every failed download. No chart can change that, so retry Helm if your registry is unreliable.
  - clients: [crane, go-containerregistry]
    message: crane does not retry every failed download, so retry it if your registry is unreliable.

# What a sweep's point has in its last error or its differences, where the cause is a known one. The first that fits counts.
harms:
  - name: release-pending-unnoticed
    harm: silent
    pattern: 'releases/.*: status is "pending-'
    cause: Helm reports success and leaves the release pending, so the next upgrade is refused
    fix: After Helm has exited, fail unless `helm status RELEASE` says "deployed".
  - name: release-record-wrong
    harm: silent
    pattern: 'releases/.*: status is "'
    cause: Helm reports success, but its release record has a different status
    fix: After Helm has exited, check that `helm status RELEASE` says what you expect.
  - name: release-pending
    harm: wedged
    pattern: 'another\s+operation\s+\(install/upgrade/rollback\)\s+is\s+in\s+progress'
    cause: the Helm release is left pending, and Helm then refuses to change it
    fix: >-
      Before Helm runs, look at `helm status RELEASE`, and make sure that no other Helm process is working on it. Roll back a release that is
      pending-upgrade or pending-rollback. Uninstall one that is pending-install only if it holds no data yet, since that deletes its claims and CRDs.
  - name: release-never-deployed
    harm: wedged
    pattern: 'has\s+no\s+deployed\s+releases'
    cause: the Helm release is left with no revision that Helm will upgrade
    fix: >-
      If `helm history RELEASE` has a revision that worked, roll back to it. Uninstall the release and install it again
      only if it holds no data, since that deletes its claims and CRDs.
  - name: release-name-taken
    harm: wedged
    pattern: 'cannot\s+re-?use\s+a\s+name'
    cause: the Helm release exists, and the installer does not recognise it as its own
    fix: If no one else has a release of that name, use `helm upgrade --install`. In Terraform, set `upgrade_install = true` or import the release.
  - name: state-locked
    harm: wedged
    pattern: 'Error\s+acquiring\s+the\s+state\s+lock'
    cause: the lock on Terraform's state is left behind
    fix: Once you know that no other run is under way, release it with `force-unlock`.
  - name: object-in-the-way
    harm: wedged
    pattern: '(?i)already\s*exists'
    cause: an object was stored without the installer knowing, and every later attempt fails because it already exists
    fix: If the name is yours alone, apply the object, or treat AlreadyExists as success. In Terraform, import it.
