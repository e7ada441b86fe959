//! Blocks as text for a terminal.

use comfy_table::{CellAlignment, ContentArrangement, LineStyle, TableStyle};
use itertools::Itertools;

use super::{Block, Table};

/// A longer table belongs in the files.
const MAX_ROWS: usize = 100;

/// `width` is the terminal's, or `None` for a pipe, where nothing is wrapped.
pub fn render(blocks: &[Block], width: Option<u16>) -> String {
    let wrap = |text: &str, first: &str| {
        let indent = " ".repeat(first.len());
        let options = textwrap::Options::new(width.map_or(usize::MAX, |width| width.min(110).into()));
        textwrap::fill(&printable(text), options.initial_indent(first).subsequent_indent(&indent))
    };
    let rendered = blocks.iter().filter_map(|block| match block {
        Block::Heading(text) => Some(format!("== {} ==", printable(text))),
        Block::Paragraph(text) | Block::Code(text) => Some(wrap(text, "")),
        Block::List(items) => Some(items.iter().map(|item| wrap(item, "- ")).join("\n")),
        Block::Table(table) => Some(render_table(table, width)),
        Block::Figure { .. } => None,
    });
    rendered.map(|text| text + "\n").join("\n")
}

/// Stored text must not be able to steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn render_table(table: &Table, width: Option<u16>) -> String {
    let mut drawn = comfy_table::Table::new();
    drawn.load_style(TableStyle::new().header_separator(LineStyle::none().fill('-')));
    drawn.set_header(table.header.iter().map(|cell| printable(cell)));
    let shown = if width.is_some() { MAX_ROWS } else { usize::MAX };
    drawn.add_rows(table.rows.iter().take(shown).map(|row| row.iter().map(|cell| printable(cell))));
    if let Some(width) = width {
        drawn.set_width(width).set_content_arrangement(ContentArrangement::Dynamic);
    }
    for (column, numeric) in drawn.column_iter_mut().zip(table.numeric_columns()) {
        column.set_padding((0, 2));
        if numeric {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    match table.rows.len().saturating_sub(shown) {
        0 => drawn.trim_fmt(),
        hidden => format!("{}\n({hidden} more rows; a pipe or file gets them all)", drawn.trim_fmt()),
    }
}
