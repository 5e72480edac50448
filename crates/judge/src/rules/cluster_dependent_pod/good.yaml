safe sysctls:
  objects:
    pods/web: {spec: {securityContext: {sysctls: [{name: net.ipv4.tcp_syncookies}, {name: net/ipv4/ping_group_range}]}}}
a driver of its own:
  objects:
    pods/web: {spec: {volumes: [{name: b, csi: {driver: secrets.example.com}}]}}
    csidrivers.storage.k8s.io/secrets.example.com: {}
