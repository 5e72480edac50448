//! Finds the secrets in nested settings, where a key at any depth can mark a value as secret.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use serde_json::Value;

use super::find::{VALUE, secrets_in_entry, secrets_in_setting};
use super::guess::{is_secret_name, pattern};

/// The secrets in a parsed `document`, which is the value of `key`.
pub fn secrets_in_document(key: &str, document: &Value) -> Vec<String> {
    let mut secrets = Vec::new();
    collect_secrets(key, document, &mut secrets);
    secrets
}

fn collect_secrets(key: &str, value: &Value, secrets: &mut Vec<String>) {
    match value {
        Value::Object(_) if value["kind"] == "CustomResourceDefinition" => {}
        Value::Object(_) if value["kind"] == "Secret" => {
            let entries = |field: &str| {
                let all = value[field].as_object().into_iter().flatten();
                all.filter_map(|(key, value)| Some((key, value.as_str()?)))
            };
            secrets
                .extend(entries("stringData").flat_map(|(key, text)| secrets_in_entry(key, text)));
            for (key, encoded) in entries("data") {
                let decoded = BASE64_STANDARD.decode(encoded).ok().map(String::from_utf8);
                let plain = decoded.and_then(Result::ok).unwrap_or(encoded.into());
                secrets.extend(secrets_in_entry(key, &plain));
            }
        }
        Value::Object(map) => {
            // A container's `env` and Terraform's `set` give the key as a value.
            if let (Some(name), Some(given)) = (value["name"].as_str(), map.get("value")) {
                collect_secrets(name, given, secrets);
            }
            for (name, value) in map {
                collect_secrets(&format!("{key}.{name}"), value, secrets);
            }
        }
        Value::Array(items) => {
            for item in items {
                collect_secrets(key, item, secrets);
            }
        }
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
    let mut parents = Vec::<(usize, &str)>::new();
    let mut secrets = Vec::new();
    for captures in lines.captures_iter(text) {
        let key = captures.get(3).map(|group| group.as_str());
        let is_item = captures.get(2).is_some();
        // The items of a list may have the same indentation as its key.
        let depth = captures[1].replace('\t', "        ").len() + usize::from(is_item);
        parents.retain(|(outer, _)| *outer < depth);
        let value = captures.iter().skip(4).flatten().next();
        match (key, value.filter(|group| !matches!(group.as_str(), "{" | "["))) {
            (Some(key), None) => parents.push((depth, key)),
            (_, Some(value)) if key.is_some() || is_item => {
                let path =
                    parents.iter().map(|(_, key)| *key).chain(key).collect::<Vec<_>>().join(".");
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
    fn finds_only_the_secret_in_lines(#[case] text: &str) {
        assert_eq!(super::secrets_in_lines(text), ["hunter2"]);
    }
}
