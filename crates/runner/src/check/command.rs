//! Turns the user's words into a step that runs them as typed, with their secrets set apart.

use std::path::Path;

use anyhow::Result;
use regex::Regex;
use shakedown_model::redact::{
    Redactor, could_be_secret, is_secret_name, replace_secret, secrets_in,
};
use shakedown_model::scalar::Values;
use shakedown_model::step::Step;
use shakedown_model::vars::escaped;

/// The ends of the names of variables that say what to install, and where.
const HARMLESS: &str = "(?i)(^|_)(name|namespace|ns|version|tag|image|registry|repo|repository|chart|release|cluster|\
                        context|env|environment|stage|mode|profile|region|zone|domain|arch|os|lang|level|timeout|path|dir|file|home)$";

/// Learns the secrets of a command, of the `scripts` that it names and of its variables.
pub fn secrets(words: &[String], scripts: &str, env: &Values) -> Redactor {
    let mut redactor = Redactor::default();
    let is_flag =
        |word: &str| word.starts_with("--") && !word.contains('=') && is_secret_name(word);
    let after_flags = words.windows(2).filter(|pair| is_flag(&pair[0])).map(|pair| pair[1].clone());
    // One word is one value, whatever it holds.
    let after_keys =
        words.iter().filter(|word| !word.contains([',', '\n', ';'])).filter_map(|word| {
            let (name, value) = word.split_once('=').filter(|(name, _)| !name.contains(' '))?;
            is_secret_name(name).then(|| value.to_owned())
        });
    let in_text = [secrets_in(&words.join(" ")), secrets_in(scripts)].concat();
    after_flags.chain(after_keys).chain(in_text).for_each(|secret| redactor.likely_secret(&secret));
    let harmless = Regex::new(HARMLESS).expect("a valid pattern");
    for (name, value) in env {
        redactor.secret_if_named_so(name, value);
        if !harmless.is_match(name) && could_be_secret(value) {
            redactor.likely_secret(value);
        }
    }
    redactor
}

/// A step for each command, in which each secret is a variable. Those come with them.
pub fn steps(
    commands: &[Vec<String>],
    root: &Path,
    redactor: &Redactor,
) -> Result<(Vec<Step>, Values)> {
    let mut words: Vec<_> =
        commands.iter().flatten().map(|word| led_into_copy(word, root)).collect();
    let (mut vars, mut secrets) = (Values::new(), Vec::from_iter(redactor.secrets()));
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    // A character that no argument can hold keeps the place, since one secret may be a part of another's name.
    let mark = |number: usize| "\0".to_owned() + &"\u{1}".repeat(number) + "\0";
    for secret in secrets.into_iter().map(escaped) {
        let replaced: Vec<_> =
            words.iter().map(|word| replace_secret(word, &secret, &mark(vars.len()))).collect();
        if std::mem::replace(&mut words, replaced) != words {
            vars.insert(format!("secret-{}", vars.len() + 1), secret);
        }
    }
    for (number, name) in vars.keys().enumerate().rev() {
        words
            .iter_mut()
            .for_each(|word| *word = word.replace(&mark(number), &format!("${{{{{name}}}}}")));
    }
    let mut words = words.iter().map(String::as_str);
    let lines =
        commands.iter().map(|it| shlex::try_join(words.by_ref().take(it.len())).map(Step::run));
    Ok((lines.collect::<Result<_, _>>()?, vars))
}

/// A word, or a flag's value, that is a path into the user's folder names the same file of the copy.
fn led_into_copy(word: &str, root: &Path) -> String {
    let start = if word.starts_with('-') { word.find('=').map_or(0, |sign| sign + 1) } else { 0 };
    let (flag, path) = word.split_at(start);
    let is_root =
        |above: &&Path| above.is_absolute() && above.canonicalize().is_ok_and(|it| it == root);
    let inside = Path::new(path)
        .ancestors()
        .find(is_root)
        .and_then(|above| path.strip_prefix(above.to_str()?));
    match inside {
        Some(rest) => format!("{}${{{{work}}}}{}", escaped(flag), escaped(rest)),
        None => escaped(word),
    }
}

#[cfg(test)]
mod tests {
    use shakedown_model::vars::Vars;

    use super::*;

    #[test]
    fn every_word_comes_back_as_typed_and_the_line_holds_no_secret() {
        let words = [
            "tool",
            "ref=${{ github.sha }}",
            ";",
            "a ; b",
            "#",
            "",
            "--password",
            "it's $1 ${{ x }}",
            "--set",
            "db.token=secret",
        ]
        .map(String::from);
        let (mut steps, values) =
            steps(&[words.to_vec()], Path::new("/nowhere"), &secrets(&words, "", &Values::new()))
                .unwrap();
        let (line, mut vars) = (steps.remove(0).run.unwrap(), Vars::default());
        values.iter().for_each(|(name, value)| vars.define(name, value));
        assert_eq!(vars.words(&line).unwrap(), words);
        assert!(!line.contains("it's") && !line.contains("=secret"), "{line}");
    }

    #[rstest::rstest]
    #[case("/usr/a", "${{work}}/a")]
    #[case("-chdir=/usr", "-chdir=${{work}}")]
    #[case("--from-literal=home=/usr/a", "--from-literal=home=/usr/a")]
    #[case("/usrx/a", "/usrx/a")]
    fn only_a_path_is_led_into_the_copy(#[case] word: &str, #[case] led: &str) {
        assert_eq!(led_into_copy(word, Path::new("/usr")), led);
    }
}
