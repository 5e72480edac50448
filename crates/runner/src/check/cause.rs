//! Which of a fault's targets are to blame, and the words for it.

use anyhow::Result;
use indexmap::IndexSet;
use shakedown_model::journal::{Entry, Phase};

use crate::experiment::{CleanRuns, Experiment, Trial};
use crate::script::Script;
use crate::search::{self, Narrowed};

const MOST_NAMED: usize = 5;

/// The resources that lack an object, in the order of the control's writes.
fn missing(trial: &Trial) -> Vec<String> {
    let missing = trial.differences.iter().filter(|it| it.is_missing).map(|it| it.resource.clone());
    Vec::from_iter(IndexSet::<_>::from_iter(missing))
}

fn targets(journal: &[Entry], phase: Phase) -> IndexSet<String> {
    let events = journal.iter().filter_map(Entry::fault);
    events.filter(|event| event.phase == phase).map(|event| event.target.clone()).collect()
}

/// What the fault took hold of, likeliest first.
fn suspects(trial: &Trial) -> Vec<String> {
    let (journal, missing) = (&trial.last().journal, missing(trial));
    let (mut fired, released) =
        (Vec::from_iter(targets(journal, Phase::Fired)), targets(journal, Phase::Released));
    fired.sort_by_cached_key(|target| {
        // A CRD has the name of its resource, so what went missing points to the culprit.
        let position = missing.iter().position(|resource| resource == target);
        (position.unwrap_or(usize::MAX), released.contains(target), target.clone())
    });
    fired
}

/// Runs again with fewer targets held, until no fewer will break it.
pub async fn narrow(
    experiment: &Experiment<'_, Script<'_>>,
    clean: &CleanRuns,
    broken: Trial,
    name: &str,
) -> Result<Narrowed<Trial>> {
    let (fault, mut tries) = (broken.faults[0].clone(), 0);
    let try_only = |part: Vec<String>| {
        tries += 1;
        let (fault, name) = (fault.limited_to(&part), format!("{name}-narrowed-{tries}"));
        async move {
            let mut tried = experiment.trial(clean.first.clone(), fault.as_slice(), &name).await?;
            tried.compare_with(&clean.all().await);
            if tried.last().record.passed && !tried.passed() {
                tried.compare_with(&clean.vary(experiment, clean.first.began).await?);
            }
            let is_broken =
                tried.is_broken_by_fault() && tried.last().cut_short(Some(&clean.first)).is_none();
            Ok(is_broken.then_some(tried))
        }
    };
    search::narrow(suspects(&broken), broken, try_only).await
}

pub fn of_narrowed(Narrowed { targets, is_minimal, .. }: &Narrowed<Trial>) -> String {
    match &targets[..] {
        [only] => format!("only {only} needs to be late"),
        many if *is_minimal => format!("{} need to be late together", listed(many)),
        many => format!("it breaks when {} are late, and fewer may do", listed(many)),
    }
}

/// What became of the cluster, to follow the cause.
pub fn harm(trial: &Trial) -> String {
    match &missing(trial)[..] {
        [] if trial.last().record.passed => "; it exits 0, and leaves the cluster otherwise".into(),
        [] => String::new(),
        missing => format!("; objects went missing for {}", listed(missing)),
    }
}

/// How it waited for what was held, if the fault is one that waiting ends.
pub fn patience(journal: &[Entry]) -> String {
    let shown = journal.iter().filter_map(Entry::fault).filter(|it| !it.patience.is_empty());
    let shown: Vec<_> = shown.map(|it| format!("{} for {}", it.patience, it.target)).collect();
    let unmet =
        Vec::from_iter(&targets(journal, Phase::Fired) - &targets(journal, Phase::Released));
    let waited = shown.split_first().map(|(first, more)| match more.len() {
        0 => format!("it waited: {first}"),
        more => format!("it waited: {first}, and for {more} more"),
    });
    let unmet = (!unmet.is_empty())
        .then(|| format!("it did no more than in the clean run to wait for {}", listed(&unmet)));
    Vec::from_iter(waited.into_iter().chain(unmet)).join("; ")
}

/// The first few names, and how many follow.
fn listed(names: &[String]) -> String {
    let (shown, rest) = names.split_at(names.len().min(MOST_NAMED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    shown.join(", ") + &more
}
