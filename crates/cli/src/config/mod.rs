//! `shakedown.yaml`. The keys of a check become flags, and the parser of the command line reads those.

mod flags;
mod schema;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::{ArgMatches, Parser};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;
use shakedown_model::scalar::{OneOrMany, Values};
use shakedown_runner::check::Job;
use shakedown_scenario::{LoadError, hint, read_file};

use self::flags::Flags;
pub use self::schema::schema;
use crate::check_flags::CheckFlags;
use crate::exit::{Failure, Result};
use crate::known_failures::Coverage;

const FILES: [&str; 2] = ["shakedown.yaml", "shakedown.yml"];
const VERSION: u32 = 1;
const MAX_COMBINATIONS: usize = 1000;

type Keys = IndexMap<String, Spanned<Value>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Spanned<u32>,
    checks: Vec<Keys>,
}

/// One check, with one combination of its matrix.
pub struct Check {
    pub flags: CheckFlags,
    /// Whether the command line has left every combination of the matrix to run.
    pub coverage: Coverage,
    args: Vec<String>,
    command: Vec<String>,
    dir: PathBuf,
    setting: Option<String>,
    file: &'static Path,
    line: usize,
}

impl Check {
    pub fn job(&self, tools: Values) -> Result<Job> {
        let dir = Path::new(".").join(&self.dir);
        let mut request =
            self.flags.request((self.command.clone(), &dir), tools, None, &self.args)?;
        request.setting = self.setting.clone();
        let mut job = Job::new(request, format!("{}:{}", self.file.display(), self.line));
        job.dir = self.dir.strip_prefix(".").unwrap_or(&self.dir).into();
        Ok(job)
    }

    /// `failure`, with the line of this check.
    pub fn failure(&self, failure: &Failure) -> Failure {
        Failure::usage(format!("{}:{}: {failure}", self.file.display(), self.line))
    }
}

/// The checks in the current directory's file, or the one called `only`, under the flags of the command line.
pub fn read(only: Option<&str>, matches: &ArgMatches) -> Result<Vec<Check>> {
    let file = FILES.iter().map(Path::new).find(|path| path.exists()).ok_or_else(|| {
        Failure::usage("there is no shakedown.yaml here; write one, or name your installer, as in `shakedown check -- ./install.sh`")
    })?;
    let (File { version, checks: entries }, text) = read_file(file).map_err(|error| vec![error])?;
    let reader = Reader { file, text, overrides: Flags::of_command_line(matches) };
    if version.value != VERSION {
        let message = format!(
            "this release reads version {VERSION}; upgrade Shakedown, or write `version: {VERSION}`"
        );
        return Err(vec![reader.error("version", &version, message)].into());
    }
    let (mut checks, mut errors, mut names) = (Vec::<Check>::new(), Vec::new(), BTreeSet::new());
    for keys in &entries {
        match reader.checks(keys) {
            Ok(found) => checks.extend(found),
            Err(error) => errors.push(error),
        }
        if let Some(name) = keys.get("name").filter(|name| !names.insert(flags::text(&name.value)))
        {
            errors.push(reader.error(
                "name",
                name,
                "another check has this name; rename one".into(),
            ));
        }
    }
    if entries.is_empty() {
        errors.push(LoadError::new(
            file,
            "the file has no checks; add one with a `name` and a `run`",
        ));
    }
    if !errors.is_empty() {
        return Err(errors.into());
    }
    let own = || {
        checks
            .iter()
            .flat_map(|check| &check.flags.tools.tools)
            .filter_map(|flag| flag.split_once('='))
    };
    if let Some((tool, _)) = own()
        .find(|(tool, path)| own().any(|other| other.0 == *tool && other.1 != *path))
        .filter(|_| only.is_none())
    {
        return Err(Failure::usage(format!(
            "the checks use two different binaries of {tool}; run them one at a time, with --name"
        )));
    }
    checks.retain(|check| only.is_none() || check.flags.name.as_deref() == only);
    if let Some(name) = only.filter(|_| checks.is_empty()) {
        let hint =
            hint(name, names.iter().flatten().map(String::as_str), "omit --name to run them all");
        return Err(Failure::usage(format!("{} has no check `{name}`; {hint}", file.display())));
    }
    // --update-known-failures is for the checks that name a file. If none does, it is an error.
    if checks.iter().any(|check| check.flags.common.known.known_failures.is_some()) {
        for check in &mut checks {
            let known = &mut check.flags.common.known;
            known.update_known_failures &= known.known_failures.is_some();
        }
    }
    Ok(checks)
}

struct Reader {
    file: &'static Path,
    text: String,
    overrides: Flags,
}

impl Reader {
    /// A value may begin on a line below its key.
    fn line<T>(&self, key: &str, value: &Spanned<T>) -> usize {
        let above: Vec<_> = self.text.lines().take(value.referenced.line() as usize).collect();
        above.iter().rposition(|line| line.contains(key)).map_or(above.len(), |index| index + 1)
    }

    fn error<T>(&self, key: &str, value: &Spanned<T>, message: String) -> LoadError {
        let line = self.line(key, value);
        let column = self.text.lines().nth(line.saturating_sub(1)).and_then(|text| text.find(key));
        LoadError {
            position: Some((line, column.unwrap_or_default() + 1)),
            ..LoadError::new(self.file, message)
        }
    }

    fn checks(&self, keys: &Keys) -> std::result::Result<Vec<Check>, LoadError> {
        let Some((first_key, first)) = keys.first() else {
            return Err(LoadError::new(
                self.file,
                "a check is empty; give it a `name` and a `run`",
            ));
        };
        let (mut own, mut command, mut dir, mut matrix) =
            (Flags::default(), Vec::new(), PathBuf::new(), IndexMap::<String, _>::new());
        for (key, spanned) in keys {
            let value = &spanned.value;
            let read = match key.as_str() {
                "run" => flags::command(value).map(|args| command = args),
                "dir" => flags::text(value)
                    .map(|path| dir = path.into())
                    .ok_or("`dir` must be the path of a directory".into()),
                "matrix" => matrix_of(value).map(|parsed| matrix = parsed),
                _ => own.add(key, value),
            };
            read.map_err(|message| self.error(key, spanned, message))?;
        }
        if let Some(key) = ["name", "run"].into_iter().find(|key| !keys.contains_key(*key)) {
            return Err(self.error(
                first_key,
                first,
                format!("this check has no `{key}`; add one"),
            ));
        }
        let is_narrowed = matrix.keys().any(|key| self.overrides.settles(key));
        let coverage = if is_narrowed { Coverage::SomeJobs } else { Coverage::AllJobs };
        matrix.retain(|key, _| !self.overrides.settles(key));
        let mut combinations = vec![Vec::new()];
        for (key, values) in &matrix {
            let pairs = combinations
                .iter()
                .flat_map(|chosen| values.0.iter().map(move |value| (chosen, value)));
            combinations =
                pairs.map(|(chosen, value)| [&chosen[..], &[(key, value)]].concat()).collect();
        }
        let check = |combination: Vec<(&String, &String)>| {
            let mut flags = own.clone();
            for (key, value) in &combination {
                flags.vary(key, value);
            }
            let args = flags.under(&self.overrides).args();
            let labels = combination.iter().map(|(key, value)| label(key, value, &matrix[*key].0));
            let setting = labels.collect::<Vec<_>>().join(", ");
            Ok(Check {
                flags: CheckFlags::try_parse_from(&args)
                    .map_err(|error| self.error(first_key, first, flags::message(&error)))?,
                coverage,
                args,
                command: command.clone(),
                dir: dir.clone(),
                setting: Some(setting).filter(|setting| !setting.is_empty()),
                file: self.file,
                line: self.line("run", &keys["run"]),
            })
        };
        combinations.into_iter().map(check).collect()
    }
}

/// How reports name one of a matrix key's `values`. If it has a secret, its position tells it from the others.
fn label(key: &str, value: &str, values: &[String]) -> String {
    let variable = value.split_once('=').filter(|_| key == "env");
    let env = variable.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
    let secrets = shakedown_project::words::secrets(&[format!("--{key}"), value.into()], &env);
    let shown = secrets.hide_secrets(value);
    match values.iter().position(|other| other == value) {
        Some(index) if shown != value && values.len() > 1 => {
            format!("{key} {shown} (value {})", index + 1)
        }
        _ => format!("{key} {shown}"),
    }
}

fn matrix_of(value: &Value) -> std::result::Result<IndexMap<String, OneOrMany>, String> {
    let usage =
        "a `matrix` gives each tool or flag a list of values, as in `{helm: [3.19.0, 4.2.0]}`";
    let lists = value.as_object().ok_or(usage)?.iter().map(|(key, values)| {
        let values = values.as_array().map_or(std::slice::from_ref(values), Vec::as_slice);
        let values: Option<Vec<_>> = values.iter().map(flags::text).collect();
        Some((key.clone(), OneOrMany(values.filter(|values| !values.is_empty())?)))
    });
    let matrix: IndexMap<_, _> = lists.collect::<Option<_>>().ok_or(usage)?;
    match matrix.values().fold(1usize, |size, values| size.saturating_mul(values.0.len())) {
        ..=MAX_COMBINATIONS => Ok(matrix),
        _ => Err(format!(
            "this matrix has more than {MAX_COMBINATIONS} combinations; remove some values"
        )),
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("helm", "4.2.0", "helm 4.2.0")]
    #[case("env", "TIER=frontend", "env TIER=frontend")]
    #[case("env", "DB_PASSWORD=it's two", "env DB_PASSWORD=[SECRET] (value 2)")]
    #[case("env", "DB=hunter2", "env DB=[SECRET] (value 2)")]
    #[case("setup", "./a --set token=hunter2", "setup ./a --set token=[SECRET] (value 2)")]
    fn a_label_has_no_secret(#[case] key: &str, #[case] value: &str, #[case] expected: &str) {
        assert_eq!(super::label(key, value, &["other".into(), value.into()]), expected);
    }
}
