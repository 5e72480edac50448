# The definitions that `explain` and the manual show. Faults, rules, requirements and diagnoses have their own tables.
verdict:
  survives: The fault took effect, and the run passed.
  exposed: The control passed, and the run under the fault failed. Unless the objects alone prove it, `check` reports this only after it has seen the failure twice.
  always-fails: The control failed, so no fault is the cause. Fix that failure first, using the finding or the logs.
  untouched: The fault does not apply to this command, or nothing triggered it, so its effect was not tested.
  inconclusive: The runs disagreed, or Shakedown itself may have caused the failure. The reason says which. Raise `--timeout` if the reason mentions it, and otherwise look for what varies between runs of your command.
  not-run: The command needs something that it was not given, such as a host, a file, a tool, a variable or Docker. The reason names the flag that supplies it.
  error: Shakedown itself failed. Run `shakedown doctor`, and look in the logs.

cause:
  race: The command uses something that it has not waited for.
  unhandled-fault: The command does not recover from one bad response.
  second-run-fails: The command is not idempotent, and fails when it is run a second time.
  second-run-changes: A second run changes an object that the first run created, or creates a duplicate.
  upgrade-fails: The command fails when the old version is already installed.
  upgrade-differs: An upgrade leaves different objects than a fresh install does.
  needs-second-run: One failed request makes the command fail, though a second run succeeds.
  runs-only-once: The command cannot be run twice, so a run that stops half-way cannot be finished.
  wedged: After one failed request, a second run fails on what the first run left behind.
  left-over: After one failed request, a second run creates a duplicate of an object from the first run.
  unfinished: After one failed request, a second run exits 0 but does not finish the work.
  silent-extra: After one failed request, the command exits 0 but leaves an extra object.
  silently-undone: After one failed request, the command exits 0 but does not finish its work.
  value-breaks-template: Helm cannot render the chart with certain values that none of its values files set.
  value-breaks-object: The chart renders an invalid or garbled object with certain values that none of its values files set.
  value-breaks-reference: The chart refers to a name or a port that does not exist, with certain values that none of its values files set.
  value-ignored: A template ignores a value, such as the cluster domain, the namespace or a `false`.
  duplicate-key: A rendered object has a YAML key twice, and Helm keeps only the last.
  webhook-blocks-itself: A webhook blocks the Pods that serve it, so they cannot be recreated.
  pods-stay-lost: Some Pods do not come back after all have been lost.

note:
  server-warning: The API server returned a warning for an object, such as for a deprecated API.
  ignored-rejection: The API server rejected an object, and the command continued. A smoke test may intend that.
  never-ready: A workload or a claim can never become ready, and the command does not wait for it.
  cluster-requirement: An object would be rejected by a policy that some clusters enforce.
  special-node: A workload needs a node with labels or resources that a plain node does not have.
  container-restarted: A `--play` command crashed without any fault, and was restarted.
  tool-weakness: The command fails under a fault because of its tool, which no installer can fix.
  unused-value: No template of the chart reads this key of values.yaml.
  known-failure-fixed: An entry of the known-failures file no longer occurs, so it can be removed.
  known-failure-renamed: An entry of the known-failures file has an id from an earlier release. `--update-known-failures` replaces it.
  known-failure-untested: An entry of the known-failures file did not occur, but not every fault that can cause it was tried.

term:
  scenario: One documented failure, as a YAML file. It has the steps to run, the fault to inject, and what must hold at the end.
  family: A group of scenarios about one class of failure, such as `crd-race`. Its name is the first part of a case's id.
  subject: The tool under test, with one way of using it. A scenario may have several, such as one that waits and one that does not.
  case: One scenario, with one subject, one set of tool versions and one cluster. It has one snapshot, and its id reads FAMILY/SCENARIO/SUBJECT/TOOL@VERSION/CLUSTER.
  snapshot: A YAML file with the recorded outcome of a case, which is its verdict, the requests that mattered and any error. A case passes if its outcome equals its snapshot.
  verdict: What a case shows about its subject, from its control and its run under the fault. It is `survives`, `exposed`, `always-fails`, `untouched`, `inconclusive`, `not-run` or `error`.
  matching: The outcome of the case equals its snapshot.
  mismatched: The outcome of the case differs from its snapshot, which fails the run. Read the diff, and if the change is right, accept it with `shakedown review`.
  missing: The case has no snapshot yet. Record one with `shakedown review`.
  own: The version of a binary that you give with `--tool NAME=PATH`, as in `helm@own`.
  baseline: The pinned version whose snapshots your own build is compared with. `--baseline NAME@VERSION` chooses it.
  regression: A case whose verdict with your own build is worse than the baseline's. It fails the run.
  fixed: A case whose verdict with your own build is better than the baseline's.
  reworded: A case that has the baseline's verdict, but different output. It does not fail the run.
  pinned: A tool version is pinned if the lock file lists it with its checksum. `shakedown tools list` shows the pinned versions.
  real: The tool under test was the real, unmodified program. The opposite is `model`.
  rebuilt: The node image was built from pinned packages, and is not the image that upstream publishes. With `--node-image` it is `stock`.
  stock: The node image was the one given with `--node-image`, and not a rebuilt one.
  control-plane: The default cluster. It is a real etcd and API server, with controllers where needed, which run as local processes. It needs no Docker, and runs no containers.
  kind: A cluster that the real kind creates inside a lab. Its Pods really run, so it needs Docker, and is slower than `control-plane`.
  minikube: A cluster that the real minikube creates inside a lab, with its Docker driver. Its Pods really run, so it needs Docker, and is slower than `control-plane`.
  lab: A Docker-in-Docker container with no outside network. kind and minikube run inside one, and with `--cluster lab` your command does too.
  gateway: The local server that responds for every registry and web host of a run. It serves what the run is given, and injects the registry faults.
  tap: The API proxy between the subject and the API server. It records each request, and can inject a fault into one.
  journal: The request log of a run. It has the subject's requests and what the fault did, in order.
  stand-in: A simulation of a real component, such as the simulated kubelet. In a saved scenario, it is also the dummy value that replaces a secret.
  values: The search that `charts` runs for values that break a chart and that none of its values files set. `--skip values` turns it off.
  sweep: A search that fails one request of the control in each run, and checks whether a second run recovers. `check --sweep` starts one.
  point: In a sweep, one request of the control with one way of failing it. `--point ID` tries it alone.
  condition: A fault that imposes a constraint, such as a mirror or a policy. Each object that does not meet it is a finding.
  requirement: One behaviour that is expected of a kind of tool. `shakedown conform` grades a build against each.
  known-failure: A finding or a requirement whose id is in the `--known-failures` file, so that it does not fail the run.
  control: The baseline run, with no fault, which the other runs are compared with.
  fault: An adverse condition that Shakedown injects, such as a delay or a failed request.
  variant: A change to which commands run, such as a second run, an upgrade, a rollback or an uninstall. `--fault`, `--also` and `--skip` take its name, as they take a fault's.
  finding: One cause of failure, however many faults and settings show it.
  note: An observation that does not count as a failure of your command.
  incomplete: The command did not reach its end or sent no request, a verdict rests on a guess, or a shard is missing. The exit status is 3, unless a known-failures file has the id.
  incomplete-verdict: The command passes under a delay only if a simulated Job waits for the delayed objects. If the real Job does, declare that with `--job-waits NAME`.
  not-tested: What was not tested because of a simulation, a budget or a missing input.
  model: Part of the case was simulated, so the result says nothing about the real tool.
  simulated: No image was pulled and no container ran. Real controllers created the Pods, and the kubelet was simulated.
  sandbox: What isolates a command from your clusters, services and files. Result files call it `seal`.
  seal: The sandbox, which isolates a command from your clusters, services and files.
  recovers: In a sweep, the run failed and a second run reached the same state as the control.
  silent: In a sweep, the run exited 0 but ended in a different state from the control.
  MUST: A tool that fails this requirement gives a wrong result, or contradicts its documented behaviour.
  SHOULD: A tool that fails this requirement gives up where it could have continued.
  MAY: Meeting this requirement is useful, but the cited source does not require it.
