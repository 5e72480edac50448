//! Matches an object against the selectors of a list or a watch.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use kube::core::{Expression, SelectorExt};
use regex::Regex;
use shakedown_model::journal::ApiRequest;

pub type Labels = BTreeMap<String, String>;

/// Whether the selectors of `request` match an object with this name and these labels.
pub fn covers(request: &ApiRequest, name: &str, labels: &Labels) -> bool {
    let mut fields = request.detail.field_selector.split(',');
    !fields.any(|term| term.strip_prefix("metadata.name!=") == Some(name))
        && expressions(&request.detail.label_selector).all(|expression| expression.matches(labels))
}

/// The server has accepted the selector, so it is well formed.
fn expressions(selector: &str) -> impl Iterator<Item = Expression> {
    static TERM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(!?)\s*([\w./-]+)\s*(?:(==?|!=)\s*([\w.-]*)|(in|notin)\s*\(([^)]*)\))?")
            .expect("a valid pattern")
    });
    TERM.captures_iter(selector).map(|term| {
        let group = |number| term.get(number).map_or("", |found| found.as_str());
        let key = group(2).into();
        let values = group(6).split(',').map(|value| value.trim().into()).collect();
        match (group(1), group(3), group(5)) {
            ("!", ..) => Expression::DoesNotExist(key),
            (_, "!=", _) => Expression::NotEqual(key, group(4).into()),
            (_, "=" | "==", _) => Expression::Equal(key, group(4).into()),
            (.., "in") => Expression::In(key, values),
            (.., "notin") => Expression::NotIn(key, values),
            _ => Expression::Exists(key),
        }
    })
}

#[cfg(test)]
mod tests {
    use shakedown_cluster::tap::fake_call;

    #[rstest::rstest]
    #[case("", true)]
    #[case("labelSelector=app%3Dshop,tier", true)]
    #[case("labelSelector=app%3Dother", false)]
    #[case("labelSelector=app!%3Dshop", false)]
    #[case("labelSelector=app+in+(a,+shop),!gone", true)]
    #[case("labelSelector=tier+notin+(web)", false)]
    #[case("fieldSelector=metadata.name!%3Da", false)]
    fn covers(#[case] query: &str, #[case] expected: bool) {
        let labels =
            [("app", "shop"), ("tier", "web")].map(|(key, value)| (key.into(), value.into()));
        let request = fake_call(&format!("GET /api/v1/pods?{query}"), "").request;
        assert_eq!(super::covers(&request, "a", &labels.into()), expected);
    }
}
