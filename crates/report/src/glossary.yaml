# What `explain` and the manual say of our words. Faults, requirements and diagnoses have their own tables.
verdict:
  survives: The fault took effect, and the run passed.
  exposed: The control passed, and the run under the fault failed. `check` says so only of a failure that it has seen twice.
  always-fails: The control failed, so no fault is the cause. Mend that first, from the finding or the logs.
  untouched: The fault does not apply to this command, or nothing set it off. Nothing is known of it.
  inconclusive: The runs disagreed, or Shakedown itself may have caused the failure. The reason says which. Raise `--timeout` if it names that, and otherwise look for what varies in your command.
  not-run: The command needs something that it was not given, such as a host, a file, a tool, a variable or Docker. The reason names the flag that supplies it.
  error: Shakedown itself broke. Run `shakedown doctor`, and look in the logs.

cause:
  race: The command uses something that it has not waited for.
  unhandled-fault: The command does not get past one bad answer.
  second-run-fails: The command fails on top of its own first run.
  second-run-changes: A second run changes an object that the first made, or adds another like it.
  upgrade-fails: The command fails on top of the old version.
  upgrade-differs: An upgrade leaves other objects than a fresh install does.
  needs-second-run: One spoiled request makes the command fail, though a second run succeeds.
  runs-only-once: The command cannot be run twice, so a run that stops half-way cannot be finished.
  wedged: After one spoiled request, a second run fails on what the first has left.
  left-over: After one spoiled request, a second run leaves the first run's object beside its own.
  unfinished: After one spoiled request, a second run exits 0 and does not finish the work.
  silent-extra: After one spoiled request, the command exits 0 and leaves an object too many.
  silently-undone: After one spoiled request, the command exits 0 and leaves its work undone.
  image-not-mirrored: A container's image does not come from the mirror.
  mirror-name-mangled: The mirror's port or path is dropped, doubled or cut in an image's name.
  no-login-for-image: A Pod has no pull secret for the mirror, of its own or through its account.
  backend-gone: An uninstall leaves a webhook or an APIService whose backend has gone.
  stuck-finalizer: An uninstall leaves an object terminating, with nothing left to remove its finalizer.
  cluster-role-left: An uninstall leaves a ClusterRole or its binding.
  hook-left: An uninstall leaves an object of a Helm hook.
  object-left: An uninstall leaves some other object.
  uninstall-fails: The uninstall command fails.
  reinstall-fails: The command fails after an uninstall.
  webhook-blocks-itself: A webhook refuses the very Pods that would serve it, so they cannot come back.
  pods-stay-lost: Some Pods do not come back after all have been lost.

term:
  control: The run with no fault, which the other runs are compared with.
  fault: One bad condition that Shakedown forces.
  finding: One cause of failure, however many faults and settings show it.
  note: Something that is true, and is no failure of your command.
  not-tested: What a simulation, a budget or a missing input has left out.
  model: A stand-in of ours played a part, so the result says nothing of the real tool.
  simulated: No image was pulled and no container ran. Real controllers made the Pods, and a stand-in played the kubelet.
  seal: What keeps a command from your clusters, services and files.
  recovers: In a sweep, the run failed and a second run ended as the control did.
  silent: In a sweep, the run exited 0 and ended otherwise than the control.
  MUST: A tool that fails this requirement gives a wrong result, or breaks its own word.
  SHOULD: A tool that fails this requirement gives up where it could have gone on.
  MAY: It would help if a tool met this requirement, and its ground does not ask for it.
