//! One entry for each name of a fault, for the manual and for `explain`.

use crate::probe::Probe;

/// What is said of one fault.
#[derive(Clone, Copy, Debug, Default)]
pub struct Page {
    /// What `--fault` or a scenario calls it.
    pub name: &'static str,
    /// How it is done.
    pub how: &'static str,
    /// Ends the sentence "It fires when". Empty if only `check` has this name.
    pub fires_when: &'static str,
    /// Ends the sentence "`check` tries it if the command". Empty if only scenarios have this name.
    pub applies_if: &'static str,
}

/// Adds to the pages of the kinds what `check` makes of them.
pub(crate) fn with_probes<F>(mut pages: Vec<Page>, probes: &[Probe<F>]) -> Vec<Page> {
    for probe in probes {
        match pages.iter_mut().find(|it| it.name == probe.name) {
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
