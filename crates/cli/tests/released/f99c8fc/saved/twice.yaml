version: 1
family: check
title: ./install.sh under twice
cluster: control-plane
matrix:
- kubectl:
  - 1.34.3
  kubernetes:
  - 1.34.3
fixtures:
  .: twice
faults:
- action:
  - ./install.sh
steps:
- ./install.sh
checks:
- unchanged:
    except:
    - secrets/sh.helm.release.v1.*
    - configmaps/sh.helm.release.v1.*
timeout: 2m
