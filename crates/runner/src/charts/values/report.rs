//! Words the outcome of a search.

use shakedown_judge::Level;
use shakedown_judge::messages::listed;
use shakedown_model::finding::Finding;
use shakedown_model::shell;
use shakedown_values::{Defect, Kind, Outcome, Reading};

use super::{Search, VALUES};

const RENDERING_FAILS: &str = "value-breaks-template";
const REJECTED: &str = "value-breaks-object";
const VIOLATION: &str = "value-breaks-reference";
const IGNORED: &str = "value-ignored";
const DUPLICATE_KEY: &str = "duplicate-key";

/// Not yet redacted.
#[derive(Default)]
pub(crate) struct Report {
    /// Each id lacks the name of the check.
    pub findings: Vec<(Finding, Level)>,
    /// How much of the chart was reached.
    pub coverage: String,
    /// What was not, if anything.
    pub gap: Option<String>,
    /// Whether any value was tried.
    pub has_tried: bool,
    /// Whether a defect may have been missed for want of renderings.
    pub is_partial: bool,
}

impl Report {
    pub(super) fn of(outcome: &Outcome, reading: &Reading) -> Self {
        if let Some(error) = &outcome.obstacle {
            let coverage = format!("No value was tried, since `helm template` fails: {error}");
            return Self {
                gap: Some(coverage.clone()),
                coverage,
                is_partial: true,
                ..Self::default()
            };
        }
        let unrendered: Vec<_> = reading
            .templates()
            .filter(|file| !outcome.templates.contains(*file))
            .cloned()
            .collect();
        let templates = reading.templates().count();
        let planned = outcome.planned.len();
        let tried = outcome.planned.intersection(&outcome.tried).count();
        let coverage = format!(
            "The search set {tried} of {planned} candidate values, and reached {} of {templates} template files, in {} renderings.",
            templates - unrendered.len(),
            outcome.renderings
        );
        let mut gaps = Vec::new();
        if outcome.is_cut_short {
            gaps.push("The limit of renderings ended the search.".to_owned());
        }
        if !unrendered.is_empty() {
            gaps.push(format!("No object came from {}.", listed(&unrendered)));
        }
        let is_whole = gaps.is_empty() && tried == planned;
        let gap = format!("{VALUES}: {coverage} {}", gaps.join(" "));
        Self {
            findings: Vec::new(),
            gap: (!is_whole).then(|| gap.trim_end().into()),
            coverage,
            has_tried: tried > 0,
            is_partial: outcome.is_cut_short,
        }
    }

    pub(super) fn add(&mut self, search: &Search, defect: &Defect, command: &str, is_old: bool) {
        let Defect { problem, settings, place: (file, line), .. } = defect;
        let (cause, effect, advice) = match problem.kind {
            _ if problem.is_of_helm() => {
                (RENDERING_FAILS, "Helm cannot render", "Fix the template")
            }
            Kind::Violation | Kind::LeftBehind => {
                (VIOLATION, "a reference breaks in", "Use the value on both sides of the reference")
            }
            Kind::FixedDomain => {
                (IGNORED, "the default cluster domain stays in", "Use the value here too")
            }
            Kind::FixedNamespace => {
                (IGNORED, "the release's namespace stays in", "Use the value here too")
            }
            Kind::NoEffect => (IGNORED, "the value has no effect on", "Fix the template"),
            Kind::DroppedKey | Kind::RepeatedKey => (
                DUPLICATE_KEY,
                "a key is duplicated in",
                "Write the key once, with all its entries",
            ),
            Kind::Garbled => (
                REJECTED,
                "a value is printed in Go's own format in",
                "Use `toYaml`, or the `printf` verb for the value's type",
            ),
            _ if problem.is_unquoted(settings) => {
                (REJECTED, "a string loses its quotes in", "Use `quote` or `toYaml`")
            }
            _ => (REJECTED, "a strict API server rejects the object of", "Fix the template"),
        };
        let setting = &search.bases[defect.base].setting;
        let mut keys = settings.names().join("+");
        let mut flags = shell::join(settings.flags());
        if keys.is_empty() {
            keys.clone_from(&problem.detail);
            flags = "the chart's own values".into();
        }
        let template = if problem.file.is_empty() { "Chart.yaml" } else { &problem.file };
        let place = if search.chart.dir.join(file).is_file() {
            format!("{}:{line}", search.path.join(file).display())
        } else {
            format!("{}:1", search.path.join("Chart.yaml").display())
        };
        let finding = Finding {
            id: format!("{cause}/{template}/{keys}"),
            faults: vec![VALUES.into()],
            cause: cause.into(),
            objects: vec![template.into()],
            says: format!("With {flags}, {effect} {template}.\n{}", problem.message),
            place: Some(place.trim_start_matches("./").into()),
            fix: format!(
                "{advice}. If the chart does not support these values, refuse them with `fail`, `required` or values.schema.json. To reproduce:\n\n{command}"
            ),
            settings: vec![setting.clone()],
            already_there: is_old,
            ..Finding::default()
        };
        let level = if defect.is_unavoidable { Level::Finding } else { Level::Note };
        self.findings.push((finding, level));
    }
}
