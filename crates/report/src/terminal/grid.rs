//! Draws a table of the matrix in columns of text.

use std::ops::Range;

use console::{Alignment, Style, measure_text_width, pad_str};

use super::colour;
use crate::matrix::{Table, cell_text};

const MAX_LINE_WIDTH: usize = 120;
/// A longer label gets a line of its own.
const MAX_LABEL_WIDTH: usize = 64;
const GAP: usize = 2;

/// A table that is too wide is drawn in parts, each with the rows that it has cells for.
pub(super) fn draw(table: &Table) -> String {
    let labels = table.rows.iter().map(|row| measure_text_width(&row.label()) + GAP);
    let labels = labels.chain([measure_text_width(&table.tool)]);
    let label_width = labels.max().unwrap_or_default().min(MAX_LABEL_WIDTH);
    let widths: Vec<_> = (0..table.versions.len()).map(|column| width(table, column)).collect();
    let line = |label: &str, style: Style, cells: Vec<(String, Style)>, first: usize| {
        let mut line = format!("  {}", style.apply_to(label));
        match label_width.checked_sub(measure_text_width(label)) {
            Some(room) => line += &" ".repeat(room),
            None => line += &format!("\n  {:label_width$}", ""),
        }
        for ((text, style), width) in cells.into_iter().zip(&widths[first..]) {
            let text = style.apply_to(text).to_string();
            line += &format!("{:GAP$}{}", "", pad_str(&text, *width, Alignment::Left, None));
        }
        format!("{}\n", line.trim_end())
    };
    let mut text = String::new();
    for columns in parts(&widths, MAX_LINE_WIDTH - GAP - label_width) {
        let bold = Style::new().bold();
        let versions = table.versions[columns.clone()].iter();
        let versions = versions.map(|version| (version.clone(), bold.clone())).collect();
        text += &line(&table.tool, bold, versions, columns.start);
        for row in &table.rows {
            let cells = &row.cells[columns.clone()];
            if cells.iter().any(Option::is_some) {
                let cells = cells.iter().map(|cell| match cell {
                    Some(case) => (cell_text(case), colour(case)),
                    None => (".".into(), Style::new().dim()),
                });
                let label = format!("{:GAP$}{}", "", row.label());
                text += &line(&label, Style::new(), cells.collect(), columns.start);
            }
        }
    }
    text
}

fn width(table: &Table, column: usize) -> usize {
    let cells = table.rows.iter().filter_map(|row| row.cells[column]);
    cells
        .map(|case| cell_text(case).len())
        .fold(measure_text_width(&table.versions[column]), usize::max)
}

/// Splits columns into runs that each fit in `room`.
fn parts(widths: &[usize], room: usize) -> Vec<Range<usize>> {
    let mut parts: Vec<Range<usize>> = Vec::new();
    let mut used = 0;
    for (column, width) in widths.iter().map(|width| width + GAP).enumerate() {
        used += width;
        match parts.last_mut() {
            Some(part) if used <= room => part.end = column + 1,
            _ => {
                parts.push(column..column + 1);
                used = width;
            }
        }
    }
    parts
}
