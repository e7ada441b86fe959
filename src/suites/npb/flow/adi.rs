//! The alternating direction implicit (ADI) method of BT and SP.
//!
//! Approximate factorisation makes the implicit operator a product of one factor for each axis, and
//! each factor is a separate banded system on every grid line. One line is solved in each vector lane.
//! The solver sees each line facing its axis, so that it serves all three.
//!
//! The cube is cut along y and z. A line that crosses several ranks is solved in a [`LinePipeline`].

use std::collections::VecDeque;
use std::ops::Range;

use super::arrays::Arrays;
use super::block::UNKNOWNS;
use super::differences::Coefficients;
use super::gas::{X, Y, Z};
use super::grid::{Cell, Field, Grid};
use super::line::{Carry, InSheet, LineSolver, Sheet, Transposed};
use super::line_pipeline::LinePipeline;
use super::method::TimeSteps;
use super::partition::{Partition, Place};
use super::rhs::RightHandSide;
use super::schedule::{AdiWork, Schedule};
use super::timetable::Timetable;
use crate::benchmark::Context;
use crate::simd::{PerLane, Simd, Vector, opaque};
use crate::suites::process_grid::near_square;

/// The vectors that a bundle keeps for each point. BT needs the most: a block and a set of
/// unknowns, and along x two more sets that are transposed.
const VECTORS_PER_POINT: usize = 40;
/// The carries of a bundle, with their copies, take no more room than this many points.
const POINTS_FOR_CARRIES: usize = 6;

/// The squarest grid of ranks has the least surface. The larger count goes to z, because lines along
/// y that stay whole are solved while their plane is in the cache.
pub fn partition(ranks: usize) -> Partition {
    let [along_y, along_z] = near_square(ranks);
    Partition { along_y, along_z }
}

pub fn working_vectors(grid: Grid, places: [Place; 3], threads: usize) -> usize {
    let mut points = threads * grid.padded_edge();
    for axis in [Y, Z] {
        let timetable = Timetable::new(grid, axis, places[axis], threads);
        let held = grid.spans[axis].held().len();
        let points_of_each = held.next_multiple_of(grid.lanes) + POINTS_FOR_CARRIES;
        points += timetable.most_bundles_in_hand(threads) * points_of_each;
    }
    points * VECTORS_PER_POINT
}

pub fn advance<S: Simd, L: LineSolver<S>>(
    simd: S,
    arrays: &mut Arrays,
    time: TimeSteps,
    context: Context,
) {
    let grid = arrays.grid;
    let places = arrays.places;
    // Lines along y that are whole are solved with their plane.
    let remaining_axes: &[usize] = if places[Y].is_alone() { &[Z] } else { &[Y, Z] };
    let new_pipeline =
        |&axis: &usize| LinePipeline::new(grid, axis, places[axis], L::CARRY_LENS, context);
    let pipelines: Vec<_> = remaining_axes.iter().map(new_pipeline).collect();

    let rhs = RightHandSide::new(simd, grid, &arrays.forcing, time.step);
    let point = Transposed {
        solution: Cell::<S>::default(),
        rhs: Cell::<S>::default(),
    };
    let new_worker = || Worker {
        simd,
        grid,
        rhs: &rhs,
        coefficients: Coefficients::of_each_axis(grid, time.step),
        transposed: vec![point; grid.padded_edge()],
        along_x: L::new(simd, grid, X),
        eliminated: VecDeque::new(),
        spare: Default::default(),
    };
    let schedule = Schedule::new(grid, places, &mut arrays.solution, &mut arrays.rhs);
    schedule.alternate(time.count, &pipelines, context, new_worker);
}

struct Worker<'a, S: Simd, L> {
    simd: S,
    grid: Grid,
    rhs: &'a RightHandSide<'a, S>,
    coefficients: [Coefficients; 3],
    transposed: Vec<Transposed<S>>,
    along_x: L,
    /// The solvers that wait for back substitution, oldest first.
    eliminated: VecDeque<L>,
    /// The unused solvers of each axis. The last was used last, and so is likeliest to be cached.
    spare: [Vec<L>; 3],
}

impl<S: Simd, L: LineSolver<S>> AdiWork<S> for Worker<'_, S, L> {
    fn start_rows(&mut self, solution: Field<S>, ys: Range<usize>, z: usize, rhs: &mut [Cell<S>]) {
        let row_len = self.grid.row_len;
        let bundles = rhs.chunks_mut(S::LANES * row_len);
        for (first_y, rhs) in ys.step_by(S::LANES).zip(bundles) {
            for (y, row) in (first_y..).zip(rhs.chunks_mut(row_len)) {
                self.rhs.compute(solution, [0, y, z], row);
            }
            let solution = solution.rows(first_y..first_y + rhs.len() / row_len, z);
            self.simd.vectorize(
                #[inline(always)]
                || self.solve_along_x(solution, rhs),
            );
        }
    }

    fn eliminate(&mut self, sheet: &mut Sheet<S>, cell: usize, carry: Carry<S>) {
        let axis = sheet.axis;
        let coefficients = self.coefficients[axis];
        let new_solver = || L::new(self.simd, self.grid, axis);
        let mut solver = self.spare[axis].pop().unwrap_or_else(new_solver);
        self.simd.vectorize(
            #[inline(always)]
            || {
                opaque::align_the_stack();
                match axis {
                    Y => solver.eliminate(coefficients, &InSheet::<Y, S> { sheet, cell }, carry),
                    _ => solver.eliminate(coefficients, &InSheet::<Z, S> { sheet, cell }, carry),
                }
            },
        );
        self.eliminated.push_back(solver);
    }

    fn substitute_back(&mut self, sheet: &mut Sheet<S>, cell: usize, carry: Carry<S>) {
        let axis = sheet.axis;
        let solver = self.eliminated.pop_front().expect("elimination came first");
        self.simd.vectorize(
            #[inline(always)]
            || {
                opaque::align_the_stack();
                match axis {
                    Y => solver.substitute_back(&mut InSheet::<Y, S> { sheet, cell }, carry),
                    _ => solver.substitute_back(&mut InSheet::<Z, S> { sheet, cell }, carry),
                }
            },
        );
        self.spare[axis].push(solver);
    }
}

impl<S: Simd, L: LineSolver<S>> Worker<'_, S, L> {
    /// Solves up to a row for each lane. A cell's lanes run along x, so the rows are transposed.
    #[inline(always)]
    fn solve_along_x(&mut self, solution: &[Cell<S>], rhs: &mut [Cell<S>]) {
        opaque::align_the_stack();
        let simd = self.simd;
        let row_len = self.grid.row_len;
        // Spare lanes repeat the last row.
        let row_starts = PerLane::<S, _>::from_fn(|lane| (lane * row_len).min(rhs.len() - row_len));
        for (cell, points) in self.transposed.chunks_exact_mut(S::LANES).enumerate() {
            let cells = PerLane::from_fn(|lane| row_starts[lane] + cell);
            for unknown in 0..UNKNOWNS {
                let solution = load_transposed(simd, solution, cells, unknown);
                let rhs = load_transposed(simd, rhs, cells, unknown);
                for lane in 0..S::LANES {
                    points[lane].solution[unknown] = solution[lane].stored();
                    points[lane].rhs[unknown] = rhs[lane].stored();
                }
            }
        }
        let mut bundle = &mut self.transposed[..];
        self.along_x
            .eliminate(self.coefficients[X], &bundle, Carry::none());
        self.along_x.substitute_back(&mut bundle, Carry::none());
        for (cell, points) in self.transposed.chunks_exact(S::LANES).enumerate() {
            #[allow(
                clippy::needless_range_loop,
                reason = "`unknown` indexes the cells, not `rhs`"
            )]
            for unknown in 0..UNKNOWNS {
                let mut columns = PerLane::filled(simd.splat(0.0));
                for lane in 0..S::LANES {
                    columns[lane] = simd.load(&points[lane].rhs[unknown]);
                }
                let rows = Vector::transposed(columns);
                for lane in 0..S::LANES {
                    rhs[row_starts[lane] + cell][unknown] = rows[lane].stored();
                }
            }
        }
    }
}

/// One unknown of `cells`, as a vector for each x.
#[inline(always)]
fn load_transposed<S: Simd>(
    simd: S,
    rows_in_memory: &[Cell<S>],
    cells: PerLane<S, usize>,
    unknown: usize,
) -> PerLane<S, Vector<S>> {
    let mut rows = PerLane::filled(simd.splat(0.0));
    for lane in 0..S::LANES {
        rows[lane] = simd.load(&rows_in_memory[cells[lane]][unknown]);
    }
    Vector::transposed(rows)
}
