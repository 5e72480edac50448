//! What tells a finding from others, and where in the user's files it is.

use shakedown_judge::{Cause, Conclusion};
use shakedown_model::journal::ApiRequest;
use shakedown_project::chart::Templates;

use super::checker::Checker;
use crate::experiment::Judged;

impl Checker<'_> {
    pub(super) fn id<'a>(&self, cause: &str, parts: impl IntoIterator<Item = &'a str>) -> String {
        let parts = parts.into_iter().map(|it| format!("/{}", it.replace(" in ", "@")));
        let id = format!("{}/{cause}{}", self.name, String::from_iter(parts));
        id.replace(|c: char| c.is_whitespace() || c == '#', "-")
    }

    /// The template that `object` came from, if a condition or the server faults that. Otherwise the line that sent `request`.
    pub(super) fn place(
        &self,
        object: Option<&String>,
        container: &str,
        request: Option<&ApiRequest>,
        judged: &Judged,
    ) -> Option<String> {
        let runs = || judged.control.iter().chain(&judged.attempts).map(|run| &run.seen);
        let line = request.and_then(|it| it.detail.sender.as_deref()).and_then(|sender| {
            self.scripts.place_of(sender, &Vec::from_iter(runs().map(|it| it.senders())))
        });
        // A race is mended in the command.
        if judged.faulted().is_some_and(|run| run.faults.iter().any(|it| it.is_delay())) {
            return line;
        }
        // So is a failure on top of an earlier run in which the server refused nothing.
        let fails_on_top = matches!(
            judged.judgement.conclusion,
            Conclusion::Exposed(Cause::SecondRunFails | Cause::UpgradeFails)
        );
        if fails_on_top
            && request.is_some_and(|it| it.changed_an_object() && Some(&it.label()) == object)
        {
            return line;
        }
        let requests = runs().flat_map(|it| it.own_requests());
        let names = |it: &ApiRequest| [it.label(), format!("{}/{}", it.resource, it.object_name())];
        let write = requests
            .clone()
            .find(|it| it.is_write() && object.is_some_and(|object| names(it).contains(object)));
        let template = write
            .and_then(|write| Templates::of(requests).place(self.project.root(), write, container));
        template.or(line)
    }
}
