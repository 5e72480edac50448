//! Property tests. They are seeded, so that a failure reproduces on every machine.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use shakedown_model::redact::Redactor;
use shakedown_model::registry::Reference;
use shakedown_model::vars::Vars;

use crate::{CLEAN, load};

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(762), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_is_refused_by_name_or_reads_back_as_written(at in 0..CLEAN.len(), cut in 0..8usize, junk in "[ -~\n\té]{0,6}") {
        let mut bytes = CLEAN.as_bytes().to_vec();
        bytes.splice(at..(at + cut).min(CLEAN.len()), junk.bytes());
        match load(bytes) {
            Ok(scenario) => prop_assert_eq!(load(scenario.to_yaml().unwrap()), Ok(scenario)),
            Err(error) => prop_assert!(error.starts_with("a.yaml")),
        }
    }

    #[test]
    fn a_secret_never_shows(before in "\\PC{0,40}", secret in "[a-z0-9]{8,32}", after in "\\PC{0,40}") {
        let mut redactor = Redactor::default();
        redactor.secret(&secret);
        let shown = redactor.redact(&format!("{before}{secret}{after}{secret}"));
        prop_assert!(!shown.contains(&secret));
    }

    #[test]
    fn ports_and_times_make_no_difference(port in 32768..61000, hour in 0..24, id in 1..4_000_000) {
        let line = format!("E0102 {hour:02}:04:05.678901 {id:7} a.go:1] dial 127.0.0.1:{port} at 2026-01-02T{hour:02}:04:05Z");
        prop_assert_eq!(Redactor::default().redact(&line), "E [TIME] a.go:1] dial 127.0.0.1:[PORT] at [TIME]");
    }

    #[test]
    fn a_reference_keeps_its_parts(host in "[a-z]{1,8}\\.example(:5000)?", path in "[a-z0-9]{1,8}(/[a-z]{1,4}[._-][a-z0-9]){0,3}", tag in "[a-zA-Z0-9_][a-zA-Z0-9_.-]{0,20}", digest in prop::option::of("sha256:[0-9a-f]{64}")) {
        let text = format!("{host}/{path}:{tag}{}", digest.iter().map(|digest| format!("@{digest}")).collect::<String>());
        let parsed: Reference = text.parse().unwrap();
        prop_assert_eq!(parsed.to_string(), text);
        prop_assert_eq!((parsed.host.as_str(), parsed.repository, parsed.tag, parsed.digest), (&*host, path, Some(tag), digest));
    }

    #[test]
    fn any_reference_that_parses_is_written_in_a_form_that_parses_the_same(text in "[a-c1./:@_-]{1,12}") {
        if let Ok(parsed) = text.parse::<Reference>() {
            prop_assert_eq!(parsed.to_string().parse::<Reference>(), Ok(parsed));
        }
    }

    #[test]
    fn a_value_stays_within_its_word(value in "\\PC{0,30}") {
        let mut vars = Vars::default();
        vars.set("value", &value);
        prop_assert_eq!(vars.words("run --flag=${{ value }} last").unwrap(), ["run", &format!("--flag={value}"), "last"]);
    }
}
