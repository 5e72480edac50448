//! Images, charts and plain files, as data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shorthand::{allow_name, name_or_map};
use super::{FileUrl, Platform, Reference, problem_as};

const MAX_PADDING_KIB: u32 = 1 << 20;

/// An image. A bare name stands for a small generated one, which cannot be run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "ImageSpec", transform = allow_name)]
pub struct ImageSpec {
    /// The image reference, as `HOST/REPOSITORY:TAG`. With `from`, the default is the names in the archive.
    pub name: String,
    /// Additional names for the same image.
    pub also: Vec<String>,
    /// Defines the variable `digest.ID`, as `sha256:...`.
    pub id: Option<String>,
    /// Generate an index with an image for each of these, such as `linux/arm64`.
    pub platforms: Vec<String>,
    /// Add this many KiB of incompressible data to a generated image's layer.
    pub padding_kib: u32,
    /// Serve an image that Shakedown builds, such as `web` or `node`. This needs Docker.
    pub built: Option<String>,
    /// Serve a `docker save` tarball or an OCI layout, relative to the work directory.
    pub from: Option<String>,
}
name_or_map!(ImageSpec);

/// A Helm chart in a registry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ChartSpec {
    /// The chart reference, as `HOST/REPOSITORY:VERSION`.
    pub name: String,
    /// The chart's directory or package, relative to the work directory.
    pub from: String,
    /// Defines the variable `digest.ID`, as `sha256:...`.
    pub id: Option<String>,
}

/// A plain file at a URL. Give one of `text`, `from` and `chart`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct FileSpec {
    /// The file's URL, as `https://HOST/PATH`.
    pub url: String,
    /// The content itself.
    pub text: Option<String>,
    /// A file, relative to the work directory. A directory is served below the URL.
    pub from: Option<String>,
    /// A chart directory, relative to the work directory, to serve as a package.
    pub chart: Option<String>,
    /// Defines the variable `digest.ID`, as `sha256:...`.
    pub id: Option<String>,
}

/// A chart in a classic repository. Charts with the same URL share an index.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct HelmRepoSpec {
    /// The URL to pass to `helm repo add`.
    pub url: String,
    /// The chart's directory or package, relative to the work directory.
    pub from: String,
}

impl HelmRepoSpec {
    pub(super) fn problem(&self) -> Option<String> {
        problem_as::<FileUrl>(&format!("{}/index.yaml", self.url.trim_end_matches('/')))
    }
}

impl ImageSpec {
    /// Returns `name`, if set, followed by `also`.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).filter(|name| !name.is_empty()).chain(&self.also)
    }

    pub(super) fn problems(&self) -> Vec<String> {
        let name = &self.name;
        let mut problems: Vec<_> =
            self.names().filter_map(|name| problem_with_name(name)).collect();
        problems
            .extend(self.platforms.iter().filter_map(|platform| problem_as::<Platform>(platform)));
        if name.is_empty() && self.from.is_none() {
            problems.push(
                "an image needs a `name`, unless it comes `from` an archive that has one".into(),
            );
        }
        let generated = !self.platforms.is_empty() || self.padding_kib > 0;
        if count([generated, self.built.is_some(), self.from.is_some()]) > 1 {
            problems.push(format!(
                "the image `{name}` has two sources: use `built`, or `from`, or `platforms` and `padding-kib`"
            ));
        }
        if self.padding_kib > MAX_PADDING_KIB {
            problems
                .push(format!("the `padding-kib` of `{name}` may be {MAX_PADDING_KIB} at most"));
        }
        problems
    }
}

impl ChartSpec {
    pub(super) fn problems(&self) -> Vec<String> {
        problem_with_name(&self.name).into_iter().collect()
    }
}

impl FileSpec {
    pub(super) fn problems(&self) -> Vec<String> {
        let mut problems: Vec<_> = problem_as::<FileUrl>(&self.url).into_iter().collect();
        if count([&self.text, &self.from, &self.chart].map(Option::is_some)) != 1 {
            problems.push(format!(
                "the file `{}` needs exactly one of `text`, `from` and `chart`",
                self.url
            ));
        }
        problems
    }
}

fn problem_with_name(name: &str) -> Option<String> {
    match name.parse::<Reference>() {
        Ok(Reference { digest: Some(_), .. }) => Some(format!(
            "`{name}` sets a digest, but that follows from the content: give an `id` and use `digest.ID`"
        )),
        _ => problem_as::<Reference>(name),
    }
}

fn count(flags: [bool; 3]) -> usize {
    flags.into_iter().filter(|flag| *flag).count()
}
