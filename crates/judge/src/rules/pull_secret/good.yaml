a secret of its own:
  argument: mirror.example.com
  objects:
    secrets/login: {registries: ["https://mirror.example.com/v1/"]}
    pods/web: {spec: {imagePullSecrets: [{name: login}], containers: [{name: web, image: mirror.example.com/web}]}}
a secret of its account:
  argument: mirror.example.com
  objects:
    secrets/login: {registries: ["*.example.com"]}
    serviceaccounts/default: {imagePullSecrets: [{name: login}]}
    pods/web: {spec: {containers: [{name: web, image: mirror.example.com/web}]}}
