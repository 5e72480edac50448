//! A registry or a file server misbehaves. The gateway injects the fault, since it holds the
//! connection.

use anyhow::Result;
use async_trait::async_trait;
use shakedown_cluster::Capabilities;
use shakedown_model::journal::{Answer, Entry, RegistryRequest};
use shakedown_model::pattern::fits;
use shakedown_model::registry::{FileUrl, GatewayAction, GatewayFault, RegistrySpec};

use crate::kind::{Armed, FaultKind, Target};
use crate::point::{Point, Priority, SweptRequest};
use crate::probe::{Context, Probe};
use crate::suggestion::{Failure, Suggestion};

fn when_throttled(_: &Failure<'_>) -> Vec<Suggestion> {
    vec![Suggestion::advice("Retry on 429, after the seconds in Retry-After.")]
}

fn when_failed(_: &Failure<'_>) -> Vec<Suggestion> {
    vec![Suggestion::advice(
        "Retry the pull or the push a few times, or upgrade to a version of the tool that does.",
    )]
}

fn when_cut(_: &Failure<'_>) -> Vec<Suggestion> {
    vec![Suggestion::advice("Retry the download, and check its digest before keeping it.")]
}

fn when_moved(_: &Failure<'_>) -> Vec<Suggestion> {
    vec![Suggestion::advice(
        "Follow redirects for blobs, since most registries serve them from another host.",
    )]
}

fn when_swept(_: &Failure<'_>) -> Vec<Suggestion> {
    vec![Suggestion::advice(
        "Check every download: use `curl --fail --retry 3` or similar, and keep a file only once it is complete.",
    )]
}

pub struct RoughRegistry;

#[async_trait]
impl FaultKind for RoughRegistry {
    type Settings = GatewayFault;
    const NAME: &str = "gateway";
    const NEEDS: Capabilities = Capabilities::NONE;
    const HOW: &str = "See [below](#gateway-faults)";
    const FIRES_WHEN: &str = "the fault is injected into a request";

    fn describe(fault: &GatewayFault) -> String {
        fault.to_string()
    }

    fn problems(fault: &GatewayFault, served: &RegistrySpec) -> Vec<String> {
        let urls = served.files.iter().flat_map(|file| file.url.parse::<FileUrl>());
        let paths: Vec<_> = urls.map(|url| url.path).collect();
        let api_paths = fault.path.iter().filter(|path| {
            let first = path.trim_start_matches(['*', '/']).split(['/', '*']).next();
            matches!(first, Some("api" | "apis" | "openapi"))
                && !paths.iter().any(|served| fits(path, served))
        });
        let misplaced = api_paths.map(|path| {
            format!("no request to the API server passes the gateway, so nothing matches `{path}`; use a fault on the cluster, or serve such a path under `registry.files`")
        });
        fault.problems().into_iter().chain(misplaced).collect()
    }

    fn probes() -> Vec<Probe<GatewayFault>> {
        use GatewayAction::{Redirect, Reset, Status, Truncate};
        let registry = "uses a registry";
        let blob = "downloads a blob";
        vec![
            Probe::new(
                "registry-throttle",
                (
                    registry,
                    "The first GET of a manifest gets 429, or the first PUT if it only pushes",
                ),
                when_throttled,
                |context| {
                    let fault = on_manifest(context, Status(429))?;
                    // Registries rate-limit downloads, and clients ignore a failed HEAD.
                    let is_sent = |method: &&str| {
                        served(context, "/manifests/").any(|request| request.method == *method)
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
                when_failed,
                |context| on_manifest(context, Status(503)),
            ),
            Probe::new(
                "registry-reset",
                (registry, "The first request for a manifest is reset"),
                when_failed,
                |context| on_manifest(context, Reset),
            ),
            Probe::new(
                "registry-truncate",
                (blob, "The first download is cut short"),
                when_cut,
                |context| on_blob(context, Truncate),
            ),
            Probe::new(
                "registry-redirect",
                (blob, "The first download moves to another host"),
                when_moved,
                |context| on_blob(context, Redirect("blobs.example.com".into())),
            ),
            Probe::sweeping(
                "gateway-error",
                (
                    "uses a registry or fetches a URL",
                    "One request gets 503, is reset or is cut short",
                ),
                when_swept,
                points,
            ),
        ]
    }

    async fn arm(fault: &GatewayFault, target: Target<'_>) -> Result<Box<dyn Armed>> {
        target.gateway.arm(fault)?;
        Ok(Box::new(()))
    }
}

fn points(swept: SweptRequest<'_>) -> Vec<Point<GatewayFault>> {
    let SweptRequest::Gateway(request, path, after) = swept else { return Vec::new() };
    let Answer::Status(status) = request.answer else { return Vec::new() };
    let is_download = request.method == "GET" && status == 200 && !path.ends_with("/v2/");
    let forms = [
        Some(("unavailable", GatewayAction::Status(503), Priority::High)),
        Some(("reset", GatewayAction::Reset, Priority::Low)),
        is_download.then_some(("truncate", GatewayAction::Truncate, Priority::High)),
        Some(("overloaded", GatewayAction::Status(429), Priority::Slight)),
    ];
    let point = |(form, action, priority): (&str, _, _)| {
        let host = Some(request.host.clone());
        let method = Some(request.method.clone());
        Point {
            fault: GatewayFault { host, method, after, ..once(path, action) },
            form: form.into(),
            priority,
        }
    };
    forms.into_iter().flatten().map(point).collect()
}

fn on_manifest(context: &Context<'_>, action: GatewayAction) -> Result<GatewayFault, &'static str> {
    served(context, "/manifests/").next().ok_or("uses no registry")?;
    Ok(once("*/manifests/*", action))
}

fn on_blob(context: &Context<'_>, action: GatewayAction) -> Result<GatewayFault, &'static str> {
    served(context, "/blobs/")
        .find(|request| request.method == "GET")
        .ok_or("downloads no blob")?;
    Ok(once("*/blobs/sha256*", action))
}

fn served<'a>(context: &Context<'a>, part: &'a str) -> impl Iterator<Item = &'a RegistryRequest> {
    let requests = context.journal.iter().filter_map(Entry::registry);
    requests.filter(move |request| {
        request.path.contains(part) && matches!(request.answer, Answer::Status(200..300))
    })
}

fn once(path: &str, action: GatewayAction) -> GatewayFault {
    GatewayFault { path: Some(path.into()), times: Some(1), ..GatewayFault::new(action) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Describes the fault of each probe that applies to a command that sent these requests.
    fn tried(lines: &[(&str, &str, u16)]) -> Vec<String> {
        let entry = |&(method, path, status): &(&str, &str, u16)| {
            Entry::at(
                0,
                RegistryRequest {
                    host: "a.example".into(),
                    method: method.into(),
                    path: path.into(),
                    answer: Answer::Status(status),
                    client: String::new(),
                },
            )
        };
        let journal: Vec<_> = lines.iter().map(entry).collect();
        let context = Context { journal: &journal, ..Context::default() };
        RoughRegistry::probes()
            .iter()
            .flat_map(|probe| probe.fault(&context))
            .map(|fault| fault.to_string())
            .collect()
    }

    #[test]
    fn a_probe_applies_only_to_requests_that_succeeded() {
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
    fn throttling_targets_a_get_and_not_a_head() {
        let pulled =
            tried(&[("HEAD", "/v2/a/manifests/1", 200), ("GET", "/v2/a/manifests/1", 200)]);
        assert_eq!(pulled[0], "status 429 (Retry-After 1) for GET every host */manifests/*, once");
    }
}
