//! Reading and matching JSON and YAML documents.

use regex::Regex;
use serde_json::Value;

use crate::shape::{Segment, Shape, ShapeMismatch};

/// Parses JSON or YAML.
pub fn parse(text: &str) -> Result<Value, String> {
    serde_json::from_str(text)
        .or_else(|_| crate::yaml::read(text))
        .map_err(|error| error.to_string())
}

/// Renders a string without its quotes, and anything else as JSON.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// Returns the first capture group of the first match, or the whole match if there is no group.
pub fn first_group<'a>(regex: &Regex, text: &'a str) -> Option<&'a str> {
    let found = regex.captures(text)?;
    Some(found.iter().skip(1).flatten().next().unwrap_or(found.get_match()).as_str())
}

/// Describes every way in which `actual` fails to match `expected`. Empty if it matches.
///
/// Maps may have more keys. Lists may have more items, in any order. `null` requires the value to be absent.
pub fn mismatches(expected: &Value, actual: &Value) -> Vec<String> {
    let describe = |mismatch: ShapeMismatch<'_>| {
        let place = mismatch.place();
        let path = if place.is_empty() { "$".into() } else { format!("$.{place}") };
        let wanted = mismatch.path.iter().fold(expected, |value, segment| match segment {
            Segment::Key(key) => &value[key],
            Segment::Index(index) => &value[index],
        });
        match (mismatch.missing_item, mismatch.found) {
            (Some(item), _) => format!("{path} has no item like {item}"),
            (None, Value::Null) => format!("{path} is missing, not {}", plain(wanted)),
            (None, found) => format!("{path} is {}, not {}", plain(found), plain(wanted)),
        }
    };
    Shape::pattern(expected).mismatches(actual).into_iter().map(describe).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case::more_keys("{a: 1}", "{a: 1, b: 2}", &[])]
    #[case::any_order("[b, a]", "[a, c, b]", &[])]
    #[case::loose_item_is_reassigned("[{a: 1}, {a: 1, b: 2}]", "[{a: 1, b: 2}, {a: 1}]", &[])]
    #[case::text_matches_number("{a: '3'}", "{a: 3}", &[])]
    #[case::each_item_once("[a, a]", "[a]", &["$ has no item like \"a\""])]
    #[case::null_requires_absence("{a: null}", "{a: 1}", &["$.a is 1, not null"])]
    #[case::all_at_once("{a: 1, b: {c: 2}}", "{a: 2}", &["$.a is 2, not 1", "$.b.c is missing, not 2"])]
    fn mismatches(#[case] expected: &str, #[case] actual: &str, #[case] found: &[&str]) {
        let parse = |text| super::parse(text).unwrap();
        assert_eq!(super::mismatches(&parse(expected), &parse(actual)), found);
    }
}
