//! Finds where in the user's files a finding is.

use shakedown_judge::findings::Draft;
use shakedown_judge::{Cause, Judgement};
use shakedown_model::journal::ApiRequest;
use shakedown_project::chart::Templates;

use super::checker::Checker;

impl Checker<'_> {
    /// The template of the object, if a rule or the server rejects that. Otherwise the line that sent the request.
    pub(super) fn place(&self, draft: &Draft, judgement: &Judgement) -> Option<String> {
        let attempts = judgement.runs.attempts.iter().map(|attempt| &*attempt.run);
        let runs = judgement.control().into_iter().chain(attempts);
        let request = draft.request.as_ref();
        let line =
            request.and_then(|request| request.detail.sender.as_deref()).and_then(|sender| {
                let senders: Vec<_> = runs.clone().map(|run| run.senders()).collect();
                self.scripts.place_of(sender, &senders)
            });
        // A race, or the harm of one failed request, is fixed in the command.
        if judgement.criteria.is_delay || judgement.criteria.point.is_some() {
            return line;
        }
        let Some(object) = draft.finding.objects.first() else { return line };
        // So is a failure on top of an earlier run in which the server rejected nothing.
        if matches!(judgement.cause(), Some(Cause::SecondRunFails | Cause::UpgradeFails))
            && request
                .is_some_and(|request| request.changed_an_object() && request.label() == *object)
        {
            return line;
        }
        let requests = runs.flat_map(|run| run.own_requests());
        let writes_object = |request: &&ApiRequest| {
            request.is_write() && [request.label(), request.object().short()].contains(object)
        };
        let Some(write) = requests.clone().find(writes_object) else { return line };
        Templates::of(requests).place(self.project.root(), write, &draft.container).or(line)
    }
}
