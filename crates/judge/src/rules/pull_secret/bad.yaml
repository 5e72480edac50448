no pull secret:
  argument: mirror.example.com
  objects:
    pods/web: {spec: {containers: [{name: web, image: mirror.example.com/web}]}}
the Pod's own secret overrides that of its account:
  argument: mirror.example.com
  objects:
    secrets/login: {registries: [mirror.example.com]}
    serviceaccounts/default: {imagePullSecrets: [{name: login}]}
    pods/web: {spec: {imagePullSecrets: [{name: other}], containers: [{name: web, image: mirror.example.com/web}]}}
a login for another path:
  argument: mirror.example.com
  objects:
    secrets/login: {registries: [mirror.example.com/team]}
    pods/web:
      spec:
        imagePullSecrets: [{name: login}]
        containers: [{name: web, image: mirror.example.com/team/web}, {name: proxy, image: mirror.example.com/other/proxy}]
