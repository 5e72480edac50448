//! Scenario files as people save them, and properties that hold for any input.

mod loader;
mod properties;

use std::path::Path;

use shakedown_scenario::Scenario;

/// The scenario, or all its errors as they are shown.
fn load(bytes: impl AsRef<[u8]>) -> Result<Scenario, String> {
    let shown =
        |errors: Vec<_>| errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
    Scenario::parse(Path::new("a.yaml"), bytes.as_ref(), &Default::default()).map_err(shown)
}

const CLEAN: &str = "\
version: 1
title: Café
matrix:
  - {kubectl: ['1.30', 1.34.3], kubernetes: '1.30'}
faults:
  - crd-delay: {crds: widgets.example.io}
  - stale-discovery
steps:
  - kubectl apply -f 'my file.yaml'
  - sh: |
      echo one
      echo two
afterwards:
  - kubectl apply -f 'my file.yaml'
";
