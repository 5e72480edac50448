//! Reads a `helm install` or `helm upgrade` command line.

use indexmap::IndexSet;
use shakedown_model::journal::inventory;
use shakedown_model::step::Step;

use crate::probe::Context;

/// The flags that bear on a rendering and take a value.
const RENDERING_OPTIONS: &str = "-f --values --set --set-file --set-json --set-literal --set-string \
    --version --repo --post-renderer --post-renderer-args --username --password --ca-file --cert-file \
    --key-file --registry-config --repository-cache --repository-config";
/// Those that take none.
const RENDERING_SWITCHES: &str = "--devel --no-hooks --plain-http --insecure-skip-tls-verify \
    --pass-credentials --skip-schema-validation";
/// The other flags that take a value.
const OTHER_OPTIONS: &str = "-n --namespace -o --output -l --labels --timeout --description \
    --history-max --keyring --kube-context --kubeconfig --burst-limit --qps";

/// A command that installs or upgrades one named release.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Install {
    pub release: String,
    pub namespace: String,
    pub is_upgrade: bool,
    /// The chart, and the flags that bear on its rendering.
    pub source: Vec<String>,
}

impl Install {
    /// Returns `None` for any other command, and for one with an unknown flag that takes a value.
    pub fn parse(words: &[String]) -> Option<Self> {
        let (program, args) = words.split_first()?;
        if program.rsplit('/').next() != Some("helm") {
            return None;
        }
        let mut namespace = "default";
        let mut positional = Vec::new();
        let mut flags = Vec::new();
        let mut args = args.iter().map(String::as_str);
        while let Some(arg) = args.next() {
            if !arg.starts_with('-') {
                positional.push(arg);
                continue;
            }
            let (flag, mut value) = match arg.split_at_checked(2) {
                Some((short, rest)) if short != "--" && !rest.is_empty() => {
                    (short, Some(rest.trim_start_matches('=')))
                }
                _ => arg.split_once('=').map_or((arg, None), |(flag, value)| (flag, Some(value))),
            };
            let is_in = |list: &str| list.split(' ').any(|listed| listed == flag);
            if value.is_none() && (is_in(RENDERING_OPTIONS) || is_in(OTHER_OPTIONS)) {
                value = args.next();
            }
            if is_in("-n --namespace") {
                namespace = value?;
            } else if is_in(RENDERING_OPTIONS) || is_in(RENDERING_SWITCHES) {
                flags.push(value.map_or(flag.into(), |value| format!("{flag}={value}")));
            }
        }
        let [verb @ ("install" | "upgrade"), release, chart] = positional[..] else { return None };
        flags.insert(0, chart.into());
        Some(Self {
            release: release.into(),
            namespace: namespace.into(),
            is_upgrade: verb == "upgrade",
            source: flags,
        })
    }

    /// The chart, with the flags that say where to get it.
    pub fn chart(&self) -> impl Iterator<Item = &String> {
        let locates = |arg: &&String| matches!(arg.split('=').next(), Some("--repo" | "--version"));
        self.source.iter().take(1).chain(self.source.iter().filter(locates))
    }

    /// The command of `step`, with its variables left in place.
    pub fn of(step: &Step) -> Option<Self> {
        let line = step.run.as_ref()?.replace("${{ ", "${{").replace(" }}", "}}");
        Self::parse(&shlex::split(&line)?)
    }
}

/// The namespace and name of each release that the command leaves installed, newest first.
pub(crate) fn releases(context: &Context<'_>) -> Result<IndexSet<(String, String)>, &'static str> {
    let records = inventory::objects(context.journal).into_iter().rev();
    let mut releases: IndexSet<_> = records
        .filter_map(|request| {
            let (name, _revision) =
                request.name.strip_prefix("sh.helm.release.v1.")?.rsplit_once(".v")?;
            Some((request.namespace.clone(), name.to_owned()))
        })
        .collect();
    // Before the control has run, only the steps can tell.
    if context.journal.is_empty() {
        let installs = context.steps.iter().rev().filter_map(Install::of);
        releases.extend(installs.map(|install| (install.namespace, install.release)));
    }
    if releases.is_empty() { Err("installs no Helm release") } else { Ok(releases) }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use shakedown_model::journal::{ApiRequest, Entry};

    use super::*;

    #[rstest]
    #[case("helm install app ./chart", Some("default app ./chart"))]
    #[case("helm -n app upgrade -i --wait app . --timeout 1m", Some("app app ."))]
    #[case("/bin/helm install -nshop a b -f c --set=d=e", Some("shop a b -f=c --set=d=e"))]
    #[case("helm install a b --set ${{ x }} --devel", Some("default a b --set=${{x}} --devel"))]
    #[case("helm install a b --unknown value", None)]
    #[case("helm install --generate-name ./chart", None)]
    #[case("helm template a b", None)]
    #[case("./install.sh install a b", None)]
    fn a_command_is_read(#[case] line: &str, #[case] expected: Option<&str>) {
        let read = Install::of(&Step::run(line)).map(|install| {
            format!("{} {} {}", install.namespace, install.release, install.source.join(" "))
        });
        assert_eq!(read.as_deref(), expected);
    }

    #[test]
    fn the_chart_is_told_from_the_values_of_flags() {
        let step = Step::run("helm install --set a=b/c app repo/web --version 1.2.0 -f ci/a.yaml");
        assert!(Install::of(&step).unwrap().chart().eq(["repo/web", "--version=1.2.0"]));
    }

    #[test]
    fn each_installed_release_is_listed_once() {
        let writes = [
            ("create", "db.v1"),
            ("create", "web.v1"),
            ("create", "web.v2"),
            ("create", "gone.v1"),
            ("delete", "gone.v1"),
        ];
        let journal = writes.map(|(verb, revision)| {
            let request = ApiRequest {
                verb: verb.into(),
                resource: "secrets".into(),
                namespace: "shop".into(),
                name: format!("sh.helm.release.v1.{revision}"),
                status: 200,
                ..ApiRequest::default()
            };
            Entry::at(0, request)
        });
        let found = releases(&Context { journal: &journal, ..Context::default() }).unwrap();
        assert!(found.iter().map(|(_, name)| name).eq(["web", "db"]));
    }
}
