//! MG's operators on one row of a periodic plane, stored as [`super::grid::place_in_row`] says.
//!
//! The neighbours of a vector's points along x are then the vectors before and after it. Only at the
//! ends of a row do values change lanes.

#[cfg(test)]
mod tests;

use itertools::izip;

use crate::simd::{Simd, Stored, Vector, prefetch, prefetch_after};

pub type Row<S> = [Stored<S>];
/// What the planes so far have added to a stencil's result in the latest plane, and in the next.
pub type Sums<S> = [Stored<S>; 2];

/// A 27-point stencil's weights: for the centre, and for neighbours across a face, an edge and a corner.
#[derive(Clone, Copy)]
pub struct Weights {
    pub centre: f64,
    pub face: f64,
    pub edge: f64,
    pub corner: f64,
}

/// Restriction is a product of one stencil for each axis, with these weights for a point's
/// neighbours and itself. The product is then halved.
pub const RESTRICTION_BESIDE: f64 = 0.5;
pub const RESTRICTION_ON: f64 = 1.0;
const RESTRICTION_SCALE: f64 = 0.5;
/// A fine point takes the mean of eight coarse ones, some of which may be the same.
const PROLONGATION: f64 = 1.0 / 8.0;

/// The two coarse points that a fine point lies between, or twice the one that it lies on. Coarse
/// point `j` lies on fine point `2 j + 1`.
#[inline(always)]
pub fn coarse_neighbours(fine: isize) -> [isize; 2] {
    [(fine - 1).div_euclid(2), fine.div_euclid(2)]
}

/// Rows that a later step will read from memory, to be prefetched at the pace of this one.
pub type Upcoming<const N: usize> = [*const f64; N];

/// How many rows ahead to prefetch. One short row passes before memory can answer, and two long ones
/// crowd L1.
#[inline(always)]
pub fn rows_ahead<S: Simd>(side: usize) -> isize {
    const VECTORS_IN_A_LONG_ROW: usize = 64;
    if side / S::LANES < VECTORS_IN_A_LONG_ROW {
        2
    } else {
        1
    }
}

#[inline(always)]
fn prefetch_rows<S: Simd, const N: usize>(upcoming: Upcoming<N>, index: usize) {
    for row in upcoming {
        prefetch(row.wrapping_add(index * S::LANES));
    }
}

/// The three rows of a plane around one, summed along y.
#[derive(Clone, Copy)]
struct Column<S: Simd> {
    middle: Vector<S>,
    beside: Vector<S>,
}

impl<S: Simd> Column<S> {
    #[inline(always)]
    fn at(simd: S, [south, middle, north]: [&Row<S>; 3], index: usize) -> Self {
        Self {
            middle: simd.load(&middle[index]),
            beside: simd.load(&south[index]) + simd.load(&north[index]),
        }
    }

    #[inline(always)]
    fn restricted(self) -> Vector<S> {
        let beside = self.middle.simd().splat(RESTRICTION_BESIDE);
        self.middle.plus_product(self.beside, beside)
    }
}

/// Takes one more plane into `result = base + stencil`, along one row. `rows` are that plane's rows
/// around this one, and `next_base` is the base in the plane after it. `take` gets the result in the
/// plane before it, with each vector's index. The first two planes give no meaningful result.
///
/// So each plane is read once and summed once, although three planes of results need it.
#[inline(always)]
pub fn add_plane<S: Simd, const N: usize>(
    simd: S,
    weights: Weights,
    rows: [&Row<S>; 3],
    next_base: &Row<S>,
    pending: &mut [Sums<S>],
    upcoming: Upcoming<N>,
    mut take: impl FnMut(usize, Vector<S>),
) {
    let count = pending.len();
    let rows = [&rows[0][..count], &rows[1][..count], &rows[2][..count]];
    let next_base = &next_base[..count];
    let centre = simd.splat(weights.centre);
    let face = simd.splat(weights.face);
    let edge = simd.splat(weights.edge);
    let corner = simd.splat(weights.corner);
    along_row(
        simd,
        rows,
        #[inline(always)]
        |index, [west, here, east]| {
            prefetch_rows::<S, N>(upcoming, index);
            let sides = (west.middle + here.beside) + east.middle;
            let diagonals = west.beside + east.beside;
            let to_planes_beside = (here.middle * face)
                .plus_product(diagonals, corner)
                .plus_product(sides, edge);
            let [previous, current] = simd.load_all(&pending[index]);
            let current = current
                .plus_product(here.middle, centre)
                .plus_product(diagonals, edge)
                .plus_product(sides, face);
            let next = to_planes_beside + simd.load(&next_base[index]);
            pending[index] = [current.stored(), next.stored()];
            take(index, previous + to_planes_beside);
        },
    );
}

/// [`add_plane`], with a row for its `result`.
#[inline(always)]
pub fn add_plane_into<S: Simd, const N: usize>(
    simd: S,
    weights: Weights,
    rows: [&Row<S>; 3],
    next_base: &Row<S>,
    pending: &mut [Sums<S>],
    upcoming: Upcoming<N>,
    result: &mut Row<S>,
) {
    let result = &mut result[..pending.len()];
    add_plane(
        simd,
        weights,
        rows,
        next_base,
        pending,
        upcoming,
        #[inline(always)]
        |index, value| result[index] = value.stored(),
    );
}

/// Gives `step` each vector's index, and the columns to its west, at it and to its east.
#[inline(always)]
fn along_row<S: Simd>(simd: S, rows: [&Row<S>; 3], mut step: impl FnMut(usize, [Column<S>; 3])) {
    let count = rows[1].len();
    let last = Column::at(simd, rows, count - 1);
    let mut west = Column {
        middle: before_the_first(last.middle),
        beside: before_the_first(last.beside),
    };
    let mut here = Column::at(simd, rows, 0);
    for next in 1..count {
        let east = Column::at(simd, rows, next);
        step(next - 1, [west, here, east]);
        west = here;
        here = east;
    }
    let first = Column::at(simd, rows, 0);
    let east = Column {
        middle: after_the_last(first.middle),
        beside: after_the_last(first.beside),
    };
    step(count - 1, [west, here, east]);
}

/// The western neighbours of a row's first vector, from its `last`.
#[inline(always)]
fn before_the_first<S: Simd>(last: Vector<S>) -> Vector<S> {
    last.behind::<1>(last)
}

/// The eastern neighbours of a row's last vector, from its `first`.
#[inline(always)]
fn after_the_last<S: Simd>(first: Vector<S>) -> Vector<S> {
    first.ahead::<1>(first)
}

/// Adds a fine plane's part to a `coarse` row, with the plane's `weight` along z. `rows` are the
/// three around the coarse one.
#[inline(always)]
pub fn restrict<S: Simd>(simd: S, rows: [&Row<S>; 3], weight: f64, coarse: &mut [f64]) {
    let weight = weight * RESTRICTION_SCALE;
    let first = Column::at(simd, rows, 0).restricted();
    if coarse.len() < S::LANES {
        // A row of one vector is in the order of x, and so is the coarse row.
        let beside = before_the_first(first) + after_the_last(first);
        let sums = (first + beside * RESTRICTION_BESIDE).stored();
        for (x, coarse) in coarse.iter_mut().enumerate() {
            *coarse += weight * sums[2 * x + 1];
        }
        return;
    }
    let coarse = Stored::<S>::split_mut(coarse).0;
    let coarse_row_bytes = size_of_val(coarse);
    let len = 2 * coarse.len();
    let rows = [&rows[0][..len], &rows[1][..len], &rows[2][..len]];
    let mut west = first;
    for (coarse, odd) in coarse.iter_mut().zip((1..len).step_by(2)) {
        prefetch_after(coarse, coarse_row_bytes);
        let here = Column::at(simd, rows, odd).restricted();
        let east = if odd + 1 < len {
            Column::at(simd, rows, odd + 1).restricted()
        } else {
            after_the_last(first)
        };
        let sum = here.plus_product(west + east, simd.splat(RESTRICTION_BESIDE));
        *coarse = (simd.load(coarse).plus_product(sum, simd.splat(weight))).stored();
        west = east;
    }
}

/// `target = base +` the trilinear interpolation between the four coarse rows around it.
#[inline(always)]
pub fn prolongate<S: Simd>(simd: S, corners: [&[f64]; 4], base: &Row<S>, target: &mut Row<S>) {
    if let [target] = target {
        return prolongate_one_vector(corners, &base[0], target);
    }
    let (targets, _) = target.as_chunks_mut::<2>();
    let count = targets.len();
    let bases = &base.as_chunks::<2>().0[..count];
    let mut coarse: [&Row<S>; 4] = [&[]; 4];
    for (vectors, corner) in coarse.iter_mut().zip(corners) {
        *vectors = &Stored::<S>::split(corner).0[..count];
    }
    let share = simd.splat(PROLONGATION);
    let mut west = before_the_first(sum_of_four(simd, coarse, count - 1));
    for index in 0..count {
        // The rows after the two northern ones come next.
        for northern in [coarse[1], coarse[3]] {
            prefetch_after(&northern[index], size_of_val(northern));
        }
        let here = sum_of_four(simd, coarse, index);
        let [even, odd] = simd.load_all(&bases[index]);
        targets[index] = [
            even.plus_product(share, west + here).stored(),
            odd.plus_product(share, here + here).stored(),
        ];
        west = here;
    }
}

#[inline(always)]
fn sum_of_four<S: Simd>(simd: S, rows: [&Row<S>; 4], index: usize) -> Vector<S> {
    let first_two = simd.load(&rows[0][index]) + simd.load(&rows[1][index]);
    let last_two = simd.load(&rows[2][index]) + simd.load(&rows[3][index]);
    first_two + last_two
}

/// As [`prolongate`], for rows that are in the order of x.
#[inline(always)]
fn prolongate_one_vector(corners: [&[f64]; 4], base: &[f64], target: &mut [f64]) {
    let coarse_side = target.len() as isize / 2;
    for (x, target, base) in izip!(0.., target, base) {
        let mut sum = 0.0;
        for coarse_x in coarse_neighbours(x) {
            for corner in corners {
                sum += corner[(coarse_x & (coarse_side - 1)) as usize];
            }
        }
        *target = base + PROLONGATION * sum;
    }
}
