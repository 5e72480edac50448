//! Finds the secrets in nested settings, where a key at any depth may tell of one.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use serde_json::Value;

use super::find::{VALUE, secrets_in_entry, secrets_in_setting};
use super::guess::{is_secret_name, pattern};

/// The secrets in a parsed `document`, which is the value of `key`.
pub fn secrets_in_document(key: &str, document: &Value) -> Vec<String> {
    let mut secrets = Vec::new();
    gather(key, document, &mut secrets);
    secrets
}

fn gather(key: &str, value: &Value, secrets: &mut Vec<String>) {
    match value {
        Value::Object(_) if value["kind"] == "CustomResourceDefinition" => {}
        Value::Object(_) if value["kind"] == "Secret" => {
            let entries = |field: &str| {
                let all = value[field].as_object().into_iter().flatten();
                all.filter_map(|(key, value)| Some((key, value.as_str()?)))
            };
            secrets.extend(entries("stringData").flat_map(|(key, it)| secrets_in_entry(key, it)));
            for (key, encoded) in entries("data") {
                let decoded = BASE64_STANDARD.decode(encoded).ok().map(String::from_utf8);
                let plain = decoded.and_then(Result::ok).unwrap_or(encoded.into());
                secrets.extend(secrets_in_entry(key, &plain));
            }
        }
        Value::Object(map) => {
            // A container's `env` and Terraform's `set` give the key as a value.
            if let (Some(name), Some(given)) = (value["name"].as_str(), map.get("value")) {
                gather(name, given, secrets);
            }
            map.iter().for_each(|(name, it)| gather(&format!("{key}.{name}"), it, secrets));
        }
        Value::Array(items) => items.iter().for_each(|item| gather(key, item, secrets)),
        Value::String(text) => {
            secrets.extend(secrets_in_setting(key, text));
            if text.contains('\n') {
                secrets.extend(secrets_in_lines(text));
            }
        }
        Value::Number(number) => secrets.extend(secrets_in_setting(key, &number.to_string())),
        _ => {}
    }
}

/// The secrets in lines that read `key: value` or `key = value`, in a text that cannot be parsed as a whole.
pub fn secrets_in_lines(text: &str) -> Vec<String> {
    let lines = pattern!(
        r"(?mR)^([ \t]*)(- +)?(?:([\w.-]+)(?::|[ \t]+[?:]?=)(?:[\p{{Zs}}\t]+{VALUE})?|{VALUE})[ \t]*(?: #.*)?$"
    );
    let (mut above, mut secrets) = (Vec::<(usize, &str)>::new(), Vec::new());
    for found in lines.captures_iter(text) {
        let (key, is_item) = (found.get(3).map(|it| it.as_str()), found.get(2).is_some());
        // The items of a list may stand directly below its key.
        let depth = found[1].replace('\t', "        ").len() + usize::from(is_item);
        above.retain(|(outer, _)| *outer < depth);
        let value = found.iter().skip(4).flatten().next();
        match (key, value.filter(|it| !matches!(it.as_str(), "{" | "["))) {
            (Some(key), None) => above.push((depth, key)),
            (_, Some(value)) if key.is_some() || is_item => {
                let path = Vec::from_iter(above.iter().map(|it| it.1).chain(key)).join(".");
                if is_secret_name(&path) {
                    secrets.extend(secrets_in_setting(&path, value.as_str()));
                }
            }
            _ => {}
        }
    }
    secrets
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("  password: hunter2 # mine\r\nuserKey: admin-user\ntlsSecret: shop-cert\n")]
    #[case("token = \"hunter2\"")]
    #[case("DB_PASSWORD ?= hunter2")]
    #[case("cat <<END\nsecrets:\n  name: a1b2\n  stripe: hunter2\nsize: c3d4\nEND")]
    #[case("tokens:\n- hunter2\nhosts:\n- a1b2")]
    #[case("# old\rtoken = \"hunter2\"\rsize = 1\r")]
    #[case("token:\u{a0} hunter2")]
    #[case("auth:\n  password:\n\tvalue: hunter2")]
    #[case("tokens = {\n  ci = \"hunter2\"\n}\nregion = \"eu2west\"")]
    fn lines_give_away_a_value_and_no_more(#[case] text: &str) {
        assert_eq!(super::secrets_in_lines(text), ["hunter2"]);
    }
}
