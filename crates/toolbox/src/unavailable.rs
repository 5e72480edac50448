//! Why a tool is unavailable, and how to get it.

/// A tool or a version that the lock cannot supply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unavailable {
    /// The lock has no such name.
    #[error("unknown tool `{name}`; {}use your own with `--tool {name}=PATH`", suggest(.nearest))]
    UnknownTool {
        /// The tool.
        name: String,
        /// The most similar name in the lock.
        nearest: Option<String>,
    },
    /// The lock has other versions only.
    #[error(
        "{name} {version} is not locked (locked versions: {}); add it with `shakedown tools lock \
         {name}@{version}`, or use your own with `--tool {name}=PATH`",
        .locked.join(", ")
    )]
    UnknownVersion {
        /// The tool.
        name: String,
        /// The requested version.
        version: String,
        /// The versions in the lock.
        locked: Vec<String>,
    },
    /// The lock knows the tool, but no package holds it.
    #[error(
        "{name} has no locked version; name one as {name}@VERSION, or use your own with `--tool {name}=PATH`"
    )]
    NoPackage {
        /// The tool.
        name: String,
    },
    /// The lock has nothing for this machine.
    #[error(
        "{name} is not locked for {platform}: Shakedown's own lock covers Linux on x86-64. \
         Pin it with `shakedown tools lock`, or use your own with `--tool {name}=PATH`"
    )]
    Platform {
        /// The tool.
        name: String,
        /// This machine's platform.
        platform: String,
    },
}

fn suggest(nearest: &Option<String>) -> String {
    nearest.as_ref().map(|name| format!("did you mean `{name}`? If not, ")).unwrap_or_default()
}
