//! A client does the same under each spoiled answer as when a real server, with no tap, gives it.

use std::sync::Arc;

use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use parking_lot::Mutex;
use regex::Regex;
use serde_json::{Value, json};
use shakedown_cluster::{Cluster, ClusterSpec, ControlPlane, until};
use shakedown_runner::{ClusterKind, Fault, Harness, World, WorldSpec};
use shakedown_tls::{Authority, Body, BoxError, Server, bind_loopback, respond, serve_connection};

use crate::shell;

const KUBECTL: &str = "kubectl create configmap settings";
const HELM: &str = "helm install app . >/dev/null";
const AFTERWARDS: &str = "echo status $?; kubectl get configmap settings -o name";
const LIMIT: std::time::Duration = std::time::Duration::from_secs(60);

/// A server that is reached directly, and whose webhook gives the next ConfigMap's writer an answer of our choice.
struct Reference {
    harness: Harness,
    server: ControlPlane,
    next_answer: Arc<Mutex<Option<Value>>>,
    _webhook: Server,
}

impl Reference {
    async fn start() -> Self {
        let (harness, next_answer) = (Harness::open().unwrap(), Arc::new(Mutex::new(None)));
        let server = ControlPlane::start(harness.toolbox(), &ClusterSpec::default()).await.unwrap();
        let webhook = serve(next_answer.clone()).await;
        let entry = json!({
            "name": "reference.example.com",
            "clientConfig": {"url": format!("https://{}", webhook.address()), "caBundle": shakedown_faults::ca_bundle().unwrap()},
            "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "default"}},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        });
        let resource = "validatingwebhookconfigurations";
        let configuration = json!({"metadata": {"name": "reference"}, "webhooks": [entry]});
        let all = format!("/apis/admissionregistration.k8s.io/v1/{resource}");
        server.api().create(&all, &configuration).await.unwrap();
        shakedown_faults::wait_for_webhook_configs(server.api(), resource).await.unwrap();
        Self { harness, server, next_answer, _webhook: webhook }
    }

    fn kubeconfig(&self) -> String {
        self.server.access_commands().split_once('=').unwrap().1.into()
    }

    async fn world(&self, cluster: ClusterKind, helm: &str) -> World {
        let spec = WorldSpec::default().on(cluster).tool("kubectl", "1.34.3").tool("helm", helm);
        let port = self.server.config().cluster_url.port_u16().unwrap();
        let spec = spec.share(self.kubeconfig()).share_port(port);
        let world = World::start(&self.harness, &spec).await.unwrap();
        for file in shakedown_fixtures::files("charts/plain") {
            let path = world.work_dir().join(file.path);
            shakedown_process::write_atomically(&path, file.contents).unwrap();
        }
        world
    }

    async fn directly(&self, helm: &str, script: &str) -> String {
        let world = self.world(ClusterKind::None, helm).await;
        let clean = "kubectl delete configmaps,secrets --all >/dev/null";
        let seen =
            shell(&world, &format!("{}; {clean}; {script}", self.server.access_commands())).await;
        comparable(&seen)
    }

    async fn under(&self, fault: Value, helm: &str, script: &str) -> String {
        let world = self.world(ClusterKind::ControlPlane, helm).await;
        world.arm(&serde_json::from_value::<Fault>(fault).unwrap()).await.unwrap();
        let seen = shell(&world, script).await;
        assert_ne!(world.record(&Ok(())).fault, [""; 0], "it never fired: {seen}");
        world.stop(&self.harness).await.unwrap();
        comparable(&seen)
    }
}

async fn serve(next_answer: Arc<Mutex<Option<Value>>>) -> Server {
    let acceptor = Authority::shared().unwrap().server(&["127.0.0.1"]).unwrap().acceptor().unwrap();
    let server = Server::spawn(bind_loopback().await.unwrap(), move |stream| {
        let (accepting, next_answer) = (acceptor.accept(stream), next_answer.clone());
        async move {
            let Ok(stream) = accepting.await else { return };
            serve_connection(stream, move |request| review(request, next_answer.lock().take()))
                .await;
        }
    });
    server.unwrap()
}

/// With the status `null` it never answers.
async fn review(
    request: Request<Incoming>,
    status: Option<Value>,
) -> Result<Response<Body>, BoxError> {
    let mut review: Value = serde_json::from_slice(&request.collect().await?.to_bytes())?;
    if status == Some(Value::Null) {
        std::future::pending::<()>().await;
    }
    review["response"] =
        json!({"uid": review["request"]["uid"], "allowed": status.is_none(), "status": status});
    Ok(respond(http::StatusCode::OK, "application/json", review.to_string()))
}

/// Without the words that name the webhook, ports, resource versions and kubectl's log lines.
fn comparable(output: &str) -> String {
    let noise =
        r#"admission webhook \S+ denied the request: |127.0.0.1:\d+|\(\d+\)|(?m)^[EW]\d{4} .*\n"#;
    Regex::new(noise).unwrap().replace_all(output, "").into()
}

#[tokio::test]
async fn each_refusal_has_the_effect_of_the_real_one() {
    let reference = Reference::start().await;
    let quota = "Operation cannot be fulfilled on resourcequotas \"quota\": the object has been modified; please apply your changes to the latest version and try again";
    let soon = json!({"retryAfterSeconds": 1});
    let forms = [
        ("timeout", json!({"code": 500, "message": "etcdserver: request timed out"}), [1, 1]),
        ("leader-changed", json!({"code": 500, "message": "etcdserver: leader changed"}), [1, 1]),
        ("quota-conflict", json!({"code": 409, "reason": "Conflict", "message": quota}), [1, 0]),
        ("overloaded", json!({"code": 429, "details": soon}), [0, 0]),
        ("shutting-down", json!({"code": 503, "details": soon}), [0, 0]),
    ];
    for (form, status, exits) in forms {
        for (client, exit) in [KUBECTL, HELM].into_iter().zip(exits) {
            let script = format!("{client}; {AFTERWARDS}");
            *reference.next_answer.lock() = Some(status.clone());
            let real = reference.directly("3.19.0", &script).await;
            assert!(real.contains(&format!("status {exit}")), "{form}: {real}");
            let fault =
                json!({"api-error": {"verb": "create", "resource": "configmaps", "do": form}});
            assert_eq!(reference.under(fault, "3.19.0", &script).await, real, "{form}");
        }
    }
}

#[tokio::test]
async fn the_other_forms_have_the_effect_of_the_real_ones() {
    let reference = Reference::start().await;
    let same = async |fault: Value, real: &str, script: &str, words: &str| {
        let real = reference.directly("3.19.0", real).await;
        assert!(real.contains(words), "{real}");
        assert_eq!(reference.under(fault, "3.19.0", script).await, real);
    };

    *reference.next_answer.lock() =
        Some(json!({"code": 500, "message": "etcdserver: request timed out"}));
    let stored = format!("{KUBECTL} || {{ {KUBECTL} >/dev/null; false; }}; {AFTERWARDS}");
    same(json!({"api-lost-answer": {}}), &stored, &format!("{KUBECTL}; {AFTERWARDS}"), "timed out")
        .await;

    let read = format!("{KUBECTL}; kubectl get configmap settings -o yaml >read");
    let meddled =
        format!("{read}; kubectl annotate -f read a=b >/dev/null; kubectl replace -f read");
    same(
        json!({"api-conflict": {}}),
        &meddled,
        &format!("{read}; kubectl replace -f read"),
        "Conflict",
    )
    .await;

    // The server's cache of a new kind begins long after the first version.
    let crd = shakedown_fixtures::files("manifests/widgets/v1")
        .into_iter()
        .find(|request| request.path.ends_with("crd.yaml"));
    let crd = shakedown_model::yaml::read(str::from_utf8(crd.unwrap().contents).unwrap()).unwrap();
    reference
        .server
        .api()
        .create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &crd)
        .await
        .unwrap();
    let widgets = "/apis/example.io/v1/widgets";
    let is_served = || async {
        Ok(reference.server.api().send(http::Method::GET, widgets, None).await?.0.is_success())
    };
    until("widgets", LIMIT, is_served).await.unwrap();
    let watch = |path, query| format!("kubectl get --raw '{path}?watch=1&{query}'");
    let (old, secrets) =
        (watch(widgets, "resourceVersion=1"), "/api/v1/namespaces/default/secrets");
    same(json!({"watch-cut": {"do": "expire"}}), &old, &old, "Expired").await;
    same(
        json!({"watch-cut": {}}),
        &watch(secrets, "resourceVersion=0&timeoutSeconds=1"),
        &watch(secrets, "resourceVersion=0"),
        "exit 0",
    )
    .await;

    let service = json!({"name": "none", "namespace": "default"});
    let spec = json!({"group": "down.example.com", "version": "v1", "service": service, "insecureSkipTLSVerify": true, "groupPriorityMinimum": 1, "versionPriority": 1});
    let (api, path) = (reference.server.api(), "/apis/down.example.com/v1");
    let down = json!({"metadata": {"name": "v1.down.example.com"}, "spec": spec});
    api.create("/apis/apiregistration.k8s.io/v1/apiservices", &down).await.unwrap();
    let is_down = || async { Ok(api.send(http::Method::GET, path, None).await?.0 == 503) };
    until("the API to be down", LIMIT, is_down).await.unwrap();
    let get = format!("kubectl get --raw {path}");
    same(
        json!({"api-error": {"resource": path, "do": "unavailable"}}),
        &get,
        &get,
        "ServiceUnavailable",
    )
    .await;
}

#[tokio::test]
async fn a_reset_write_is_not_sent_again_as_when_the_server_dies() {
    let reference = Reference::start().await;
    let script = format!("{KUBECTL} -v=6 2>log; echo status $?; grep -c POST log");
    let spoiled =
        reference.under(json!({"api-lost-answer": {"do": "reset"}}), "3.19.0", &script).await;

    let world = reference.world(ClusterKind::None, "3.19.0").await;
    let Reference { server, next_answer, _webhook, .. } = reference;
    *next_answer.lock() = Some(Value::Null);
    let script = format!("{}; {script}", server.access_commands());
    let dies = async {
        until("the write", LIMIT, || async { Ok(next_answer.lock().is_none()) }).await.unwrap();
        drop(server);
    };
    let (real, ()) = tokio::join!(shell(&world, &script), dies);
    assert_eq!((&*spoiled, &*real), ("status 1\n1\nexit 0", "status 1\n1\nexit 0"));
}
