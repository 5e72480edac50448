//! Checks that running again changes nothing.

use anyhow::Result;
use serde_json::Value;
use shakedown_cluster::Api;
use shakedown_model::journal::{ApiRequest, inventory};
use shakedown_model::outcome::CheckRecord;
use shakedown_model::pattern::fits;
use shakedown_scenario::{Check, UnchangedCheck};

use crate::script::stage::Stage;
use crate::state::{managers, own_fields};

/// The objects that had been written when `steps` began, as they then were.
#[derive(Default)]
pub struct Before {
    entries: usize,
    objects: Vec<(ApiRequest, Option<Value>)>,
}

impl Before {
    pub(in crate::script) async fn take(stage: &Stage<'_>) -> Result<Self> {
        if !stage.script.checks.iter().any(|check| matches!(check, Check::Unchanged(_))) {
            return Ok(Self::default());
        }
        let journal = stage.world.journal().entries();
        let mut objects = Vec::new();
        for request in inventory::objects(&journal) {
            objects.push((request.clone(), read(request, stage).await?));
        }
        Ok(Self { entries: journal.len(), objects })
    }

    pub(super) async fn compare(
        &self,
        check: &UnchangedCheck,
        stage: &Stage<'_>,
    ) -> Result<CheckRecord> {
        let label = |request: &ApiRequest| format!("{}/{}", request.resource, request.name);
        let counts = |request: &ApiRequest| {
            !check.except.0.iter().any(|pattern| fits(pattern, &label(request)))
        };
        let (mut failed, journal) = (Vec::new(), stage.world.journal().entries());
        let managers = managers(&journal);
        for (request, before) in self.objects.iter().filter(|(request, _)| counts(request)) {
            let Some(before) = before else { continue };
            let mut fields = Vec::new();
            match read(request, stage).await? {
                None => fields.push("it is gone".into()),
                Some(now) if now["metadata"]["uid"] != before["metadata"]["uid"] => {
                    fields.push("it was made anew".into())
                }
                Some(now) => {
                    let [before, now] = [before.clone(), now].map(|it| own_fields(it, &managers));
                    differences(&before, &now, "$", &mut fields)
                }
            }
            failed.extend(fields.iter().map(|field| format!("{}: {field}", label(request))));
        }
        for request in
            inventory::objects(&journal[self.entries..]).into_iter().filter(|it| counts(it))
        {
            let mut earlier = self
                .objects
                .iter()
                .map(|(it, _)| it)
                .filter(|it| it.resource == request.resource)
                .peekable();
            let is_new = |it: &ApiRequest| {
                request.name.is_empty() || Api::path_of(it) != Api::path_of(request)
            };
            if earlier.peek().is_some() && earlier.all(is_new) {
                failed.push(format!("{}: there is one more", request.resource));
            }
        }
        Ok(CheckRecord { check: "it changes nothing that was there".into(), failed })
    }
}

async fn read(request: &ApiRequest, stage: &Stage<'_>) -> Result<Option<Value>> {
    if request.name.is_empty() {
        Ok(None)
    } else {
        stage.world.cluster()?.api().get(&Api::path_of(request)).await
    }
}

/// Names the fields alone, since their values may be secret or the time of day.
fn differences(before: &Value, now: &Value, path: &str, found: &mut Vec<String>) {
    match (before, now) {
        _ if before == now => {}
        (Value::Object(old), Value::Object(new)) => {
            for key in old.keys().chain(new.keys()).collect::<std::collections::BTreeSet<_>>() {
                differences(&before[key], &now[key], &format!("{path}.{key}"), found);
            }
        }
        _ => found.push(format!("{path} has changed")),
    }
}
