//! Finds where in the user's files a finding is.

use std::path::{Path, PathBuf};

use shakedown_judge::findings::Draft;
use shakedown_judge::{Diagnosis, Judgement, Record, TemplateError};
use shakedown_model::journal::ApiRequest;
use shakedown_model::pattern::regex;
use shakedown_project::chart::{TemplateFiles, Templates};

use super::checker::Checker;

/// `FILE:LINE`, relative to `root`, of the template that Helm's `error` names. One of `charts` is the chart's directory.
///
/// If no file has the template, as for a packaged subchart, this is its path within the chart.
pub(crate) fn of_template_error(
    root: &Path,
    charts: impl IntoIterator<Item = impl AsRef<Path>>,
    error: &str,
) -> Option<String> {
    let TemplateError { frames, rendered_line, .. } = TemplateError::of(error)?;
    let files = TemplateFiles::new(root, charts);
    let on_disk = frames.iter().find_map(|(path, line)| Some((files.find(path)?, line)));
    let (file, line) = on_disk.unwrap_or_else(|| (PathBuf::from(&frames[0].0), &frames[0].1));
    let in_template = |rendered| {
        let template = std::fs::read_to_string(root.join(&file)).ok()?;
        Some(line_of_template(&template, rendered))
    };
    let line = rendered_line.and_then(in_template).unwrap_or(*line);
    Some(format!("{}:{line}", file.display()))
}

/// The line of `template` that gives the line `rendered`, or else an earlier one at which the two stop being in step.
fn line_of_template(template: &str, rendered: usize) -> usize {
    let changes_count = regex(
        r"\{\{-|-\}\}|\{\{.*(?:/\*|\b(?:if|range|with|define|include|template|tpl|toYaml|n?indent)\b)",
    );
    let lines: Vec<_> = template.lines().take(rendered).collect();
    let first_change = lines.iter().position(|line| changes_count.is_match(line));
    first_change.map_or(lines.len().max(1), |index| index + 1)
}

impl Checker<'_> {
    /// The template at fault, if there is one. Otherwise the line of the script.
    pub(super) fn place(&self, draft: &Draft, judgement: &Judgement) -> Option<String> {
        let attempts = judgement.runs.attempts.iter().map(|attempt| &*attempt.run);
        let runs = judgement.control().into_iter().chain(attempts);
        let sender = draft.request.as_ref().and_then(|request| request.detail.sender.as_deref());
        let line = sender.and_then(|sender| {
            let senders: Vec<_> = runs.clone().map(|run| run.senders()).collect();
            self.scripts.place_of(sender, &senders)
        });
        // A race, or the harm of one failed request, is fixed in the command.
        if judgement.criteria.is_delay || judgement.criteria.point.is_some() {
            return line;
        }
        let Some(object) = &draft.object else {
            return self.place_of_error(judgement.shown()?, &draft.detail, line);
        };
        let requests = runs.flat_map(|run| run.own_requests());
        let writes_object = |request: &&ApiRequest| {
            request.is_write() && [request.stable_object(), request.object()].contains(object)
        };
        let Some(write) = requests.clone().find(writes_object) else { return line };
        let templates = Templates::of(requests);
        templates.place(self.project.root(), write, &draft.container, &draft.detail).or(line)
    }

    /// The place that the error of `run` names, or else `line`, which is that of the last request.
    fn place_of_error(&self, run: &Record, detail: &str, line: Option<String>) -> Option<String> {
        let root = self.project.root();
        let error = run.error_output();
        let last = run.senders().pop();
        let args = || last.iter().flat_map(|sender| &sender.args).chain(&self.request.command);
        let of_kind = || {
            Diagnosis::of(error).filter(|diagnosis| diagnosis.names_kind)?;
            TemplateFiles::new(root, args()).place_of_kind(detail.rsplit('/').next()?)
        };
        of_template_error(root, args(), error)
            .or_else(of_kind)
            .or_else(|| self.scripts.place_of_shell_error(error))
            .or(line)
            .or_else(|| self.scripts.place_of_word(detail))
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case::in_step("a: 1\nb: {{ .Values.b }}\nc: d: e\nf: {{ include \"g\" . }}", 3, 3)]
    #[case::below_a_block("a:\n{{ toYaml .Values.a }}\nb: 1\nc: 2", 4, 2)]
    #[case::past_the_end("a: {{ .Values.a }}", 7, 1)]
    fn invalid_yaml_is_never_placed_below_its_cause(
        #[case] template: &str,
        #[case] rendered: usize,
        #[case] expected: usize,
    ) {
        assert_eq!(super::line_of_template(template, rendered), expected);
    }
}
