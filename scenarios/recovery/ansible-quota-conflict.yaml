version: 1
family: recovery
title: A create of Ansible's meets a conflict on a ResourceQuota
inspired-by: https://github.com/kubernetes/kubernetes/issues/67761
cause: The `k8s` module takes any 409 on a create for success, so it warns, exits 0 and leaves the object unmade.
remedy: "Set `apply: true`, which makes the task fail, and run it again."
# Ansible is a whole Python environment, so no lock can pin it. It needs the `kubernetes` package beside it.
matrix: [{ansible-playbook: own}]
files:
  play.yaml: |
    - hosts: localhost
      gather_facts: false
      tasks:
        - kubernetes.core.k8s:
            apply: "{{ apply | default(false) }}"
            definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}}
faults: [api-error: {verb: create, resource: configmaps, do: quota-conflict}]
rerun: true
checks: [ends-as-control]
subjects:
  default-settings:
    reported: exposed
    steps: [ansible-playbook play.yaml]
  apply:
    reported: survives
    steps: [ansible-playbook play.yaml -e apply=true]
