//! Finds the secrets in command lines, scripts, URLs and named values.

use std::sync::LazyLock;

use indexmap::IndexSet;
use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};

use super::documents::{secrets_in_document, secrets_in_lines};
use super::guess::{could_be_secret, is_descriptive, is_plain, is_secret_name, pattern};

/// Tokens whose makers have given them a form of their own.
pub(super) const KNOWN_TOKENS: &str = r"(?-u:\b(?:eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abps]-[\w-]{20,}|[sr]k_live_\w{16,}|hvs\.[\w-]{20,}|AGE-SECRET-KEY-\w{50,}|T[A-Z0-9]{8,}/B[A-Z0-9]{8,}/\w{24}))";
/// With a password beside it, a shorter user is taken for a name.
const SHORTEST_TOKEN_AS_USER: usize = 16;
pub(super) const VALUE: &str = r#"(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"';|&]+))"#;

fn first_group(found: Captures<'_>) -> Option<String> {
    Some(found.iter().skip(1).flatten().next()?.as_str().to_owned())
}

/// The secrets in a command line or a script: what is given to flags and keys with such names, and what URLs hold.
pub fn secrets_in(text: &str) -> Vec<String> {
    let names = pattern!(r#"(--[\w-]+)[ \t]+|([\w.\[\]-]+)(?:=|":\s*)"#);
    let named = names.captures_iter(text).flat_map(|found| {
        let rest = &text[found.get_match().end()..];
        first_group(found).map_or(Vec::new(), |name| given_to(&name, rest))
    });
    let by_place = pattern!(
        r"(?:(?-u:\blogin\b)[^\n;|&]* -p[ =]|(?i:authorization: *(?:bearer|basic|token) +|[a-z]-(?:token|api-key): +)|(?: -u|--user|--creds)[ =][^\s:]+:){VALUE}|({KNOWN_TOKENS})"
    );
    let found = named.chain(by_place.captures_iter(text).filter_map(first_group));
    let found = found.chain(in_urls(text)).filter(|it| could_be_secret(it));
    IndexSet::<_>::from_iter(found).into_iter().collect()
}

/// The secrets in the value of `name`, which is at the start of `rest`.
fn given_to(name: &str, rest: &str) -> Vec<String> {
    let unquoted = rest.trim_start_matches('\'');
    if unquoted.starts_with(['{', '['])
        && let Some(Ok(json)) = serde_json::Deserializer::from_str(unquoted).into_iter().next()
    {
        return secrets_in_document(name, &json);
    }
    if !is_secret_name(name) {
        return Vec::new();
    }
    // A list or a map as Helm or Terraform takes it, whose items may be shown one by one.
    if let Some(items) = pattern!(r"^[{{\[]([^{{\n][^}}\]\n]*)[}}\]]").captures(unquoted) {
        let value = |item: &str| {
            item.split_once('=').map_or(item, |it| it.1).trim_matches([' ', '"']).into()
        };
        return items[1].split(',').map(value).collect();
    }
    let value = pattern!("^{VALUE}").captures(rest).and_then(first_group).unwrap_or_default();
    // `--set` takes several keys at once.
    pattern!(r",[\w.\[\]-]+=").split(&value).take(1).map(Into::into).collect()
}

fn in_urls(text: &str) -> Vec<String> {
    // People leave `@` and `/` in a password as they are, so the login ends at the last `@` before the host.
    let logins = pattern!(r#"://([^\s/:@"']*)(?::([^\s"',]*?))?@([^\s/@"',]*)(?:[\s/"',]|$)"#);
    let mut secrets = Vec::new();
    for found in logins.captures_iter(text) {
        let (user, password) = (&found[1], found.get(2).map_or("", |it| it.as_str()));
        let is_port_and_path = pattern!(r"^\d+/").is_match(password);
        if is_port_and_path || found[3].starts_with("sha256:") {
            continue;
        }
        let has_password = !password.is_empty() && password != "x-oauth-basic";
        let is_token = !has_password || user.len() >= SHORTEST_TOKEN_AS_USER;
        for part in [(user, is_token), (password, has_password)].iter().filter(|it| it.1) {
            secrets.extend([part.0.into(), percent_decode_str(part.0).decode_utf8_lossy().into()]);
        }
    }
    secrets
}

/// The secrets in a variable's value: all of it, unless its name or its looks say that it is none.
pub fn secrets_in_variable(name: &str, value: &str) -> Vec<String> {
    let parts = secrets_in(value);
    let is_known_otherwise = is_descriptive(name) || is_plain(value) || !parts.is_empty();
    with_whole(parts, value, is_secret_name(name) || !is_known_otherwise)
}

/// The secrets in one entry of a Secret: all of it, unless both its key and its looks say that it is none.
pub fn secrets_in_entry(key: &str, value: &str) -> Vec<String> {
    // A chart's whole release is one value, which is too long to search and is packed anyway.
    let parts = if value.len() < 1 << 16 {
        [secrets_in(value), secrets_in_lines(value)].concat()
    } else {
        Vec::new()
    };
    let is_description = is_descriptive(key) && !is_secret_name(key) && is_plain(value.trim());
    with_whole(parts, value, !is_description)
}

fn with_whole(mut parts: Vec<String>, value: &str, is_secret: bool) -> Vec<String> {
    if is_secret && could_be_secret(value.trim()) {
        parts.push(value.into());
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
    with_whole(secrets_in(value), value, is_secret_name(key) && !is_reference)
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
    fn a_command_line_gives_away(#[case] line: &str, #[case] secrets: &[&str]) {
        assert_eq!(secrets_in(line), secrets);
    }

    #[rstest]
    #[case("DB", "hunter2", &["hunter2"])]
    #[case("DB_PASSWORD", "swordfish", &["swordfish"])]
    #[case("GIT_REPO", "https://hunter2@example.com/a", &["hunter2"])]
    #[case("TIER", "frontend", &[])]
    #[case("APP", "example.com/team/app:1.2", &[])]
    #[case("RELEASE", "shop2", &[])]
    fn a_variable_gives_away(#[case] name: &str, #[case] value: &str, #[case] secrets: &[&str]) {
        assert_eq!(secrets_in_variable(name, value), secrets);
    }

    #[rstest]
    #[case("k", "swordfish", &["swordfish"])]
    #[case("name", "hunter2", &["hunter2"])]
    #[case("name", "shop-charts", &[])]
    #[case("k", "helm", &[])]
    fn a_secrets_entry_gives_away(
        #[case] key: &str,
        #[case] value: &str,
        #[case] secrets: &[&str],
    ) {
        assert_eq!(secrets_in_entry(key, value), secrets);
    }
}
