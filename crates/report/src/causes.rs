//! The points of a sweep, grouped by their cause.

use std::collections::BTreeMap;

use shakedown_judge::messages::sentence;
use shakedown_model::finding::Finding;
use shakedown_model::results::CaseResult;
use shakedown_model::sweep::Point;

const MAX_REQUESTS: usize = 6;

/// The points that have one cause, or are inconclusive for one reason, each with its fault.
pub struct Cause<'a>(Vec<(&'a str, &'a Point)>);

/// The worst come first, and the inconclusive last.
pub fn causes<'a>(cases: impl IntoIterator<Item = &'a CaseResult>) -> Vec<Cause<'a>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for case in cases {
        let fault = case.info.fault.as_deref().unwrap_or_default();
        for point in case.points() {
            if let Some(reason) = point.cause.as_ref().or(point.doubt.as_ref()) {
                groups.entry(reason).or_default().push((fault, point));
            }
        }
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    for points in &mut groups {
        points.sort_by_key(|(fault, point)| (*fault, point.rank()));
    }
    groups.sort_by_key(|points| points[0].1.rank().0);
    groups.into_iter().map(Cause).collect()
}

impl Cause<'_> {
    /// The point that stands for all.
    pub fn example(&self) -> &Point {
        self.0[0].1
    }

    pub fn reason(&self) -> &str {
        let Point { cause, doubt, .. } = self.example();
        cause.as_deref().or(doubt.as_deref()).unwrap_or_default()
    }

    /// The first few failed requests, one on each line.
    pub fn requests(&self) -> String {
        let line = |(fault, point): &(&str, &Point)| {
            format!("{} ({fault}, {})", point.request, point.form)
        };
        let mut lines: Vec<_> = self.0.iter().take(MAX_REQUESTS).map(line).collect();
        if self.0.len() > MAX_REQUESTS {
            lines.push(format!("and {} more", self.0.len() - MAX_REQUESTS));
        }
        lines.join("\n")
    }

    /// The finding that reports these points. Causes that differ only in a name share one.
    pub fn finding_in<'f>(&self, findings: &[&'f Finding]) -> Option<&'f Finding> {
        let summary = sentence(self.example().cause.as_ref()?);
        let has_point = |finding: &&Finding| {
            self.0.iter().any(|(fault, point)| {
                finding.faults.iter().any(|name| name == fault)
                    && finding.objects.contains(&point.request)
            })
        };
        let candidates = findings.iter().copied().filter(has_point);
        candidates.min_by_key(|finding| !finding.says.starts_with(&summary))
    }
}
