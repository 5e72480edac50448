//! Turns a user's arguments into a scenario's step, with each secret in a variable.

use std::path::Path;

use shakedown_model::redact::{
    Redactor, is_secret_name, replace_secret, secret_files_in, secrets_in, secrets_in_variable,
};
use shakedown_model::scalar::Values;
use shakedown_model::vars::escaped;

/// Collects the secrets in a command's arguments and environment.
pub fn secrets(words: &[String], env: &Values) -> Redactor {
    let mut redactor = Redactor::default();
    let is_flag =
        |word: &str| word.starts_with("--") && !word.contains('=') && is_secret_name(word);
    let after_flags = words.windows(2).filter(|pair| is_flag(&pair[0])).map(|pair| pair[1].clone());
    // One word is one value, whatever it holds.
    let paths = secret_files_in(&words.join("\n"));
    let after_keys =
        words.iter().filter(|word| !word.contains([',', '\n', ';'])).filter_map(|word| {
            let (name, value) =
                word.split_once('=').filter(|(name, _)| !name.contains([' ', '?']))?;
            let is_path = paths.iter().any(|path| value.starts_with(path));
            (is_secret_name(name) && !is_path).then(|| value.to_owned())
        });
    let in_env = env.iter().flat_map(|(name, value)| secrets_in_variable(name, value));
    let all = after_flags.chain(after_keys).chain(secrets_in(&words.join(" "))).chain(in_env);
    for secret in all {
        redactor.likely_secret(&secret);
    }
    redactor
}

/// Returns the argument lists as scenario templates, and the variables that hold their secrets.
pub fn templates(
    lists: &[Vec<String>],
    root: &Path,
    redactor: &Redactor,
) -> (Vec<Vec<String>>, Values) {
    let mut words: Vec<_> =
        lists.iter().flatten().map(|word| relative_to_work(word, root)).collect();
    let mut vars = Values::new();
    let mut secrets: Vec<_> = redactor.secrets().collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    // Markers use characters that no argument has, since a secret could match part of a variable's name.
    let marker = |number: usize| "\0".to_owned() + &"\u{1}".repeat(number) + "\0";
    for secret in secrets.into_iter().map(escaped) {
        let replaced: Vec<_> =
            words.iter().map(|word| replace_secret(word, &secret, &marker(vars.len()))).collect();
        if std::mem::replace(&mut words, replaced) != words {
            vars.insert(format!("secret-{}", vars.len() + 1), secret);
        }
    }
    for (number, name) in vars.keys().enumerate().rev() {
        for word in &mut words {
            *word = word.replace(&marker(number), &format!("${{{{{name}}}}}"));
        }
    }
    let mut words = words.into_iter();
    (lists.iter().map(|list| words.by_ref().take(list.len()).collect()).collect(), vars)
}

/// Rewrites an absolute path into the project, alone or as a flag's value, to start at `${{work}}`.
fn relative_to_work(word: &str, root: &Path) -> String {
    let start =
        if word.starts_with('-') { word.find('=').map_or(0, |equals| equals + 1) } else { 0 };
    let (flag, path) = word.split_at(start);
    let is_root = |ancestor: &&Path| {
        ancestor.is_absolute() && ancestor.canonicalize().is_ok_and(|real| real == root)
    };
    let inside = Path::new(path)
        .ancestors()
        .find(is_root)
        .and_then(|ancestor| path.strip_prefix(ancestor.to_str()?));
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
            "db.token=secret-1",
        ]
        .map(String::from);
        let secrets = secrets(&words, &Values::new());
        let (lists, values) = templates(&[words.to_vec()], Path::new("/nowhere"), &secrets);
        let line = shlex::try_join(lists[0].iter().map(String::as_str)).unwrap();
        let mut vars = Vars::default();
        for (name, value) in &values {
            vars.define(name, value);
        }
        assert_eq!(vars.words(&line).unwrap(), words);
        assert!(!line.contains("it's") && !line.contains("=secret"), "{line}");
    }

    #[test]
    fn the_path_of_a_secrets_file_is_no_secret() {
        let words = ["helm", "--set-file", "db.password=pw2.txt", "--set", "token=hunter2"];
        let found = secrets(&words.map(String::from), &Values::new());
        assert_eq!(found.secrets().collect::<Vec<_>>(), ["hunter2"]);
    }

    #[rstest::rstest]
    #[case("/usr/a", "${{work}}/a")]
    #[case("-chdir=/usr", "-chdir=${{work}}")]
    #[case("--from-literal=home=/usr/a", "--from-literal=home=/usr/a")]
    #[case("/usrx/a", "/usrx/a")]
    fn only_a_path_becomes_relative_to_the_work_directory(
        #[case] word: &str,
        #[case] expected: &str,
    ) {
        assert_eq!(relative_to_work(word, Path::new("/usr")), expected);
    }
}
