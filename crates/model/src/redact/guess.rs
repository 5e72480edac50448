//! Guesses from a name, or from a value's form, whether the value is a secret.

use std::sync::LazyLock;

use regex::Regex;

/// Hiding a shorter value would damage unrelated words.
pub(super) const MIN_SECRET_LEN: usize = 4;

/// Words that reveal nothing even as a password, and that reports need.
pub(super) const COMMON_WORDS: &str = "admin|administrator|always|ansible|apply|argocd|basic|bearer|cluster|config|\
    create|database|debug|default|delete|demo|development|disabled|docker|enabled|error|example|false|flux|github|\
    gitlab|grafana|guest|helm|http|https|info|install|kafka|keycloak|kubectl|kubernetes|latest|local|localhost|\
    mariadb|minio|mongodb|mysql|namespace|never|nginx|none|null|opaque|operator|optional|pass|password|postgres|\
    postgresql|prod|production|prometheus|public|rabbitmq|redis|registry|release|required|root|secret|server|\
    service|staging|string|terraform|test|tofu|token|true|update|upgrade|user|username|value|vault|wordpress";

macro_rules! pattern {
    ($($text:tt)+) => {{
        static PATTERN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(&format!($($text)+)).expect("a valid pattern"));
        &*PATTERN
    }};
}
pub(super) use pattern;

/// Whether a flag, a variable or a key holds a secret, and not the name of one.
///
/// A key may be a path, as in `secrets.stripe` or `api.tokens[0]`.
pub fn is_secret_name(name: &str) -> bool {
    let secret_suffix = pattern!(
        r"(?i)(pass(word|wd|phrase)?|pwd?|secret|token|key|credential|cred|auth|dsn|licen[sc]e|signature|(^|[-_])(pat|sig))s?[-_]?\d*$"
    );
    // The keyword may come before a generic suffix, or anywhere in an environment variable's name.
    let secret_infix = pattern!(
        r"(?i:(password|secret|token|key)[-_]?(value|base|hash|data|b64|base64|json)$)|^[A-Z0-9_]*(PASSWORD|SECRET|TOKEN)[A-Z0-9_]*$"
    );
    // Everything below such a key is secret, unless it only describes the secret.
    let secret_parent = pattern!(
        r"(?i)(password|passwd|secret|token|credential|cred|(api|access|private)[-_]?key)s?(_v\d)?$"
    );
    let reference = pattern!(
        r"(?i)existing|pull[-_]?secret|topology|bypass|public[-_]?key|toleration|taint|affinity|selector|match(Expr|Label)|(Key|Secret)Ref|openAPIV3Schema"
    );
    let parts =
        name.split(['.', '[', ']']).filter(|part| !part.chars().all(|c| c.is_ascii_digit()));
    let parts: Vec<_> = parts.collect();
    let Some((last, parents)) = parts.split_last() else { return false };
    let below = parents
        .iter()
        .rposition(|part| secret_parent.is_match(part))
        .map(|index| &parts[index + 1..]);
    let is_nested = below.is_some_and(|below| !below.iter().any(|part| is_descriptive(part)));
    let is_named =
        secret_suffix.is_match(last) || (secret_infix.is_match(last) && !is_descriptive(last));
    (is_named || is_nested) && !reference.is_match(name)
}

/// Whether a key or a variable with this name describes what to install, where or how.
pub fn is_descriptive(name: &str) -> bool {
    const WORDS: &str = "name|namespace|ns|version|tag|image|registry|repo|repository|chart|release|cluster|context|\
        env|environment|stage|mode|profile|region|zone|domain|arch|os|lang|level|timeout|interval|duration|ttl|path|\
        dir|file|home|type|kind|class|app|component|host|port|url|server|database|project|provider|policy|format|\
        enabled|create|length|label|annotation|metadata|description|resource|override|audience|issuer";
    let words = pattern!(r"([a-z0-9])([A-Z])").replace_all(name, "${1}_${2}");
    pattern!(r"(?i)(^|[-_./])({WORDS})s?$").is_match(&words)
}

/// Whether a value could be a secret. A common word, an image, a file or a variable could not.
pub fn could_be_secret(value: &str) -> bool {
    let harmless = pattern!(
        r"(?i)^(({COMMON_WORDS}|\d{{1,5}}|\[SECRET\]|[a-z_-]+\.(crt|key|pem|ya?ml|json|conf))$|\$[{{(]|\{{\{{|\$[a-z_]\w*$|--|\.\.?/|~/)"
    );
    let is_path = value.starts_with('/') && std::path::Path::new(value).exists();
    value.len() >= MIN_SECRET_LEN && !harmless.is_match(value) && !is_path && !is_image(value)
}

/// Whether `value` is certainly an image reference. `user:password` has nearly the same form.
fn is_image(value: &str) -> bool {
    const PART: &str = r"[a-z0-9]+(?:[._-]+[a-z0-9]+)*";
    const HOST: &str = r"(?:[a-z0-9-]+(?:\.[a-z0-9-]+)+(?::\d+)?|[a-z0-9-]+:\d+)";
    const VERSION: &str = r":(?:latest|stable|alpine|v?\d{1,3}(?:[.-][\w.-]+)?)";
    const TAG: &str = r":\w[\w.-]*";
    const DIGEST: &str = r"@sha256:[0-9a-f]{64}";
    pattern!(
        r"^(?:{HOST}(?:/{PART})+(?:{TAG})?|{PART}(?:/{PART})+{TAG}|{PART}{VERSION}|{PART}(?:/{PART})*(?:{TAG})?{DIGEST})(?:{DIGEST})?$"
    )
    .is_match(value)
}

/// Whether `value` looks like a name, a version or an address, and so is no secret without other evidence.
pub fn is_plain(value: &str) -> bool {
    const WORD: &str = r"(?:[a-z]{1,15}|(?:[A-Z][a-z]{1,14}){1,4}|v?\d{1,5}[a-zA-Z]{0,2}|k[38]s)";
    pattern!(r"^(?:[a-z]+://)?/?{WORD}(?:[-_./:, ]{WORD})*/?$").is_match(value)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    fn a_secret_is_named(
        #[values(
            "--client-secret",
            "DB_PASSWORD",
            "GITHUB_PAT",
            "TOKEN_FOR_CI",
            "secretKeyBase",
            "apiToken",
            "secrets.stripe",
            "auth.password.value",
            "api.tokens[0]",
            "a.credentials.b[1].c",
            "variable.db_password.default",
            "X-Amz-Signature"
        )]
        name: &str,
    ) {
        assert!(is_secret_name(name));
    }

    #[rstest]
    fn no_secret_is_named(
        #[values(
            "existingSecret",
            "secretName",
            "SECRET_NAME",
            "secret.name",
            "auth.username",
            "imagePullSecrets[0]",
            "compat",
            "tolerations[0].key",
            "sealed-secrets.image.tag",
            "token.annotations.team",
            "secrets.mountPath",
            ""
        )]
        name: &str,
    ) {
        assert!(!is_secret_name(name));
    }

    #[rstest]
    #[case("hunter2", true)]
    #[case("me:hunter2", true)]
    #[case("me:12345678", true)]
    #[case("wJalr/K7MDENG/bPxRfiCY", true)]
    #[case("helm", false)]
    #[case("Admin", false)]
    #[case("tls.key", false)]
    #[case("nginx:1.27-alpine", false)]
    #[case("team/app:main", false)]
    #[case("registry.example.com:5000/team/app", false)]
    #[case("{{ .Values.password }}", false)]
    fn a_value_could_be_one(#[case] value: &str, #[case] expected: bool) {
        assert_eq!(could_be_secret(value), expected);
    }

    #[rstest]
    #[case("frontend", true)]
    #[case("us-east-1a", true)]
    #[case("IfNotPresent", true)]
    #[case("https://charts.example.com/v1/", true)]
    #[case("hunter2", false)]
    #[case("https://hooks.example.com/T0AB1/xK3fQ", false)]
    fn a_value_is_plain(#[case] value: &str, #[case] expected: bool) {
        assert_eq!(is_plain(value), expected);
    }
}
