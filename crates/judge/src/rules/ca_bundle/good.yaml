a certificate that no Secret shows:
  objects: &hook
    validatingwebhookconfigurations/hook: {metadata: {namespace: ""}}
  pods:
    unverified_bundles:
      - object: &object {resource: validatingwebhookconfigurations, namespace: "", name: hook}
        host: hook.default.svc
        problem: unknown-certificate
a placeholder:
  objects: *hook
  pods:
    unverified_bundles: [{object: *object, host: hook.default.svc, problem: placeholder}]
an object that the command did not write:
  pods:
    unverified_bundles: [{object: *object, host: hook.default.svc, problem: other-authority, secret: tls}]
