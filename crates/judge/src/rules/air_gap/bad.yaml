an init container ignores the mirror:
  argument: mirror.example.com
  objects:
    deployments.apps/web:
      spec: {template: {spec: {initContainers: [{name: init, image: "busybox:1.36"}], containers: [{name: web, image: "mirror.example.com/web:1.0"}]}}}
the path of the mirror is dropped:
  argument: mirror.example.com/proxy
  objects:
    pods/web: {spec: {containers: [{name: web, image: "mirror.example.com/web:1.0"}]}}
an image volume:
  argument: mirror.example.com
  objects:
    pods/web: {spec: {volumes: [{name: model, image: {reference: example.com/model:1}}]}}
