//! What an edit of a lock file means for each tool.

use anyhow::Result;

use crate::Toolbox;
use crate::lock::{Lock, Pin};

/// Two revisions of one lock file.
#[derive(Debug)]
pub struct LockChanges {
    old: Lock,
    new: Lock,
}

impl LockChanges {
    /// `None` stands for a file that does not exist.
    pub fn between(old: Option<&str>, new: Option<&str>) -> Result<Self> {
        let parse = |text: Option<&str>| text.map_or(Ok(Lock::default()), Lock::parse);
        Ok(Self { old: parse(old)?, new: parse(new)? })
    }

    /// Whether a case that now resolves `name` to `version` may have run another binary before.
    pub fn affect(&self, toolbox: &Toolbox, name: &str, version: &str) -> bool {
        let old = pins(&self.old, toolbox, name);
        let new = pins(&self.new, toolbox, name);
        // A partial version, such as `1.30`, may have meant a pin that has since been removed.
        let is_removed = |(old, _): &(&String, _)| new.iter().all(|(new, _)| new != old);
        let is_wanted = |(pinned, _): &&(&String, &Pin)| *pinned == version;
        self.old.tools.get(name) != self.new.tools.get(name)
            || old.iter().any(is_removed)
            || old.iter().filter(is_wanted).ne(new.iter().filter(is_wanted))
    }
}

/// A user's lock may pin a package that only the built-in lock links to `name`.
fn pins<'a>(lock: &'a Lock, toolbox: &Toolbox, name: &str) -> Vec<(&'a String, &'a Pin)> {
    let packages = toolbox.lock.tools.get(name).into_iter().flat_map(|tool| &tool.packages);
    let packages = packages.map(String::as_str).chain([name]);
    packages
        .filter_map(|package| lock.packages.get(toolbox.machine.name)?.get(package))
        .flatten()
        .collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn lock(default: &str, pins: &[(&str, char)]) -> String {
        let pin = |(version, digit): &(&str, char)| {
            format!("{version}: {{file: a, sha256: '{}'}}", digit.to_string().repeat(64))
        };
        let pins: Vec<_> = pins.iter().map(pin).collect();
        format!(
            "{{version: 1, tools: {{helm: {{default: {default}}}}}, packages: {{{}: {{kubernetes-helm: {{{}}}}}}}}}",
            shakedown_process::platform::Machine::current().name,
            pins.join(", ")
        )
    }

    #[rstest]
    #[case::nothing("3.1.0", &[("3.1.0", 'a'), ("3.2.0", 'b')], false)]
    #[case::another_version_added("3.1.0", &[("3.1.0", 'a'), ("3.2.0", 'b'), ("3.3.0", 'c')], false)]
    #[case::another_version_rebuilt("3.1.0", &[("3.1.0", 'a'), ("3.2.0", 'c')], false)]
    #[case::rebuilt("3.1.0", &[("3.1.0", 'c'), ("3.2.0", 'b')], true)]
    #[case::a_version_removed("3.1.0", &[("3.1.0", 'a')], true)]
    #[case::new_default("3.2.0", &[("3.1.0", 'a'), ("3.2.0", 'b')], true)]
    fn an_edit_affects_helm_3_1(
        #[case] default: &str,
        #[case] pins: &[(&str, char)],
        #[case] expected: bool,
    ) {
        let old = lock("3.1.0", &[("3.1.0", 'a'), ("3.2.0", 'b')]);
        let changes = LockChanges::between(Some(&old), Some(&lock(default, pins))).unwrap();
        let toolbox = Toolbox::at("unused").unwrap();
        assert_eq!(changes.affect(&toolbox, "helm", "3.1.0"), expected);
        assert!(!changes.affect(&toolbox, "kubectl", "1.34.3"));
    }
}
