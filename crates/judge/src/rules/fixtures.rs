//! Applies each rule to its fixtures. `bad.yaml` and `good.yaml` map the name of a case to a [`Fixture`].

use std::fmt::Write;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use shakedown_model::journal::{ApiRequest, Entry};

use super::RULES;
use crate::inventory::{Inventory, Object};
use crate::{PhaseRecord, Record};

/// A run that has passed.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fixture {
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
    fn record(&self) -> Record {
        let mut record = Record::default();
        record.summary.passed = true;
        let mut inventory = Inventory::default();
        for (label, value) in self.objects.iter().chain(&self.others) {
            let (resource, name) = label.split_once('/').unwrap();
            let mut value = value.clone();
            value["metadata"]["name"] = name.into();
            if value["metadata"]["namespace"].is_null() && !resource.starts_with("cluster") {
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

#[test]
fn each_rule_rejects_its_bad_fixtures_and_accepts_its_good_ones() {
    for rule in RULES {
        let directory =
            format!("{}/src/rules/{}", env!("CARGO_MANIFEST_DIR"), rule.id.replace('-', "_"));
        let mut report = String::new();
        for file in ["bad", "good"] {
            let text = std::fs::read_to_string(format!("{directory}/{file}.yaml")).unwrap();
            let fixtures: IndexMap<String, Fixture> = shakedown_model::yaml::read(&text).unwrap();
            assert!(!fixtures.is_empty(), "{}: {file}", rule.id);
            for (name, fixture) in fixtures {
                let found =
                    rule.with(&fixture.argument).apply(&fixture.record()).unwrap_or_default();
                assert_eq!(
                    found.violations.is_empty(),
                    file == "good",
                    "{}: {name}: {found:?}",
                    rule.id
                );
                writeln!(report, "{file}: {name}").unwrap();
                for violation in found.violations {
                    let is_documented =
                        rule.causes.iter().any(|(cause, _)| *cause == violation.cause);
                    assert!(is_documented, "{}", violation.cause);
                    writeln!(report, "  {}: {}", violation.cause, violation.message).unwrap();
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
