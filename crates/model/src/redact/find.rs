//! Finds the secrets in command lines, scripts, URLs and named values.

use std::sync::LazyLock;

use indexmap::IndexSet;
use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};

use super::documents::{secrets_in_document, secrets_in_lines};
use super::embedded::{expansion_default, in_expansions, in_webhook_urls, in_xml};
use super::guess::{could_be_secret, is_descriptive, is_plain, is_secret_name, pattern};

/// Tokens that have a recognisable format.
pub(super) const KNOWN_TOKENS: &str = r"(?-u:\b(?:eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abps]-[\w-]{20,}|[sr]k_live_\w{16,}|hvs\.[\w-]{20,}|AGE-SECRET-KEY-\w{50,}|T[A-Z0-9]{8,}/B[A-Z0-9]{8,}/\w{24}))";
/// In a URL that also has a password, a shorter user part is taken for a name and not a token.
const MIN_TOKEN_AS_USER_LEN: usize = 16;
pub(super) const VALUE: &str = r#"(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"';|&]+))"#;

fn first_group(found: Captures<'_>) -> Option<String> {
    Some(found.iter().skip(1).flatten().next()?.as_str().to_owned())
}

/// The secrets in a command line or a script: the values of flags and keys that are named like secrets, and logins in URLs.
pub fn secrets_in(text: &str) -> Vec<String> {
    let text = &*file_flags().replace_all(text, " ");
    let names = pattern!(r#"(--[\w-]+)[ \t]+|([\w.\[\]-]+)(?:=|":\s*)"#);
    let named = names.captures_iter(text).flat_map(|found| {
        let rest = &text[found.get_match().end()..];
        first_group(found).map_or(Vec::new(), |name| in_value_of(&name, rest))
    });
    let by_position = pattern!(
        r"(?:(?-u:\blogin\b)[^\n;|&]* -p[ =]|(?i:authorization: *(?:bearer|basic|token) +|[a-z]-(?:token|api-key): +)|(?: -u|--user|--creds)[ =][^\s:]+:){VALUE}|({KNOWN_TOKENS})"
    );
    let found = named.chain(by_position.captures_iter(text).filter_map(first_group));
    let found = found
        .map(|value| expansion_default(&value).unwrap_or(value))
        .chain(in_urls(text))
        .chain(in_expansions(text))
        .chain(in_webhook_urls(text))
        .chain(in_xml(text))
        .filter(|value| could_be_secret(value));
    found.collect::<IndexSet<_>>().into_iter().collect()
}

/// Flags whose values read `KEY=PATH`, where the file has the key's value.
fn file_flags() -> &'static Regex {
    pattern!(r#"--(?:set|from)-file(?:=|\s+)((?:"[^"\n]*"|'[^'\n]*'|[^\s"';|&])+)"#)
}

/// The paths of the files that a command line or a script gives as the values of secrets.
pub fn secret_files_in(text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for found in file_flags().captures_iter(text) {
        let pairs = found[1].replace(['"', '\''], "");
        for (key, path) in pairs.split(',').filter_map(|pair| pair.split_once('=')) {
            if is_secret_name(key) {
                paths.push(path.into());
            }
        }
    }
    paths
}

/// The secrets in the value of `name`, which is at the start of `rest`.
fn in_value_of(name: &str, rest: &str) -> Vec<String> {
    let unquoted = rest.trim_start_matches('\'');
    if unquoted.starts_with(['{', '['])
        && let Some(Ok(json)) = serde_json::Deserializer::from_str(unquoted).into_iter().next()
    {
        return secrets_in_document(name, &json);
    }
    if !is_secret_name(name) {
        return Vec::new();
    }
    if let Some(value) = expansion_default(rest).or_else(|| with_escaped_quote(rest)) {
        return vec![value];
    }
    // A list or a map as Helm or Terraform takes it, whose items may be shown one by one.
    if let Some(items) = pattern!(r"^[{{\[]([^{{\n][^}}\]\n]*)[}}\]]").captures(unquoted) {
        let value = |item: &str| {
            item.split_once('=').map_or(item, |(_, value)| value).trim_matches([' ', '"']).into()
        };
        return items[1].split(',').map(value).collect();
    }
    let value = pattern!("^{VALUE}").captures(rest).and_then(first_group).unwrap_or_default();
    // `--set` takes several keys at once.
    pattern!(r",[\w.\[\]-]+=").split(&value).take(1).map(Into::into).collect()
}

/// The shell word at the start of `text`, if it has an escaped quote, at which [`VALUE`] would end it.
fn with_escaped_quote(text: &str) -> Option<String> {
    let word =
        pattern!(r#"^(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|\\.|[^\s"';|&,\\])+"#).find(text)?.as_str();
    let has_quote = pattern!(r#".(\\["']|'"')."#).is_match(word);
    if has_quote { shlex::split(word)?.pop() } else { None }
}

fn in_urls(text: &str) -> Vec<String> {
    // People leave `@` and `/` in a password as they are, so the login ends at the last `@` before the host.
    let logins = pattern!(r#"://([^\s/:@"']*)(?::([^\s"',]*?))?@([^\s/@"',]*)(?:[\s/"',]|$)"#);
    let mut secrets = Vec::new();
    for found in logins.captures_iter(text) {
        let user = &found[1];
        let password = found.get(2).map_or("", |group| group.as_str());
        let is_port_and_path = pattern!(r"^\d+/").is_match(password);
        if is_port_and_path || found[3].starts_with("sha256:") {
            continue;
        }
        let has_password = !password.is_empty() && password != "x-oauth-basic";
        let is_token = !has_password || user.len() >= MIN_TOKEN_AS_USER_LEN;
        for (part, is_secret) in [(user, is_token), (password, has_password)] {
            if is_secret {
                secrets.extend([part.into(), percent_decode_str(part).decode_utf8_lossy().into()]);
            }
        }
    }
    secrets
}

/// The secrets in a variable. The whole value is one, unless its name or its form shows otherwise.
pub fn secrets_in_variable(name: &str, value: &str) -> Vec<String> {
    let parts = secrets_in(value);
    let is_known_otherwise = is_descriptive(name) || is_plain(value) || !parts.is_empty();
    with_whole(parts, value, is_secret_name(name) || !is_known_otherwise)
}

/// The secrets in one entry of a Secret. The whole value is one, unless both its key and its form show otherwise.
pub fn secrets_in_entry(key: &str, value: &str) -> Vec<String> {
    // A Helm release record is one value, which is too long to search and is compressed anyway.
    let parts = if value.len() < 1 << 16 {
        [secrets_in(value), secrets_in_lines(value)].concat()
    } else {
        Vec::new()
    };
    let is_description = is_descriptive(key) && !is_secret_name(key) && is_plain(value.trim());
    with_whole(parts, value, !is_description)
}

fn with_whole(mut parts: Vec<String>, value: &str, is_secret: bool) -> Vec<String> {
    let value = expansion_default(value).unwrap_or(value.into());
    if is_secret && could_be_secret(value.trim()) {
        parts.push(value);
    }
    parts
}

/// The secrets in one setting of a file, such as a values file. `key` is its whole path.
pub fn secrets_in_setting(key: &str, value: &str) -> Vec<String> {
    // Charts are full of settings that name a Secret, or one of its keys.
    let names_a_key = pattern!(r"(?i)(key|auth|licen[sc]e)s?$").is_match(key)
        && !pattern!(r"(?i)(api|access|private|license|encryption)[-_.]?keys?$").is_match(key);
    let names_a_secret = pattern!(r"(?i)(tls|ssl|cert).*secret$").is_match(key);
    let is_name = is_plain(value) || pattern!(r"^[A-Z]+(_[A-Z]+)+$").is_match(value);
    let is_reference = (names_a_key || names_a_secret) && is_name;
    let mut parts = secrets_in(value);
    if parts.is_empty() && value.starts_with("http") {
        // Only the key may tell that the URL is a webhook's.
        parts = in_webhook_urls(&format!("{key}={value}"));
    }
    with_whole(parts, value, is_secret_name(key) && !is_reference)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("helm install --set db.password=hunter2,size=large", &["hunter2"])]
    #[case("helm install --set size=large,auth.apiKey=hunter2", &["hunter2"])]
    #[case("--set secrets.a=hunter2 --set 'api.tokens[0]=hunter3'", &["hunter2", "hunter3"])]
    #[case("--set tokens={hunter2,hunter3}", &["hunter2", "hunter3"])]
    #[case(r#"--set-json '{"secrets": {"a": "hunter2", "name": "b2b2"}}'"#, &["hunter2"])]
    #[case(r#"--set-json 'tokens=["hunter2"]' -var 'passwords={a = "hunter3"}'"#, &["hunter2", "hunter3"])]
    #[case("tool --client-secret 'two words' --name shop", &["two words"])]
    #[case("kubectl create secret generic s --from-literal=token=hunter2", &["hunter2"])]
    #[case("docker login -u me -p hunter2 example.com", &["hunter2"])]
    #[case("curl -u me:hunter2 https://me:hunter3@example.com", &["hunter2", "hunter3"])]
    #[case("curl -H 'PRIVATE-TOKEN: hunter2'", &["hunter2"])]
    #[case(r#"--set-json 'db={"password": "hunter2"}'"#, &["hunter2"])]
    #[case("url=redis://:hunter2@cache,b=https://hunter3@example.com/a", &["hunter2", "hunter3"])]
    #[case("https://hunter2:x-oauth-basic@example.com", &["hunter2"])]
    #[case("postgres://me:hun@ter2@db/shop", &["hun@ter2"])]
    #[case("postgres://me:hun/ter2@db/shop", &["hun/ter2"])]
    #[case("postgres://me:hun%40ter@db", &["hun%40ter", "hun@ter"])]
    #[case("https://example.com/a?ref=main&private_token=hunter2&b=c", &["hunter2"])]
    #[case("ssh://git@example.com https://example.com:8443/a@b docker://busybox@sha256:00", &[])]
    #[case("--set existingSecret=shop --secret-name shop --password-stdin example.com", &[])]
    #[case("--set auth=true --token $TOKEN --key ./tls.key --password --wait", &[])]
    #[case("--set password=helm --set token=example.com/token:1", &[])]
    #[case(r#"DB_PASSWORD="${DB_PASSWORD:-hunter2}" ./install"#, &["hunter2"])]
    #[case(r#": "${API_TOKEN:="two words"}" ${SIZE:-large2}"#, &["two words"])]
    #[case("--set db.password=${1:-${FALLBACK-hunter2}} --token ${A:-$B}", &["hunter2"])]
    #[case("docker login -p ${P:-hunter2}; echo ${PASSWORD:?is not set} ${TOKEN:-}", &["hunter2"])]
    #[case(r#"PASSWORD='hun'\''ter2' TOKEN="hun\"ter3" ./install"#, &["hun'ter2", "hun\"ter3"])]
    #[case("--set-file db.password=pw.txt --from-file=token=t2.txt --token hunter2", &["hunter2"])]
    #[case("curl https://hooks.example.com/services/T0AB1/xK3fQ9zP", &["xK3fQ9zP"])]
    #[case("https://chat.example.com/api/webhooks/1/0a1b2c3d4e5f6a7b?wait=1", &["0a1b2c3d4e5f6a7b"])]
    #[case("url: https://webhook.example.com/validate-example-io-v1alpha1-widget", &[])]
    #[case("https://example.com/webhook/0a1b2c3d4e5f6a7b/Install2.yaml", &[])]
    #[case("<user>me2me</user><s:password>hunter2</s:password><key>name</key>", &["hunter2"])]
    #[case("<token type='a'>\n  <![CDATA[hunter2]]>\n</token>", &["hunter2"])]
    #[case(r#"<property name="db.password" value="hunter2"/><p name="size" value="b2b2"/>"#, &["hunter2"])]
    #[case("<name>db.password</name>\n<value>hunter2</value>", &["hunter2"])]
    fn finds_secrets_in_a_command_line(#[case] line: &str, #[case] secrets: &[&str]) {
        assert_eq!(secrets_in(line), secrets);
    }

    #[test]
    fn only_the_file_of_a_secret_key_is_a_secret() {
        let line =
            r#"--set-file config=a.conf,db.password="$DIR/pw" --from-file=token=t --from-file b"#;
        assert_eq!(secret_files_in(line), ["$DIR/pw", "t"]);
    }

    #[rstest]
    #[case("db.password", "${DB:-hunter2}", "hunter2")]
    #[case("slack.webhookUrl", "https://example.com/a/xK3fQ9zP", "xK3fQ9zP")]
    fn finds_the_secret_in_a_setting(#[case] key: &str, #[case] value: &str, #[case] secret: &str) {
        assert_eq!(secrets_in_setting(key, value), [secret]);
    }

    #[rstest]
    #[case("DB", "hunter2", &["hunter2"])]
    #[case("DB_PASSWORD", "swordfish", &["swordfish"])]
    #[case("GIT_REPO", "https://hunter2@example.com/a", &["hunter2"])]
    #[case("TIER", "frontend", &[])]
    #[case("APP", "example.com/team/app:1.2", &[])]
    #[case("RELEASE", "shop2", &[])]
    fn finds_secrets_in_a_variable(
        #[case] name: &str,
        #[case] value: &str,
        #[case] secrets: &[&str],
    ) {
        assert_eq!(secrets_in_variable(name, value), secrets);
    }

    #[rstest]
    #[case("k", "swordfish", &["swordfish"])]
    #[case("name", "hunter2", &["hunter2"])]
    #[case("name", "shop-charts", &[])]
    #[case("k", "helm", &[])]
    fn finds_secrets_in_an_entry_of_a_secret(
        #[case] key: &str,
        #[case] value: &str,
        #[case] secrets: &[&str],
    ) {
        assert_eq!(secrets_in_entry(key, value), secrets);
    }
}
