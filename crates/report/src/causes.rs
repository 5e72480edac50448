//! The points of a sweep, grouped by their cause.

use std::collections::BTreeMap;

use shakedown_model::results::CaseResult;
use shakedown_model::sweep::Point;

use crate::text::{counted, indented, plain};

const MAX_OTHERS: usize = 6;
const REPLAY: &str = "To see it again";

/// The points that have one cause, or one reason for doubt, each with its fault. The first stands for all.
pub struct Cause<'a>(Vec<(&'a str, &'a Point)>);

/// The worst come first, and doubts last.
pub fn causes<'a>(cases: impl IntoIterator<Item = &'a CaseResult>) -> Vec<Cause<'a>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for case in cases {
        let fault = case.info.fault.as_deref().unwrap_or_default();
        for point in case.swept.iter().flat_map(|swept| &swept.points) {
            if let Some(message) = point.cause.as_ref().or(point.doubt.as_ref()) {
                groups.entry(message).or_default().push((fault, point));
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
    pub fn is_doubt(&self) -> bool {
        self.0[0].1.cause.is_none()
    }

    pub fn heading(&self) -> String {
        let Point { harm, cause, doubt, .. } = self.0[0].1;
        let harm = harm.map_or("in doubt".into(), |harm| harm.to_string());
        let message = cause.as_deref().or(doubt.as_deref()).unwrap_or_default();
        format!("{harm} at {}: {message}", counted(self.0.len(), "point"))
    }

    /// What there is to say of it, under titles.
    pub fn sections(&self) -> Vec<(&'static str, String)> {
        let line = |(fault, point): &(&str, &Point)| {
            format!("{} ({fault}, {})", point.request, point.form)
        };
        let (first, others) = (self.0[0], &self.0[1..]);
        let more =
            others.len().checked_sub(MAX_OTHERS + 1).map(|count| format!("and {} more", count + 1));
        let others: Vec<_> = others.iter().take(MAX_OTHERS).map(line).chain(more).collect();
        let sections = [
            ("The request", line(&first)),
            ("What went wrong", first.1.evidence.clone()),
            ("The fix", first.1.fix.clone()),
            (REPLAY, first.1.replay.clone()),
            ("Also at", others.join("\n")),
        ];
        sections.into_iter().filter(|(_, body)| !body.is_empty()).collect()
    }

    /// The same as plain text.
    pub fn text(&self) -> String {
        let section = |(title, body): (_, String)| {
            format!("\n{title}\n{}", laid_out(title, &body, 2).trim_end())
        };
        self.heading() + &self.sections().into_iter().map(section).collect::<String>()
    }
}

/// The body of a section, indented. The later lines of a command are inside its quotes, so they stay as they are.
pub fn laid_out(title: &str, body: &str, depth: usize) -> String {
    match title {
        REPLAY => format!("{:depth$}{}\n", "", plain(body)),
        _ => indented(body, depth),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_command_of_several_lines_can_be_pasted() {
        let command = "shakedown check -- sh -c 'cat <<END\na \nEND'";
        assert_eq!(super::laid_out(super::REPLAY, command, 2), format!("  {command}\n"));
    }
}
