//! Finds what a command assumes that its author's machine provides.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use shakedown_model::pattern::regex;

use crate::Project;

/// Variables that a shell or a run sets, or that scripts work without.
static WELL_KNOWN: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"^(..|(BASH|GITHUB|LC|RUNNER|XDG)(_.*|PID)?|(HTTPS?|NO)_PROXY|COLUMNS|DEBUG|EDITOR|E?UID|FUNCNAME|HOME|HOSTNAME|HOSTTYPE|IFS|",
        r"KUBECONFIG|LANG|LINENO|LOGNAME|NO_COLOR|OLDPWD|OPTARG|OPTIND|OSTYPE|PAGER|PATH|PIPESTATUS|PPID|PWD|RANDOM|REPLY|SECONDS|",
        r"SHELL|TERM|TMPDIR|USER|VERBOSE)$"
    ))
});

/// These are guesses from shell text, so none of them decides a verdict by itself.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// Variables that the command reads with no default, and that none of its files sets.
    pub variables: BTreeSet<String>,
    /// Helm repositories that the command installs from and never adds.
    pub repositories: BTreeSet<String>,
    /// Hosts that the command downloads from.
    pub hosts: BTreeSet<String>,
    /// Kubeconfig contexts that the command or one of its files names.
    pub contexts: BTreeSet<String>,
}

impl Project {
    /// `text` is the command, followed by the scripts that it names.
    pub fn inputs(&self, text: &str) -> Inputs {
        let text = text.replace("\\\n", " ");
        let files = self.sources().files.values().map(String::as_str);
        let all = files.chain([text.as_str()]).collect::<Vec<_>>().join("\n");
        let mut repositories = repositories(&text, &all);
        repositories.retain(|name| !self.root().join(name).exists());
        Inputs {
            variables: variables(&text, &all),
            repositories,
            hosts: hosts(&text),
            contexts: contexts(&all),
        }
    }
}

/// The text of every capture group in every match of `pattern`.
fn groups(pattern: &Regex, text: &str) -> BTreeSet<String> {
    let mut groups = BTreeSet::new();
    for captures in pattern.captures_iter(text) {
        groups.extend(captures.iter().skip(1).flatten().map(|group| group.as_str().to_owned()));
    }
    groups
}

fn variables(text: &str, all: &str) -> BTreeSet<String> {
    static READ: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"\$([A-Z][A-Z0-9_]*)\b|\$\{([A-Z][A-Z0-9_]*)(?:\}|:?\?|:-\}|[%#/])")
    });
    static SET: LazyLock<Regex> = LazyLock::new(|| {
        regex(concat!(
            r"(?m)(?:^|[;&|(){]|\b(?:do|else|then|export|local|readonly|declare(?: -\w+)?) |-e?c )\s*(\w+)\+?=",
            r"|\$\{(\w+):?=|\bfor (\w+) in|\bread(?: -\w+)* (\w+)(?: (\w+))?(?: (\w+))?"
        ))
    });
    let set = groups(&SET, all);
    groups(&READ, text)
        .into_iter()
        .filter(|name| !set.contains(name) && !WELL_KNOWN.is_match(name))
        .collect()
}

fn repositories(text: &str, all: &str) -> BTreeSet<String> {
    static INSTALL: LazyLock<Regex> =
        LazyLock::new(|| regex(r"\bhelm (?:install|upgrade|template|pull)( [^;&|\n]*)"));
    static CHART: LazyLock<Regex> = LazyLock::new(|| regex(r" ([a-z][\w-]*)/[\w-]+(?: |$)"));
    static ADDED: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"\brepo add(?: -\S+)* ["']?([\w-]+)"#));
    let used = groups(&INSTALL, text).into_iter().flat_map(|arguments| groups(&CHART, &arguments));
    &used.collect::<BTreeSet<_>>() - &groups(&ADDED, all)
}

fn hosts(text: &str) -> BTreeSet<String> {
    static DOWNLOAD: LazyLock<Regex> = LazyLock::new(|| {
        regex(concat!(
            r#"(?:\b(?:curl|wget|git clone|repo add)\b[^;|&\n]*?[ =]|\bkubectl [^;|&\n]*?(?:-[fk]|--filename)[ =])["']?https?://([\w.-]+\.[a-z]+)\b"#,
            r#"|\bhelm [^;|&\n]*? ["']?oci://([\w.-]+\.[a-z]+)\b"#
        ))
    });
    let commands = text.lines().filter(|line| !line.trim_start().starts_with("echo"));
    commands.flat_map(|line| groups(&DOWNLOAD, line)).collect()
}

fn contexts(all: &str) -> BTreeSet<String> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        regex(concat!(
            r"(?m)(?:\b(?:use-context|get-contexts) +|--(?:kube-)?context[ =]|\b(?:config_context|kubeContext) *[:=] *)",
            r#"["']?(\w[\w.:/@-]*)(?:["' ;)]|\r?$)"#
        ))
    });
    groups(&NAMED, all)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn words(found: BTreeSet<String>) -> String {
        found.into_iter().collect::<Vec<_>>().join(" ")
    }

    #[rstest]
    #[case("kubectl create configmap a --from-literal=DOMAIN=$DOMAIN", "DOMAIN")]
    #[case(r#": "${TOKEN:?}"; [ -z "${ZONE:-}" ] && echo "${NAME%.*}""#, "NAME TOKEN ZONE")]
    #[case("TAG=1; export SITE=a\nfor ITEM in a; do echo $TAG $SITE $ITEM; done", "")]
    #[case(r#"echo ${TAG:-1} $HOME $CI $BASH_SOURCE $lower; : "${SITE:=a}" $SITE"#, "")]
    fn finds_unset_variables(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(words(variables(text, text)), expected);
    }

    #[rstest]
    #[case("helm install app team/web", "team")]
    #[case("helm upgrade --install -n shop app team/web --wait; helm pull other/db", "other team")]
    #[case("helm repo add team https://example.com\nhelm install app team/web", "")]
    #[case("helm install app ./team/web -f env/prod.yaml --set image=team/web", "")]
    #[case("helm install app oci://example.com/team/web", "")]
    fn finds_repositories_that_are_never_added(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(words(repositories(text, text)), expected);
    }

    #[rstest]
    #[case(
        "curl -sL https://a.example.com/x | kubectl apply -f 'https://b.example.com/y'",
        "a.example.com b.example.com"
    )]
    #[case(
        "helm repo add a https://a.example.com; helm install b oci://b.example.com/b",
        "a.example.com b.example.com"
    )]
    #[case(
        "echo run curl https://a.example.com\nkubectl annotate ns a url=https://b.example.com",
        ""
    )]
    fn finds_download_hosts(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(words(hosts(text)), expected);
    }

    #[rstest]
    #[case(
        "kubectl config use-context kind-dev; helm --kube-context=\"me@prod\" list",
        "kind-dev me@prod"
    )]
    #[case(
        "config_context = \"minikube\"\r\nkubeContext: docker-desktop\r\n",
        "docker-desktop minikube"
    )]
    #[case("kubectl --context kind-$NAME get ns --context \"$CONTEXT\"", "")]
    fn finds_named_contexts(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(words(contexts(text)), expected);
    }
}
