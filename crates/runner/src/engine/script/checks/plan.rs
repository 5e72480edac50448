//! Checks that a Terraform or OpenTofu plan changes nothing.

use anyhow::Result;
use serde_json::Value;
use shakedown_cluster::items;
use shakedown_model::document::plain;
use shakedown_model::outcome::CheckRecord;
use shakedown_model::registry::Reference;
use shakedown_model::step::Step;
use shakedown_scenario::EmptyPlanCheck;

use crate::engine::script::stage::Stage;
use crate::engine::script::step;

pub async fn empty(check: &EmptyPlanCheck, stage: &mut Stage<'_>) -> Result<CheckRecord> {
    let printed = &stage.step(check.step.as_deref())?.output.stdout;
    let plan = serde_json::from_str::<Value>(printed).unwrap_or_default();
    let mut failed = Vec::new();
    if plan["format_version"].is_null() {
        failed.push("the step printed no plan; make it run `show -json PLAN`".into());
    }
    for resource in items(&plan["resource_changes"]) {
        let address = plain(&resource["address"]);
        let change = &resource["change"];
        let actions: Vec<_> = items(&change["actions"])
            .map(plain)
            .filter(|action| action != "no-op" && action != "read")
            .collect();
        let mut forcing: Vec<_> = items(&change["replace_paths"]).collect();
        forcing.sort_by_cached_key(ToString::to_string);
        if forcing.is_empty() && !actions.is_empty() {
            failed.push(format!("{address}: it would {}", actions.join(" and ")));
        }
        for path in forcing {
            let [before, after] = ["before", "after"].map(|side| value_at(change, side, path));
            let same = if is_one_image(&before, &after, check.identify.as_deref(), stage).await? {
                " (one image under two names)"
            } else {
                ""
            };
            let attribute = items(path).map(plain).collect::<Vec<_>>().join(".");
            failed.push(format!(
                "{address} is replaced because {attribute} goes from {before} to {after}{same}"
            ));
        }
    }
    Ok(CheckRecord { check: "the plan is empty".into(), failed })
}

fn value_at(change: &Value, side: &str, path: &Value) -> String {
    let mut value = &change[side];
    let mut sensitive = &change[format!("{side}_sensitive")];
    for part in items(path) {
        let below = |parent| descend(parent, part);
        value = below(value);
        sensitive = if sensitive.is_boolean() { sensitive } else { below(sensitive) };
    }
    if sensitive.to_string().contains("true") { "[SECRET]".into() } else { plain(value) }
}

fn descend<'a>(parent: &'a Value, part: &Value) -> &'a Value {
    match part.as_u64() {
        Some(index) => &parent[index as usize],
        None => &parent[part.as_str().unwrap_or_default()],
    }
}

async fn is_one_image(
    before: &str,
    after: &str,
    identify: Option<&Step>,
    stage: &mut Stage<'_>,
) -> Result<bool> {
    if let (Ok(before), Ok(after)) = (before.parse::<Reference>(), after.parse::<Reference>())
        && before.is_same_image(&after)
    {
        return Ok(true);
    }
    let Some(identify) = identify else { return Ok(false) };
    let mut identities = Vec::new();
    for name in [before, after] {
        stage.vars.set("value", name);
        let output = step::prepare(identify, stage.script, stage.world, &stage.vars)?
            .run(stage.world)
            .await?
            .output;
        identities.push(
            output
                .succeeded()
                .then(|| output.stdout.trim().to_string())
                .filter(|text| !text.is_empty()),
        );
    }
    Ok(identities[0].is_some() && identities[0] == identities[1])
}
