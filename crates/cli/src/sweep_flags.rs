//! The flags of `check` that shape a sweep.

use std::time::Duration;

use clap::Args;
use shakedown_runner::check::{Shard, Sweep, is_swept};

use crate::exit::{Failure, Result};

/// Flags that a replay of one point leaves out, and whether each takes the next argument as its value.
const NOT_REPLAYED: [(&str, bool); 20] = [
    ("--also", true),
    ("--skip", true),
    ("--known-failures", true),
    ("--update-known-failures", false),
    ("--mirror", true),
    ("--uninstall", true),
    ("--budget", true),
    ("--fault", true),
    ("--format", true),
    ("--live", false),
    ("--output", true),
    ("--point", true),
    ("--save", true),
    ("--save-records", true),
    ("--shard", true),
    ("--strict", false),
    ("--sweep", false),
    ("--twice", false),
    ("--upgrade-from", true),
    ("-o", true),
];

#[derive(Args, Debug)]
#[command(next_help_heading = "Sweeping")]
pub struct SweepFlags {
    /// Also fail each request in turn, and check whether a second run recovers; `all` includes similar requests
    #[arg(long, value_name = "all", num_args = 0..=1, require_equals = true, value_parser = ["all"], hide_possible_values = true)]
    sweep: Option<Option<String>>,
    /// In a sweep, count it as a failure if the command needs a second run
    #[arg(long)]
    first_try: bool,
    /// Stop a sweep this long after the check began; the points most likely to fail are tried first
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    budget: Option<Duration>,

    /// Try only this point of a sweep
    #[arg(long = "point", value_name = "ID")]
    points: Vec<String>,
}

impl SweepFlags {
    /// `faults` are the names that `--fault` was given, and `typed` are all the arguments after `shakedown`.
    pub fn sweep(
        &self,
        faults: &[String],
        shard: Option<Shard>,
        typed: &[String],
    ) -> Result<Option<Sweep>> {
        if self.sweep.is_none()
            && self.points.is_empty()
            && !faults.iter().any(|fault| is_swept(fault))
        {
            let given = [
                ("--first-try", self.first_try),
                ("--budget", self.budget.is_some()),
                ("--shard", shard.is_some()),
            ];
            return match given.into_iter().find(|(_, is_given)| *is_given) {
                Some((flag, _)) => {
                    Err(Failure::usage(format!("{flag} applies only to a sweep; add --sweep")))
                }
                None => Ok(None),
            };
        }
        if shard.is_some() && !self.points.is_empty() {
            return Err(Failure::usage("--point cannot be combined with --shard"));
        }
        let mut sweep = Sweep::default();
        (sweep.is_exhaustive, sweep.first_try) =
            (matches!(self.sweep, Some(Some(_))), self.first_try);
        (sweep.budget, sweep.shard, sweep.points) = (self.budget, shard, self.points.clone());
        sweep.replay = replayed(typed.iter().cloned());
        Ok(Some(sweep))
    }
}

fn replayed(arguments: impl Iterator<Item = String>) -> Vec<String> {
    let (mut arguments, mut kept) =
        (arguments.take_while(|arg| arg != "--"), vec!["shakedown".into()]);
    while let Some(arg) = arguments.next() {
        let flag =
            if arg.starts_with("-o") { "-o" } else { arg.split('=').next().unwrap_or_default() };
        match NOT_REPLAYED.iter().find(|(name, _)| *name == flag) {
            Some((name, true)) if *name == arg => _ = arguments.next(),
            Some(_) => {}
            None => kept.push(arg),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replay_keeps_what_shapes_the_world_and_writes_no_file() {
        let line = "check --sweep=all --tool helm@4.2.0 --budget 1m --shard=1/2 -o a.json -ob.json --first-try --save out -- x --save";
        let kept = replayed(line.split(' ').map(String::from));
        assert_eq!(kept.join(" "), "shakedown check --tool helm@4.2.0 --first-try");
    }
}
