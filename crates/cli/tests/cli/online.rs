//! `--online` and `--record`, against a loopback server that plays the user's proxy and every real host.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use crate::sandbox::{Ran, Sandbox, until};

const MANIFEST: &str = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}"#;

struct Internet {
    address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

struct Request {
    /// The method and the URL.
    line: String,
    headers: Vec<String>,
    body: Vec<u8>,
}

impl Request {
    fn read(stream: &TcpStream) -> Self {
        let mut reader = BufReader::new(stream);
        let lines = (&mut reader).lines().map_while(Result::ok);
        let mut headers: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let line = headers.remove(0).trim_end_matches(" HTTP/1.1").into();
        let mut created = Self { line, headers, body: Vec::new() };
        let length = created.header("content-length").parse().unwrap_or(0);
        reader.take(length).read_to_end(&mut created.body).unwrap();
        created
    }

    fn header(&self, name: &str) -> &str {
        self.headers
            .iter()
            .find_map(|header| header.strip_prefix(&format!("{name}: ")))
            .unwrap_or_default()
    }
}

/// Runs `git http-backend` on the repositories in `dir`.
fn serve_git(request: &Request, dir: &Path) -> Vec<u8> {
    let (method, target) = request.line.split_once(" http://git.example.io").unwrap();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let mut server = Command::new("git");
    server.arg("http-backend").env("GIT_PROJECT_ROOT", dir).env("GIT_HTTP_EXPORT_ALL", "1");
    server.envs([("REQUEST_METHOD", method), ("PATH_INFO", path), ("QUERY_STRING", query)]);
    server.env("CONTENT_TYPE", request.header("content-type"));
    server.env("GIT_PROTOCOL", request.header("git-protocol"));
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    server.stdin.take().unwrap().write_all(&request.body).unwrap();
    [b"HTTP/1.0 200 OK\r\n", &server.wait_with_output().unwrap().stdout[..]].concat()
}

fn serve(request: &Request, mut stream: TcpStream, dir: &Path) {
    let challenge =
        "401 No\r\nwww-authenticate: Bearer realm=\"http://auth.example.io/token\",scope=\"pull\"";
    let moved = |to: &str| (format!("302 Moved\r\nlocation: {to}"), "");
    let (method, url) = request.line.split_once(" http://").unwrap();
    let (status, body) = match url {
        "releases.example.io/latest" => moved("http://store.example.io/a"),
        "releases.example.io/newest" => moved("/tag/v1.2.3"),
        "releases.example.io/signed" => moved("/a?signature=CANARY"),
        "releases.example.io/inside" => {
            moved(&format!("http://{}/inside", stream.local_addr().unwrap()))
        }
        "releases.example.io/packed" => ("200 OK\r\ncontent-encoding: gzip".into(), ""),
        "auth.example.io/token?scope=pull" => ("200 OK".into(), r#"{"token": "anonymous"}"#),
        "store.example.io/a" if request.header("authorization") != "Bearer anonymous" => {
            (challenge.into(), "")
        }
        _ if url.starts_with("git.") => {
            return stream.write_all(&serve_git(request, dir)).unwrap();
        }
        _ => ("200 OK".into(), MANIFEST),
    };
    let length = body.len();
    write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n")
        .unwrap();
    let (first, rest) = if method == "HEAD" { ("", "") } else { body.split_at(length / 2) };
    stream.write_all(first.as_bytes()).unwrap();
    match url {
        "releases.example.io/broken" => return,
        "releases.example.io/slow" => {
            let has_begun =
                || dir.join("shared/got").metadata().is_ok_and(|metadata| metadata.len() > 0);
            until("the client has the first half", has_begun);
        }
        _ => {}
    }
    stream.write_all(rest.as_bytes()).unwrap();
}

impl Internet {
    fn start(dir: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let created = Self {
            address: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = created.requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take(100) {
                let request = Request::read(&stream);
                requests.lock().unwrap().push(request.line.clone());
                serve(&request, stream, &dir);
            }
        });
        created
    }

    fn check(&self, sandbox: &Sandbox, flags: &str, script: &str) -> Ran {
        let line =
            format!("check --pods none --fault crd-delay --twice {flags} -- sh -ec '{script}'");
        // Any download of a tool happens first, without the proxy.
        sandbox.run("tools fetch kube-apiserver etcd kubectl tofu").exits(0);
        let proxies = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"].map(|name| (name, &self.address));
        Ran::of(sandbox.command(&line).envs(proxies).env("NO_PROXY", ""))
    }

    fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

#[test]
fn a_url_is_fetched_once_and_its_recording_serves_with_no_network() {
    let sandbox = Sandbox::new();
    let internet = Internet::start(sandbox.path(""));
    let script = "kubectl apply -f http://releases.example.io/latest";
    internet.check(&sandbox, "", script).exits(3).says("releases.example.io").says("--online");
    assert_eq!(internet.requests(), [""; 0]);

    internet
        .check(&sandbox, "--online --record answers --format json", script)
        .exits(0)
        .has_verdict("survives");
    let hops = [
        "releases.example.io/latest",
        "store.example.io/a",
        "auth.example.io/token?scope=pull",
        "store.example.io/a",
    ];
    assert_eq!(internet.requests(), hops.map(|hop| format!("GET http://{hop}")));

    internet
        .check(&sandbox, "--record answers --format json", script)
        .exits(0)
        .has_verdict("survives");
    internet
        .check(&sandbox, "--record answers", &format!("{script}-2"))
        .exits(3)
        .says("it is not recorded");
    assert_eq!(internet.requests(), [""; 0]);
}

#[test]
fn no_write_is_passed_on_and_no_redirect_leads_to_a_private_address_unless_it_is_named() {
    let sandbox = Sandbox::new();
    let internet = Internet::start(sandbox.path(""));
    let post = r#"python3 -c "import urllib.request as it; it.urlopen(\"http://releases.example.io/a\", bytes(1))""#;
    internet.check(&sandbox, "--online", post).exits(3).says("403").says("nothing is written");
    assert_eq!(internet.requests(), [""; 0]);

    let script = "kubectl apply -f http://releases.example.io/inside";
    internet.check(&sandbox, "--online", script).exits(3).says("allow it with --online=127.0.0.1");
    assert!(internet.requests().iter().all(|line| line.contains("releases.example.io")));
    internet
        .check(&sandbox, "--online=127.0.0.1 --format json", script)
        .exits(0)
        .has_verdict("survives");
}

#[test]
fn a_client_sees_redirects_and_encodings_and_its_head_downloads_nothing() {
    let sandbox = Sandbox::new();
    let internet = Internet::start(sandbox.path(""));
    let script = format!(
        "at=http://releases.example.io; curl -sI $at/newest | grep -i \"location: $at/tag/v1.2.3\"
        curl -sI $at/a | grep -i \"content-length: {}\"; curl -si $at/packed | grep gzip
        curl -sL $at/signed | grep ConfigMap",
        MANIFEST.len()
    );
    internet.check(&sandbox, "--online --record answers", &script).exits(0);
    let requests = internet.requests().join(" ").replace("http://releases.example.io/", "");
    assert_eq!(requests, "HEAD newest HEAD a GET packed GET signed GET a?signature=CANARY");
    internet.check(&sandbox, "--record answers", &script).exits(0);
    Ran::of(Command::new("grep").args(["-r", "CANARY"]).arg(sandbox.path("answers"))).exits(1);
}

#[test]
fn a_download_streams_and_one_that_breaks_off_is_no_fault_of_the_command() {
    let sandbox = Sandbox::new();
    let internet = Internet::start(sandbox.write("shared/got", "").path(""));
    let script =
        "curl -sSN http://releases.example.io/slow >shared/got; kubectl apply -f shared/got";
    internet
        .check(&sandbox, "--online --share shared --format json", script)
        .exits(0)
        .has_verdict("survives");

    let script = "kubectl apply -f http://releases.example.io/broken";
    let ran = internet.check(&sandbox, "--online --record answers", script);
    ran.exits(3).says("cannot fetch http://releases.example.io/broken");
    internet.check(&sandbox, "--record answers", script).exits(3).says("it is not recorded");
}

#[test]
fn a_git_repository_can_be_read_and_not_written() {
    let sandbox = Sandbox::new();
    let internet = Internet::start(sandbox.path("hosted"));
    sandbox.write("hosted/team/app.git/base/a.json", MANIFEST);
    sandbox.write("hosted/team/app.git/base/kustomization.yaml", "resources: [a.json]");
    let commit = "git init -qb main; git config http.receivepack true; git add .; git -c user.name=a -c user.email=a@example.com commit -qm one";
    Ran::of(
        Command::new("sh").args(["-ec", commit]).current_dir(sandbox.path("hosted/team/app.git")),
    )
    .exits(0);
    let url = "http://git.example.io/team/app.git";
    sandbox.write("main.tf", format!("module \"a\" {{\n  source = \"git::{url}//base\"\n}}\n"));
    let script =
        format!("kubectl apply -k {url}//base?ref=main; kubectl get configmap a; tofu init");
    internet
        .check(&sandbox, "--online --record answers --format json", &script)
        .exits(0)
        .has_verdict("survives");
    assert!(internet.requests().contains(&format!("POST {url}/git-upload-pack")));
    internet
        .check(&sandbox, "--record answers --format json", &script)
        .exits(0)
        .has_verdict("survives");

    let script = format!("git clone {url}; cd app; git push origin main:other");
    internet.check(&sandbox, "--online", &script).exits(3).says("nothing is written");
    assert!(!internet.requests().contains(&format!("POST {url}/git-receive-pack")));
}
