//! Gives SARIF what the results lack: each finding's place in the repository, and the manual's entry for its cause.

use std::path::{Path, PathBuf};

use shakedown_model::conformance::Profiles;
use shakedown_model::finding::Finding;
use shakedown_model::results::Results;
use shakedown_project::{git, repository_of, script};
use shakedown_report::sarif::{self, Location};

use crate::terms;

pub fn render(results: &Results) -> anyhow::Result<String> {
    let dir = Path::new(".").canonicalize()?;
    // This reads `OWNER/REPOSITORY/PATH@REF`.
    let workflow = std::env::var("GITHUB_WORKFLOW_REF").unwrap_or_default();
    let workflow = workflow.splitn(3, '/').nth(2).and_then(|rest| rest.split('@').next());
    let root = repository_of(&dir).unwrap_or(&dir);
    let checkout = Checkout { root, dir: &dir, workflow: workflow.map(|path| root.join(path)) };
    let locate = |finding: &Finding| {
        let case =
            results.cases.iter().find(|case| case.info.name.as_ref() == Some(&finding.check));
        checkout.locate(finding.place.as_deref(), case.map_or("", |case| &case.info.story.title))
    };
    let profiles = Profiles::default();
    let terms = terms::all(&profiles);
    let explain = |cause: &str| {
        let entries = terms.iter().filter(|term| term.name == cause);
        entries.min_by_key(|term| term.category != "cause").map(|term| term.meaning.clone())
    };
    sarif::render(results, locate, explain)
}

struct Checkout<'a> {
    root: &'a Path,
    /// The places in results are relative to this.
    dir: &'a Path,
    /// The file of the running workflow, which has the command.
    workflow: Option<PathBuf>,
}

impl Checkout<'_> {
    /// A code host shows a finding only in a file of the repository. If `place` is not in one, a file that `command` names stands in.
    fn locate(&self, place: Option<&str>, command: &str) -> Location {
        let place = place.unwrap_or("command");
        let numbered =
            place.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
        let (file, line) = numbered.unwrap_or((place, 1));
        if let Some(path) = self.path_of(file.as_ref()) {
            return (path, line.max(1));
        }
        let named = script::arguments_in(command).into_iter().map(PathBuf::from);
        let fallback = named
            .flat_map(|path| [path.join("Chart.yaml"), path.join("kustomization.yaml"), path])
            .chain(self.workflow.clone())
            .find_map(|path| self.path_of(&path))
            .or_else(|| git::tracked(self.dir, ".").iter().find_map(|path| self.path_of(path)));
        // `report` may run with no checkout.
        fallback.map_or((file.into(), line), |path| (path, 1))
    }

    /// The path from the root, if this is a file of the repository.
    fn path_of(&self, file: &Path) -> Option<String> {
        let real = self.dir.join(file).canonicalize().ok().filter(|real| real.is_file())?;
        Some(real.strip_prefix(self.root).ok()?.to_str()?.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case(Some("web/Chart.yaml:3"), "", "deploy/web/Chart.yaml", 3)]
    #[case(Some("../ci.yml:7"), "", "ci.yml", 7)]
    #[case(Some("command:2"), "sh -c 'kubectl apply -f a.yaml'", "deploy/a.yaml", 1)]
    #[case(None, "helm install app ./web", "deploy/web/Chart.yaml", 1)]
    #[case(Some("../../outside.sh:5"), "sh ../../outside.sh", "ci.yml", 1)]
    fn a_finding_is_in_a_file_of_the_repository(
        #[case] place: Option<&str>,
        #[case] command: &str,
        #[case] file: &str,
        #[case] line: u32,
    ) {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().canonicalize().unwrap().join("repository");
        for file in ["../outside.sh", "ci.yml", "deploy/a.yaml", "deploy/web/Chart.yaml"] {
            shakedown_process::write_atomically(&root.join(file), "").unwrap();
        }
        let workflow = Some(root.join("ci.yml"));
        let checkout = Checkout { root: &root, dir: &root.join("deploy"), workflow };
        assert_eq!(checkout.locate(place, command), (file.into(), line));
    }
}
