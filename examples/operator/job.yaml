apiVersion: v1
kind: ServiceAccount
metadata: {name: seed}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: seed}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: seed}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: seed}
subjects: [{kind: ServiceAccount, name: seed, namespace: default}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: seed}
spec:
  template:
    spec:
      serviceAccountName: seed
      restartPolicy: Never
      containers: [{name: seed, image: "registry.example.com/seed:1", args: [settings]}]
