# Objects that a tool rewrites on every run as its own record. `--twice` lets them change.
bookkeeping:
  - secrets/sh.helm.release.v1.*
  - configmaps/sh.helm.release.v1.*
