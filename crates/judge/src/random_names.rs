//! Finds the parts of object names that differ from run to run, so that no id depends on them.

use std::collections::{BTreeSet, HashMap, HashSet};

use shakedown_model::object::ObjectRef;

use crate::tools::TOOLS;
use crate::{Judgement, Record};

pub(crate) struct RandomNames {
    /// The objects that only one run has named, each with the index of that run.
    seen_once: HashMap<ObjectRef, usize>,
    random_words: HashSet<String>,
}

impl RandomNames {
    /// Compares all the runs behind `judgements`.
    pub fn of(judgements: &[&Judgement]) -> Self {
        // Each run, with the name of its fault. A control has none.
        let mut runs = Vec::<(&Record, Option<&str>)>::new();
        for Judgement { runs: own, criteria, .. } in judgements {
            let controls = own.controls.iter().map(|run| (&**run, None));
            let attempts =
                own.attempts.iter().map(|attempt| (&*attempt.run, Some(&*criteria.name)));
            for (run, fault) in controls.chain(attempts) {
                if !runs.iter().any(|(known, _)| std::ptr::eq(*known, run)) {
                    runs.push((run, fault));
                }
            }
        }
        // Under two faults, a command may well do two different things.
        let are_comparable = |a: usize, b: usize| {
            a != b && runs[a].1.zip(runs[b].1).is_none_or(|(one, other)| one == other)
        };
        let mut named_by = HashMap::<_, BTreeSet<_>>::new();
        for (index, (run, _)) in runs.iter().enumerate() {
            for object in run.requests().map(|request| request.object()) {
                if !object.name.is_empty() {
                    named_by.entry(object).or_default().insert(index);
                }
            }
        }
        let seen_once: HashMap<_, _> = named_by
            .into_iter()
            .filter(|(object, runs)| runs.len() == 1 && !TOOLS.is_history(&object.short()))
            .filter_map(|(object, runs)| Some((object, *runs.first()?)))
            .collect();

        let mut by_resource = HashMap::<_, Vec<_>>::new();
        for (object, run) in &seen_once {
            let words: Vec<_> = words(&object.namespace).chain(words(&object.name)).collect();
            by_resource.entry((&object.resource, words.len())).or_default().push((words, *run));
        }
        let mut random_words = HashSet::new();
        for alike in by_resource.values() {
            for (own, run) in alike {
                let others = alike.iter().filter(|(_, other)| are_comparable(*other, *run));
                let varying = others.map(|(other, _)| varying(own, other));
                let nearest = varying.min_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
                random_words.extend(nearest.into_iter().flatten().map(String::from));
            }
        }
        Self { seen_once, random_words }
    }

    /// `text` with a `*` for each word that is random.
    pub fn mask(&self, text: &str) -> String {
        let masked = text.split_inclusive(is_separator).map(|piece| {
            let word = piece.trim_end_matches(is_separator);
            if self.random_words.contains(word) {
                piece.replacen(word, "*", 1)
            } else {
                piece.into()
            }
        });
        masked.collect()
    }

    /// Whether one more run could show that the name of `object` is random.
    pub fn is_unconfirmed(&self, object: &ObjectRef) -> bool {
        let mut words = words(&object.namespace).chain(words(&object.name));
        self.seen_once.contains_key(object) && !words.any(|word| self.random_words.contains(word))
    }
}

fn is_separator(c: char) -> bool {
    !c.is_alphanumeric()
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(is_separator).filter(|word| !word.is_empty())
}

/// The words of `own` that differ from `other`'s. The numbers that lead up to one count too, since they may be the rest of a date.
fn varying<'a>(own: &[&'a str], other: &[&str]) -> Vec<&'a str> {
    let mut found = Vec::new();
    let mut is_next_varying = false;
    for (own, other) in own.iter().zip(other).rev() {
        is_next_varying = own != other || is_next_varying && own.parse::<u64>().is_ok();
        if is_next_varying {
            found.push(*own);
        }
    }
    found
}
