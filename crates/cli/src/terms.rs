//! Every term that `explain` defines.

use shakedown_judge::Diagnosis;
use shakedown_judge::messages::sentence;
use shakedown_judge::rules::RULES;
use shakedown_judge::tools::TOOLS;
use shakedown_model::conformance::Profiles;
use shakedown_model::pattern::regex;
use shakedown_report::GLOSSARY;

use shakedown_runner::Fault;

pub struct Term<'a> {
    pub name: &'a str,
    pub category: &'static str,
    pub meaning: String,
}

pub fn all(profiles: &Profiles) -> Vec<Term<'_>> {
    let mut terms = Vec::new();
    let mut add = |name, category, meaning| terms.push(Term { name, category, meaning });
    for (category, entries) in GLOSSARY.iter() {
        for (name, meaning) in entries {
            add(name, category, meaning.clone());
        }
    }
    // The text of a fault is written for its row in the manual, and may link to a section there.
    let link = regex(r"\[[^\]]*\]\((#[\w-]+)\)");
    for page in Fault::pages() {
        let how = link.replace_all(page.how, "docs/faults.md$1");
        let parts = [
            ("", &*how),
            ("It fires when ", page.fires_when),
            ("`check` tries it if the command ", page.applies_if),
        ];
        let lines = parts
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(start, rest)| format!("{start}{rest}."));
        add(page.name, "fault", lines.collect::<Vec<_>>().join("\n"));
        for (cause, meaning) in page.causes {
            add(cause, "cause", meaning.to_string());
        }
    }
    for requirement in profiles.requirements() {
        let by_design = requirement
            .by_design
            .iter()
            .map(|(tool, why)| format!("\n{tool} fails it by design: {why}"));
        let fixed = requirement
            .fixed_in
            .iter()
            .map(|(tool, version)| format!("\nIt is fixed in {tool} {version}."));
        let remarks: String = by_design.chain(fixed).collect();
        add(
            &requirement.id,
            "requirement",
            format!("{}: {}{remarks}\n{}", requirement.level, requirement.says, requirement.ground),
        );
    }
    for (cause, meaning) in RULES.iter().flat_map(|rule| rule.causes) {
        add(cause, "cause", meaning.to_string());
    }
    for diagnosis in Diagnosis::all() {
        add(diagnosis.name, "cause", format!("{}\n{}", diagnosis.cause, diagnosis.fix));
    }
    for harm in &TOOLS.harms {
        add(&harm.name, "cause", format!("{}\n{}", sentence(&harm.cause), harm.fix));
    }
    terms
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_meaning_has_a_markdown_link() {
        let profiles = shakedown_model::conformance::Profiles::default();
        for term in super::all(&profiles) {
            assert!(!term.meaning.contains("]("), "{}: {}", term.name, term.meaning);
        }
    }
}
