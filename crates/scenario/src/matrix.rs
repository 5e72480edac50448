//! Rows of tools and versions, and where they run.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shakedown_model::cluster::{ClusterKind, KUBERNETES};
use shakedown_model::scalar::{OneOrMany, Values};
use shakedown_model::version::order;

/// Starts a matrix key that sets a variable.
const VARIABLE_PREFIX: &str = "vars.";
/// The most cases that one scenario may have.
pub const MAX_CASES: usize = 1000;

/// Tools and their versions, such as `{helm: [3.19.0, 4.2.0], kubernetes: 1.34.3}`.
///
/// The version `own` selects the user's binary. The key `kubernetes` sets the server's version. The key `cluster`
/// lists clusters. Values such as `tf: [tofu@1.11.5, terraform@1.15.5]` vary the tool itself, and set `${{ tf }}`
/// to its name. A key such as `vars.api` sets a variable for the row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Row(pub IndexMap<String, OneOrMany>);

/// One combination of a row's values.
#[derive(Clone, Debug, Default)]
pub(crate) struct Combination {
    pub cluster: Option<ClusterKind>,
    pub tools: Values,
    pub vars: Values,
}

impl Row {
    /// The number of combinations, without building them.
    pub(crate) fn size(&self) -> usize {
        self.0.values().fold(1, |size, values| size.saturating_mul(values.0.len()))
    }

    /// Expands the row. `chosen` versions replace the row's own.
    pub(crate) fn combinations(&self, chosen: &Values) -> Result<Vec<Combination>, String> {
        let mut combinations = vec![Combination::default()];
        for (key, values) in &self.0 {
            if values.0.is_empty() {
                return Err(format!(
                    "`{key}` has no values in the matrix; give it one, or remove it"
                ));
            }
            if key.starts_with(VARIABLE_PREFIX) && values.0.len() > 1 {
                return Err(format!(
                    "`{key}` is not part of a case id, so it takes one value; use subjects"
                ));
            }
            let pairs = combinations
                .iter()
                .flat_map(|combination| values.0.iter().map(move |value| (combination, value)));
            combinations = pairs
                .map(|(combination, value)| combination.clone().with(key, value))
                .collect::<Result<_, _>>()?;
        }
        for (tool, version) in
            combinations.iter_mut().flat_map(|combination| &mut combination.tools)
        {
            if let Some(chosen) = chosen.get(tool) {
                version.clone_from(chosen);
            }
        }
        combinations.into_iter().map(Combination::with_server_version).collect()
    }
}

/// The rows whose variables suit the `chosen` versions.
///
/// A row's variables were written for its own versions, so they come from the rows that are nearest.
pub(crate) fn rows_for<'a>(rows: &'a [Row], chosen: &Values) -> Vec<&'a Row> {
    let variables = |row: &'a Row| {
        row.0.iter().filter(|(key, _)| key.starts_with(VARIABLE_PREFIX)).collect::<Vec<_>>()
    };
    let mut rows: Vec<_> = rows.iter().collect();
    for (tool, wanted) in chosen {
        let versions = |row: &Row| {
            let combinations = row.combinations(&Values::new()).unwrap_or_default();
            combinations
                .iter()
                .filter_map(|combination| combination.tools.get(tool))
                .map(|version| order(version))
                .collect::<Vec<_>>()
        };
        let all: Vec<_> = rows.iter().flat_map(|row| versions(row)).collect();
        let Some(nearest) =
            all.iter().filter(|version| **version <= order(wanted)).max().or(all.iter().min())
        else {
            continue;
        };
        let nearest_variables: Vec<_> = rows
            .iter()
            .filter(|row| versions(row).contains(nearest))
            .map(|row| variables(row))
            .collect();
        rows.retain(|row| versions(row).is_empty() || nearest_variables.contains(&variables(row)));
    }
    rows
}

impl Combination {
    fn with(mut self, key: &str, value: &str) -> Result<Self, String> {
        if key == "cluster" {
            self.cluster = Some(value.parse()?);
            return Ok(self);
        }
        if let Some(name) = key.strip_prefix(VARIABLE_PREFIX) {
            self.vars.insert(name.into(), value.into());
            return Ok(self);
        }
        let (tool, version) = value.split_once('@').unwrap_or((key, value));
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if [tool, version].iter().any(|part| part.is_empty() || !part.chars().all(is_allowed)) {
            return Err(format!("`{value}` is not a version of `{key}`; write it like `1.34.3`"));
        }
        if tool != key {
            self.vars.insert(key.into(), tool.into());
        }
        self.tools.insert(tool.into(), version.into());
        Ok(self)
    }

    fn with_server_version(mut self) -> Result<Self, String> {
        let server = self.tools.get(KUBERNETES).cloned();
        for (tool, version) in self.tools.iter_mut().filter(|(_, version)| *version == KUBERNETES) {
            let missing =
                || format!("`{tool}: {KUBERNETES}` needs a `{KUBERNETES}` version in the same row");
            *version = server.clone().ok_or_else(missing)?;
        }
        Ok(self)
    }
}
