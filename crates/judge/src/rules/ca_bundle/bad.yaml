another authority:
  objects:
    validatingwebhookconfigurations/hook: {metadata: {namespace: ""}}
  pods:
    # What the simulation has found by verifying the certificates.
    unverified_bundles:
      - object: {resource: validatingwebhookconfigurations, namespace: "", name: hook}
        host: hook.default.svc
        problem: other-authority
        secret: tls
a certificate for another name:
  objects:
    validatingwebhookconfigurations/hook: {metadata: {namespace: ""}}
  pods:
    unverified_bundles:
      - object: {resource: validatingwebhookconfigurations, namespace: "", name: hook}
        host: hook.default.svc
        problem: other-name
        secret: tls
