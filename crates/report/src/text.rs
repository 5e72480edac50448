//! Makes what a tool printed safe to show.

/// `text` without escape sequences, and without characters that move the cursor or reorder a line.
pub fn plain(text: &str) -> String {
    let text = console::strip_ansi_codes(text).replace("\r\n", "\n");
    let shown = |character: char| match character {
        '\n' | '\t' => character,
        '\r' => '\n',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => '\u{fffd}',
        _ if character.is_control() => '\u{fffd}',
        _ => character,
    };
    text.chars().map(shown).collect()
}

/// [`plain`] text on one line.
pub fn one_line(text: &str) -> String {
    plain(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// [`plain`] text with `depth` spaces before each line, and a line break after the last.
pub fn indented(text: &str, depth: usize) -> String {
    let line = |line| format!("{}\n", format!("{:depth$}{line}", "").trim_end());
    plain(text).lines().map(line).collect()
}

/// `count` of `noun`, in the plural unless there is one.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first `max_lines` lines of `text`, and a count of the rest.
pub(crate) fn shortened(text: &str, max_lines: usize) -> String {
    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    if lines.len() > max_lines + 1 {
        let more = lines.drain(max_lines..).count();
        lines.push(format!("... and {more} more lines"));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case::colour("\x1b[31mError\x1b[0m", "Error")]
    #[case::clear_screen("a\x1b[2Jb", "ab")]
    #[case::bell_and_backspace("a\x07\x08b", "a\u{fffd}\u{fffd}b")]
    #[case::overwritten_line("failed\rpassed\r\n", "failed\npassed\n")]
    #[case::reordered("a\u{202e}b", "a\u{fffd}b")]
    #[case::accents("é\t│", "é\t│")]
    fn tool_output_cannot_drive_a_terminal(#[case] printed: &str, #[case] shown: &str) {
        assert_eq!(super::plain(printed), shown);
    }
}
