//! Reads the error with which Helm gives up rendering a chart.

use shakedown_model::pattern::regex;

const MAX_DETAIL_WORDS: usize = 6;

/// A template that cannot be rendered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TemplateError {
    /// The template that failed and those that included it, innermost first, each with its line.
    /// A path starts with the chart's name.
    pub frames: Vec<(String, usize)>,
    /// For invalid YAML, the line of the rendered text, if Helm gives one. The one frame then has line 1.
    pub rendered_line: Option<usize>,
    /// The expression that failed, or the start of the chart's own message. It may be empty.
    cause: String,
}

impl TemplateError {
    /// Finds the error in the output of Helm 3 or 4.
    pub fn of(output: &str) -> Option<Self> {
        if let Some(found) = regex(r"YAML parse error on (\S+?/templates/\S+):").captures(output) {
            let line = regex(r"yaml: line (\d+):").captures(output);
            let rendered_line = line.and_then(|line| line[1].parse().ok());
            let frames = vec![(found[1].into(), 1)];
            return Some(Self { frames, rendered_line, cause: String::new() });
        }
        if !regex(r#"(?:parse|execution) error (?:at|in) |executing \\?""#).is_match(output) {
            return None;
        }
        // Below `tpl`, a line number is that of a value.
        let output = output.split("error calling tpl").next()?;
        let frame = regex(r"([\w.+-]+(?:/charts/[\w.+-]+)*/templates/[^\s:()]+):(\d+)");
        let mut frames: Vec<_> = frame
            .captures_iter(output)
            .filter_map(|found| Some((found[1].to_owned(), found[2].parse().ok()?)))
            .collect();
        frames.reverse();
        let cause = regex(r"execution error at \([^)]*\):\s*(.*)| at <(.+?)>:")
            .captures_iter(output)
            .last()
            .and_then(|found| found.get(1).or(found.get(2)))
            .map_or("", |cause| cause.as_str());
        // A message may quote a version.
        let words = cause
            .split(|c: char| !(c.is_alphanumeric() || "._".contains(c)))
            .map(|word| word.trim_matches('.'))
            .filter(|word| !word.is_empty() && !regex(r"^v?\d").is_match(word));
        let cause = words.take(MAX_DETAIL_WORDS).collect::<Vec<_>>().join("-");
        (!frames.is_empty()).then_some(Self { frames, rendered_line: None, cause })
    }

    /// What tells this error from another in an id. It has no line number.
    pub fn detail(&self) -> String {
        format!("{}/{}", self.frames[0].0, self.cause).trim_end_matches('/').into()
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::syntax(
        "Error: parse error at (web/templates/a.yaml:4): missing value for if",
        4,
        "web/templates/a.yaml"
    )]
    #[case::invalid_yaml(
        "Error: YAML parse error on web/templates/a.yaml: error converting YAML to JSON: yaml: line 9: did not find expected key",
        1,
        "web/templates/a.yaml"
    )]
    #[case::required_in_a_subchart(
        "Error: execution error at (web/charts/db/templates/a.yaml:3:4): db.token is required since 1.2.0",
        3,
        "web/charts/db/templates/a.yaml/db.token-is-required-since"
    )]
    #[case::a_helper_under_helm_3(
        r#"Error: template: web/templates/a.yaml:3:12: executing "web/templates/a.yaml" at <include "x" .>: error calling include: template: web/templates/_h.tpl:2:5: executing "x" at <.Values.a.b>: nil pointer evaluating interface {}.b"#,
        2,
        "web/templates/_h.tpl/Values.a.b"
    )]
    #[case::a_helper_under_helm_4(
        "Error: web/templates/a.yaml:3:12\n  executing \"web/templates/a.yaml\" at <include \"x\" .>:\n    error calling include:\nweb/templates/_h.tpl:2:5\n  executing \"x\" at <.Values.a.b>:\n    nil pointer evaluating interface {}.b",
        2,
        "web/templates/_h.tpl/Values.a.b"
    )]
    #[case::a_value_that_is_a_template(
        r#"Error: template: web/templates/a.yaml:7:3: executing "web/templates/a.yaml" at <tpl .Values.t .>: error calling tpl: error during tpl function execution for "{{ .a.b }}": template: web/templates/a.yaml:1:5: executing "web/templates/a.yaml" at <.a.b>: nil pointer"#,
        7,
        "web/templates/a.yaml/tpl-Values.t"
    )]
    fn the_failing_template_is_named(
        #[case] output: &str,
        #[case] line: usize,
        #[case] detail: &str,
    ) {
        let error = TemplateError::of(output).unwrap();
        assert_eq!((error.frames[0].1, &*error.detail()), (line, detail));
    }

    #[test]
    fn invalid_yaml_has_its_rendered_line() {
        let output = "YAML parse error on a/templates/b.yaml: error converting YAML to JSON: yaml: line 9: x";
        assert_eq!(TemplateError::of(output).unwrap().rendered_line, Some(9));
    }

    #[test]
    fn a_mere_mention_is_no_error() {
        assert_eq!(TemplateError::of("web/templates/a.yaml:3: TODO"), None);
    }
}
