# The kinds of other projects for which `charts` supplies a CRD with no schema.
#
# kinds, cluster-kinds  The namespaced and the cluster-scoped ones. Each is served in all `versions`.
# is-add-on             A chart that finds this API only adds objects. Others, such as OpenShift's, make it install differently.
# secrets               For a kind whose operator creates a Secret: where its name is. The first that is set counts.

- group: monitoring.coreos.com
  versions: [v1]
  kinds: [Alertmanager, PodMonitor, Probe, Prometheus, PrometheusRule, ServiceMonitor, ThanosRuler]
  is-add-on: true
- {group: monitoring.coreos.com, versions: [v1alpha1], kinds: [PrometheusAgent, ScrapeConfig]}
- {group: monitoring.coreos.com, versions: [v1alpha1, v1beta1], kinds: [AlertmanagerConfig]}
- {group: azmonitoring.coreos.com, versions: [v1], kinds: [PodMonitor, ServiceMonitor]}
- group: operator.victoriametrics.com
  versions: [v1beta1]
  kinds: [VMNodeScrape, VMPodScrape, VMProbe, VMRule, VMServiceScrape, VMStaticScrape]
- group: grafana.integreatly.org
  versions: [v1beta1]
  kinds: [Grafana, GrafanaAlertRuleGroup, GrafanaDashboard, GrafanaDatasource, GrafanaFolder]
- group: monitoring.grafana.com
  versions: [v1alpha1]
  kinds: [GrafanaAgent, Integration, LogsInstance, MetricsInstance]
- {group: monitoring.grafana.com, versions: [v1alpha1, v1alpha2], kinds: [PodLogs]}
- {group: opentelemetry.io, versions: [v1beta1, v1alpha1], kinds: [OpenTelemetryCollector]}
- {group: opentelemetry.io, versions: [v1alpha1], kinds: [Instrumentation, OpAMPBridge, TargetAllocator]}

- {group: gateway.networking.k8s.io, versions: [v1, v1beta1], kinds: [Gateway, HTTPRoute, ReferenceGrant], cluster-kinds: [GatewayClass], is-add-on: true}
- {group: gateway.networking.k8s.io, versions: [v1, v1alpha2], kinds: [GRPCRoute, TCPRoute, UDPRoute]}
- {group: gateway.networking.k8s.io, versions: [v1, v1alpha2, v1alpha3], kinds: [BackendTLSPolicy, TLSRoute]}
- {group: gateway.networking.k8s.io, versions: [v1], kinds: [ListenerSet]}
- {group: gateway.networking.x-k8s.io, versions: [v1alpha1], kinds: [XBackendTrafficPolicy, XListenerSet]}
- group: gateway.envoyproxy.io
  versions: [v1alpha1]
  kinds: [Backend, BackendTrafficPolicy, ClientTrafficPolicy, EnvoyExtensionPolicy, EnvoyPatchPolicy, EnvoyProxy, HTTPRouteFilter, SecurityPolicy]
- group: networking.istio.io
  versions: [v1, v1beta1, v1alpha3]
  kinds: [DestinationRule, Gateway, ServiceEntry, Sidecar, VirtualService, WorkloadEntry, WorkloadGroup]
- {group: networking.istio.io, versions: [v1alpha3], kinds: [EnvoyFilter]}
- {group: security.istio.io, versions: [v1, v1beta1], kinds: [AuthorizationPolicy, PeerAuthentication, RequestAuthentication]}
- {group: telemetry.istio.io, versions: [v1, v1alpha1], kinds: [Telemetry]}
- {group: linkerd.io, versions: [v1alpha2, v1alpha1], kinds: [ServiceProfile]}
- group: traefik.io
  versions: [v1alpha1]
  kinds: &traefik [IngressRoute, IngressRouteTCP, IngressRouteUDP, Middleware, MiddlewareTCP, ServersTransport, TLSOption, TLSStore, TraefikService]
- {group: traefik.containo.us, versions: [v1alpha1], kinds: *traefik}
- {group: projectcontour.io, versions: [v1], kinds: [HTTPProxy, TLSCertificateDelegation]}
- {group: configuration.konghq.com, versions: [v1], kinds: [KongConsumer, KongPlugin], cluster-kinds: [KongClusterPlugin]}
- {group: cilium.io, versions: [v2], kinds: [CiliumNetworkPolicy], cluster-kinds: [CiliumClusterwideNetworkPolicy]}
- {group: projectcalico.org, versions: [v3], kinds: [NetworkPolicy, NetworkSet], cluster-kinds: [GlobalNetworkPolicy]}
- {group: crd.projectcalico.org, versions: [v1], kinds: [NetworkPolicy, NetworkSet], cluster-kinds: [GlobalNetworkPolicy]}
- {group: k8s.cni.cncf.io, versions: [v1], kinds: [NetworkAttachmentDefinition]}
- {group: metallb.io, versions: [v1beta1], kinds: [BGPAdvertisement, IPAddressPool, L2Advertisement]}
- {group: externaldns.k8s.io, versions: [v1alpha1], kinds: [DNSEndpoint]}

- group: cert-manager.io
  versions: [v1]
  kinds: [Certificate, Issuer]
  cluster-kinds: [ClusterIssuer]
  secrets: {Certificate: [/spec/secretName]}
- {group: trust.cert-manager.io, versions: [v1alpha1], cluster-kinds: [Bundle]}
- group: external-secrets.io
  versions: [v1, v1beta1]
  kinds: [ExternalSecret, SecretStore]
  cluster-kinds: [ClusterExternalSecret, ClusterSecretStore]
  secrets: {ExternalSecret: [/spec/target/name, /metadata/name]}
- {group: external-secrets.io, versions: [v1alpha1], kinds: [PushSecret]}
- {group: generators.external-secrets.io, versions: [v1alpha1], kinds: [ECRAuthorizationToken, Password]}
- {group: bitnami.com, versions: [v1alpha1], kinds: [SealedSecret], secrets: {SealedSecret: [/metadata/name]}}
- group: secrets.hashicorp.com
  versions: [v1beta1]
  kinds: [VaultAuth, VaultConnection, VaultDynamicSecret, VaultStaticSecret]
  secrets: {VaultDynamicSecret: [/spec/destination/name], VaultStaticSecret: [/spec/destination/name]}
- {group: secrets-store.csi.x-k8s.io, versions: [v1, v1alpha1], kinds: [SecretProviderClass]}

- {group: autoscaling.k8s.io, versions: [v1, v1beta2], kinds: [VerticalPodAutoscaler], is-add-on: true}
- {group: keda.sh, versions: [v1alpha1], kinds: [ScaledJob, ScaledObject, TriggerAuthentication], cluster-kinds: [ClusterTriggerAuthentication]}
- {group: karpenter.sh, versions: [v1], cluster-kinds: [NodePool]}
- {group: karpenter.k8s.aws, versions: [v1], cluster-kinds: [EC2NodeClass]}
- {group: snapshot.storage.k8s.io, versions: [v1], kinds: [VolumeSnapshot], cluster-kinds: [VolumeSnapshotClass]}
- {group: velero.io, versions: [v1], kinds: [BackupStorageLocation, Schedule, VolumeSnapshotLocation]}
- {group: kyverno.io, versions: [v1, v2beta1], kinds: [Policy], cluster-kinds: [ClusterPolicy]}
- {group: kyverno.io, versions: [v2, v2beta1], kinds: [PolicyException]}

- group: argoproj.io
  versions: [v1alpha1]
  kinds: [AnalysisTemplate, AppProject, Application, ApplicationSet, CronWorkflow, EventBus, EventSource, Rollout, Sensor, WorkflowTemplate]
  cluster-kinds: [ClusterAnalysisTemplate, ClusterWorkflowTemplate]
- {group: source.toolkit.fluxcd.io, versions: [v1, v1beta2], kinds: [Bucket, GitRepository, HelmRepository, OCIRepository]}
- {group: helm.toolkit.fluxcd.io, versions: [v2, v2beta2], kinds: [HelmRelease]}
- {group: kustomize.toolkit.fluxcd.io, versions: [v1], kinds: [Kustomization]}
- {group: flagger.app, versions: [v1beta1], kinds: [Canary, MetricTemplate]}

- {group: route.openshift.io, versions: [v1], kinds: [Route]}
- {group: security.openshift.io, versions: [v1], cluster-kinds: [SecurityContextConstraints]}
- {group: cloud.google.com, versions: [v1, v1beta1], kinds: [BackendConfig]}
- {group: networking.gke.io, versions: [v1, v1beta2, v1beta1], kinds: [ManagedCertificate]}
- {group: networking.gke.io, versions: [v1beta1], kinds: [FrontendConfig]}
- {group: networking.gke.io, versions: [v1], kinds: [GCPBackendPolicy, GCPGatewayPolicy, HealthCheckPolicy]}
- {group: monitoring.googleapis.com, versions: [v1], kinds: [PodMonitoring, Rules], cluster-kinds: [ClusterPodMonitoring, ClusterRules]}
- {group: elbv2.k8s.aws, versions: [v1beta1], kinds: [TargetGroupBinding], cluster-kinds: [IngressClassParams]}
- {group: vpcresources.k8s.aws, versions: [v1beta1], kinds: [SecurityGroupPolicy]}
