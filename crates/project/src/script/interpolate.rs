//! Passes a scenario's variables to a shell script, whatever quotes surround them.

use shakedown_model::scalar::Values;
use shakedown_model::vars::{VarError, Vars, references};
use tree_sitter::Node;

use super::commands::parse;

#[derive(Debug, PartialEq, Eq)]
enum Quoting {
    Bare,
    Single,
    /// Double quotes, or a here-document in which the shell expands variables.
    Double,
    /// A here-document with a quoted delimiter, in which the shell expands nothing.
    Literal {
        delimiter: String,
    },
}

/// Rewrites `script` to read each `${{ name }}` from the environment. Returns the script and that environment.
pub fn interpolate(script: &str, vars: &Vars) -> Result<(String, Values), VarError> {
    // This also bounds the size of the result.
    vars.fill(script)?;
    let mut plain = script.to_owned();
    for (reference, _) in references(script) {
        plain = plain.replacen(reference, &"x".repeat(reference.len()), 1);
    }
    let mut rewritten = String::new();
    let mut env = Values::new();
    let mut rest = script;
    for (reference, name) in references(script) {
        let (before, after) = rest.split_once(reference).unwrap_or_default();
        let variable = format!("SHAKEDOWN_VALUE_{}", env.len());
        let value = vars.fill(reference)?;
        let quoting = quoting_at(&plain, script.len() - rest.len() + before.len());
        rest = after;
        rewritten += before;
        rewritten += &match quoting {
            Quoting::Bare => format!("\"${{{variable}}}\""),
            Quoting::Single => format!("'\"${{{variable}}}\"'"),
            Quoting::Double => format!("${{{variable}}}"),
            Quoting::Literal { delimiter }
                if value.lines().any(|line| line.trim() == delimiter) =>
            {
                return Err(VarError::Invalid(format!(
                    "`{name}` would end the here-document; use a delimiter other than `{delimiter}`"
                )));
            }
            Quoting::Literal { .. } => value.clone(),
        };
        env.insert(variable, value);
    }
    Ok((rewritten + rest, env))
}

fn quoting_at(script: &str, offset: usize) -> Quoting {
    let Some(tree) = parse(script) else { return Quoting::Bare };
    let innermost = tree.root_node().descendant_for_byte_range(offset, offset + 1);
    // In `"${A:-'x'}"` the single quotes are ordinary characters, so the outer quotes count.
    let mut quoting = Quoting::Bare;
    for node in std::iter::successors(innermost, Node::parent) {
        match node.kind() {
            "command_substitution" | "process_substitution" => break,
            "raw_string" | "ansi_c_string" => quoting = Quoting::Single,
            "string" => return Quoting::Double,
            "heredoc_body" => return in_here_document(script, node, offset),
            _ => {}
        }
    }
    quoting
}

fn in_here_document(script: &str, body: Node<'_>, offset: usize) -> Quoting {
    let start = std::iter::successors(Some(body), Node::prev_sibling)
        .find(|node| node.kind() == "heredoc_start");
    let written = start.map_or("", |start| &script[start.byte_range()]);
    let delimiter = written.replace(['\'', '"', '\\'], "");
    if delimiter != written {
        return Quoting::Literal { delimiter };
    }
    // The grammar misses backquotes and an indented `$(` in a here-document, so each is parsed on its own.
    let openers = script[..offset].match_indices(['`', '$']).map(|(index, _)| index);
    let mut resume = body.start_byte();
    for opener in openers {
        if opener < resume || script[..opener].ends_with('\\') {
            continue;
        }
        let rest = &script[opener..body.end_byte()];
        let Some(tree) = parse(rest) else { continue };
        let innermost = tree.root_node().descendant_for_byte_range(0, 1);
        let mut nodes = std::iter::successors(innermost, Node::parent);
        if let Some(node) = nodes.find(|node| node.kind() == "command_substitution") {
            resume = opener + node.end_byte();
            if offset < resume {
                return quoting_at(&rest[node.byte_range()], offset - opener);
            }
        }
    }
    Quoting::Double
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case::bare("printf %s ${{ v }}")]
    #[case::single("printf %s '${{ v }}'")]
    #[case::double(r#"printf %s "${{ v }}""#)]
    #[case::within_a_substitution(r#"printf %s "$(printf %s '${{ v }}')""#)]
    #[case::after_a_comment("# it's here\nprintf %s ${{ v }}")]
    #[case::after_an_escape(r": \' ; printf %s ${{ v }}")]
    #[case::document("cat <<END\n${{ v }}\nEND")]
    #[case::quoted_document("cat <<'END' # it's here\n${{ v }}\nEND")]
    #[case::after_a_document(": <<END\nit's\nEND\nprintf %s ${{ v }}")]
    #[case::substitution_in_a_document("cat <<END\n$(printf %s ${{ v }})\nEND")]
    #[case::indented_substitution("cat <<END | cut -c3-\n  $(printf %s '${{ v }}')\nEND")]
    #[case::backquotes_in_a_document("cat <<END\n`printf %s ${{ v }}`\nEND")]
    #[case::after_backquotes("cat <<END\n`true`${{ v }}`true`\nEND")]
    #[case::document_after_a_dash("cat - <<-'END' | cat\n\t${{ v }}\n\tEND")]
    #[case::case_in_a_substitution(r#"printf %s "$(case a in a) printf %s ${{ v }};; esac)""#)]
    #[case::default_value(r#"printf %s "${UNSET:-${{ v }}}""#)]
    fn a_script_gets_the_value_however_it_is_quoted(#[case] script: &str) {
        let mut vars = Vars::default();
        let value = r#"a  'b' "c" $HOME *"#;
        vars.set("v", value);
        let (script, env) = interpolate(script, &vars).unwrap();
        let printed =
            std::process::Command::new("sh").args(["-ec", &script]).envs(env).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&printed.stdout).trim_end(), value, "{script}");
    }
}
