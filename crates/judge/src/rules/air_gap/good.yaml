every image comes from the mirror:
  argument: mirror.example.com
  objects:
    pods/web: {spec: {containers: [{name: web, image: "mirror.example.com/web:1.0"}]}}
an image in a variable is only a note:
  argument: mirror.example.com
  objects:
    pods/operator:
      spec: {containers: [{name: main, image: "mirror.example.com/operator:1.0", env: [{name: AGENT_IMAGE, value: "quay.io/team/agent:1.0"}]}]}
