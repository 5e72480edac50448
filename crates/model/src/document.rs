//! Reading and matching JSON and YAML documents.

use regex::Regex;
use serde_json::Value;

/// Reads JSON or YAML.
pub fn parse(text: &str) -> Result<Value, String> {
    serde_json::from_str(text)
        .or_else(|_| crate::yaml::read(text))
        .map_err(|error| error.to_string())
}

/// A string without its quotes, and anything else as JSON.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// The first group of the first match, or the whole match where there is no group.
pub fn first_group<'a>(regex: &Regex, text: &'a str) -> Option<&'a str> {
    let found = regex.captures(text)?;
    Some(found.iter().skip(1).flatten().next().unwrap_or(found.get_match()).as_str())
}

/// Every way in which `actual` falls short of `expected`. Empty if it matches.
///
/// Maps may have more keys. Lists may have more items, in any order. `null` asks for no value.
pub fn mismatches(expected: &Value, actual: &Value) -> Vec<String> {
    let mut found = Vec::new();
    compare(expected, actual, "$", &mut found);
    found
}

fn compare(expected: &Value, actual: &Value, path: &str, found: &mut Vec<String>) {
    match (expected, actual) {
        (Value::Object(fields), Value::Object(_) | Value::Null) => {
            for (key, value) in fields {
                compare(value, &actual[key], &format!("{path}.{key}"), found);
            }
        }
        (Value::Array(wanted), Value::Array(items)) => {
            let unmatched = unmatched(wanted, items);
            found.extend(unmatched.map(|item| format!("{path} has no item like {item}")));
        }
        (Value::Null, Value::Null) => {}
        (_, Value::Null) => found.push(format!("{path} is missing, not {}", plain(expected))),
        // Variables are text, so "3" must be able to match 3.
        _ if plain(expected) == plain(actual) => {}
        _ => found.push(format!("{path} is {}, not {}", plain(actual), plain(expected))),
    }
}

/// The wanted items left over when each takes an item of its own.
fn unmatched<'a>(wanted: &'a [Value], items: &[Value]) -> impl Iterator<Item = &'a Value> {
    let fitting =
        |want| (0..items.len()).filter(|&item| mismatches(want, &items[item]).is_empty()).collect();
    let fits: Vec<Vec<usize>> = wanted.iter().map(fitting).collect();
    let mut holders = vec![None; items.len()];
    let left = wanted.iter().enumerate().filter(move |(want, _)| {
        let mut tried = vec![false; holders.len()];
        !assign(*want, &fits, &mut holders, &mut tried)
    });
    left.map(|(_, item)| item)
}

/// Finds `want` an item, moving earlier choices aside, since a loose pattern may have taken it.
fn assign(
    want: usize,
    fits: &[Vec<usize>],
    holders: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    fits[want].iter().any(|&item| {
        let free = !std::mem::replace(&mut tried[item], true)
            && holders[item].is_none_or(|holder| assign(holder, fits, holders, tried));
        if free {
            holders[item] = Some(want);
        }
        free
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case::more_keys("{a: 1}", "{a: 1, b: 2}", &[])]
    #[case::any_order("[b, a]", "[a, c, b]", &[])]
    #[case::loose_item_moves_aside("[{a: 1}, {a: 1, b: 2}]", "[{a: 1, b: 2}, {a: 1}]", &[])]
    #[case::text_matches_number("{a: '3'}", "{a: 3}", &[])]
    #[case::each_item_once("[a, a]", "[a]", &["$ has no item like \"a\""])]
    #[case::null_asks_for_nothing("{a: null}", "{a: 1}", &["$.a is 1, not null"])]
    #[case::all_at_once("{a: 1, b: {c: 2}}", "{a: 2}", &["$.a is 2, not 1", "$.b.c is missing, not 2"])]
    fn mismatches(#[case] expected: &str, #[case] actual: &str, #[case] found: &[&str]) {
        let parse = |text| super::parse(text).unwrap();
        assert_eq!(super::mismatches(&parse(expected), &parse(actual)), found);
    }
}
