//! The rules of `docs/architecture.md` that the compiler does not keep.

use regex::Regex;
use shakedown_faults::Fault;
use walkdir::WalkDir;

use crate::sandbox::ROOT;

/// Each source file's path, and its code without comments and unit tests.
fn sources() -> Vec<(String, String)> {
    let paths = WalkDir::new(format!("{ROOT}/crates")).into_iter().flatten();
    let paths = paths.map(|entry| entry.path().display().to_string()[ROOT.len()..].to_owned());
    let with_code = |path: String| {
        let text = std::fs::read_to_string(format!("{ROOT}{path}")).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests").next().unwrap().lines();
        let code: Vec<_> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
        (path, code.join("\n"))
    };
    paths.filter(|path| path.contains("/src/") && path.ends_with(".rs")).map(with_code).collect()
}

#[test]
fn a_fault_is_named_in_at_most_four_files() {
    let sources = sources();
    for page in Fault::pages().into_iter().filter(|it| !it.fires_when.is_empty()) {
        let camel: String =
            page.name.split('-').map(|word| word[..1].to_uppercase() + &word[1..]).collect();
        let (name, module) = (page.name, page.name.replace('-', "_"));
        // A name of one word is an ordinary word too.
        let named = match name.contains('-') {
            true => format!("(?i){name}|{module}|{camel}"),
            false => format!(r#""{name}:?"|Fault::{camel}\b|=> {name}::"#),
        };
        let named = Regex::new(&named).unwrap();
        let files: Vec<_> =
            sources.iter().filter(|(_, code)| named.is_match(code)).map(|it| &it.0).collect();
        assert!((2..=4).contains(&files.len()), "{name}: {files:?}");
    }
}
