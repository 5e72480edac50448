//! Variables take awkward values, which are substituted into the script.

use shakedown_cluster::Capabilities;
use shakedown_model::scalar::Values;

use crate::kind::{FaultKind, ScriptPart};

pub struct AwkwardValues;

impl FaultKind for AwkwardValues {
    type Settings = Values;
    const NAME: &str = "setting";
    const NEEDS: Capabilities = Capabilities::NONE;
    const HOW: &str = "Variables take other values";
    const FIRES_WHEN: &str = "one is used";

    fn describe(values: &Values) -> String {
        let values: Vec<_> =
            values.iter().map(|(name, value)| format!("{name} is `{value}`")).collect();
        values.join(", ")
    }

    fn script_part(values: &Values) -> ScriptPart<'_> {
        ScriptPart::Variables(values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outcome_names_each_value_in_the_order_of_the_file() {
        let values = Values::from([("host".into(), "a/b".into()), ("arch".into(), String::new())]);
        assert_eq!(AwkwardValues::describe(&values), "host is `a/b`, arch is ``");
    }
}
