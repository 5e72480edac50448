apiVersion: v1
kind: ServiceAccount
metadata: {name: op}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: op}
data: {REFUSED: bad, PORT: "9443"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: op}
spec:
  replicas: 2
  selector: {matchLabels: {app: op}}
  template:
    metadata: {labels: {app: op}}
    spec:
      serviceAccountName: op
      containers:
        - name: op
          image: op:1
          args: [in-$(PLACE)]
          envFrom: [configMapRef: {name: op}]
          env: [{name: PLACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]
          ports: [{name: hook, containerPort: 9443}]
          readinessProbe: {tcpSocket: {port: hook}}
          volumeMounts: [{name: certs, mountPath: /certs}]
      volumes: [{name: certs, secret: {secretName: op}}]
---
apiVersion: v1
kind: Service
metadata: {name: op}
spec: {selector: {app: op}, ports: [{port: 443, targetPort: hook}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: op}
webhooks:
  - name: op.example.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: op, namespace: default}, caBundle: BUNDLE}
    rules: [{apiGroups: [example.io], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]
