//! MG's operators on some rows of one periodic plane. A row must be whole vectors.

use itertools::izip;

use super::grid::{Span, row, row_mut};
use crate::simd::{Simd, Stored, Vector, prefetch_after};

/// Far enough ahead to hide the latency of memory.
const PREFETCH_BYTES: usize = 1024;

/// A 27-point stencil's weights: for the centre, and for neighbours across a face, an edge and a corner.
#[derive(Clone, Copy)]
pub struct Weights {
    pub centre: f64,
    pub face: f64,
    pub edge: f64,
    pub corner: f64,
}

const RESTRICTION: Weights = Weights {
    centre: 1.0 / 2.0,
    face: 1.0 / 4.0,
    edge: 1.0 / 8.0,
    corner: 1.0 / 16.0,
};

/// Coarse point `j` lies on fine point `2 j + 1`. These are the two that a fine point lies between,
/// or twice the one that it lies on.
#[inline(always)]
pub fn coarse_neighbours(fine: isize) -> [isize; 2] {
    [(fine - 1).div_euclid(2), fine.div_euclid(2)]
}

/// The nine rows that a stencil along one row touches.
#[derive(Clone, Copy)]
struct NineRows<'a, S: Simd> {
    middle: &'a [Stored<S>],
    across_faces: [&'a [Stored<S>]; 4],
    across_edges: [&'a [Stored<S>]; 4],
}

/// What the nine points at each x of a vector give to the results. Neighbouring points share them.
#[derive(Clone, Copy)]
struct PartialSums<S: Simd> {
    /// To the result at that x.
    own: Vector<S>,
    /// To the results at x - 1 and x + 1.
    sideways: Vector<S>,
}

#[inline(always)]
fn vectors<S: Simd>(plane: &[f64], side: usize, y: isize) -> &[Stored<S>] {
    &Stored::<S>::split(row(plane, side, y)).0[..side / S::LANES]
}

#[inline(always)]
fn sum_of_four<S: Simd>(simd: S, rows: [&[Stored<S>]; 4], index: usize) -> Vector<S> {
    let first_two = simd.load(&rows[0][index]) + simd.load(&rows[1][index]);
    let last_two = simd.load(&rows[2][index]) + simd.load(&rows[3][index]);
    first_two + last_two
}

impl<'a, S: Simd> NineRows<'a, S> {
    #[inline(always)]
    fn around(y: isize, side: usize, [below, here, above]: [&'a [f64]; 3]) -> Self {
        Self {
            middle: vectors::<S>(here, side, y),
            across_faces: [
                vectors::<S>(here, side, y - 1),
                vectors::<S>(here, side, y + 1),
                vectors::<S>(below, side, y),
                vectors::<S>(above, side, y),
            ],
            across_edges: [
                vectors::<S>(below, side, y - 1),
                vectors::<S>(below, side, y + 1),
                vectors::<S>(above, side, y - 1),
                vectors::<S>(above, side, y + 1),
            ],
        }
    }

    #[inline(always)]
    fn partial_sums(self, simd: S, weights: Weights, index: usize) -> PartialSums<S> {
        let middle = simd.load(&self.middle[index]);
        let faces = sum_of_four(simd, self.across_faces, index);
        let edges = sum_of_four(simd, self.across_edges, index);
        PartialSums {
            own: (middle * weights.centre)
                .plus_product(faces, simd.splat(weights.face))
                .plus_product(edges, simd.splat(weights.edge)),
            sideways: (middle * weights.face)
                .plus_product(faces, simd.splat(weights.edge))
                .plus_product(edges, simd.splat(weights.corner)),
        }
    }

    /// Gives `take` the stencil's value for each vector of the row, with its index.
    #[inline(always)]
    fn weigh(self, simd: S, weights: Weights, mut take: impl FnMut(usize, Vector<S>)) {
        let count = self.middle.len();
        let first = self.partial_sums(simd, weights, 0);
        let mut west = self.partial_sums(simd, weights, count - 1);
        let mut here = first;
        for next in 1..count {
            let east = self.partial_sums(simd, weights, next);
            take(next - 1, here.between(west, east));
            west = here;
            here = east;
        }
        take(count - 1, here.between(west, first));
    }
}

impl<S: Simd> PartialSums<S> {
    #[inline(always)]
    fn between(self, west: Self, east: Self) -> Vector<S> {
        let from_west = self.sideways.behind::<1>(west.sideways);
        let from_east = self.sideways.ahead::<1>(east.sideways);
        self.own + (from_west + from_east)
    }
}

/// The operators on some rows of a level whose side is `side`.
pub struct Rows {
    pub side: usize,
    pub span: Span,
}

impl Rows {
    /// `target = base + stencil(planes)`.
    #[inline(always)]
    pub fn apply<S: Simd>(
        &self,
        simd: S,
        weights: Weights,
        planes: [&[f64]; 3],
        base: &[f64],
        target: &mut [f64],
    ) {
        let side = self.side;
        for y in self.span.clone() {
            let base = vectors::<S>(base, side, y);
            let target = &mut Stored::<S>::split_mut(row_mut(target, side, y)).0[..base.len()];
            // Of the nine, this is the one that no earlier row or plane has read.
            let newest = vectors::<S>(planes[2], side, y + 1);
            NineRows::around(y, side, planes).weigh(
                simd,
                weights,
                #[inline(always)]
                |index, value| {
                    prefetch_after(&newest[index], PREFETCH_BYTES);
                    prefetch_after(&base[index], PREFETCH_BYTES);
                    prefetch_after(&target[index], PREFETCH_BYTES);
                    target[index] = (simd.load(&base[index]) + value).stored()
                },
            );
        }
    }

    /// Makes these rows of the coarse plane that lies on the middle one of the `fine` planes.
    /// `scratch` must hold a fine row.
    #[inline(always)]
    pub fn restrict<S: Simd>(
        &self,
        simd: S,
        fine: [&[f64]; 3],
        scratch: &mut [f64],
        coarse: &mut [f64],
    ) {
        let fine_side = 2 * self.side;
        let weighted = &mut scratch[..fine_side];
        for y in self.span.clone() {
            let (whole, _) = Stored::<S>::split_mut(weighted);
            NineRows::around(2 * y + 1, fine_side, fine).weigh(
                simd,
                RESTRICTION,
                #[inline(always)]
                |index, value| whole[index] = value.stored(),
            );
            let (pairs, _) = weighted.as_chunks::<2>();
            for (coarse, [_, odd]) in row_mut(coarse, self.side, y).iter_mut().zip(pairs) {
                *coarse = *odd;
            }
        }
    }

    /// `target = base +` the trilinear interpolation between two coarse planes. `scratch` must hold
    /// a fine row and one value more.
    #[inline(always)]
    pub fn prolongate<S: Simd>(
        &self,
        simd: S,
        [below, above]: [&[f64]; 2],
        scratch: &mut [f64],
        base: &[f64],
        target: &mut [f64],
    ) {
        let side = self.side;
        // Each coarse point's part stands here twice, so that every fine point is the sum of two
        // that lie side by side. The first is a wrapped copy of the last.
        let parts = &mut scratch[..side + 1];
        for y in self.span.clone() {
            let [south, north] = coarse_neighbours(y);
            let corners = izip!(
                row(below, side / 2, south),
                row(below, side / 2, north),
                row(above, side / 2, south),
                row(above, side / 2, north),
            );
            let (pairs, _) = parts[1..].as_chunks_mut::<2>();
            for (pair, (first, second, third, fourth)) in pairs.iter_mut().zip(corners) {
                *pair = [0.125 * ((first + second) + (third + fourth)); 2];
            }
            parts[0] = parts[side];

            let (targets, _) = Stored::<S>::split_mut(row_mut(target, side, y));
            let (wests, _) = Stored::<S>::split(parts);
            let (easts, _) = Stored::<S>::split(&parts[1..]);
            for (target, base, west, east) in
                izip!(targets, vectors::<S>(base, side, y), wests, easts)
            {
                prefetch_after(base, PREFETCH_BYTES);
                *target = (simd.load(base) + (simd.load(west) + simd.load(east))).stored();
            }
        }
    }

    #[inline(always)]
    pub fn sum_of_squares<S: Simd>(&self, simd: S, plane: &[f64]) -> f64 {
        let mut squares = 0.0;
        for y in self.span.clone() {
            let values = row(plane, self.side, y);
            squares += simd.dot(values, values);
        }
        squares
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;
    use crate::linalg::random_values;
    use crate::simd::for_every_width;

    /// Several vectors of any width.
    const SIDE: usize = 32;
    const POINTS: usize = SIDE * SIDE;

    /// Every row once, starting outside the plane.
    fn all_rows(side: usize) -> Rows {
        let span = -3..side as isize - 3;
        Rows { side, span }
    }

    fn three_planes(values: &[f64]) -> [&[f64]; 3] {
        [0, 1, 2].map(|z| &values[z * POINTS..][..POINTS])
    }

    fn plain_stencil(by_distance: [f64; 4], planes: [&[f64]; 3], y: usize, x: usize) -> f64 {
        let mut sum = 0.0;
        for (k, j, i) in iproduct!(0..3, 0..3, 0..3) {
            let distance = [k, j, i].iter().filter(|&&offset| offset != 1).count();
            let point = (y + j + SIDE - 1) % SIDE * SIDE + (x + i + SIDE - 1) % SIDE;
            sum += by_distance[distance] * planes[k][point];
        }
        sum
    }

    #[test]
    fn a_stencil_matches_its_27_terms() {
        let values = random_values(3 * POINTS, 1);
        let planes = three_planes(&values);
        let base = random_values(POINTS, 2);
        let weights = Weights {
            centre: 1.0,
            face: 3.0,
            edge: -5.0,
            corner: 7.0,
        };
        for_every_width!(|simd| {
            let mut result = vec![f64::NAN; POINTS];
            all_rows(SIDE).apply(simd, weights, planes, &base, &mut result);
            for (y, x) in iproduct!(0..SIDE, 0..SIDE) {
                let plain = plain_stencil([1.0, 3.0, -5.0, 7.0], planes, y, x);
                let point = y * SIDE + x;
                assert!((result[point] - base[point] - plain).abs() < 1e-12);
            }
        });
    }

    #[test]
    fn restriction_weighs_the_27_points_around_each_odd_point() {
        let values = random_values(3 * POINTS, 3);
        let planes = three_planes(&values);
        for_every_width!(|simd| {
            let mut coarse = vec![f64::NAN; POINTS / 4];
            all_rows(SIDE / 2).restrict(simd, planes, &mut [0.0; SIDE], &mut coarse);
            for (y, x) in iproduct!(0..SIDE / 2, 0..SIDE / 2) {
                let plain = plain_stencil([0.5, 0.25, 0.125, 0.0625], planes, 2 * y + 1, 2 * x + 1);
                assert!((coarse[y * SIDE / 2 + x] - plain).abs() < 1e-13);
            }
        });
    }

    #[test]
    fn prolongation_spreads_each_coarse_point_over_its_neighbours() {
        let values = random_values(3 * POINTS, 4);
        let [below, above, _] = three_planes(&values);
        let fine_side = 2 * SIDE;
        let base = random_values(4 * POINTS, 5);
        let shares = [0.5, 1.0, 0.5];
        let mut plain = base.clone();
        for (y, x, j, i) in iproduct!(0..SIDE, 0..SIDE, 0..3, 0..3) {
            let mean = 0.5 * (below[y * SIDE + x] + above[y * SIDE + x]);
            let point = (2 * y + j) % fine_side * fine_side + (2 * x + i) % fine_side;
            plain[point] += shares[j] * shares[i] * mean;
        }
        for_every_width!(|simd| {
            let mut fine = vec![f64::NAN; 4 * POINTS];
            let scratch = &mut [0.0; 2 * SIDE + 1];
            all_rows(fine_side).prolongate(simd, [below, above], scratch, &base, &mut fine);
            for (fine, plain) in fine.iter().zip(&plain) {
                assert!((fine - plain).abs() < 1e-13);
            }
        });
    }
}
