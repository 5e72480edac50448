//! A scenario's registry configuration: content, host settings and gateway faults.
//!
//! Strings may hold `${{ variables }}`, so they stay text here and are parsed where they are used.

mod content;
mod fault;
mod git;
mod host;
mod image_name;
mod mirror;
mod reference;
mod shorthand;

pub use content::{ChartSpec, FileSpec, HelmRepoSpec, ImageSpec};
pub use fault::{GatewayAction, GatewayFault};
pub use git::GitSpec;
pub use host::HostSpec;
pub use image_name::ImageName;
pub use mirror::{Mirror, Stray};
pub use reference::{BadReference, FileUrl, Host, Platform, Reference};
use reference::{has_variable, problem_as};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the gateway serves. It refuses every host that is not named here.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RegistrySpec {
    /// Hosts that need settings, or that exist but are empty. The host of any content below is added automatically.
    pub hosts: Vec<HostSpec>,
    /// Container images and multi-platform indexes.
    pub images: Vec<ImageSpec>,
    /// Helm charts, stored as OCI artifacts.
    pub charts: Vec<ChartSpec>,
    /// Plain files, such as a chart index.
    pub files: Vec<FileSpec>,
    /// Helm charts in classic repositories.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub helm_repos: Vec<HelmRepoSpec>,
    /// Git repositories, which can be cloned but not pushed to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub git: Vec<GitSpec>,
}

impl RegistrySpec {
    /// Returns every problem that can be found without reading a file. Strings with variables are skipped.
    pub fn problems(&self) -> Vec<String> {
        let mut problems: Vec<_> = self.hosts.iter().flat_map(HostSpec::problems).collect();
        problems.extend(self.images.iter().flat_map(ImageSpec::problems));
        problems.extend(self.charts.iter().flat_map(ChartSpec::problems));
        problems.extend(self.files.iter().flat_map(FileSpec::problems));
        problems.extend(self.helm_repos.iter().filter_map(HelmRepoSpec::problem));
        problems.extend(self.git.iter().filter_map(GitSpec::problem));

        let hosts = self.hosts.iter().filter_map(|host| host.name.parse::<Host>().ok());
        let images = self.images.iter().flat_map(ImageSpec::names);
        let names = images.chain(self.charts.iter().map(|chart| &chart.name));
        let names = names.filter_map(|name| name.parse::<Reference>().ok());
        let urls = self.files.iter().filter_map(|file| file.url.parse::<FileUrl>().ok());
        let urls = urls.chain(self.git.iter().flat_map(GitSpec::location));
        let mut seen = std::collections::BTreeSet::new();
        let all = (hosts.map(|host| host.to_string()))
            .chain(names.map(|name| name.to_string()))
            .chain(urls.map(|url| url.to_string()))
            .chain(self.variables());
        for repeated in all.filter(|name| !seen.insert(name.clone())) {
            problems.push(format!("`{repeated}` is given twice; remove one"));
        }
        problems
    }

    /// Returns the names of the variables that the gateway will define, such as `digest.app`.
    pub fn variables(&self) -> Vec<String> {
        let images = self.images.iter().map(|image| &image.id);
        let charts = self.charts.iter().map(|chart| &chart.id);
        let files = self.files.iter().map(|file| &file.id);
        images.chain(charts).chain(files).flatten().map(|id| digest_variable(id)).collect()
    }
}

/// Returns the name of the variable that holds the digest of the content with this `id`.
pub fn digest_variable(id: &str) -> String {
    format!("digest.{id}")
}
