another authority:
  objects: &hook
    validatingwebhookconfigurations/hook: {metadata: {namespace: ""}}
  pods:
    unverified_bundles:
      - object: &object {resource: validatingwebhookconfigurations, namespace: "", name: hook}
        host: hook.default.svc
        problem: other-authority
        secret: tls
a certificate for another name:
  objects: *hook
  pods:
    unverified_bundles: [{object: *object, host: hook.default.svc, problem: other-name, secret: tls}]
