//! Finds the secrets in one of the user's files: values, tfvars, variables, manifests or a script.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use shakedown_model::redact::{
    secrets_in, secrets_in_document, secrets_in_lines, secrets_in_variable,
};
use shakedown_model::yaml;

pub fn secrets_in_file(path: &Path, text: &str) -> Vec<String> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^\s*(?:export\s+)?(\w+)\s*=[ \t]*(?:"(.*)"|'(.*)'|(\S+))"#)
            .expect("a valid pattern")
    });
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if name.starts_with(".env") || name.ends_with(".env") {
        let secrets = VARIABLE.captures_iter(text).flat_map(|captures| {
            let value = captures.iter().skip(2).flatten().next().map_or("", |group| group.as_str());
            secrets_in_variable(&captures[1], value)
        });
        return secrets.collect();
    }
    let documents = match name.rsplit('.').next() {
        Some("go" | "py" | "rs" | "js" | "ts" | "java" | "rb") => {
            // In source code, an unquoted value is an expression.
            let is_quoted = |secret: &String| {
                ['"', '\'', '@'].iter().any(|end| text.contains(&format!("{secret}{end}")))
            };
            return [secrets_in(text), secrets_in_lines(text)]
                .concat()
                .into_iter()
                .filter(is_quoted)
                .collect();
        }
        Some("tf" | "tfvars" | "hcl") => hcl::from_str(text).ok().map(|document| vec![document]),
        Some("yaml" | "yml" | "json") => yaml::read_all(text).ok(),
        _ => None,
    };
    let Some(documents) = documents else {
        return [secrets_in(text), secrets_in_lines(text)].concat();
    };
    let mut secrets: Vec<_> =
        documents.iter().flat_map(|document| secrets_in_document("", document)).collect();
    // An old password is often kept in a comment.
    let comments: Vec<_> = text.lines().map(|line| line.trim_start().strip_prefix('#')).collect();
    for block in comments.split(Option::is_none) {
        secrets.extend(secrets_in_comment(&block.iter().flatten().copied().collect::<Vec<_>>()));
    }
    secrets
}

/// Each line is searched alone. A `key` also needs its context, which may show that it is a label's key.
fn secrets_in_comment(lines: &[&str]) -> Vec<String> {
    let in_context = secrets_in_lines(&lines.join("\n"));
    let mut secrets = Vec::new();
    for line in lines {
        let may_be_label = line.trim_start_matches([' ', '\t', '-']).starts_with("key:");
        let found = secrets_in_lines(line).into_iter();
        secrets.extend(found.filter(|secret| !may_be_label || in_context.contains(secret)));
    }
    secrets
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("prod.yaml", "apiToken: hunter2\nimage: {tag: abc123}")]
    #[case("prod.yaml", "a: 1\r\n---\r\nsecrets:\r\n  stripe: [hunter2]\r\n  name: shop2\r\n")]
    #[case("prod.yaml", "env: [{name: DB_PASSWORD, value: hunter2}, {name: A, value: b2b2b2}]")]
    #[case("prod.yaml", "db: {url: 'postgres://me:hunter2@db'}\n# user: me2me")]
    #[case("prod.yaml", "config: |\n  a: b\n  password: hunter2\n")]
    #[case("prod.yaml", "a: b\n# password: hunter2")]
    #[case("prod.yaml", "#nodeSelector:\n#  disk: ssd\ndb:\n  # password: hunter2")]
    #[case("prod.yaml", "a: b\n#tolerations:\n\n# password: hunter2")]
    #[case("prod.yaml", "#tolerations:\napi:\n  # key: hunter2")]
    #[case("prod.yaml", "a: b\n#existingSecret:\n# password: hunter2")]
    #[case(
        "values.yaml",
        "a: b\n# matchExpressions:\n#   - key: alertmanagerconfig\n# password: hunter2"
    )]
    #[case("values.yaml", "tlsSecret: {certKey: tls.crt}\nsecrets: {a: hunter2, b: config.yaml}")]
    #[case("prod.JSON", r#"{"auth": {"password": {"value": "hunter2"}, "username": "me2me"}}"#)]
    #[case("s.yaml", "{kind: Secret, metadata: {name: a1b2}, data: {k: aHVudGVyMg==}}")]
    #[case("template.yaml", "a: {{ if }}\n  password: hunter2\ntoken: {{ .Values.token }}")]
    #[case("a.auto.tfvars", "tokens = {\n  ci = \"hunter2\"\n}\nregion = \"eu2west\"")]
    #[case("main.tf", "variable \"db_password\" {\n  type = string\n  default = \"hunter2\"\n}")]
    #[case(".env.local", "export DB='hunter2'\r\nTIER=frontend\r\n")]
    #[case("client.py", "token = 'hunter2'\nconnect(password=self.password)")]
    #[case("install.sh", "TOKEN=hunter2\nhelm install a --set token=$TOKEN")]
    fn finds_only_the_secret(#[case] name: &str, #[case] text: &str) {
        assert_eq!(super::secrets_in_file(name.as_ref(), text), ["hunter2"]);
    }
}
