//! The command line of each control plane component. All run in the control plane's directory.

use std::net::SocketAddr;
use std::path::Path;

use anyhow::Result;
use serde_json::json;
use shakedown_model::version::order;
use shakedown_process::{Command, write_private};
use shakedown_tls::Authority;

use crate::simulation::NODE_ADDRESSES;

/// etcd wants a port even in a socket's name.
pub const ETCD: &str = "unix://client:0";
const ETCD_PEER: &str = "unix://peer:0";
pub const EGRESS: &str = "egress";

pub fn etcd(program: &Path) -> Command {
    Command::new(program)
        // etcd elects itself within 100 ms. A faster heartbeat would cost more idle CPU than it saves at startup.
        .args(["--data-dir=data", "--heartbeat-interval=20", "--election-timeout=100"])
        .args(["--listen-client-urls", ETCD, "--advertise-client-urls", ETCD])
        .args(["--listen-peer-urls", ETCD_PEER, "--initial-advertise-peer-urls", ETCD_PEER])
        .args([&format!("--initial-cluster=default={ETCD_PEER}"), "--enable-grpc-gateway=false"])
        // The data is thrown away, and waiting for a busy disk would only time requests out.
        .args(["--unsafe-no-fsync", "--max-txn-ops=100000"])
}

pub fn server(program: &Path, minor: u32, address: SocketAddr) -> Command {
    let command = Command::new(program)
        .args([format!("--etcd-servers={ETCD}"), format!("--secure-port={}", address.port())])
        .args(["--bind-address=127.0.0.1", "--cert-dir=.", "--client-ca-file=ca.crt"])
        .args(["--tls-cert-file=server.crt", "--tls-private-key-file=server.key"])
        // The advertised address is reserved for documentation, and is never dialled.
        .args(["--advertise-address=192.0.2.1", "--service-cluster-ip-range=10.96.0.0/16"])
        // The server then looks for a Service's endpoints, and never dials its address from this machine.
        .arg("--enable-aggregator-routing=true")
        .args(["--anonymous-auth=false", "--allow-privileged=true", "--profiling=false"])
        .arg("--service-account-key-file=signer.pub")
        // The server is outside the sandbox, so a webhook's URL must not lead it to a real host.
        .env("HTTPS_PROXY", "http://127.0.0.1:1")
        .env("NO_PROXY", format!(".svc,10.96.0.0/16,10.244.0.0/16,{NODE_ADDRESSES}"));
    match minor {
        ..20 => command.arg("--insecure-port=0"),
        _ => command.args([
            "--service-account-signing-key-file=signer.key",
            "--service-account-issuer=https://kubernetes.default.svc",
        ]),
    }
}

/// Turns off streaming lists if etcd cannot report a watch's progress, since each would end with an error.
///
/// After 1.37 the gate may be locked, and a server refuses to start if a locked gate is set.
pub fn watch_list_flag(minor: u32, etcd: &str) -> Option<&'static str> {
    let is_within = |first, end| (order(first)..order(end)).contains(&order(etcd));
    let is_too_old = is_within("3.0.0", "3.4.31") || is_within("3.5.0", "3.5.13");
    ((32..=37).contains(&minor) && is_too_old).then_some("--feature-gates=WatchList=false")
}

pub fn manager(program: &Path, minor: u32) -> Command {
    Command::new(program)
        .args(["--kubeconfig=controllers", "--leader-elect=false", "--secure-port=0"])
        .args(["--cluster-signing-cert-file=ca.crt", "--cluster-signing-key-file=ca.key"])
        .args(["--root-ca-file=roots.crt", "--service-account-private-key-file=signer.key"])
        // The default directory for volume plugins would be created if it is missing.
        .args(["--flex-volume-plugin-dir=plugins", "--kube-api-qps=500", "--kube-api-burst=500"])
        .args((minor < 22).then_some("--port=0"))
}

pub fn server_for_simulation(server: Command, dir: &Path) -> Result<Command> {
    let connection =
        json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": EGRESS}}});
    let egress = json!({
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": "cluster", "connection": connection}],
    });
    write_private(&dir.join("egress.json"), egress.to_string())?;
    write_private(&dir.join("trusted.crt"), Authority::shared()?.certificate_pem())?;
    Ok(server
        .args(["--authorization-mode=RBAC", "--egress-selector-config-file=egress.json"])
        // This plugin taints every new node as not ready, and nothing here would remove the taint.
        .arg("--disable-admission-plugins=TaintNodesByCondition")
        .env("SSL_CERT_FILE", "trusted.crt"))
}

pub fn manager_for_simulation(manager: Command) -> Command {
    // These two controllers would notice that the nodes have no kubelet, and the volumes no driver.
    manager
        .arg("--controllers=*,-nodelifecycle,-attachdetach")
        // A claim that was created before its volume is only retried after this period.
        .arg("--pvclaimbinder-sync-period=1s")
}

pub fn scheduler(program: &Path, dir: &Path, minor: u32) -> Result<Command> {
    let command = Command::new(program).arg("--secure-port=0");
    let version = match minor {
        // With a config file, these versions would listen on every address of the machine.
        ..23 => {
            return Ok(command.args([
                "--kubeconfig=scheduler",
                "--leader-elect=false",
                "--port=0",
            ]));
        }
        23..25 => "v1beta2",
        _ => "v1",
    };
    let config = json!({
        "apiVersion": format!("kubescheduler.config.k8s.io/{version}"),
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": "scheduler", "qps": 500, "burst": 500},
        "leaderElection": {"leaderElect": false},
        "podMaxBackoffSeconds": 1,
    });
    write_private(&dir.join("scheduler.json"), config.to_string())?;
    Ok(command.arg("--config=scheduler.json"))
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case(34, "3.4.16", true)]
    #[case(34, "3.4.31", false)]
    #[case(32, "3.5.12", true)]
    #[case(34, "3.5.16", false)]
    #[case(31, "3.4.16", false)]
    #[case(38, "3.4.16", false)]
    #[case::unknown_release(u32::MAX, "3.4.16", false)]
    fn lists_are_streamed_where_etcd_allows(
        #[case] minor: u32,
        #[case] etcd: &str,
        #[case] is_off: bool,
    ) {
        assert_eq!(super::watch_list_flag(minor, etcd).is_some(), is_off);
    }
}
