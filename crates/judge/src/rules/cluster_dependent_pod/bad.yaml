a readiness gate:
  objects:
    pods/web: {spec: {readinessGates: [{conditionType: example.com/registered}]}}
an unsafe sysctl:
  objects:
    deployments.apps/web: {spec: {template: {spec: {securityContext: {sysctls: [{name: net.core.somaxconn, value: "1024"}]}}}}}
a driver that nothing installs:
  objects:
    csidrivers.storage.k8s.io/other.example.com: {}
    pods/web: {spec: {volumes: [{name: a, emptyDir: {}}, {name: b, csi: {driver: secrets.example.com}}]}}
