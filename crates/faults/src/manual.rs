//! One entry for each name of a fault, for the manual and for `explain`.

use crate::probe::Probe;

/// The manual's entry for one fault.
#[derive(Clone, Copy, Debug, Default)]
pub struct Page {
    /// The name in `--fault` or in a scenario.
    pub name: &'static str,
    /// How the fault is injected.
    pub how: &'static str,
    /// Ends the sentence "It fires when". Empty if only `check` has this name.
    pub fires_when: &'static str,
    /// Ends the sentence "`check` tries it if the command". Empty if only scenarios have this name.
    pub applies_if: &'static str,
    /// Each cause that only this fault reports, with its meaning.
    pub causes: &'static [(&'static str, &'static str)],
}

/// Merges the probes of `check` into the pages of the fault kinds.
pub(crate) fn with_probes<F>(mut pages: Vec<Page>, probes: &[Probe<F>]) -> Vec<Page> {
    for probe in probes {
        match pages.iter_mut().find(|page| page.name == probe.name) {
            Some(page) => page.applies_if = probe.applies_if,
            None => pages.push(Page {
                name: probe.name,
                how: probe.effect,
                applies_if: probe.applies_if,
                ..Page::default()
            }),
        }
    }
    pages
}
