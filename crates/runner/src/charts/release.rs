//! The name and the namespace under which a chart is installed.

use shakedown_project::chart::{Chart, Ct};

/// Not `default`, so that a template that hard-codes that one shows.
const NAMESPACE: &str = "chart-test";
/// As under chart-testing, the name contains the chart's and differs from it, so the usual `fullname` helper gives the release's name.
const SUFFIX: &str = "-ci";
/// With the suffix, this fits Helm's limit of 53.
const MAX_STEM_LEN: usize = 50;
const FORMER_MAX_LEN: usize = 40;

/// A Helm release.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    /// Its name.
    pub name: String,
    /// Its namespace.
    pub namespace: String,
    /// The name that Shakedown 0.1 gave it, which old ids of findings contain.
    pub former_name: String,
    /// The namespace that Shakedown 0.1 gave it.
    pub former_namespace: String,
}

impl Release {
    /// `namespace` is that of the command line.
    pub(super) fn of(chart: &Chart, ct: &Ct, namespace: Option<&str>) -> Self {
        let plain = chart.name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let stem = |most: usize| plain[..plain.len().min(most)].trim_matches('-').to_owned();
        Self {
            name: ct.release_name().map_or_else(|| stem(MAX_STEM_LEN) + SUFFIX, String::from),
            namespace: namespace.or(ct.namespace()).unwrap_or(NAMESPACE).into(),
            former_name: stem(FORMER_MAX_LEN),
            former_namespace: "default".into(),
        }
    }
}
