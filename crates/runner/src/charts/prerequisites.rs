//! Gives a chart what it expects of a cluster: a version that it supports, its namespace, and other projects' CRDs.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Result, bail};
use serde_json::{Value, json};
use shakedown_cluster::provider;
use shakedown_judge::Record;
use shakedown_judge::messages::listed;
use shakedown_model::cluster::{ClusterKind, KUBERNETES, OWN, Pods};
use shakedown_model::finding::Image;
use shakedown_model::journal::{Entry, written};
use shakedown_model::pattern::regex;
use shakedown_project::read_text;
use shakedown_toolbox::Toolbox;

use super::crds::Crd;
use super::helm::{self, Files, Helm};
use super::jobs::OLD_CHART;
use super::manifests::Manifests;
use super::mirror;
use crate::Harness;
use crate::check::{Job, Request};

/// How Helm reports a template's `fail` or `required`.
const REFUSAL: &str = "execution error at";
const OBJECTS_FILE: &str = "~/prerequisites.json";
const SCRIPT_FILE: &str = "~/prerequisites.sh";
/// The line of a job's setup that creates the objects of [`Prerequisites::files`].
pub(super) const SETUP: &str = "sh -e ~/prerequisites.sh";

/// The objects that exist before a chart is installed.
#[derive(Default)]
pub(super) struct Prerequisites {
    crds: BTreeSet<Crd>,
    /// The Secrets that the operators of those CRDs would create, with their keys.
    secrets: BTreeMap<String, BTreeSet<String>>,
}

impl Prerequisites {
    /// The files that [`SETUP`] reads. Objects that `--setup` has created stay as they are.
    pub fn files(&self, namespace: &str) -> Files {
        // Not `--create-namespace`, or the faults would treat the namespace as the chart's own.
        let mut objects =
            vec![json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})];
        objects.extend(self.crds.iter().map(|crd| crd.manifest()));
        objects.extend(self.secrets.iter().map(|(name, keys)| {
            let data: Value = keys.iter().map(|key| (key, "")).collect();
            let metadata = json!({"name": name, "namespace": namespace});
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})
        }));
        // Helm shares kubectl's discovery cache, and must start with none.
        let kubectl = "kubectl --cache-dir ~/prerequisites-cache";
        let mut script = format!(
            "{kubectl} create --validate=false -f {OBJECTS_FILE} || {kubectl} get -f {OBJECTS_FILE}\n"
        );
        if !self.crds.is_empty() {
            let resources = self.crds.iter().map(|crd| crd.name()).collect::<Vec<_>>().join(",");
            script += &format!("until {kubectl} get {resources} 2>/dev/null; do sleep 0.1; done\n");
        }
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
        [(OBJECTS_FILE, list), (SCRIPT_FILE, script)]
            .map(|(path, text)| (path.into(), text.into_bytes().into()))
            .into()
    }

    fn not_tested(&self) -> Vec<String> {
        let crds = self.crds.iter().map(|crd| {
            format!(
                "{} was not validated, and no operator ran for it: {} got a CRD with no schema, unless --setup installed the real one.",
                crd.kind,
                crd.name()
            )
        });
        let secrets = self.secrets.keys().map(|name| {
            format!("The Secret {name} had empty values, since its operator did not run.")
        });
        crds.chain(secrets).collect()
    }
}

/// What the renderings of a job's chart show beforehand.
#[derive(Default)]
pub(crate) struct Preview {
    /// Equal for two jobs that have the same tools, and install the same objects.
    pub fingerprint: Option<u64>,
    /// Stands for the control of a mirror's job that needs no install.
    pub mirrored: Option<Record>,
    workloads: Vec<Entry>,
}

impl Preview {
    /// A container may be missing here, or have another image, if a template reads the cluster.
    pub fn shows(&self, Image { image, workload, container, .. }: &Image) -> bool {
        written::workloads(&self.workloads).into_iter().any(|rendered| {
            rendered.request.label() == *workload
                && rendered.images().any(|found| found == (container, image))
        })
    }
}

/// Renders the chart of `job`, if it has one, and adds what that needs. If Helm fails, the check reports why.
pub(crate) async fn supply_prerequisites(harness: &Harness, job: &mut Job) -> Preview {
    if job.release.is_none() || job.request.obstacle.is_some() {
        return Preview::default();
    }
    let supplying = async {
        let helm = Helm::start_for(harness, &job.request).await?;
        let preview = supply(&helm, harness.toolbox(), job).await;
        helm.stop(harness).await.and(preview)
    };
    let preview = supplying.await;
    preview
        .inspect_err(|error| tracing::info!("cannot tell what {} needs: {error:#}", job.name()))
        .unwrap_or_default()
}

async fn supply(helm: &Helm, toolbox: &Toolbox, job: &mut Job) -> Result<Preview> {
    let Job { request, not_tested, release: Some(release), follows_install, .. } = job else {
        bail!("no release")
    };
    // The command is `helm upgrade --install ARGUMENTS CHART`.
    let [_, _, _, args @ .., chart] = &request.command.clone()[..] else { bail!("no chart") };
    let servers = servers(toolbox, request)?;
    let mut renderer = Renderer { helm, args, chart: chart.clone(), server: "" };
    let mut plain = Ok(Manifests::default());
    for server in &servers {
        renderer.server = server;
        plain = renderer.render(&BTreeSet::new()).await;
        if server == OWN || required_version(&plain).is_none() {
            break;
        }
    }
    if let Some(range) = required_version(&plain).filter(|_| renderer.server != OWN) {
        request.obstacle = Some(format!(
            "The chart has `kubeVersion: {range}`, which excludes Kubernetes {}. Choose a matching version with --kubernetes.",
            listed(&servers)
        ));
        return Ok(Preview::default());
    }
    if renderer.server != servers[0] {
        request.tools.insert(KUBERNETES.into(), renderer.server.into());
        not_tested.push(format!(
            "Kubernetes {} was used instead of {}, which the chart's `kubeVersion` excludes.",
            renderer.server, servers[0]
        ));
    }

    let (mut crds, manifests) = renderer.foreign_crds(plain).await;
    let mut secrets = manifests.operator_secrets(&crds, &release.namespace);
    let mut hasher = DefaultHasher::new();
    (chart, &request.tools.iter().collect::<Vec<_>>(), &manifests).hash(&mut hasher);
    let mut is_rendered = !manifests.is_empty();
    let mut mirrored = None;
    // The user's own setup may create a pull secret, or objects that the chart looks up.
    if *follows_install && request.setup.as_deref() == Some(SETUP) {
        let args = &mirror::awkward_args(args);
        let awkward = Renderer { args, chart: chart.clone(), ..renderer }.render(&crds).await;
        mirrored = awkward.ok().and_then(|awkward| mirror::clean_record(&manifests, &awkward));
    }
    if request.upgrade_from.is_some() {
        renderer.chart = OLD_CHART.replacen('~', &helm.home().to_string_lossy(), 1);
        let (old_crds, old) = renderer.foreign_crds(renderer.render(&BTreeSet::new()).await).await;
        old.hash(&mut hasher);
        is_rendered &= !old.is_empty();
        crds.extend(old_crds.difference(&manifests.owned_crds()));
        for (name, keys) in old.operator_secrets(&crds, &release.namespace) {
            secrets.entry(name).and_modify(|known| known.extend(keys));
        }
    }
    let prerequisites = Prerequisites { crds, secrets };
    request.files.extend(prerequisites.files(&release.namespace));
    not_tested.extend(prerequisites.not_tested());
    let workloads = mirror::journal_of(&manifests, "image", &release.namespace);
    Ok(Preview { fingerprint: is_rendered.then(|| hasher.finish()), mirrored, workloads })
}

/// The versions of Kubernetes that may be used, best first.
fn servers(toolbox: &Toolbox, request: &Request) -> Result<Vec<String>> {
    let program = crate::program_for(KUBERNETES);
    let chosen = request.tools.get(KUBERNETES).map(String::as_str);
    if let Some(version) = chosen.or(provider(request.cluster).default_kubernetes()) {
        return Ok(vec![version.into()]);
    }
    let mut servers = vec![toolbox.resolve(program, None)?];
    if request.cluster == ClusterKind::ControlPlane && servers[0] != OWN {
        let mut others = toolbox.versions(program)?;
        others.retain(|version| *version != servers[0] && Pods::can_simulate(version));
        servers.extend(others.into_iter().rev());
    }
    Ok(servers)
}

/// The chart's `kubeVersion`, if Helm has refused to render it for that reason.
fn required_version(rendering: &Result<Manifests>) -> Option<String> {
    let error = rendering.as_ref().err()?.to_string();
    let refusal =
        regex("chart requires kubeVersion: (.*) which is incompatible").captures(&error)?;
    Some(refusal[1].into())
}

struct Renderer<'a> {
    helm: &'a Helm,
    args: &'a [String],
    chart: String,
    server: &'a str,
}

impl Renderer<'_> {
    /// Renders the chart as on a cluster that has `crds`.
    async fn render(&self, crds: &BTreeSet<Crd>) -> Result<Manifests> {
        let output = tempfile::tempdir_in(self.helm.home())?;
        let mut args = vec![format!("--output-dir={}", output.path().display())];
        if self.server != OWN {
            args.push(format!("--kube-version={}", self.server));
        }
        let capabilities = crds.iter().flat_map(|crd| crd.capabilities());
        args.extend(capabilities.map(|api| format!("--api-versions={api}")));
        args.extend(self.args.iter().chain([&self.chart]).cloned());
        self.helm.run(&["template", "--include-crds", "--skip-tests"], &args).await?;
        let mut manifests = Manifests::default();
        for file in helm::files_in(output.path())? {
            manifests.add(&String::from_utf8_lossy(&helm::read(output.path(), file)?.1));
        }
        Ok(manifests)
    }

    /// The CRDs to supply, and the rendering with them. `plain` is the rendering with none.
    async fn foreign_crds(&self, plain: Result<Manifests>) -> (BTreeSet<Crd>, Manifests) {
        let looked_for = self.looked_for();
        let plain = match plain {
            Ok(plain) => plain,
            Err(error) if error.to_string().contains(REFUSAL) => {
                return self.demanded_crds(looked_for).await;
            }
            // Another API might lead around the broken template, and so hide it.
            Err(_) => return Default::default(),
        };
        let used = plain.foreign_crds();
        let add_ons = looked_for.into_iter().filter(|crd| crd.is_add_on()).collect::<BTreeSet<_>>();
        let offered = &(&used | &add_ons) - &plain.owned_crds();
        if offered == used {
            return (used, plain);
        }
        match self.render(&offered).await {
            Ok(guarded) => (&used | &(&guarded.foreign_crds() - &plain.owned_crds()), guarded),
            // A guarded template is broken, and the install must show that.
            Err(_) => (offered, plain),
        }
    }

    /// The same, for a chart that may refuse to render without some API groups.
    async fn demanded_crds(&self, mut crds: BTreeSet<Crd>) -> (BTreeSet<Crd>, Manifests) {
        if crds.is_empty() {
            crds = Crd::all().collect();
        }
        let Ok(mut manifests) = self.render(&crds).await else { return Default::default() };
        let groups: BTreeSet<_> = crds.iter().map(|crd| crd.group()).collect();
        for group in groups {
            let fewer = crds.iter().copied().filter(|crd| crd.group() != group).collect();
            if let Ok(rendered) = self.render(&fewer).await {
                (crds, manifests) = (fewer, rendered);
            }
        }
        (&(&crds | &manifests.foreign_crds()) - &manifests.owned_crds(), manifests)
    }

    /// The CRDs whose group is named in a file of the chart that reads the server's API versions.
    fn looked_for(&self) -> BTreeSet<Crd> {
        let Ok(dir) = self.helm.locate(&self.chart) else { return BTreeSet::new() };
        let files = helm::files_in(&dir).unwrap_or_default().into_iter();
        let templates = files.filter(|file| file.contains("templates/"));
        let mut texts: Vec<_> = templates.filter_map(|file| read_text(&dir.join(file))).collect();
        texts.retain(|text| text.contains("APIVersions") || text.contains("apiVersions.has"));
        Crd::all().filter(|crd| texts.iter().any(|text| text.contains(crd.group()))).collect()
    }
}

#[cfg(test)]
mod tests {
    use shakedown_project::Project;

    #[test]
    fn the_setup_leads_to_no_other_chart() {
        let top = tempfile::tempdir().unwrap();
        shakedown_process::write_atomically(&top.path().join("other/values.yaml"), "").unwrap();
        let words = ["helm", super::SETUP].map(String::from);
        let project = Project::read(top.path(), &[]).unwrap().used_by(&words);
        assert_eq!(project.private_sources().count(), 0);
    }
}
