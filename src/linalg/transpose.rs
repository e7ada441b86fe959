//! Transposing copies.

use super::{View, ViewMut, pieces};
use crate::simd::{Element, PerLane, Simd, Vector, per_line, prefetch, vectorize};

/// The source or the target is hundreds of streams, too many for the hardware prefetcher.
const TILES_AHEAD: usize = 4;

/// `target = source^T`, for operands of which at least one side is short enough to stay in cache.
pub fn transpose<E: Element>(source: View<E>, target: ViewMut<E>) {
    let rows = source.rows();
    let cols = source.cols();
    assert_eq!((target.rows(), target.cols()), (cols, rows));
    let tiled_rows = rows - rows % per_line::<E>();
    let tiled_cols = cols - cols % per_line::<E>();
    let (left, right_edge) = target.split_cols(tiled_rows);
    let (tiled, bottom_edge) = left.split_rows(tiled_cols);
    let tiles = source.part(0..tiled_rows, 0..tiled_cols);
    vectorize!(|simd| transpose_tiles(simd, tiles, tiled));
    transpose_edge(source.part(0..tiled_rows, tiled_cols..cols), bottom_edge);
    transpose_edge(source.part(tiled_rows..rows, 0..cols), right_edge);
}

/// A tile is a cache line wide and as tall, so that every line on either side is used whole.
#[inline(always)]
fn transpose_tiles<S: Simd, E: Element>(simd: S, source: View<E>, mut target: ViewMut<E>) {
    let edge = per_line::<E>();
    let across = (source.cols() / edge).max(1);
    let mut upcoming_row = TILES_AHEAD / across * edge;
    let mut upcoming_col = TILES_AHEAD % across * edge;
    for row in (0..source.rows()).step_by(edge) {
        for col in (0..source.cols()).step_by(edge) {
            for line in 0..edge {
                prefetch(source.address(upcoming_row + line, upcoming_col));
                prefetch(target.address(upcoming_col + line, upcoming_row));
            }
            upcoming_col += edge;
            if upcoming_col == source.cols() {
                upcoming_col = 0;
                upcoming_row += edge;
            }
            let from = source.part(row..row + edge, col..col + edge);
            let to = target.part(col..col + edge, row..row + edge);
            transpose_tile(simd, from, to);
        }
    }
}

/// Goes through the tile in squares that are one vector wide.
#[inline(always)]
fn transpose_tile<S: Simd, E: Element>(simd: S, from: View<E>, mut to: ViewMut<E>) {
    let lanes = Vector::<S, E>::LANES;
    let squares = per_line::<E>() / lanes;
    for across in 0..squares {
        for down in 0..squares {
            let mut rows = PerLane::filled(simd.splat(E::ZERO));
            for lane in 0..lanes {
                rows[lane] = simd.load(&from.row(down * lanes + lane)[across * lanes..]);
            }
            let columns = Vector::transposed(rows);
            for lane in 0..lanes {
                columns[lane].store(&mut to.row_mut(across * lanes + lane)[down * lanes..]);
            }
        }
    }
}

fn transpose_edge<E: Element>(source: View<E>, mut target: ViewMut<E>) {
    for rows in pieces(0..source.rows(), per_line::<E>()) {
        for col in 0..source.cols() {
            let line = &mut target.row_mut(col)[rows.clone()];
            for (value, row) in line.iter_mut().zip(rows.clone()) {
                *value = source.row(row)[col];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    const SOURCE_STRIDE: usize = 20;
    const TARGET_STRIDE: usize = 40;

    fn check<E: Element>(rows: usize, cols: usize) {
        let values: Vec<E> = (1..=rows * SOURCE_STRIDE)
            .map(|at| E::from_f64(at as f64))
            .collect();
        let source = View::new(&values, rows, cols, SOURCE_STRIDE);
        let mut mirrored = vec![E::ZERO; cols * TARGET_STRIDE];
        transpose(
            source,
            ViewMut::new(&mut mirrored, cols, rows, TARGET_STRIDE),
        );
        for (row, col) in iproduct!(0..TARGET_STRIDE, 0..cols) {
            let expected = if row < rows {
                source.row(row)[col]
            } else {
                E::ZERO
            };
            assert_eq!(mirrored[col * TARGET_STRIDE + row], expected);
        }
    }

    #[test]
    fn every_element_lands_mirrored_and_the_padding_is_untouched() {
        for (rows, cols) in iproduct!([1, 7, 8, 9, 35], [1, 7, 16, 19]) {
            check::<f64>(rows, cols);
            check::<f32>(rows, cols);
        }
    }
}
