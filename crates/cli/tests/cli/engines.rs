//! Docker engines that respond but are unusable, imitated by a relay in front of the real engine.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_URL_SAFE, Engine};

use crate::sandbox::{Ran, Sandbox};

/// `change` sees each chunk of a request, and may rewrite it, or return `None` to close the connection.
fn through_a_relay(
    sandbox: &Sandbox,
    line: &str,
    change: impl Fn(String) -> Option<String> + Clone + Send + 'static,
) -> Command {
    let real = Ran::of(Command::new("docker").args([
        "context",
        "inspect",
        "-f",
        "{{.Endpoints.docker.Host}}",
    ]));
    let real = real.exits(0).stdout.trim().trim_start_matches("unix://").to_owned();
    let listener = UnixListener::bind(sandbox.temp().join("none.sock")).unwrap();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten().take(200) {
            let mut engine = UnixStream::connect(&real).unwrap();
            let change = change.clone();
            let mut responses = engine.try_clone().unwrap();
            let mut back = client.try_clone().unwrap();
            std::thread::spawn(move || {
                (std::io::copy(&mut responses, &mut back), back.shutdown(Shutdown::Both))
            });
            std::thread::spawn(move || {
                let mut chunk = vec![0; 1 << 16];
                while let Ok(length @ 1..) = client.read(&mut chunk)
                    && let Some(text) = change(String::from_utf8_lossy(&chunk[..length]).into())
                    && engine.write_all(text.as_bytes()).is_ok()
                {}
                engine.shutdown(Shutdown::Both)
            });
        }
    });
    sandbox.command(line)
}

#[test]
#[ignore = "needs Docker"]
fn an_engine_with_a_private_tmp_is_reported_and_other_cases_still_run() {
    let sandbox = Sandbox::new();
    Ran::of(&mut sandbox.with_docker("doctor --docker")).exits(0);
    let elsewhere = |text: String| Some(text.replace(r#""Source":"/tmp/"#, r#""Source":"/pmt/"#));
    Ran::of(&mut through_a_relay(&sandbox, "doctor --docker", elsewhere))
        .exits(3)
        .says("cannot share a directory");
    sandbox.run("run --strict forms-crane-catalog/host-path/").exits(0);
}

#[test]
#[ignore = "needs Docker"]
fn a_pull_carries_the_users_login() {
    let sandbox = Sandbox::new();
    let pull = Arc::new(Mutex::new(String::new()));
    let login = serde_json::json!({"auths": {"registry.example.com": {"auth": BASE64_URL_SAFE.encode("me:mine")}}});
    sandbox.write("config.json", login.to_string());
    let seen = pull.clone();
    let mut doctor = through_a_relay(&sandbox, "doctor --docker", move |text| {
        if !text.contains("/images/create") {
            return Some(text);
        }
        *seen.lock().unwrap() = text;
        None
    });
    doctor
        .env("DOCKER_CONFIG", sandbox.path(""))
        .env("SHAKEDOWN_DEBIAN_IMAGE", "registry.example.com/debian:13");
    Ran::of(&mut doctor).exits(3).says("cannot pull registry.example.com/debian:13");
    let pull = pull.lock().unwrap();
    let header = pull.lines().find_map(|line| line.strip_prefix("x-registry-auth: ")).unwrap();
    assert!(
        String::from_utf8(BASE64_URL_SAFE.decode(header).unwrap())
            .unwrap()
            .contains(r#""password":"mine""#)
    );
}
