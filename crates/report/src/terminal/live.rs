//! Progress on standard error while work goes on.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::time::Duration;

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressStyle};
use parking_lot::{Mutex, MutexGuard};
use shakedown_model::news::{Listener, News, Progress};
use shakedown_model::results::CaseResult;
use shakedown_model::results::Results;

use super::{colour, model_mark};
use crate::overview;
use crate::status::headline;
use crate::text::one_line;

const OVERALL: &str = "{bar:24.cyan/dim} {pos}/{len}, {elapsed}";
const SPINNING: &str = "{spinner:.cyan} {elapsed:>4.dim} {prefix} {wide_msg:.dim}";
const SWEEPING: &str = "{bar:24.cyan/dim} {msg}";
const SWEEP: &str = "sweep";
/// Without a terminal, a sweep prints its progress about this many times.
const SWEEP_LINES: usize = 10;
const TRANSFER: &str = "{bar:24.cyan/dim} {prefix} {bytes}/{total_bytes}";
const UNSIZED_TRANSFER: &str = "{spinner:.cyan} {elapsed:>4.dim} {prefix} {bytes}";

/// Bars on a terminal, and one plain line for each event anywhere else. Threads may share it.
#[derive(Default)]
pub struct Live {
    bars: MultiProgress,
    state: Mutex<Screen>,
}

#[derive(Default)]
struct Screen {
    total: usize,
    done: usize,
    overall: Option<ProgressBar>,
    /// By case id or task label.
    running: HashMap<String, ProgressBar>,
    /// The tasks that have been announced. Many checks run the same tasks.
    announced: HashSet<String>,
}

impl Live {
    /// Draws nothing until the first event.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the total number of cases.
    fn expect(&self, total: usize) {
        let mut state = self.state();
        state.total = total;
        let add = || self.bars.add(ProgressBar::no_length().with_style(style(OVERALL)));
        state.overall.get_or_insert_with(add).set_length(total as u64);
    }

    /// Prints a case's line.
    fn case_finished(&self, case: &CaseResult) {
        self.task_finished(&case.info.id);
        self.count(&format!(
            "{:>5.1}s {:<12} {}{}",
            case.seconds,
            colour(case).for_stderr().apply_to(headline(case)),
            one_line(&case.info.id),
            model_mark(&case.info),
        ));
    }

    fn check_finished(&self, results: &Results) {
        for row in overview::rows(results) {
            let setting = row.cases[0].info.setting.iter().map(|setting| format!(" ({setting})"));
            self.count(&one_line(&format!(
                "{}{}: {}",
                row.name,
                setting.collect::<String>(),
                // Whether a finding is new is known only once the merge base has been checked.
                row.result_with("finding")
            )));
        }
    }

    /// Advances the overall bar, and prints `line` with the count.
    fn count(&self, line: &str) {
        let mut state = self.state();
        state.done += 1;
        let done = state.done;
        let total = state.total;
        let digits = total.to_string().len();
        let count = if total > 0 { format!("[{done:>digits$}/{total}] ") } else { String::new() };
        self.print(&format!("{count}{line}"));
        if let Some(bar) = &state.overall {
            bar.inc(1);
        }
        if done == total
            && let Some(bar) = state.overall.take()
        {
            bar.finish_and_clear();
        }
    }

    fn sweeping(&self, done: usize, total: usize, left: Duration) {
        if done == total {
            return self.task_finished(SWEEP);
        }
        let message =
            format!("sweeping: {done} of {total} points, about {} left", HumanDuration(left));
        if self.bars.is_hidden() && done.is_multiple_of(total.div_ceil(SWEEP_LINES)) {
            self.note(&message);
        }
        let add = || self.bars.add(ProgressBar::new(total as u64).with_style(style(SWEEPING)));
        let mut state = self.state();
        let bar = state.running.entry(SWEEP.into()).or_insert_with(add);
        bar.set_message(message);
        bar.set_position(done as u64);
    }

    /// Shows slow work that is not a case, such as a download or an image build.
    fn task_started(&self, label: &str) {
        if self.bars.is_hidden() && self.state().announced.insert(label.into()) {
            self.note(label);
        }
        self.task_finished(label);
        self.spin(label);
    }

    /// Shows how much of a task's transfer is done.
    fn task_bytes(&self, label: &str, done: u64, total: Option<u64>) {
        if let Some(bar) = self.state().running.get(label) {
            if bar.position() == 0 {
                bar.set_style(style(if total.is_some() { TRANSFER } else { UNSIZED_TRANSFER }));
                if let Some(total) = total {
                    bar.set_length(total);
                }
            }
            bar.set_position(done);
        }
    }

    /// Shows the step that a task has reached. Without a terminal that would only be noise.
    fn task_step(&self, label: &str, step: &str) {
        if let Some(bar) = self.state().running.get(label) {
            bar.set_message(one_line(step));
        }
    }

    /// Takes a task off the screen.
    fn task_finished(&self, label: &str) {
        if let Some(bar) = self.state().running.remove(label) {
            bar.finish_and_clear();
            self.bars.remove(&bar);
        }
    }

    /// Prints text above the bars.
    fn note(&self, text: &str) {
        self.print(crate::text::plain(text).trim_end());
    }

    /// Takes every bar off the screen. Call it before printing the summary of a run cut short.
    pub fn clear(&self) {
        let Screen { overall, running, .. } = &mut *self.state();
        for bar in running.drain().map(|(_, bar)| bar).chain(overall.take()) {
            bar.finish_and_clear();
        }
    }

    fn spin(&self, label: &str) {
        let bar = ProgressBar::no_length().with_style(style(SPINNING)).with_prefix(one_line(label));
        let bar = self.bars.insert(0, bar);
        if !self.bars.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(150));
        }
        self.state().running.insert(label.into(), bar);
    }

    fn print(&self, line: &str) {
        // A closed standard error must not end a run.
        let _ = self.bars.suspend(|| writeln!(std::io::stderr(), "{line}"));
    }

    fn state(&self) -> MutexGuard<'_, Screen> {
        self.state.lock()
    }
}

impl Listener for Live {
    fn hear(&self, event: News<'_>) {
        match event {
            News::Planned(total) | News::ChecksPlanned(total) => self.expect(total),
            News::CheckFinished(results) => self.check_finished(results),
            News::CaseStarted(case) => self.spin(&case.id),
            News::RunStarted { case, run } => self.task_step(case, run),
            News::Sweeping { done, total, left } => self.sweeping(done, total, left),
            News::CaseFinished(case) => self.case_finished(case),
            News::Task(label, Progress::Started) => self.task_started(label),
            News::Task(label, Progress::Bytes { done, total }) => {
                self.task_bytes(label, done, total)
            }
            News::Task(label, Progress::Step(step)) => self.task_step(label, step),
            News::Task(label, Progress::Finished) => self.task_finished(label),
            News::Note(text) => self.note(text),
            _ => {}
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.clear();
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are constants")
}
