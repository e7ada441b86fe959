//! The passes of one thread through one tile, each of which merges several of MG's operators.
//!
//! A pass goes row by row, and each operator hands its rows to the next while they are in L1. So
//! each grid crosses the memory bus once, which is what bounds a large class.

use super::grid::{Grid, Span, row, widened};
use super::level::{Level, MARGIN, MINUS_LAPLACIAN};
use super::operators::{
    RESTRICTION_BESIDE, RESTRICTION_ON, Row, Weights, add_plane, add_plane_into, coarse_neighbours,
    prolongate, restrict, rows_ahead,
};
use super::scratch::Scratch;
use super::tiles::Tile;
use crate::parallel::{Poll, ReadGuard};
use crate::simd::{Simd, Stored, streaming};

/// A plane of a grid, or one of zeros.
struct Plane<'a> {
    values: Option<ReadGuard<'a, f64>>,
    zeros: &'a [f64],
    side: usize,
}

impl Plane<'_> {
    #[inline(always)]
    fn values(&self, y: isize) -> &[f64] {
        row(self.values.as_deref().unwrap_or(self.zeros), self.side, y)
    }

    #[inline(always)]
    fn row<S: Simd>(&self, y: isize) -> &Row<S> {
        Stored::<S>::split(self.values(y)).0
    }

    #[inline(always)]
    fn address(&self, y: isize) -> *const f64 {
        self.values(y).as_ptr()
    }

    #[inline(always)]
    fn around<S: Simd>(&self, y: isize) -> [&Row<S>; 3] {
        [self.row(y - 1), self.row(y), self.row(y + 1)]
    }
}

/// # Safety
/// Nobody may write plane `z` while the result lives.
#[inline(always)]
unsafe fn plane<'a>(grid: Option<&Grid<'a>>, z: isize, side: usize, zeros: &'a [f64]) -> Plane<'a> {
    // SAFETY: the caller's promise.
    let values = grid.map(|grid| unsafe { grid.read(z) });
    Plane {
        values,
        zeros,
        side,
    }
}

/// The fine rows or planes that some coarse ones are restricted from. Coarse `z` lies on fine `2 z + 1`.
fn fine_span(coarse: &Span) -> Span {
    2 * coarse.start..2 * coarse.end + 1
}

/// Adds the rows around fine row `y` of plane `z` to the coarse planes of the `tile` that they reach.
///
/// # Safety
/// Nobody else may use the tile of the `coarse` grid.
#[inline(always)]
unsafe fn restrict_into<S: Simd>(
    simd: S,
    rows: [&Row<S>; 3],
    [y, z]: [isize; 2],
    coarse: &Grid,
    tile: &Tile,
) {
    let coarse_y = y / 2..y / 2 + 1;
    let [lower, upper] = coarse_neighbours(z);
    let weight = if lower == upper {
        RESTRICTION_ON
    } else {
        RESTRICTION_BESIDE
    };
    for coarse_z in lower.max(tile.planes.start)..tile.planes.end.min(upper + 1) {
        // SAFETY: the caller's promise.
        let mut target = unsafe { coarse.claim(coarse_z, &coarse_y) };
        if z == 2 * coarse_z {
            target.fill(0.0);
        }
        restrict(simd, rows, weight, &mut target);
    }
}

impl Scratch<'_> {
    /// Gives `take` the y and z of each row of the `guess`'s residual in a tile, with the two rows
    /// before it and itself.
    ///
    /// # Safety
    /// Nobody may write the level's right side, or the planes of the `guess` around the tile.
    #[inline(always)]
    unsafe fn each_residual<S: Simd>(
        &mut self,
        simd: S,
        level: &Level,
        guess: &Grid,
        Tile { band, planes }: &Tile,
        poll: Poll,
        mut take: impl FnMut([isize; 2], [&Row<S>; 3]),
    ) {
        let side = level.side;
        let zeros = self.zeros;
        let ahead = rows_ahead::<S>(side);
        let [(mut residuals, mut pending), _] = self.lay_out::<S>(side, [band.start; 2]);
        for z in widened(planes, 1) {
            let right_side = planes.contains(&(z + 1)).then_some(level.right_side);
            // SAFETY: the caller's promise.
            let right_side = unsafe { plane(right_side, z + 1, side, zeros) };
            // SAFETY: likewise.
            let guess = unsafe { plane(Some(guess), z, side, zeros) };
            for y in band.clone() {
                let upcoming = [guess.address(y + 1 + ahead), right_side.address(y + ahead)];
                add_plane_into(
                    simd,
                    MINUS_LAPLACIAN,
                    guess.around(y),
                    right_side.row(y),
                    pending.row(y),
                    upcoming,
                    residuals.next_row(),
                );
                if z > planes.start {
                    take([y, z - 1], residuals.rows());
                }
            }
            poll();
        }
    }

    /// The sum of the squares of the `guess`'s residual in a tile.
    ///
    /// # Safety
    /// As for [`Self::each_residual`].
    #[inline(always)]
    pub unsafe fn sum_residual_squares<S: Simd>(
        &mut self,
        simd: S,
        level: &Level,
        guess: &Grid,
        tile: &Tile,
        poll: Poll,
    ) -> f64 {
        let mut squares = 0.0;
        // SAFETY: the caller's promise.
        unsafe {
            self.each_residual(
                simd,
                level,
                guess,
                tile,
                poll,
                #[inline(always)]
                |_, [_, _, newest]| squares += sum_of_squares(simd, newest),
            );
        }
        squares
    }

    /// Restricts the `guess`'s residual into a tile of the `coarse` grid. If there is a sum of
    /// `squares`, it gets those of the residual.
    ///
    /// # Safety
    /// As for [`Self::each_residual`] and [`restrict_into`].
    #[inline(always)]
    pub unsafe fn restrict_residual<S: Simd>(
        &mut self,
        simd: S,
        level: &Level,
        [guess, coarse]: [&Grid; 2],
        tile: &Tile,
        mut squares: Option<&mut f64>,
        poll: Poll,
    ) {
        let fine = Tile {
            band: fine_span(&tile.band),
            planes: fine_span(&tile.planes),
        };
        // SAFETY: the caller's promise.
        unsafe {
            self.each_residual(
                simd,
                level,
                guess,
                &fine,
                poll,
                #[inline(always)]
                |[y, z], rows| {
                    if y > fine.band.start && y % 2 == 0 {
                        restrict_into(simd, rows, [y - 1, z], coarse, tile);
                    }
                    // The first row and plane are the last of other tiles.
                    if let Some(squares) = &mut squares
                        && y > fine.band.start
                        && z > fine.planes.start
                    {
                        **squares += sum_of_squares(simd, rows[2]);
                    }
                },
            );
        }
    }

    /// # Safety
    /// Nobody may write the `fine` grid, or use the tile of the `coarse` one.
    #[inline(always)]
    pub unsafe fn restrict_grid<S: Simd>(
        &self,
        simd: S,
        [fine, coarse]: [&Grid; 2],
        tile: &Tile,
        poll: Poll,
    ) {
        for z in fine_span(&tile.planes) {
            // SAFETY: the caller's promise.
            let plane = unsafe { plane(Some(fine), z, fine.side(), self.zeros) };
            for y in tile.band.clone().map(|coarse_y| 2 * coarse_y + 1) {
                // SAFETY: likewise.
                unsafe { restrict_into(simd, plane.around(y), [y, z], coarse, tile) };
            }
            poll();
        }
    }

    /// Makes a tile of the level's solution: the `guess`, plus the `correction` from the level below,
    /// plus the smoothed residual of that sum. A missing grid is zero.
    ///
    /// Each of the three stages runs one row and one plane behind the one that it reads.
    ///
    /// # Safety
    /// Nobody may write the two grids or the level's right side, or use the tile of its solution.
    #[inline(always)]
    pub unsafe fn correct_and_smooth<S: Simd>(
        &mut self,
        simd: S,
        level: &Level,
        [guess, correction]: [Option<&Grid>; 2],
        smoother: Weights,
        Tile { band, planes }: &Tile,
    ) {
        let side = level.side;
        let zeros = self.zeros;
        let ahead = rows_ahead::<S>(side);
        let [first, second] = self.lay_out::<S>(side, [band.start - 1, band.start]);
        let (mut corrected, mut pending_residual) = first;
        let (mut residuals, mut pending_solution) = second;
        for z in widened(planes, MARGIN) {
            let right_side = (z < planes.end).then_some(level.right_side);
            let [lower, upper] = coarse_neighbours(z);
            // SAFETY: the caller's promise.
            let [guess, right_side, below, above] = unsafe {
                [
                    plane(guess, z, side, zeros),
                    plane(right_side, z + 1, side, zeros),
                    plane(correction, lower, side / 2, zeros),
                    plane(correction, upper, side / 2, zeros),
                ]
            };
            let finishes_a_plane = z - MARGIN >= planes.start;
            // SAFETY: likewise.
            let claim_solution = || unsafe { level.solution.claim(z - MARGIN, band) };
            let mut solution = finishes_a_plane.then(claim_solution);
            streaming(
                simd,
                solution.as_deref_mut().unwrap_or_default(),
                #[inline(always)]
                |solution| {
                    for y in widened(band, MARGIN) {
                        let corners = rows_under(y, [&below, &above]);
                        prolongate(simd, corners, guess.row(y), corrected.next_row());
                        if y < band.start {
                            continue;
                        }
                        add_plane_into(
                            simd,
                            MINUS_LAPLACIAN,
                            corrected.rows(),
                            right_side.row(y - 1),
                            pending_residual.row(y - 1),
                            [guess.address(y + ahead)],
                            residuals.next_row(),
                        );
                        if y - MARGIN < band.start || z < planes.start {
                            continue;
                        }
                        add_plane(
                            simd,
                            smoother,
                            residuals.rows(),
                            corrected.rows()[0],
                            pending_solution.row(y - MARGIN),
                            [right_side.address(y - 1 + ahead)],
                            #[inline(always)]
                            |_, value| {
                                if finishes_a_plane {
                                    solution.push(value);
                                }
                            },
                        );
                    }
                },
            );
        }
    }
}

/// The four coarse rows around fine row `y`.
#[inline(always)]
fn rows_under<'a>(y: isize, [below, above]: [&'a Plane; 2]) -> [&'a [f64]; 4] {
    let [south, north] = coarse_neighbours(y);
    [
        below.values(south),
        below.values(north),
        above.values(south),
        above.values(north),
    ]
}

#[inline(always)]
fn sum_of_squares<S: Simd>(simd: S, row: &Row<S>) -> f64 {
    let values: &[f64] = bytemuck::cast_slice(row);
    simd.dot(values, values)
}
