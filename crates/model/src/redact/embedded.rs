//! Finds the secrets in a shell's parameter expansions, in the URLs of webhooks, and in XML.

use std::sync::LazyLock;

use regex::Regex;

use super::find::secrets_in_setting;
use super::guess::{is_plain, is_secret_name, pattern};

/// The literal default of the expansion at the start of `text`, as in `${NAME:-default}`.
pub(super) fn expansion_default(text: &str) -> Option<String> {
    let expansion = pattern!(r#"^["']?(?:"?\$\{{\w+:?[-=])+([^}}\n]*)\}}"#);
    let default = &expansion.captures(text)?[1];
    let unquoted =
        ['"', '\''].iter().find_map(|quote| default.strip_prefix(*quote)?.strip_suffix(*quote));
    Some(unquoted.unwrap_or(default).into())
}

/// The defaults of the variables that are named like secrets.
pub(super) fn in_expansions(text: &str) -> Vec<String> {
    let expansions = pattern!(r"\$\{{(\w+):?[-=]").captures_iter(text);
    let of_secrets = expansions.filter(|captures| is_secret_name(&captures[1]));
    of_secrets
        .filter_map(|captures| expansion_default(&text[captures.get_match().start()..]))
        .collect()
}

/// The tokens in the paths of incoming webhooks, such as a chat's. Whoever has one can post there.
pub(super) fn in_webhook_urls(text: &str) -> Vec<String> {
    let is_token = |segment: &&str| {
        let is_random = segment.contains(|c: char| c.is_ascii_uppercase())
            || pattern!(r"[a-z0-9]{{12}}").is_match(segment);
        pattern!(r"^[A-Za-z0-9_-]{{8,}}$").is_match(segment) && is_random && !is_plain(segment)
    };
    let mut tokens = Vec::new();
    for captures in pattern!(r#"https?://[^\s/"'<>]+/([^\s"'<>?#,;)}}]+)"#).captures_iter(text) {
        // "hook" may be in the host, in the path, or in the key just before the URL.
        let key = text[..captures.get_match().start()].trim_end_matches([' ', '"', '\'', ':', '=']);
        let key = key.rsplit([' ', '\n', ',']).next().unwrap_or_default();
        let is_webhook = [key, &captures[0]].iter().any(|part| pattern!("(?i)hook").is_match(part));
        let segments: Vec<_> = captures[1].trim_end_matches('/').split('/').collect();
        if is_webhook && segments.last().is_some_and(is_token) {
            tokens.extend(segments.into_iter().filter(is_token).map(String::from));
        }
    }
    tokens
}

/// The text of the elements and the properties that are named like secrets.
pub(super) fn in_xml(text: &str) -> Vec<String> {
    const TEXT: &str = r"(?:\s*<!\[CDATA\[(.*?)\]\]>\s*|([^<>]+))</";
    if !text.contains("</") && !text.contains("/>") {
        return Vec::new();
    }
    let forms = [
        pattern!(r"<(?:\w+:)?([\w.-]+)(?:\s[^<>]*)?>{TEXT}"),
        pattern!(r"<name>([\w.-]+)</name>\s*<value>{TEXT}"),
        pattern!(
            r#"\s(?:name|key)=["']([\w.-]+)["'](?:\s+value=(?:"([^"]*)"|'([^']*)')|\s*>{TEXT})"#
        ),
    ];
    let mut secrets = Vec::new();
    for captures in forms.iter().flat_map(|form| form.captures_iter(text)) {
        if let Some(value) = captures.iter().skip(2).flatten().next() {
            secrets.extend(secrets_in_setting(&captures[1], value.as_str().trim()));
        }
    }
    secrets
}
