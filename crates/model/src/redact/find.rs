//! Finds the secrets in command lines, scripts, URLs and named values.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};

use super::guess::{could_be_secret, is_descriptive, is_plain, is_secret_name, pattern};

/// Tokens whose makers have given them a form of their own.
pub(super) const KNOWN_TOKENS: &str = r"(?-u:\b(?:eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abps]-[\w-]{20,}|[sr]k_live_\w{16,}|hvs\.[\w-]{20,}|AGE-SECRET-KEY-\w{50,}|T[A-Z0-9]{8,}/B[A-Z0-9]{8,}/\w{24}))";
/// With a password beside it, a shorter user is taken for a name.
const SHORTEST_TOKEN_AS_USER: usize = 16;
const VALUE: &str = r#"(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"';|&]+))"#;

fn first_group(found: Captures<'_>) -> Option<String> {
    Some(found.iter().skip(1).flatten().next()?.as_str().to_owned())
}

/// The secrets in a command line or a script: what is given to flags and keys with such names, and what URLs hold.
pub fn secrets_in(text: &str) -> Vec<String> {
    let names = pattern!(r#"(--[\w-]+)[ \t]+|([\w.\[\]-]+)(?:=|":\s*)"#);
    let named = names.captures_iter(text).filter_map(|found| {
        let rest = &text[found.get_match().end()..];
        first_group(found).filter(|name| is_secret_name(name))?;
        let value = first_group(pattern!("^{VALUE}").captures(rest)?)?;
        // `--set` takes several keys at once.
        Some(pattern!(r",[\w.\[\]-]+=").split(&value).next()?.to_owned())
    });
    let by_place = pattern!(
        r"(?:(?-u:\blogin\b)[^\n;|&]* -p[ =]|(?i:authorization: *(?:bearer|basic|token) +|[a-z]-(?:token|api-key): +)|(?: -u|--user|--creds)[ =][^\s:]+:){VALUE}|({KNOWN_TOKENS})"
    );
    let found =
        named.flat_map(with_items).chain(by_place.captures_iter(text).filter_map(first_group));
    found.chain(in_urls(text)).filter(|it| could_be_secret(it)).collect()
}

/// A list, as `--set tokens={a,b}` has it, is shown item by item.
fn with_items(value: String) -> Vec<String> {
    match value.strip_prefix('{').and_then(|it| it.strip_suffix('}')) {
        Some(list) if !list.contains(['"', '{']) => list.split(',').map(Into::into).collect(),
        _ => vec![value],
    }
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
    secrets.dedup();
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

/// The secrets in lines that each read `key: value` or `key = value`, in a text that cannot be parsed.
pub fn secrets_in_lines(text: &str) -> Vec<String> {
    let lines = pattern!(r"(?m)^[ \t-]*([\w.-]+)(?::[ \t]+|[ \t]+=[ \t]+){VALUE}[ \t\r]*(?:#.*)?$");
    let named = lines.captures_iter(text).filter(|found| is_secret_name(&found[1]));
    let secrets = named.flat_map(|found| {
        let value = found.iter().skip(2).flatten().next().map_or("", |it| it.as_str());
        secrets_in_setting(&found[1], value)
    });
    secrets.collect()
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

    #[test]
    fn lines_give_away_values_and_not_references() {
        let text = "  password: hunter2 # mine\r\ntoken = \"hunter3\"\nuserKey: admin-user\ntlsSecret: shop-cert\n";
        assert_eq!(secrets_in_lines(text), ["hunter2", "hunter3"]);
    }
}
