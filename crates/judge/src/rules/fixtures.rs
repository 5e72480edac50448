//! A rule's examples, for its test and its manual. `bad.yaml` and `good.yaml` map the name of a case to its objects.

use anyhow::Result;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use shakedown_model::journal::{ApiRequest, Entry};

use super::{Examination, Rule};
use crate::inventory::{Inventory, Object};
use crate::{PhaseRecord, Record};

/// A run that has passed.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Fixture {
    /// The rule's argument.
    argument: String,
    /// The objects that the subject has created, by `RESOURCE[.GROUP]/NAME`. The default namespace is `default`.
    objects: IndexMap<String, Value>,
    /// The objects that controllers have created.
    others: IndexMap<String, Value>,
    /// The server's warnings for each write of the subject.
    warnings: Vec<String>,
    /// The name of a phase that follows, and leaves all those objects.
    phase: Option<String>,
    /// What the simulation has observed.
    pods: Option<crate::Pods>,
}

impl Fixture {
    pub fn record(&self) -> Record {
        let mut record = Record::default();
        record.summary.passed = true;
        let mut inventory = Inventory { is_complete: true, ..Inventory::default() };
        for (label, value) in self.objects.iter().chain(&self.others) {
            let (resource, name) = label.split_once('/').unwrap_or_default();
            let mut value = value.clone();
            value["metadata"]["name"] = name.into();
            if value["metadata"]["namespace"].is_null() && !is_cluster_scoped(resource) {
                value["metadata"]["namespace"] = "default".into();
            }
            let is_written = self.objects.contains_key(label);
            let object = Object {
                is_written,
                fields: value.to_string().into(),
                ..Object::of(resource, &value)
            };
            if is_written {
                let mut request = ApiRequest {
                    verb: "create".into(),
                    resource: object.id.plural().into(),
                    group: resource.split_once('.').unwrap_or_default().1.into(),
                    namespace: object.id.namespace.clone(),
                    name: name.into(),
                    status: 201,
                    ..ApiRequest::default()
                };
                request.detail.warnings.clone_from(&self.warnings);
                request.detail.sets_replicas = value["spec"]["replicas"].is_number();
                request.detail.stored = Some(value.into());
                record.journal.push(Entry::at(0, request));
            }
            inventory.objects.push(object);
        }
        if let Some(name) = &self.phase {
            let end = record.journal.len();
            record.phases.push(PhaseRecord {
                name: name.clone(),
                entries: Some(end..end),
                inventory: Some(inventory.clone()),
                ..PhaseRecord::default()
            });
        }
        Record { inventory: Some(inventory), pods: self.pods.clone(), ..record }
    }
}

fn is_cluster_scoped(resource: &str) -> bool {
    let starts =
        ["apiservices", "cluster", "customresource", "mutating", "namespaces", "validating"];
    starts.iter().any(|start| resource.starts_with(start))
}

impl Rule {
    /// The directory with the rule's examples, below the crate's.
    pub fn directory(&self) -> String {
        format!("src/rules/{}", self.id.replace('-', "_"))
    }

    /// Applies the rule to each case of a `bad.yaml` or a `good.yaml`.
    pub fn apply_to_examples(&self, yaml: &str) -> Result<Vec<(String, Examination)>> {
        let fixtures: IndexMap<String, Fixture> = shakedown_model::yaml::read(yaml)?;
        let apply = |(name, fixture): (String, Fixture)| {
            (name, self.with(&fixture.argument).apply(&fixture.record()).unwrap_or_default())
        };
        Ok(fixtures.into_iter().map(apply).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use crate::rules::RULES;

    #[test]
    fn each_rule_rejects_its_bad_fixtures_and_accepts_its_good_ones() {
        for rule in RULES {
            let directory = format!("{}/{}", env!("CARGO_MANIFEST_DIR"), rule.directory());
            let mut report = String::new();
            for file in ["bad", "good"] {
                let text = std::fs::read_to_string(format!("{directory}/{file}.yaml")).unwrap();
                let cases = rule.apply_to_examples(&text).unwrap();
                assert!(!cases.is_empty(), "{}: {file}", rule.id);
                for (name, found) in cases {
                    let is_good = found.violations.iter().all(|violation| violation.is_doubtful);
                    assert_eq!(is_good, file == "good", "{}: {name}: {found:?}", rule.id);
                    writeln!(report, "{file}: {name}").unwrap();
                    for violation in found.violations {
                        let is_documented =
                            rule.causes.iter().any(|(cause, _)| *cause == violation.cause);
                        assert!(is_documented, "{}", violation.cause);
                        let label = if violation.is_doubtful { "note" } else { &violation.cause };
                        writeln!(report, "  {label}: {}", violation.message).unwrap();
                    }
                    for note in found.notes {
                        writeln!(report, "  note: {note}").unwrap();
                    }
                }
            }
            insta::with_settings!({ snapshot_path => directory, prepend_module_to_snapshot => false, omit_expression => true }, {
                insta::assert_snapshot!("output", report);
            });
        }
    }
}
