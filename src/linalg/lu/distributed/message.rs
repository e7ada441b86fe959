//! What a process row needs of a factored panel, as it travels along that row.

use super::layout::Layout;
use crate::linalg::{View, ViewMut};
use crate::simd::DOUBLES_PER_LINE;

/// A rank can relay one piece while it receives the next.
const MOST_PIECES: usize = 8;
/// In doubles. A shorter piece would be mostly latency.
const SHORTEST_PIECE: usize = 1 << 15;

/// The message holds these three, one after another.
pub struct FactoredPanel<'a> {
    /// For each row of U, the row of the matrix that becomes it.
    pub pivots: Vec<usize>,
    pub diagonal: View<'a>,
    /// The process row's own rows of L, below the diagonal block.
    pub lower: View<'a>,
}

/// Whole cache lines, so that the rows after them are aligned.
fn room_for_pivots(width: usize) -> usize {
    width.next_multiple_of(DOUBLES_PER_LINE)
}

pub fn piece_len(message_len: usize) -> usize {
    message_len.div_ceil(MOST_PIECES).max(SHORTEST_PIECE)
}

pub fn message_len(width: usize, rows_of_lower: usize) -> usize {
    room_for_pivots(width) + width * (width + rows_of_lower)
}

impl<'a> FactoredPanel<'a> {
    pub fn message_len(layout: Layout, step: usize) -> usize {
        let width = layout.columns(step).len();
        message_len(width, layout.rows.local_from(step + 1).len())
    }

    pub fn read(layout: Layout, step: usize, message: &'a [f64]) -> Self {
        let width = layout.columns(step).len();
        let (pivots, rows) = message.split_at(room_for_pivots(width));
        let (diagonal, lower) = rows.split_at(width * width);
        let height = layout.rows.local_from(step + 1).len();
        Self {
            pivots: pivots[..width].iter().map(|&row| row as usize).collect(),
            diagonal: View::new(diagonal, width, width, width),
            lower: View::new(lower, height, width, width),
        }
    }

    /// The places in a whole `message` for the pivots, and for the diagonal block with L below it.
    pub fn places(width: usize, message: &'a mut [f64]) -> (&'a mut [f64], ViewMut<'a>) {
        let (pivots, rows) = message.split_at_mut(room_for_pivots(width));
        let height = rows.len() / width;
        (pivots, ViewMut::new(rows, height, width, width))
    }
}
