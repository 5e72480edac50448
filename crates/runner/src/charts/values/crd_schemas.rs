//! Takes the schemas out of the CRDs in the run's copy of a chart. Helm would parse them in each rendering, and nothing reads them.

use std::fs;

use anyhow::Result;
use shakedown_values::Reading;

use super::Search;
use crate::World;

const KEY: &str = "openAPIV3Schema:";

pub(super) fn remove(search: &Search, reading: &Reading, world: &World) -> Result<()> {
    for (file, text) in reading.files() {
        if !text.contains(KEY) || file.starts_with("crds/") {
            continue;
        }
        let original = search.chart.dir.join(file);
        let path = search.path.join(file);
        // A link could lead out of the run's copy, and the setup may have changed the file.
        let is_plain = original.ends_with(&path)
            && original.canonicalize().is_ok_and(|real| real == original)
            && fs::read_to_string(world.run_dir.resolve(&path.to_string_lossy())?)
                .is_ok_and(|copy| copy == *text);
        if is_plain {
            world.run_dir.rewrite(&path, &without_schemas(text))?;
        }
    }
    Ok(())
}

/// Each line keeps its number. A schema with a template action in it stays.
fn without_schemas(text: &str) -> String {
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let is_content = |line: &&str| {
        !line.trim().is_empty() && !["#", "{{"].iter().any(|start| line.trim().starts_with(start))
    };
    let mut lines: Vec<_> = text.split('\n').collect();
    for index in 0..lines.len() {
        let (head, rest) = lines.split_at_mut(index + 1);
        if head[index].trim() != KEY {
            continue;
        }
        let is_outside =
            |line: &&str| is_content(line) && indentation(line) <= indentation(head[index]);
        let next = rest.iter().position(is_outside).unwrap_or(rest.len());
        let end = rest[..next].iter().rposition(is_content).map_or(0, |last| last + 1);
        if !rest[..end].iter().any(|line| line.contains("{{")) {
            rest[..end].fill("");
        }
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case::plain("    a: 1\n\n    b: 2\n  served: true", "\n\n\n  served: true")]
    #[case::last_in_a_block("    a: 1\n{{- end }}\n", "\n{{- end }}\n")]
    #[case::with_an_action(
        "    a:\n{{- if .b }}\n      c: 1\n{{- end }}",
        "    a:\n{{- if .b }}\n      c: 1\n{{- end }}"
    )]
    fn lines_keep_their_numbers(#[case] rest: &str, #[case] expected: &str) {
        let crd = |rest| format!("  openAPIV3Schema:\n{rest}");
        assert_eq!(super::without_schemas(&crd(rest)), crd(expected));
    }
}
