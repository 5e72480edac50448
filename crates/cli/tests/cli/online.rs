//! `--online` and `--record`, against a loopback server that plays the user's proxy and every real host.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use crate::sandbox::{Ran, Sandbox};

const MANIFEST: &str = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}"#;

struct Internet {
    address: String,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Internet {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let this = Self {
            address: format!("http://{}", listener.local_addr().unwrap()),
            asked: Arc::default(),
        };
        let (asked, own) = (this.asked.clone(), this.address.clone());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten().take(100) {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
                let line = head[0].trim_end_matches(" HTTP/1.1");
                asked.lock().unwrap().push(line.into());
                let has_token = head.iter().any(|it| it.ends_with("Bearer anonymous"));
                let challenge = "401 No\r\nwww-authenticate: Bearer realm=\"http://auth.example.io/token\",scope=\"pull\"";
                let (status, body) = match line.trim_start_matches("GET http://") {
                    "releases.example.io/latest" => {
                        ("302 Moved\r\nlocation: http://store.example.io/a".into(), "")
                    }
                    "releases.example.io/inside" => {
                        (format!("302 Moved\r\nlocation: {own}/inside"), "")
                    }
                    "auth.example.io/token?scope=pull" => {
                        ("200 OK".into(), r#"{"token": "anonymous"}"#)
                    }
                    "store.example.io/a" if !has_token => (challenge.into(), ""),
                    _ => ("200 OK".into(), MANIFEST),
                };
                let length = body.len();
                write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}").unwrap();
            }
        });
        this
    }

    fn check(&self, sandbox: &Sandbox, flags: &str, script: &str) -> Ran {
        let line =
            format!("check --pods none --fault crd-delay --twice {flags} -- sh -ec '{script}'");
        // Any download of a tool happens first, without the proxy.
        sandbox.run("tools fetch kube-apiserver etcd kubectl").exits(0);
        let proxies = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"].map(|name| (name, &self.address));
        Ran::of(sandbox.command(&line).envs(proxies).env("NO_PROXY", ""))
    }

    fn asked(&self) -> Vec<String> {
        std::mem::take(&mut self.asked.lock().unwrap())
    }
}

#[test]
fn a_url_is_fetched_once_and_its_recording_serves_with_no_network() {
    let (internet, sandbox) = (Internet::start(), Sandbox::new());
    let script = "kubectl apply -f http://releases.example.io/latest";
    internet.check(&sandbox, "", script).exits(3).says("releases.example.io").says("--online");
    assert_eq!(internet.asked(), [""; 0]);

    internet.check(&sandbox, "--online --record answers", script).exits(0).says("survives");
    let hops = [
        "releases.example.io/latest",
        "store.example.io/a",
        "auth.example.io/token?scope=pull",
        "store.example.io/a",
    ];
    assert_eq!(internet.asked(), hops.map(|it| format!("GET http://{it}")));

    internet.check(&sandbox, "--record answers", script).exits(0).says("survives");
    internet
        .check(&sandbox, "--record answers", &format!("{script}-2"))
        .exits(3)
        .says("it is not recorded");
    assert_eq!(internet.asked(), [""; 0]);
}

#[test]
fn no_write_is_passed_on_and_no_redirect_leads_to_a_private_address_unless_it_is_named() {
    let (internet, sandbox) = (Internet::start(), Sandbox::new());
    let post = r#"python3 -c "import urllib.request as it; it.urlopen(\"http://releases.example.io/a\", bytes(1))""#;
    internet.check(&sandbox, "--online", post).exits(3).says("403");
    assert_eq!(internet.asked(), [""; 0]);

    let script = "kubectl apply -f http://releases.example.io/inside";
    internet.check(&sandbox, "--online", script).exits(3).says("allow it with --online=127.0.0.1");
    assert!(internet.asked().iter().all(|line| line.contains("releases.example.io")));
    internet.check(&sandbox, "--online=127.0.0.1", script).exits(0).says("survives");
}
