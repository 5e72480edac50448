//! Renders many settings at once, and narrows each problem down to the fewest that show it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, VecDeque};

use anyhow::Result;
use serde_json::Value;
use shakedown_model::yaml;

use crate::candidates::{Candidates, NEEDS_QUOTES};
use crate::ignored::{Suspect, suspects};
use crate::problem::{Kind, Problem, drop_mounts_of_invalid_volumes, has_default_domain};
use crate::reading::{How, Reading, Use};
use crate::rendering::{Renderer, Rendering};
use crate::settings::{Origin, Path, Settings, is_empty, last_key, merge};
use crate::trials::{Batch, Planner};

/// A later base mostly repeats the first, with other values around.
const MAX_BATCHES_OF_LATER_BASE: usize = 2;

#[derive(Debug)]
pub struct Defect {
    pub problem: Problem,
    pub base: usize,
    /// Without any one of these, the problem does not show.
    pub settings: Settings,
    /// The settings of the rendering that it is compared with, if any.
    baseline: Settings,
    /// The file and line to look at.
    pub place: (String, usize),
    /// Whether no other value could be set to avoid it.
    pub is_unavoidable: bool,
}

impl Defect {
    /// Whether another version of the chart fails with the same settings.
    pub async fn is_shown_by(&self, renderer: &mut impl Renderer) -> Result<bool> {
        let Problem { kind, file, detail, .. } = &self.problem;
        let mut rendering = renderer.render(self.base, &self.settings).await?;
        if matches!(kind, Kind::NoEffect | Kind::LeftBehind | Kind::FixedNamespace) {
            let before = renderer.render(self.base, &self.baseline).await?;
            if *kind == Kind::NoEffect {
                return Ok(rendering.agrees_with(&before, file));
            }
            rendering.problems.extend(rendering.left_behind(&before, &self.settings));
        }
        Ok(rendering.problems.iter().any(|old| {
            old.is_of_helm() && old.kind != Kind::Refusal
                || (old.kind, &old.detail) == (*kind, detail)
        }))
    }
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub defects: Vec<Defect>,
    pub renderings: usize,
    /// The values that there were settings for.
    pub planned: BTreeSet<Path>,
    /// Those of them that were tried.
    pub tried: BTreeSet<Path>,
    pub templates: BTreeSet<String>,
    /// Whether the renderings ran out.
    pub is_cut_short: bool,
    /// Helm's error, if it can render none of the bases.
    pub obstacle: Option<String>,
}

/// Searches from the defaults, and then from each of the chart's `values_files`. After `budget` renderings, it only finishes the problem at hand.
pub async fn search(
    reading: &Reading,
    renderer: &mut impl Renderer,
    values_files: &[String],
    budget: usize,
) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    let mut is_started = false;
    // The first base is used for everything, and each other for what it is the first to reach.
    let mut unreached: Vec<_> = reading.uses.iter().collect();
    let bases = values_files.len() + 1;
    let read = |file: &str| yaml::read_like_helm::<Value>(reading.sources.files.get(file)?).ok();
    let defaults = read("values.yaml").unwrap_or_default();
    for base in 0..bases {
        if is_started && let Some(file) = read(&values_files[base - 1]) {
            let mut values = defaults.clone();
            merge(&mut values, file);
            let is_worth_it = |used: &&Use| {
                let has_candidate = outcome.planned.contains(&used.path)
                    || values.pointer(&used.path).is_some_and(Value::is_boolean);
                let is_new = !outcome.templates.contains(&*used.template)
                    && !used.template.ends_with("NOTES.txt");
                (has_candidate || is_new) && is_reached(used, &values, &Settings::default())
            };
            if !unreached.iter().any(is_worth_it) {
                continue;
            }
        }
        if outcome.renderings >= budget {
            outcome.is_cut_short = true;
            break;
        }
        outcome.renderings += 1;
        let unchanged = renderer.render(base, &Settings::default()).await?;
        let Rendering { values, templates, problems, .. } = &unchanged;
        let Some(values) = values else {
            let error = problems.first().map(|problem| problem.message.clone());
            outcome.obstacle = outcome.obstacle.or(error).filter(|_| !is_started);
            continue;
        };
        outcome.obstacle = None;
        outcome.templates.extend(templates.iter().cloned());
        let candidates = Candidates::new(reading, values, unchanged.input_names());
        let planner = Planner::new(&candidates);
        let is_reached = |used: &mut &Use| is_reached(used, values, &Settings::default());
        let mut uses: Vec<_> = unreached.extract_if(.., is_reached).collect();
        let mut limit = budget;
        let mut most_batches = MAX_BATCHES_OF_LATER_BASE;
        let mut ignored = Vec::new();
        if !is_started {
            is_started = true;
            ignored = suspects(&planner, &candidates);
            unreached.retain(|used| {
                let settings = planner.settings_for(used, None).filter(Settings::is_self_contained);
                settings.is_none() && !matches!(used.how, How::Refused | How::Defaulted(_))
            });
            most_batches = usize::MAX;
            uses = reading.uses.iter().collect();
            limit -= (budget / 4).min(3 * (bases - base - 1));
        }
        let (changed, others): (Vec<_>, Vec<_>) =
            uses.into_iter().partition(|used| reading.is_changed(used));
        let mut batches = [changed, others].map(|uses| planner.batches(uses.into_iter())).concat();
        batches.truncate(most_batches);
        let reported = outcome.defects.iter().map(|defect| defect.problem.clone());
        let known =
            reported.filter(|problem| !problem.is_of_helm()).chain(problems.clone()).collect();
        outcome.planned.extend(batches.iter().flatten().flat_map(|trial| trial.0.keys().cloned()));
        let mut search = Search {
            renderer,
            outcome: &mut outcome,
            candidates: &candidates,
            base,
            unchanged: &unchanged,
            limit,
            queue: batches.into(),
            seen: HashMap::from([(Settings::default(), problems.clone())]),
            known,
        };
        search.report_silent_problems();
        search.run().await?;
        for suspect in ignored {
            search.verify(suspect).await?;
        }
    }
    Ok(outcome)
}

/// The search from one base.
struct Search<'a, R> {
    renderer: &'a mut R,
    outcome: &'a mut Outcome,
    candidates: &'a Candidates<'a>,
    base: usize,
    unchanged: &'a Rendering,
    limit: usize,
    queue: VecDeque<Batch>,
    seen: HashMap<Settings, Vec<Problem>>,
    /// The problems of the base, and those that have been dealt with.
    known: Vec<Problem>,
}

impl<R: Renderer> Search<'_, R> {
    /// The install of the base has reported its other problems.
    fn report_silent_problems(&mut self) {
        for problem in &self.unchanged.problems {
            if problem.is_silent() && problem.file.starts_with("templates/") {
                let settings = Settings::default();
                let verdict = problem.is_unavoidable(&settings, false);
                self.report_at_place(problem.clone(), settings, verdict);
            }
        }
    }

    async fn verify(&mut self, suspect: Suspect<'_>) -> Result<()> {
        let Suspect { used, settings, baseline, message } = suspect;
        if self.is_spent() {
            return Ok(());
        }
        let defect = Defect {
            problem: Problem::new(Kind::NoEffect, &used.template, &used.path, &message),
            base: self.base,
            settings,
            baseline,
            place: (used.file.to_string(), *used.lines.start()),
            is_unavoidable: false,
        };
        self.outcome.renderings += 2;
        if defect.is_shown_by(self.renderer).await? {
            self.report(defect);
        }
        Ok(())
    }

    async fn run(&mut self) -> Result<()> {
        while let Some(mut batch) = self.queue.pop_front() {
            if batch.is_empty() {
                continue;
            } else if self.is_spent() {
                return Ok(());
            }
            let whole = union(&batch);
            let mut found = self.new_problems(&whole).await?.into_iter();
            // Such a problem is rarely the chart's, so it is not worth a search if there is a likely cause.
            let is_explained = |problem: &Problem| {
                let recurs = self.known.iter().any(|known| known.detail == problem.detail);
                match problem.kind {
                    Kind::Missing | Kind::Invalid => recurs || !whole.is_self_contained(),
                    Kind::Refusal | Kind::Crash => whole.has(Origin::Placeholder),
                    _ => false,
                }
            };
            let Some(problem) = found.find(|problem| !is_explained(problem)) else { continue };
            self.rank(&mut batch, &problem);
            let Some(last) = self.last_needed(&Settings::default(), &batch, &problem).await? else {
                return Ok(());
            };
            let culprit = batch[last].clone();
            let found = self.new_problems(&culprit).await?;
            // No switch excludes a well-known list or another name, so the chart must work with both.
            if found.is_empty()
                && let Some(partner) = problem.partner().filter(|partner| whole.has(*partner))
                && let Some(other) = self.last_needed(&culprit, &batch[..last], &problem).await?
                && let pair = union(&[culprit.clone(), batch[other].clone()])
                && pair.has(partner)
                && let Some(shown) = self.new_problems(&pair).await?.into_iter().next()
                && self.new_problems(&pair.without(partner)).await?.is_empty()
            {
                self.investigate(pair, shown).await?;
            }
            if found.is_empty() && problem.hides_others() {
                // It fails only beside another trial.
                let clashing = batch.extract_if(.., |trial| trial.includes(&culprit));
                self.queue.push_back(clashing.filter(|trial| *trial != culprit).collect());
            } else if found.is_empty() {
                self.known.push(problem);
            }
            self.queue.push_front(batch);
            for problem in found {
                self.investigate(culprit.clone(), problem).await?;
            }
        }
        Ok(())
    }

    /// The end of the shortest prefix of `trials` that shows `problem` on top of `given`. It is usually very short.
    async fn last_needed(
        &mut self,
        given: &Settings,
        trials: &[Settings],
        problem: &Problem,
    ) -> Result<Option<usize>> {
        let mut clean = 0;
        let mut failing = trials.len();
        while failing - clean > 1 {
            if self.is_spent() {
                return Ok(None);
            }
            let middle = (4 * clean + 1).min(usize::midpoint(clean, failing));
            let found =
                self.new_problems(&union(&[given.clone(), union(&trials[..middle])])).await?;
            if found.iter().any(|other| other.is_like(problem) || other.is_of_helm()) {
                failing = middle;
            } else {
                clean = middle;
            }
        }
        Ok(failing.checked_sub(1))
    }

    /// Reports a problem that one trial has, and keeps it out of the way of the others.
    async fn investigate(&mut self, mut settings: Settings, mut problem: Problem) -> Result<()> {
        let is_reportable = problem.kind != Kind::Refusal;
        for path in settings.clone().0.keys().filter(|_| is_reportable) {
            let mut fewer = settings.clone();
            fewer.0.remove(path);
            if let Some(same) =
                self.problems(&fewer).await?.iter().find(|own| own.is_like(&problem))
            {
                problem = same.clone();
                settings = fewer;
            }
        }
        self.outcome.tried.extend(settings.0.keys().cloned());
        let (companions, has_gaps) = self.companions(&settings, &problem);
        let is_fair = |(path, (_, origin)): (&Path, &(Value, Origin))| match origin {
            Origin::Guess => self.candidates.is_word(path),
            Origin::Placeholder => !self.candidates.has_misleading_default(path),
            _ => true,
        };
        let mut verdict = (problem.is_unavoidable(&settings, has_gaps))
            .filter(|_| problem.kind != Kind::Malformed || settings.0.iter().all(is_fair));
        let mut is_completed = false;
        if !companions.0.is_empty() && (verdict.is_some() || problem.hides_others()) {
            let found = self.problems(&union(&[settings.clone(), companions.clone()])).await?;
            if !found.iter().any(|other| other.is_like(&problem)) {
                is_completed = !found.iter().any(Problem::hides_others);
                let values = self.candidates.reading.sources.files.get("values.yaml");
                let is_documented =
                    |path: &Path| values.is_some_and(|text| text.contains(last_key(path)));
                let is_obscure = problem.is_of_helm() && !companions.0.keys().all(is_documented);
                verdict = verdict.filter(|_| is_obscure).map(|_| false);
            }
        }
        if problem.is_unquoted(&settings) {
            // One such note will do, and the entries are still to be tried.
            let all = self.queue.iter_mut().flatten().flat_map(|trial| trial.0.values_mut());
            for (value, _) in all.filter(|(_, origin)| *origin == Origin::Entries) {
                *value = serde_json::from_str(&value.to_string().replace(NEEDS_QUOTES, "\"b\""))?;
            }
        }
        if problem.hides_others() {
            // They get batches of their own, since no rule is applied to one with a guess.
            let mut completed = Vec::new();
            for batch in &mut self.queue {
                let affected = batch.extract_if(.., |trial| trial.includes(&settings));
                let curable = affected.filter(|trial| is_completed && !trial.includes(&companions));
                completed.push(curable.map(|trial| union(&[companions.clone(), trial])).collect());
            }
            self.queue.extend(completed);
            self.queue.retain(|batch| !batch.is_empty());
        } else {
            self.known.push(problem.clone());
        }
        self.report_at_place(problem, settings, verdict);
        Ok(())
    }

    fn report_at_place(&mut self, problem: Problem, settings: Settings, verdict: Option<bool>) {
        if let Some(is_unavoidable) = verdict
            && let Some(place) = self.place(&settings, &problem)
        {
            let baseline = Settings::default();
            let base = self.base;
            self.report(Defect { problem, base, settings, baseline, place, is_unavoidable });
        }
    }

    /// Keeps one defect of each cause: the surest, and then the one with the fewest settings.
    fn report(&mut self, new: Defect) {
        let has_same_cause = |old: &&mut Defect| {
            let is_nested =
                old.settings.includes(&new.settings) || new.settings.includes(&old.settings);
            let has_same_settings = old.settings.names() == new.settings.names();
            has_same_settings
                && (!new.settings.0.is_empty()
                    || old.problem.kind == Kind::RepeatedKey
                        && new.problem.kind == Kind::RepeatedKey)
                || is_nested
                    && (old.problem.kind, &old.problem.detail)
                        == (new.problem.kind, &new.problem.detail)
                || old.problem.is_like(&new.problem) && old.place == new.place
        };
        let rank = |defect: &Defect| (!defect.is_unavoidable, defect.settings.0.len());
        match self.outcome.defects.iter_mut().find(has_same_cause) {
            Some(old) if rank(&new) < rank(old) => *old = new,
            Some(_) => {}
            None => self.outcome.defects.push(new),
        }
    }

    /// Fillings for the empty values that may be behind `problem`, and whether there are more that we cannot fill.
    fn companions(&self, settings: &Settings, problem: &Problem) -> (Settings, bool) {
        let base = self.candidates.base;
        let mut companions = Settings::default();
        let mut has_gaps = false;
        let may_have_gaps = (problem.is_of_helm() || problem.is_of_server())
            && !matches!(problem.kind, Kind::Scope | Kind::UnknownField | Kind::RemovedApi)
            || problem.kind == Kind::Violation;
        if !may_have_gaps {
            return (companions, has_gaps);
        }
        for used in self.uses_behind(problem) {
            let is_exact = problem.line.is_some();
            if used.path.is_empty()
                || used.path.contains('*')
                || !is_empty(settings.value_at(base, &used.path))
                || !is_reached(used, base, settings)
                || !is_exact && is_reached(used, base, &Settings::default())
            {
                continue;
            }
            match self.candidates.filling(&used.path) {
                Some((value, _)) if is_exact || used.how == How::Printed => {
                    companions.0.insert(used.path.clone(), (value, Origin::Guess));
                }
                Some((_, Origin::Entries | Origin::Renamed)) => {}
                // What is only tested cannot make the output malformed.
                _ => has_gaps |= is_exact || !problem.hides_others() || used.how == How::Dumped,
            }
        }
        (companions, has_gaps)
    }

    /// The uses on the line that failed, or else all of the template.
    fn uses_behind<'u>(&self, problem: &Problem) -> Vec<&'u Use>
    where
        Self: 'u,
    {
        let uses = self.candidates.reading.uses.iter();
        let uses = uses.filter(|used| !matches!(used.how, How::Indented | How::Defaulted(_)));
        uses.filter(|used| match problem.line {
            Some(line) => *used.file == problem.file && used.lines.contains(&line),
            None => *used.template == problem.file,
        })
        .collect()
    }

    /// Puts first the trials that are likeliest to cause `problem`, and of those the smallest.
    fn rank(&self, batch: &mut Batch, problem: &Problem) {
        let Candidates { reading, base, .. } = self.candidates;
        let uses = self.uses_behind(problem);
        let text = format!("{} {}", problem.file, problem.message).to_lowercase();
        // A value that many templates read says little of one.
        let mut readers = HashMap::<_, BTreeSet<_>>::new();
        for used in &reading.uses {
            readers.entry(&used.path).or_default().insert(&used.template);
        }
        let read: BTreeSet<_> = uses.iter().map(|used| &used.path).collect();
        let score = |(path, (value, _)): (&Path, &(Value, Origin))| {
            let is_in_text = |word: &str| word.len() > 4 && text.contains(&word.to_lowercase());
            let is_quoted = value.as_str().is_some_and(is_in_text);
            let is_named = path.split('/').any(|key| is_in_text(key.trim_start_matches("extra")));
            let rarity = if read.contains(path) { 4 + 8 / readers[path].len() } else { 0 };
            rarity + 8 * usize::from(is_quoted) + 4 * usize::from(is_named)
        };
        // The innermost branch around a line is the last.
        let branch = uses.iter().rfind(|used| used.how == How::Entered && problem.line.is_some());
        batch.sort_by_cached_key(|trial| {
            let opens = branch.is_some_and(|used| is_reached(used, base, trial));
            (!opens, Reverse(trial.0.iter().map(score).max()), trial.0.len())
        });
    }

    /// `None` if the chart's own text has no cause for the problem.
    fn place(&self, settings: &Settings, problem: &Problem) -> Option<(String, usize)> {
        let uses = self.uses_behind(problem);
        let files = &self.candidates.reading.sources.files;
        if problem.kind == Kind::FixedDomain {
            let mut own = [&*problem.file].into_iter().chain(uses.iter().map(|used| &*used.file));
            return own.find_map(|file| {
                Some((file.into(), files.get(file)?.lines().position(has_default_domain)? + 1))
            });
        }
        let is_own_namespace =
            |used: &&Use| last_key(&used.path).to_lowercase().ends_with("namespace");
        if problem.kind == Kind::FixedNamespace && uses.iter().any(is_own_namespace) {
            return None;
        }
        let second_key = || {
            let key = format!("{}:", problem.detail.rsplit('.').next()?);
            let lines = files.get(&problem.file)?.lines().zip(1..);
            let found = lines.filter(|(line, _)| line.trim_start().starts_with(&key));
            let found: Vec<_> = found.map(|(_, number)| number).collect();
            (problem.is_silent() && found.len() == 2).then(|| found[1])
        };
        // Where the new namespace is used, the chart is right.
        let is_new_namespace = |path: &str| {
            last_key(path) == "namespaceOverride" && problem.partner() == Some(Origin::Renamed)
        };
        let old_namespace = || {
            let is_fixed =
                |line: &str| line.contains(".Release.Namespace") && !line.contains(".Values");
            let index = files.get(&problem.file)?.lines().position(is_fixed)?;
            settings.0.keys().any(|path| is_new_namespace(path)).then_some(index + 1)
        };
        if let Some(line) = problem.line.or_else(second_key).or_else(old_namespace) {
            return Some((problem.file.clone(), line));
        }
        // Helm and the server do not know the line, so this takes the most specific use of a setting.
        let own = uses.iter().rev().filter(|used| {
            settings.0.contains_key(&used.path)
                && !is_new_namespace(&used.path)
                && is_reached(used, self.candidates.base, settings)
        });
        let own = own.max_by_key(|used| {
            (used.how != How::Tested, used.path.matches('/').count(), *used.file == problem.file)
        });
        let place = own.map(|used| (used.file.to_string(), *used.lines.start()));
        Some(place.unwrap_or((problem.file.clone(), 1)))
    }

    async fn new_problems(&mut self, settings: &Settings) -> Result<Vec<Problem>> {
        let mut problems = self.problems(settings).await?;
        problems.retain(|problem| !self.known.iter().any(|known| known.is_like(problem)));
        Ok(problems)
    }

    async fn problems(&mut self, settings: &Settings) -> Result<Vec<Problem>> {
        if !self.seen.contains_key(settings) {
            let mut rendering = self.renderer.render(self.base, settings).await?;
            rendering.problems.extend(rendering.left_behind(self.unchanged, settings));
            rendering.problems.retain(|problem| !problem.is_ours(settings));
            drop_mounts_of_invalid_volumes(&mut rendering.problems);
            self.outcome.renderings += 1;
            self.outcome.templates.extend(rendering.templates);
            if !rendering.problems.iter().any(Problem::is_of_helm) {
                self.outcome.tried.extend(settings.0.keys().cloned());
            }
            self.seen.insert(settings.clone(), rendering.problems);
        }
        Ok(self.seen[settings].clone())
    }

    fn is_spent(&mut self) -> bool {
        let is_spent = self.outcome.renderings >= self.limit;
        self.outcome.is_cut_short |= is_spent;
        is_spent
    }
}

fn is_reached(used: &Use, base: &Value, settings: &Settings) -> bool {
    let filled = Value::Bool(true);
    let holds = used.guard.holds(&|path| {
        let value = settings.value_at(base, path);
        if is_empty(value) && settings.has_field_of(path) { &filled } else { value }
    });
    holds != Some(false)
}

fn union(trials: &[Settings]) -> Settings {
    Settings(trials.iter().flat_map(|trial| trial.0.clone()).collect())
}
