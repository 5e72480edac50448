//! The page of rules, variants and faults, from their own files and from recorded snapshots.

use indexmap::IndexMap;
use shakedown_faults::{Fault, Page, When};
use shakedown_judge::Diagnosis;
use shakedown_judge::rules::{RULES, Rule};
use shakedown_model::outcome::Outcome;
use shakedown_model::verdict::Verdict;
use shakedown_runner::suite::SuiteCase;
use shakedown_scenario::Case;
use similar::TextDiff;

use super::{cases_in, ensure_parts, fenced, read};
use crate::sandbox::ROOT;

/// For each fault or variant: a scenario, its subject that is exposed, and the one that survives.
const EXAMPLES: &[(&str, &str, &str, &str)] = &[
    ("crd-delay", "crds-then-objects", "no-wait", "wait-established"),
    ("webhook-delay", "webhook-pod-not-ready", "no-wait", "rollout-status"),
    ("service-account-delay", "default-service-account", "no-wait", "wait-for-account"),
    ("namespace-stuck", "namespace-used-again", "no-wait", "wait"),
    ("apiservice-down", "namespace-with-apiservice-down", "delete", "apiservice-first"),
    ("stale-discovery", "stale-discovery-cache", "short-name", "plural"),
    ("controller-delay", "wait-before-any-pod", "by-label", "rollout-status"),
    ("deletion-delay", "crd-still-terminating", "no-wait", "wait"),
    ("webhook-lag", "webhook-late-after-rollout", "rollout-status", "dry-run-probe"),
    ("discovery-lag", "established-and-not-listed", "wait-established", "retry"),
    ("air-gap", "init-image-ignores-mirror", "written-out", "from-the-value"),
    ("mirror-forms", "mirror-path-cut", "host-only", "whole-value"),
    ("pull-secret", "hook-lacks-pull-secret", "forgotten", "given"),
    ("rule", "service-selects-no-pod", "old-label", "same-label"),
    ("pod-security", "hook-breaks-pod-security", "forgotten", "given"),
    ("quota", "no-requests-under-quota", "none", "given"),
    ("openshift", "openshift-uid", "left-out", "set-to-null"),
    ("namespace-admin", "namespaced-install", "ignores-the-value", "follows-the-value"),
    ("long-name", "long-release-name", "cut-at-63", "room-for-the-suffix"),
    ("second-release", "second-release", "release", "release-and-namespace"),
    ("gitops", "gitops-secret", "lookup-alone", "value-first"),
    ("reuse-values", "reuse-values", "plain", "in-parentheses"),
    ("helm-test", "helm-test", "curl", "wget"),
    ("uninstall", "hooks-outlive-uninstall", "default-policy", "deleted-on-success"),
    ("rollback", "rollback-claim", "copied", "left-out"),
    ("pods-lost", "webhook-blocks-itself", "covers-itself", "exempts-itself"),
    ("gateway", "tag-moves-between-pulls", "by-tag", "by-digest"),
    ("file", "damaged-chart-index", "emptied", "update-first"),
    ("setting", "secret-key-missing", "wrong-key", "right-key"),
    ("action", "upgrade-keeps-old-crd", "helm-alone", "crds-first"),
    ("api-error", "helm-quota-conflict", "default-flags", "client-side"),
    ("api-lost-answer", "create-in-a-loop", "create", "apply"),
    ("api-conflict", "read-then-replace", "replace", "patch"),
    ("watch-cut", "watch-ends-early", "get-watch", "wait"),
    ("interrupt", "helm-killed", "sigkill", "uninstall-if-pending"),
    ("registry-throttle", "throttled-once", "crane", "crane"),
    ("registry-unavailable", "unavailable", "once", "retry"),
    ("registry-reset", "reset", "once", "retry"),
    ("registry-truncate", "truncated", "once", "retry"),
    ("registry-redirect", "redirect", "stay", "follow"),
    ("gateway-error", "piped-download", "pipe", "file"),
    ("twice", "second-install", "install", "upgrade"),
    ("upgrade", "stored-version", "dropped", "kept"),
];
/// The one fault whose example may lack a snapshot. Recording it takes several kind clusters.
const NOT_RECORDED: &str = "helm-test";
const MAX_OUTPUT_LINES: usize = 4;

fn causes<'a>(causes: impl Iterator<Item = &'a (&'a str, &'a str)>) -> String {
    let list: String = causes.map(|(cause, text)| format!("- `{cause}`: {text}\n")).collect();
    if list.is_empty() { list } else { list + "\n" }
}

/// A rule's first bad example, with what is reported for it. `None` if only a fault applies the rule.
fn rule_entry(rule: &Rule) -> Option<(&str, String)> {
    let level = format!("{:?}", rule.level?).to_lowercase();
    let directory = format!("crates/judge/{}", rule.directory());
    let bad = read(&format!("{directory}/bad.yaml"));
    let (_, found) = &rule.apply_to_examples(&bad).unwrap()[0];
    let violation = &found.violations[0];
    let example = bad.lines().skip_while(|line| !line.starts_with(' '));
    let example: Vec<_> = example.map_while(|line| line.strip_prefix("  ")).collect();
    let entry = format!(
        "Level: {level}. More examples: [bad](../{directory}/bad.yaml), [good](../{directory}/good.yaml).\n\n{}{}\n{}\nFix: {}\n",
        causes(rule.causes.iter()),
        fenced("yaml", &example.join("\n")),
        fenced("text", &violation.message),
        violation.fix
    );
    Some((rule.id, entry))
}

/// Substitutes the variables that are known before the run.
fn fill(case: &Case, text: &str) -> String {
    let settings = case.script.faults.iter().flat_map(|fault| match fault {
        Fault::Setting(values) => Some(values),
        _ => None,
    });
    let variables = settings.chain([&case.vars, &case.script.vars]).flatten();
    let filled = variables.fold(text.to_owned(), |text, (name, value)| {
        text.replace(&format!("${{{{ {name} }}}}"), value)
    });
    format!("{}\n", filled.trim_end())
}

/// The tools of a case, and the commands that it runs under its fault.
fn commands(case: &Case) -> String {
    let own = &case.script.steps;
    let phases = case.script.faults[0].phases(own);
    let extra = |when| phases.iter().filter(move |phase| phase.when == when);
    let extra = |when| extra(when).flat_map(|phase| phase.steps.iter());
    let steps = extra(When::Before).chain(own).chain(extra(When::After));
    let lines = steps.chain(&case.script.afterwards).filter_map(|step| {
        let command = step.run.as_ref().or(step.sh.as_ref())?.trim_end();
        let attempts = step.attempts.map(|count| format!("  # up to {count} attempts"));
        Some(format!("{command}{}", attempts.unwrap_or_default()))
    });
    let tools = case.tools.iter().filter(|(tool, _)| *tool != "kubernetes");
    let tools = tools.map(|(tool, version)| format!("# {tool} {version}\n"));
    tools.chain(lines.map(|line| fill(case, &line))).collect()
}

/// The changes to the scenario's files, and then all of its commands.
fn diff(bad: &Case, good: &Case) -> String {
    let lines = |old: &str, new: &str, context| {
        let diff = TextDiff::from_lines(old, new);
        let changes = diff.grouped_ops(context).concat();
        let changes = changes.iter().flat_map(|operation| diff.iter_changes(operation));
        changes.map(|change| format!("{}{}", change.tag(), change.value())).collect::<String>()
    };
    let mut text = String::new();
    for (path, file) in &bad.script.files {
        let changes = lines(&fill(bad, file), &fill(good, &good.script.files[path]), 3);
        if !changes.is_empty() {
            text += &format!(" # {path}\n{changes}\n");
        }
    }
    let (old, new) = (commands(bad), commands(good));
    if old == new {
        assert!(!text.is_empty(), "{} and {} look the same", bad.id, good.id);
        text.extend(old.lines().map(|line| format!(" {line}\n")));
    }
    text + &lines(&old, &new, old.len())
}

fn error(outcome: Outcome) -> String {
    let mut run = outcome.faulted.unwrap();
    if run.checks.iter().any(|check| !check.failed.is_empty()) {
        run.steps.clear();
    }
    let text = run.error_text();
    let mut lines: Vec<_> = text.lines().collect();
    if lines.len() > MAX_OUTPUT_LINES {
        lines.splice(MAX_OUTPUT_LINES - 1.., ["..."]);
    }
    lines.join("\n")
}

/// The entry of a fault, and whether that is a variant.
fn fault_entry(page: &Page, cases: &[SuiteCase]) -> (String, bool) {
    let example = EXAMPLES.iter().find(|example| example.0 == page.name);
    let (_, scenario, bad, good) =
        example.unwrap_or_else(|| panic!("add `{}` to EXAMPLES in {}", page.name, file!()));
    // The last case that needs no Docker has the newest tools.
    let find = |subject: &str, verdict| {
        let cases = cases.iter().filter(|entry| entry.case.scenario == *scenario);
        let cases = cases.filter(|entry| entry.case.subject == subject).map(|entry| {
            (entry, entry.snapshot().unwrap().map(|text| Outcome::from_yaml(&text).unwrap()))
        });
        let fitting = cases.filter(|(_, outcome)| match outcome {
            Some(outcome) => outcome.verdict == verdict,
            None => page.name == NOT_RECORDED,
        });
        let found = fitting.max_by_key(|(entry, _)| !entry.case.cluster.needs_docker());
        found.unwrap_or_else(|| panic!("no snapshot of {scenario}/{subject} is {verdict}"))
    };
    let (bad, outcome) = find(bad, Verdict::Exposed);
    let (good, _) = find(good, Verdict::Survives);
    let fault = &bad.case.script.faults[0];
    assert!(!bad.case.story.remedy.is_empty(), "{scenario} has no remedy");

    let how = page.how.replace("](#", "](faults.md#").replace("[below]", "[how faults work]");
    let mut sentences = vec![format!("{how}.")];
    if page.fires_when.is_empty() {
        sentences.push(format!("A scenario writes this as `{}`.", fault.name()));
    } else {
        assert_eq!(fault.name(), page.name);
    }
    sentences.push(match page.applies_if {
        "" => "Only scenarios have it.".into(),
        condition => format!("`check` tries it if the command {condition}."),
    });
    let rules = RULES.iter().filter(|rule| rule.id == page.name);
    let entry = format!(
        "{}\n\n{}[Example](../{}): {}.\n\n{}\n{}\nFix: {}\n",
        sentences.join(" "),
        causes(page.causes.iter().chain(rules.flat_map(|rule| rule.causes))),
        bad.file.strip_prefix(ROOT).unwrap().display(),
        bad.case.story.title,
        fenced("diff", &diff(&bad.case, &good.case)),
        outcome.map_or("This example has not been run.\n".into(), |outcome| fenced(
            "text",
            &error(outcome)
        )),
        bad.case.story.remedy
    );
    (entry, fault.is_variant())
}

fn diagnoses() -> String {
    let mut meanings = IndexMap::<_, Vec<_>>::new();
    for diagnosis in Diagnosis::all() {
        meanings.entry(diagnosis.name).or_default().push(diagnosis.cause);
    }
    let rows = meanings.iter().map(|(name, all)| format!("| `{name}` | {} |\n", all.join("<br>")));
    format!("| Cause | Meaning |\n|---|---|\n{}", rows.collect::<String>())
}

#[test]
fn every_rule_variant_and_fault_has_an_example_its_output_and_a_fix() {
    let cases = [cases_in("scenarios"), cases_in("examples/faults")].concat();
    let rules: Vec<_> = RULES.iter().copied().filter_map(rule_entry).collect();
    let mut variants = Vec::new();
    let mut faults = Vec::new();
    for page in Fault::pages() {
        let (entry, is_variant) = fault_entry(&page, &cases);
        let list = if is_variant { &mut variants } else { &mut faults };
        list.push((page.name, entry));
    }
    assert_eq!(variants.len() + faults.len(), EXAMPLES.len(), "an example has no fault");

    let mut index = String::new();
    let mut parts = vec![("causes", diagnoses())];
    for (part, mut entries) in [("rules", rules), ("variants", variants), ("faults", faults)] {
        entries.sort();
        let links: Vec<_> = entries.iter().map(|(name, _)| format!("[{name}](#{name})")).collect();
        index += &format!("- **The {part}:** {}\n", links.join(", "));
        let sections = entries.iter().map(|(name, entry)| format!("### {name}\n\n{entry}"));
        parts.push((part, sections.collect::<Vec<_>>().join("\n")));
    }
    parts.push(("index", index));
    ensure_parts("docs/rules.md", &parts);
}
