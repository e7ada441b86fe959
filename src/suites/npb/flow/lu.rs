//! LU: symmetric successive over-relaxation (SSOR), which splits the implicit operator into a lower
//! and an upper triangular system of 5 x 5 blocks.
//!
//! The lower sweep goes up through the grid, using the new values of the three neighbours before each
//! point. The upper sweep comes down again, using those after it. Within a row, everything but the
//! recurrence along x is done for a whole cell at once. The timed region is all of the time steps, and
//! the norms of the last residual.
//!
//! From the lower sweep until the update, the changes are in [primitive terms](Gas::in_primitive_terms).
//!
//! The cube is cut along z into a slab for each rank, and that into [one for each
//! thread](super::slab), whose pages are then its own. Each follows its neighbour along y.

use std::ops::Range;

use super::arrays::Arrays;
use super::block::{DENSITY, ENERGY, MOMENTUM, UNKNOWNS, Unknowns, add, add_scaled};
use super::coupling::{Coupling, PATTERN};
use super::differences::{ARTIFICIAL_DIFFUSION, CENTRE, Coefficients, Side};
use super::gas::{
    CONDUCTIVITY, Gas, NORMAL_VISCOSITY, SHEAR_VISCOSITY, X, Y, Z, facing, from_primitive_terms,
};
use super::grid::{Cell, Field, Grid, Point, Values, ahead, behind};
use super::method::{Method, TimeSteps};
use super::partition::{Partition, Place};
use super::rhs::RightHandSide;
use super::schedule::{PassedStrip, Schedule, SsorWork, SweepStrip};
use super::sweep::Sweep;
use crate::benchmark::Context;
use crate::simd::{Simd, Vector, opaque, prefetch_whole};

/// NASA's over-relaxation factor, omega.
const RELAXATION: f64 = 1.2;

pub struct LowerUpper;

impl Method for LowerUpper {
    const NAMES: (&str, &str) = (
        "npb-lu",
        "Navier-Stokes by lower and upper Gauss-Seidel sweeps",
    );

    fn operations_in_a_step(edge: f64) -> f64 {
        ((1984.77 * edge - 10923.3) * edge + 27770.9) * edge - 144010.0
    }

    fn partition(ranks: usize) -> Partition {
        Partition {
            along_y: 1,
            along_z: ranks,
        }
    }

    fn working_vectors(_: Grid, _: [Place; 3], _threads: usize) -> usize {
        0
    }

    fn advance<S: Simd>(simd: S, arrays: &mut Arrays, time: TimeSteps, context: Context) {
        let grid = arrays.grid;
        let rhs = RightHandSide::new(simd, grid, &arrays.forcing, time.step);
        let operator = Operator {
            simd,
            diffusive: time.step / grid.spacing().powi(2),
            relaxed: Coefficients::of_each_axis(grid, RELAXATION * time.step),
        };
        let new_worker = || Worker {
            simd,
            grid,
            rhs: &rhs,
            operator,
            recurrences: [StoredBlock(Default::default()); 2],
        };
        let schedule = Schedule::new(grid, arrays.places, &mut arrays.solution, &mut arrays.rhs);
        schedule.pipeline(time.count, context, new_worker);
        let norms = arrays.residual_norms(simd, context.team, context.all_ranks());
        std::hint::black_box(norms);
    }
}

/// The operator's diagonal block: 1 + 2 dt / h^2 times the diffusion Jacobians of all three axes.
///
/// In primitive terms it is triangular, so it needs no factoring.
struct Diagonal<S: Simd> {
    per_density: f64,
    per_momentum: Vector<S>,
    per_energy: Vector<S>,
    /// The last row's entries for the momenta, over their diagonal entry.
    heating: [Vector<S>; 3],
}

impl<S: Simd> Diagonal<S> {
    /// `diffusive` is dt / h^2.
    #[inline(always)]
    fn new(gas: &Gas<S>, diffusive: f64) -> Self {
        let weight = 2.0 * diffusive;
        let identity = 1.0 + weight * ARTIFICIAL_DIFFUSION.iter().sum::<f64>();
        // Each velocity lies along one axis and across two.
        let viscous = weight * (NORMAL_VISCOSITY + 2.0 * SHEAR_VISCOSITY);
        let conductive = weight * (3.0 * CONDUCTIVITY);
        let density = gas.unknowns[DENSITY];
        let per_momentum = density / (density * identity + viscous);
        let heating = per_momentum * gas.volume * (viscous - conductive);
        let [u, v, w] = gas.velocity;
        Self {
            per_density: 1.0 / identity,
            per_momentum,
            per_energy: density / (density * identity + conductive),
            heating: [heating * u, heating * v, heating * w],
        }
    }

    /// A row that `is_filled` denies must be zero.
    #[inline(always)]
    fn solve(&self, rhs: Unknowns<S>, is_filled: impl Fn(usize) -> bool) -> Unknowns<S> {
        let mut change = rhs;
        change[DENSITY] = rhs[DENSITY] * self.per_density;
        for axis in 0..3 {
            let momentum = rhs[MOMENTUM + axis];
            if is_filled(MOMENTUM + axis) {
                change[MOMENTUM + axis] = momentum * self.per_momentum;
                change[ENERGY] = change[ENERGY].minus_product(self.heating[axis], momentum);
            }
        }
        change[ENERGY] *= self.per_energy;
        change
    }
}

/// A block's columns in memory, where each lane can be read alone.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct StoredBlock<S: Simd>([Cell<S>; UNKNOWNS]);

/// The implicit operator.
#[derive(Clone, Copy)]
struct Operator<S: Simd> {
    simd: S,
    /// dt / h^2, for the diagonal blocks.
    diffusive: f64,
    /// The coefficients of the off-diagonal blocks, which are multiplied by omega.
    relaxed: [Coefficients; 3],
}

struct Worker<'a, S: Simd> {
    simd: S,
    grid: Grid,
    rhs: &'a RightHandSide<'a, S>,
    operator: Operator<S>,
    /// For an even and an odd cell, the block that couples a point's change to that of the previous
    /// point in the sweep along x.
    recurrences: [StoredBlock<S>; 2],
}

impl<S: Simd> SsorWork<S> for Worker<'_, S> {
    fn compute_rhs(&mut self, solution: Field<S>, first: Point, rhs: &mut [Cell<S>]) {
        self.rhs.compute(solution, first, rhs);
    }

    fn sweep_strip(&mut self, sweep: Sweep, mut strip: SweepStrip<S>) {
        self.simd.vectorize(
            #[inline(always)]
            // Each sweep gets code of its own, with no test of the direction inside.
            || match sweep {
                Sweep::Lower => self.sweep_cells(Sweep::Lower, &mut strip),
                Sweep::Upper => self.sweep_cells(Sweep::Upper, &mut strip),
            },
        );
    }

    fn update(&mut self, solution: &mut [Cell<S>], change: &[Cell<S>]) {
        let simd = self.simd;
        simd.vectorize(
            #[inline(always)]
            || {
                let factor = simd.splat(1.0 / (RELAXATION * (2.0 - RELAXATION)));
                for (solution, change) in solution.iter_mut().zip(change) {
                    let mut updated = simd.load_all(solution);
                    let change = from_primitive_terms(&updated, simd.load_all(change));
                    add_scaled(&mut updated, factor, &change);
                    *solution = Vector::stored_all(updated);
                }
            },
        );
    }
}

impl<S: Simd> Worker<'_, S> {
    #[inline(always)]
    fn sweep_cells(&mut self, sweep: Sweep, strip: &mut SweepStrip<S>) {
        opaque::align_the_stack();
        // A copy, which the compiler can see that no store changes.
        let operator = self.operator;
        let [x, y, z] = strip.first;
        let forcing = self.rhs.forcing.row(y, z);
        let inner = self.grid.inner();
        let inner_lanes = |cell: usize| {
            let lane_of = |position: usize| position.saturating_sub(x + cell * S::LANES);
            lane_of(inner.start)..lane_of(inner.end).min(S::LANES)
        };

        let nearest_lane = sweep.through(0..S::LANES).last().unwrap_or(0);
        let nearest_point = |cell: &Cell<S>| cell.map(|unknown| unknown[nearest_lane]);
        let mut passed = strip.along_x.map_or([0.0; UNKNOWNS], nearest_point);

        // The recurrence is a chain of scalar steps. It lags by a cell, so that the core can run it
        // beside the next cell's vector work.
        let mut cells = sweep.through(0..strip.change.len());
        let mut unfinished = None;
        loop {
            let next = cells.next();
            if let Some(cell) = next {
                prefetch_upcoming(sweep, strip, forcing, cell);
                operator.solve_cell(sweep, strip, cell, &mut self.recurrences[cell % 2]);
            }
            if let Some(cell) = unfinished {
                let recurrence = &self.recurrences[cell % 2];
                let change = &mut strip.change[cell];
                let lanes = inner_lanes(cell);
                passed = if lanes.len() == S::LANES {
                    // A constant range lets the compiler unroll the usual case.
                    operator.recur_along_x(sweep, 0..S::LANES, recurrence, passed, change)
                } else {
                    operator.recur_along_x(sweep, lanes, recurrence, passed, change)
                };
            }
            if next.is_none() {
                return;
            }
            unfinished = next;
        }
    }
}

/// Prefetches what a cell's counterpart in the upcoming strip will read from memory. `forcing` is that
/// of the strip's row.
#[inline(always)]
fn prefetch_upcoming<S: Simd>(
    sweep: Sweep,
    strip: &SweepStrip<S>,
    forcing: &[Cell<S>],
    cell: usize,
) {
    let upcoming =
        |cell: &Cell<S>| std::ptr::from_ref(cell).wrapping_offset(strip.cells_to_upcoming);
    let in_row = strip.first[X] / S::LANES + cell;
    let solution = upcoming(&strip.row[in_row]);
    prefetch_whole(upcoming(&strip.change[cell]));
    match sweep {
        Sweep::Lower => {
            // The right-hand side's stencil has already read the nearer rows along y.
            prefetch_whole(solution.wrapping_add(CENTRE * strip.row.len()));
            prefetch_whole(upcoming(&forcing[in_row]));
        }
        Sweep::Upper => prefetch_whole(solution),
    }
}

impl<S: Simd> Operator<S> {
    /// Adds to each of a cell's `lanes` what the point before it gives, and returns the last one's
    /// change. `passed` is the change of the point before the first.
    #[inline(always)]
    fn recur_along_x(
        &self,
        sweep: Sweep,
        lanes: Range<usize>,
        StoredBlock(columns): &StoredBlock<S>,
        mut passed: Values,
        cell: &mut Cell<S>,
    ) -> Values {
        // The density and the shear are ready first, since their rows are the shortest.
        const BY_READINESS: [usize; UNKNOWNS] =
            [DENSITY, MOMENTUM + Y, MOMENTUM + Z, MOMENTUM + X, ENERGY];
        for lane in sweep.through(lanes) {
            let mut current = [0.0; UNKNOWNS];
            for row in 0..UNKNOWNS {
                let mut sum = cell[row][lane];
                for column in BY_READINESS {
                    if PATTERN[row][column] {
                        let entry = columns[column][row][lane];
                        sum = self.simd.mul_add(entry, passed[column], sum);
                    }
                }
                // Left to itself, the compiler packs the rows into vectors, which lengthens the chain.
                current[row] = opaque::float(sum);
                cell[row][lane] = current[row];
            }
            passed = current;
        }
        passed
    }

    /// Solves for a cell as if its neighbours along x did not change, and notes what they will add.
    #[inline(always)]
    fn solve_cell(
        &self,
        sweep: Sweep,
        strip: &mut SweepStrip<S>,
        cell: usize,
        recurrence: &mut StoredBlock<S>,
    ) {
        let simd = self.simd;
        let side = sweep.passed_side();
        let in_row = strip.first[X] / S::LANES + cell;
        let gas = Gas::new(simd.load_all(&strip.row[in_row]));
        // The lower sweep starts from the right-hand side. The upper one corrects the lower's result.
        let mut rhs = match sweep {
            Sweep::Lower => gas.in_primitive_terms(simd.load_all(&strip.change[cell])),
            Sweep::Upper => [simd.splat(0.0); UNKNOWNS],
        };
        rhs = self.add_influence(rhs, &gas, Y, side, &strip.along_y, cell);
        rhs = self.add_influence(rhs, &gas, Z, side, &strip.along_z, cell);

        let diagonal = Diagonal::new(&gas, self.diffusive);
        let mut change = diagonal.solve(rhs, |_| true);
        if sweep == Sweep::Upper {
            add(&mut change, &simd.load_all(&strip.change[cell]));
        }
        strip.change[cell] = Vector::stored_all(change);

        let neighbour = match side {
            Side::Before => behind::<1, S>(simd, strip.row, in_row),
            Side::After => ahead::<1, S>(simd, strip.row, in_row),
        };
        let Coupling(block) = Coupling::new(&self.relaxed[X], &gas, &Gas::new(neighbour), side);
        for (column, entries) in block.columns.iter().enumerate() {
            let solved = diagonal.solve(*entries, |row| PATTERN[row][column]);
            for row in 0..UNKNOWNS {
                if PATTERN[row][column] {
                    recurrence.0[column][row] = solved[row].stored();
                }
            }
        }
    }

    /// `rhs` plus what the change in a passed strip adds to it.
    #[inline(always)]
    fn add_influence(
        &self,
        rhs: Unknowns<S>,
        gas: &Gas<S>,
        axis: usize,
        side: Side,
        passed: &PassedStrip<S>,
        cell: usize,
    ) -> Unknowns<S> {
        let neighbour = Gas::new(facing(axis, self.simd.load_all(&passed.solution[cell])));
        let change = facing(axis, self.simd.load_all(&passed.change[cell]));
        let coupling = Coupling::new(&self.relaxed[axis], &gas.facing(axis), &neighbour, side);
        Vector::pinned(facing(
            axis,
            coupling.plus_product(facing(axis, rhs), &change),
        ))
    }
}
