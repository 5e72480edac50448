//! Label selectors.

use std::fmt;

use crate::views::{Expression, Labels, views};

views! {
    struct Selector { match_labels: Labels, match_expressions: Vec<Expression> }
}

impl From<Labels> for Selector {
    fn from(match_labels: Labels) -> Self {
        Self { match_labels, ..Self::default() }
    }
}

impl Selector {
    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.matches_with(labels, |_, _| false)
    }

    /// `is_added` tells whether the object may get another label, with the given value or with any.
    pub(super) fn matches_with(
        &self,
        labels: &Labels,
        is_added: impl Fn(&str, Option<&str>) -> bool,
    ) -> bool {
        let has = |key: &String, value: &String| {
            labels.get(key) == Some(value) || is_added(key, Some(value))
        };
        let holds = |Expression { key, operator, values }: &Expression| match operator.as_str() {
            "In" => values.iter().any(|value| has(key, value)),
            "NotIn" => labels.get(key).is_none_or(|value| !values.contains(value)),
            "DoesNotExist" => !labels.contains_key(key),
            _ => labels.contains_key(key) || is_added(key, None),
        };
        self.match_labels.iter().all(|(key, value)| has(key, value))
            && self.match_expressions.iter().all(holds)
    }

    /// Whether further labels would do, and none of `labels` has to change.
    pub fn could_match(&self, labels: &Labels) -> bool {
        self.matches_with(labels, |key, _| !labels.contains_key(key))
    }

    /// How many of the selector's pairs `labels` have.
    pub fn overlap(&self, labels: &Labels) -> usize {
        self.match_labels.iter().filter(|(key, value)| labels.get(*key) == Some(value)).count()
    }

    /// Whether `labels` have one of the values that the selector asks for, or else all of its keys.
    pub fn resembles(&self, labels: &Labels) -> bool {
        let wanted = || {
            let listed = self.match_expressions.iter().flat_map(|expression| &expression.values);
            self.match_labels.values().chain(listed)
        };
        labels.values().any(|value| wanted().any(|wanted| wanted == value))
            || self.match_expressions.is_empty()
                && self.match_labels.keys().all(|key| labels.contains_key(key))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
        let expressions = self.match_expressions.iter().map(
            |Expression { key, operator, values }| match operator.as_str() {
                "Exists" => key.clone(),
                "DoesNotExist" => format!("!{key}"),
                _ => format!("{key} {} ({})", operator.to_lowercase(), values.join(",")),
            },
        );
        f.write_str(&pairs.chain(expressions).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::Selector;
    use crate::views::parse;

    #[rstest::rstest]
    #[case("{}", true)]
    #[case("matchLabels: {app: web}", true)]
    #[case("matchLabels: {app: web, tier: ''}", false)]
    #[case("matchExpressions: [{key: app, operator: In, values: [db, web]}]", true)]
    #[case("matchExpressions: [{key: app, operator: NotIn, values: [web]}]", false)]
    #[case("matchExpressions: [{key: tier, operator: NotIn, values: [web]}]", true)]
    #[case("matchExpressions: [{key: tier, operator: Exists}]", false)]
    #[case("matchExpressions: [{key: tier, operator: DoesNotExist}]", true)]
    fn matches_as_kubernetes_does(#[case] selector: &str, #[case] expected: bool) {
        assert_eq!(parse::<Selector>(selector).matches(&parse("app: web")), expected);
    }
}
