//! Every word that `explain` knows.

use shakedown_judge::Diagnosis;
use shakedown_judge::messages::sentence;
use shakedown_judge::rules::RULES;
use shakedown_judge::tools::TOOLS;
use shakedown_model::conformance::Profiles;
use shakedown_model::pattern::regex;
use shakedown_report::GLOSSARY;

use shakedown_runner::Fault;

pub struct Word<'a> {
    pub name: &'a str,
    pub sort: &'static str,
    pub meaning: String,
}

pub fn all(profiles: &Profiles) -> Vec<Word<'_>> {
    let mut words = Vec::new();
    let mut add = |name, sort, meaning| words.push(Word { name, sort, meaning });
    for (sort, entries) in GLOSSARY.iter() {
        entries.iter().for_each(|(name, meaning)| add(name, sort, meaning.clone()));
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
            .filter(|it| !it.1.is_empty())
            .map(|(start, rest)| format!("{start}{rest}."));
        add(page.name, "fault", Vec::from_iter(lines).join("\n"));
    }
    for it in profiles.requirements() {
        let by_design =
            it.by_design.iter().map(|(tool, why)| format!("\n{tool} fails it by design: {why}"));
        let fixed =
            it.fixed_in.iter().map(|(tool, version)| format!("\nIt is fixed in {tool} {version}."));
        let remarks = String::from_iter(by_design.chain(fixed));
        add(&it.id, "requirement", format!("{}: {}{remarks}\n{}", it.level, it.says, it.ground));
    }
    for (cause, meaning) in RULES.iter().flat_map(|rule| rule.causes) {
        add(cause, "cause", meaning.to_string());
    }
    for it in Diagnosis::all() {
        add(it.name, "cause", format!("{}\n{}", it.cause, it.cure));
    }
    for it in &TOOLS.harms {
        add(&it.name, "cause", format!("{}\n{}", sentence(&it.cause), it.fix));
    }
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_meaning_has_a_markdown_link() {
        let profiles = shakedown_model::conformance::Profiles::default();
        for word in super::all(&profiles) {
            assert!(!word.meaning.contains("]("), "{}: {}", word.name, word.meaning);
        }
    }
}
