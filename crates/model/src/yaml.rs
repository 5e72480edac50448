//! The one YAML reader and the one YAML writer. `docs/architecture.md` says why they are two crates.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};
pub use serde_yaml::Error as WriteError;

/// Helm has no such limit, but reading recurses.
const MAX_GO_DEPTH: usize = 100;

/// An error in a YAML text, worded for its author and not for a Rust programmer.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.render_with_formatter(&serde_saphyr::UserMessageFormatter))]
pub struct ReadError(serde_saphyr::Error);

/// The options for reading all YAML: only `true` and `false` are booleans, and an error is one line.
pub fn options() -> serde_saphyr::Options {
    let mut options = serde_saphyr::Options::default();
    options.with_snippet = false;
    options.strict_booleans = true;
    options
}

/// Reads one document.
pub fn read<T: DeserializeOwned>(text: &str) -> Result<T, ReadError> {
    serde_saphyr::from_str_with_options(text.trim_start_matches('\u{feff}'), options())
        .map_err(ReadError)
}

/// Reads the first document as Helm does: `yes` is a boolean, and the last duplicate key wins.
pub fn read_like_helm<T: DeserializeOwned + Default>(text: &str) -> Result<T, ReadError> {
    let mut options = options();
    options.strict_booleans = false;
    options.legacy_octal_numbers = true;
    options.duplicate_keys = serde_saphyr::DuplicateKeyPolicy::LastWins;
    if let Some(budget) = &mut options.budget {
        budget.enforce_alias_anchor_ratio = false;
        budget.max_depth = MAX_GO_DEPTH;
    }
    let documents = serde_saphyr::from_multiple_with_options(&quote_overflows(text), options)
        .map_err(ReadError)?;
    Ok(documents.into_iter().next().unwrap_or_default())
}

/// Go reads a number that overflows a float, such as the commit hash `12e4567`, as a string.
fn quote_overflows(text: &str) -> String {
    let events = Parser::new_from_str(text).map_while(Result::ok);
    let overflows = events.filter_map(|(event, span)| match event {
        Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. }
            if value.parse().is_ok_and(f64::is_infinite) =>
        {
            span.byte_range()
        }
        _ => None,
    });
    let mut quoted = text.to_owned();
    for range in overflows.collect::<Vec<_>>().into_iter().rev() {
        quoted.insert(range.end, '"');
        quoted.insert(range.start, '"');
    }
    quoted
}

/// Reads every document of a file.
pub fn read_all<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, ReadError> {
    serde_saphyr::from_multiple_with_options(text, options()).map_err(ReadError)
}

/// Writes one document, in the style of the snapshots.
pub fn write(value: &impl Serialize) -> Result<String, WriteError> {
    serde_yaml::to_string(value)
}

/// Writes one document for Helm, which would take a bare `yes` for a boolean.
pub fn write_for_go(value: &impl Serialize) -> Result<String, serde_saphyr::ser::Error> {
    serde_saphyr::to_string(value)
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    fn an_error_has_its_line_and_no_rust(#[values("a: b\nc:", "a: b\n---\nc: d")] text: &str) {
        let error = super::read::<crate::scalar::Values>(text).unwrap_err().to_string();
        assert!(error.contains("line") && !error.contains(['<', '_']), "{error}");
    }

    #[rstest::rstest]
    fn strings_round_trip(
        #[values("1.30", "no", "null", "~", "", " a\n  b", "0x1f", "a: b", "# c", "é\t")]
        text: &str,
    ) {
        let written = super::write(&[text]).unwrap();
        assert_eq!(super::read::<Vec<String>>(&written).unwrap(), [text]);
    }
}
