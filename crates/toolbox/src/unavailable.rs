//! Why a tool cannot be had, and how to get it.

/// A tool or a version that the lock cannot supply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unavailable {
    /// The lock has no such name.
    #[error("unknown tool `{name}`; {}bring your own with `--tool {name}=PATH`", suggest(.nearest))]
    UnknownTool { name: String, nearest: Option<String> },
    /// The lock has other versions only.
    #[error(
        "{name} {version} is not locked (these are: {}); add it with `shakedown tools lock \
         {name}@{version}`, or bring your own with `--tool {name}=PATH`",
        .locked.join(", ")
    )]
    UnknownVersion { name: String, version: String, locked: Vec<String> },
    /// The lock knows the tool, but no package holds it.
    #[error("{name} cannot be downloaded; bring your own with `--tool {name}=PATH`")]
    NoPackage { name: String },
    /// The lock has nothing for this machine.
    #[error(
        "{name} is not locked for {platform}: Shakedown's own lock covers Linux on x86-64. \
         Run it there, or bring your own with `--tool {name}=PATH`"
    )]
    Platform { name: String, platform: String },
}

fn suggest(nearest: &Option<String>) -> String {
    nearest.as_ref().map(|name| format!("did you mean `{name}`? If not, ")).unwrap_or_default()
}
