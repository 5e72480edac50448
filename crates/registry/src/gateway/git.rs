//! Serves local git repositories over smart HTTP. The real `git upload-pack` responds, and it only reads.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::process::{Output, Stdio};

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use http::{Method, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use shakedown_model::registry::GitSpec;
use shakedown_tls::Body;
use tokio::io::AsyncWriteExt;

use super::request::RequestHead;
use super::responses::{self, WithHeader};
use super::sites::Site;
use crate::online::GIT_PROTOCOL;

const FETCH: &str = "git-upload-pack";
const ENDPOINTS: [&str; 3] = ["/info/refs", "/git-upload-pack", "/git-receive-pack"];
const ADVERTISEMENT: &str = "application/x-git-upload-pack-advertisement";
const RESULT: &str = "application/x-git-upload-pack-result";
const ADVERTISE: &str = "--advertise-refs";
/// As on a git host, any commit can be fetched. In a container, the repository has another owner.
const SETTINGS: [&str; 3] =
    ["uploadpack.allowAnySHA1InWant=true", "uploadpack.allowFilter=true", "safe.directory=*"];

/// Returns an error unless git can serve the repository at `path`.
pub async fn ensure_git_repository(path: &Path) -> Result<()> {
    let output = upload_pack(path, Some(ADVERTISE), "version=2", &[]).await?;
    ensure!(
        output.status.success(),
        "cannot serve {}: give the top directory of a git repository, or a bare one ({})",
        path.display(),
        String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default()
    );
    Ok(())
}

/// The variables that make git use the gateway where a command names one of these hosts over SSH.
pub fn env(repositories: &[GitSpec]) -> BTreeMap<String, String> {
    let mut rewrites = BTreeMap::new();
    for spec in repositories {
        let Ok(location) = spec.location() else { continue };
        let host = &location.host;
        let root = location.to_string().trim_end_matches(&location.path).to_owned();
        for prefix in
            [format!("git@{host}:"), format!("ssh://git@{host}/"), format!("git://{host}/")]
        {
            rewrites.insert(prefix, format!("{root}/"));
        }
        rewrites.insert(GitSpec::bare_url(&spec.url).to_owned(), location.to_string());
    }
    let mut env = BTreeMap::new();
    for (index, (prefix, url)) in rewrites.into_iter().enumerate() {
        env.insert(format!("GIT_CONFIG_KEY_{index}"), format!("url.{url}.insteadOf"));
        env.insert(format!("GIT_CONFIG_VALUE_{index}"), prefix);
        env.insert("GIT_CONFIG_COUNT".into(), (index + 1).to_string());
    }
    env
}

/// Returns `None` if the request is not for one of the site's repositories.
pub async fn respond(
    site: &Site,
    request: &RequestHead,
    body: &mut Option<Incoming>,
) -> Result<Option<Response<Body>>> {
    let found = ENDPOINTS.into_iter().find_map(|endpoint| {
        let path = request.path().strip_suffix(endpoint)?;
        Some((site.git.get(GitSpec::bare_url(path))?, endpoint))
    });
    let Some((repository, endpoint)) = found else { return Ok(None) };
    let protocol = request.header(GIT_PROTOCOL).unwrap_or_default();
    let (content_type, bytes) = if request.parameter("service").as_deref() == Some(FETCH) {
        let refs = upload_pack(repository, Some(ADVERTISE), protocol, &[]).await?;
        ensure!(refs.status.success(), "{}", String::from_utf8_lossy(&refs.stderr));
        (ADVERTISEMENT, [b"001e# service=git-upload-pack\n0000", &refs.stdout[..]].concat())
    } else if endpoint.ends_with(FETCH) && request.method() == Method::POST {
        // A client that breaks off its request is not a failure of the gateway.
        let Some(wanted) = read(request, body).await else {
            return Ok(Some(responses::empty(StatusCode::BAD_REQUEST)));
        };
        // git reports a commit that it lacks in the response itself.
        (RESULT, upload_pack(repository, None, protocol, &wanted).await?.stdout)
    } else {
        return Ok(Some(responses::text(StatusCode::FORBIDDEN, "this repository is read-only")));
    };
    let length = bytes.len();
    Ok(Some(
        shakedown_tls::respond(StatusCode::OK, content_type, bytes).with(CONTENT_LENGTH, length),
    ))
}

async fn read(request: &RequestHead, body: &mut Option<Incoming>) -> Option<Vec<u8>> {
    let sent = body.take()?.collect().await.ok()?.to_bytes();
    if request.header(CONTENT_ENCODING) != Some("gzip") {
        return Some(sent.into());
    }
    let mut plain = Vec::new();
    GzDecoder::new(&sent[..]).read_to_end(&mut plain).ok()?;
    Some(plain)
}

/// The output is binary, so this cannot be a [`shakedown_process::Command`].
async fn upload_pack(
    repository: &Path,
    flag: Option<&str>,
    protocol: &str,
    input: &[u8],
) -> Result<Output> {
    let mut git = tokio::process::Command::new("git");
    git.args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]));
    git.args(["upload-pack", "--stateless-rpc"]).args(flag).arg(repository);
    git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    // A partial clone would otherwise fetch what it lacks from its own remote.
    git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_PROTOCOL", protocol);
    git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut git = git.spawn().context("cannot run git; install it")?;
    let mut stdin = git.stdin.take().context("git has no standard input")?;
    // git may exit without reading its input.
    let feed = async move { drop(stdin.write_all(input).await) };
    Ok(tokio::join!(feed, git.wait_with_output()).1?)
}
