//! A registry or a file server misbehaves. The gateway does the spoiling, since it holds the connection.

use anyhow::Result;
use async_trait::async_trait;
use shakedown_cluster::Capabilities;
use shakedown_model::journal::{Answer, Entry, RegistryRequest};
use shakedown_model::pattern::fits;
use shakedown_model::registry::{FileUrl, GatewayAction, GatewayFault, RegistrySpec};

use crate::kind::{Armed, FaultKind, Target};
use crate::probe::{Probe, Remedy, Survey};
use crate::spot::{Promise, Spot, Strike};

const THROTTLED: &[Remedy] = &[Remedy::for_any("Retry on 429, after the seconds in Retry-After.")];
const FAILED: &[Remedy] = &[Remedy::for_any(
    "Retry the pull or the push a few times, or upgrade to a version of the tool that does.",
)];
const CUT: &[Remedy] =
    &[Remedy::for_any("Retry the download, and check its digest before keeping it.")];
const MOVED: &[Remedy] = &[Remedy::for_any(
    "Follow redirects for blobs, since most registries serve them from another host.",
)];
const SWEPT: &[Remedy] = &[Remedy::for_any(
    "Check every download: use `curl --fail --retry 3` or the like, and keep a file only once it is whole.",
)];

pub struct RoughRegistry;

#[async_trait]
impl FaultKind for RoughRegistry {
    type Settings = GatewayFault;
    const NAME: &str = "gateway";
    const NEEDS: Capabilities = Capabilities::NONE;
    const HOW: &str = "See [below](#gateway-faults)";
    const FIRES_WHEN: &str = "a request is spoiled";

    fn describe(fault: &GatewayFault) -> String {
        fault.to_string()
    }

    fn problems(fault: &GatewayFault, served: &RegistrySpec) -> Vec<String> {
        let urls = served.files.iter().flat_map(|file| file.url.parse::<FileUrl>());
        let paths: Vec<_> = urls.map(|url| url.path).collect();
        let of_cluster = fault.path.iter().filter(|path| {
            let first = path.trim_start_matches(['*', '/']).split(['/', '*']).next();
            matches!(first, Some("api" | "apis" | "openapi"))
                && !paths.iter().any(|served| fits(path, served))
        });
        let misplaced = of_cluster.map(|path| {
            format!("no request to the API server passes the gateway, so nothing fits `{path}`; use a fault on the cluster, or serve such a path under `registry.files`")
        });
        fault.problems().into_iter().chain(misplaced).collect()
    }

    fn probes() -> Vec<Probe<GatewayFault>> {
        use GatewayAction::{Redirect, Reset, Status, Truncate};
        let (registry, blob) = ("uses a registry", "downloads a blob");
        vec![
            Probe::new(
                "registry-throttle",
                (
                    registry,
                    "The first GET of a manifest gets 429, or the first PUT if it only pushes",
                ),
                THROTTLED,
                |survey| {
                    let fault = on_manifest(survey, Status(429))?;
                    // Registries count downloads, and clients take no notice of a HEAD that fails.
                    let is_sent = |method: &&str| {
                        served(survey, "/manifests/").any(|it| it.method == *method)
                    };
                    let method = ["GET", "PUT"]
                        .into_iter()
                        .find(is_sent)
                        .ok_or("neither pulls nor pushes a manifest")?;
                    Ok(GatewayFault { method: Some(method.into()), retry_after: Some(1), ..fault })
                },
            ),
            Probe::new(
                "registry-unavailable",
                (registry, "The first request for a manifest gets 503"),
                FAILED,
                |survey| on_manifest(survey, Status(503)),
            ),
            Probe::new(
                "registry-reset",
                (registry, "The first request for a manifest is reset"),
                FAILED,
                |survey| on_manifest(survey, Reset),
            ),
            Probe::new(
                "registry-truncate",
                (blob, "The first download is cut short"),
                CUT,
                |survey| on_blob(survey, Truncate),
            ),
            Probe::new(
                "registry-redirect",
                (blob, "The first download moves to another host"),
                MOVED,
                |survey| on_blob(survey, Redirect("blobs.example.com".into())),
            ),
            Probe::sweeping(
                "gateway-error",
                (
                    "uses a registry or fetches a URL",
                    "One request gets 503, is reset or is cut short",
                ),
                SWEPT,
                strikes,
            ),
        ]
    }

    async fn arm(fault: &GatewayFault, target: Target<'_>) -> Result<Box<dyn Armed>> {
        target.gateway.arm(fault)?;
        Ok(Box::new(()))
    }
}

fn strikes(spot: Spot<'_>) -> Vec<Strike<GatewayFault>> {
    let Spot::Gateway(request, path, after) = spot else { return Vec::new() };
    let Answer::Status(status) = request.answer else { return Vec::new() };
    let is_download = request.method == "GET" && status == 200 && !path.ends_with("/v2/");
    let forms = [
        Some(("unavailable", GatewayAction::Status(503), Promise::High)),
        Some(("reset", GatewayAction::Reset, Promise::Low)),
        is_download.then_some(("truncate", GatewayAction::Truncate, Promise::High)),
        Some(("overloaded", GatewayAction::Status(429), Promise::Slight)),
    ];
    let strike = |(form, action, promise): (&str, _, _)| {
        let (host, method) = (Some(request.host.clone()), Some(request.method.clone()));
        Strike {
            fault: GatewayFault { host, method, after, ..once(path, action) },
            form: form.into(),
            promise,
        }
    };
    forms.into_iter().flatten().map(strike).collect()
}

fn on_manifest(survey: &Survey<'_>, action: GatewayAction) -> Result<GatewayFault, &'static str> {
    served(survey, "/manifests/").next().ok_or("uses no registry")?;
    Ok(once("*/manifests/*", action))
}

fn on_blob(survey: &Survey<'_>, action: GatewayAction) -> Result<GatewayFault, &'static str> {
    served(survey, "/blobs/").find(|it| it.method == "GET").ok_or("downloads no blob")?;
    Ok(once("*/blobs/sha256*", action))
}

fn served<'a>(survey: &Survey<'a>, part: &'a str) -> impl Iterator<Item = &'a RegistryRequest> {
    let requests = survey.journal.iter().filter_map(Entry::registry);
    requests
        .filter(move |it| it.path.contains(part) && matches!(it.answer, Answer::Status(200..300)))
}

fn once(path: &str, action: GatewayAction) -> GatewayFault {
    GatewayFault { path: Some(path.into()), times: Some(1), ..GatewayFault::new(action) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What each probe that applies would do to a command that sent these.
    fn tried(lines: &[(&str, &str, u16)]) -> Vec<String> {
        let entry = |&(method, path, status): &(&str, &str, u16)| {
            let (host, answer) = ("a.example".into(), Answer::Status(status));
            Entry::at(0, RegistryRequest { host, method: method.into(), path: path.into(), answer })
        };
        let journal: Vec<_> = lines.iter().map(entry).collect();
        let survey = Survey { journal: &journal, ..Survey::default() };
        RoughRegistry::probes()
            .iter()
            .flat_map(|probe| probe.fault(&survey))
            .map(|it| it.to_string())
            .collect()
    }

    #[test]
    fn only_what_was_served_is_spoiled() {
        assert_eq!(
            tried(&[("GET", "/v2/a/manifests/1", 404), ("HEAD", "/v2/a/blobs/sha256:0", 200)]),
            [""; 0]
        );
        assert_eq!(
            tried(&[("GET", "/v2/a/blobs/sha256:0", 200)])[0],
            "truncate for every host */blobs/sha256*, once"
        );
    }

    #[test]
    fn a_throttle_is_spent_on_a_download() {
        let pulled =
            tried(&[("HEAD", "/v2/a/manifests/1", 200), ("GET", "/v2/a/manifests/1", 200)]);
        assert_eq!(pulled[0], "status 429 (Retry-After 1) for GET every host */manifests/*, once");
    }
}
