//! The right operand of a product, cut into strips of columns as wide as a kernel's tile.

use super::{View, pieces};
use crate::simd::{Element, per_line, prefetch};

/// Packing takes this many rows through each strip in turn, since strips may fall into one cache set.
/// Meanwhile it prefetches as many more. Rows may lie pages apart, which no hardware prefetcher follows.
const ROWS_AT_ONCE: usize = 8;

#[derive(Clone, Copy)]
pub enum Strips<'a, E: Element = f64> {
    /// The operand is not packed. This is best when few rows of the product reuse it.
    InPlace(View<'a, E>),
    /// One strip after another, each `depth` rows of `width` contiguous values.
    Packed {
        values: &'a [E],
        depth: usize,
        cols: usize,
        width: usize,
    },
}

impl Strips<'_> {
    /// The number of values that packed strips take, whatever their element.
    pub fn packed_len(depth: usize, cols: usize, width: usize) -> usize {
        depth.saturating_mul(cols.next_multiple_of(width))
    }
}

impl<'a, E: Element> Strips<'a, E> {
    /// Strips that were packed into `values` earlier.
    pub fn packed(values: &'a [E], depth: usize, cols: usize, width: usize) -> Self {
        let values = &values[..Strips::packed_len(depth, cols, width)];
        Self::Packed {
            values,
            depth,
            cols,
            width,
        }
    }

    /// Copies `scale * source` into `values` as strips.
    #[inline(always)]
    pub fn pack(source: View<E>, scale: E, width: usize, values: &'a mut [E]) -> Self {
        let depth = source.rows();
        for rows in pieces(0..depth, ROWS_AT_ONCE) {
            for cols in pieces(0..source.cols(), width) {
                for row in rows.clone() {
                    for offset in (0..width).step_by(per_line::<E>()) {
                        prefetch(source.address(row + ROWS_AT_ONCE, cols.start + offset));
                    }
                    let piece = &source.row(row)[cols.clone()];
                    let place = &mut values[cols.start * depth + row * width..][..width];
                    // A whole piece has a length that the compiler knows.
                    match piece.get(..width) {
                        Some(whole) => copy_scaled(whole, scale, place),
                        None => copy_scaled(piece, scale, place),
                    }
                }
            }
        }
        Self::packed(values, depth, source.cols(), width)
    }

    /// Depth and columns.
    #[inline(always)]
    pub fn shape(&self) -> (usize, usize) {
        match *self {
            Self::InPlace(view) => (view.rows(), view.cols()),
            Self::Packed { depth, cols, .. } => (depth, cols),
        }
    }

    /// The `len` columns from `first`, which must start a strip, and within that strip.
    #[inline(always)]
    pub fn strip(&self, first: usize, len: usize) -> View<'a, E> {
        match *self {
            Self::InPlace(view) => view.part(0..view.rows(), first..first + len),
            Self::Packed {
                values,
                depth,
                width,
                ..
            } => View::new(&values[first * depth..], depth, len, width),
        }
    }
}

#[inline(always)]
fn copy_scaled<E: Element>(from: &[E], scale: E, to: &mut [E]) {
    // Eight values are read before any is written, so that the compiler may use vectors.
    let (groups, rest) = from.as_chunks::<8>();
    for (to, from) in to.as_chunks_mut::<8>().0.iter_mut().zip(groups) {
        *to = from.map(|value| scale * value);
    }
    let to = &mut to[from.len() - rest.len()..];
    for (to, &from) in to.iter_mut().zip(rest) {
        *to = scale * from;
    }
}
