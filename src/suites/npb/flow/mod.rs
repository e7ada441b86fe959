//! BT, SP and LU, the three pseudo-applications. They measure how fast a machine drives the 3-D
//! compressible Navier-Stokes equations towards a steady state by an implicit method.
//!
//! Each time step solves an approximation of `(I - dt dR/du) change = dt R(u)`, where `R` is the
//! residual, and adds the change to the solution `u`. A forcing term makes a known polynomial the
//! exact steady state. The three differ only in the approximation.
//!
//! The work is the number of steps times NASA's cubic in the grid's edge. The steps are timed; the
//! forcing and the initial values are not. The norms of the residual and of the error, and for LU a
//! surface integral, must match NASA's to a relative 1e-8.
//!
//! Each rank holds one part of the cube, and a halo of its neighbours' solution that is exchanged
//! after every step. The triangular solves pass from rank to rank in a pipeline, so the arithmetic is
//! the same on any number of ranks.
//!
//! The equations and methods are NASA's, but the arithmetic is arranged differently. Derived
//! quantities are computed again instead of stored, and a pass over a plane does all that it can. BT and LU
//! solve the same systems for the changes of density, velocity and energy per mass.

mod adi;
mod arrays;
mod block;
mod bt;
#[cfg(test)]
mod counted_work;
mod coupling;
mod differences;
mod exact;
mod gas;
mod grid;
mod halo;
mod line;
mod line_pipeline;
mod lu;
mod method;
mod partition;
mod pieces;
#[cfg(test)]
mod plain;
mod rhs;
mod schedule;
mod slab;
mod sp;
mod sweep;
#[cfg(test)]
mod tests;
mod timetable;
mod verification;
mod wavefront;

pub use bt::BlockTridiagonal;
pub use lu::LowerUpper;
pub use sp::ScalarPentadiagonal;

use std::marker::PhantomData;

use serde::Deserialize;

use super::{NasProblem, common_width};
use crate::benchmark::{Context, Verification};
use crate::parallel::{Ranks, Team};
use crate::simd::{DOUBLES_PER_LINE, LINE_BYTES, Width, vectorize};
use arrays::Arrays;
use grid::Grid;
use method::{Method, TimeSteps};
use verification::Figures;

#[derive(Deserialize)]
pub struct Class {
    edge: usize,
    time_step: f64,
    steps: usize,
    #[serde(flatten)]
    reference: Figures,
}

impl Class {
    fn time_steps(&self) -> TimeSteps {
        TimeSteps {
            count: self.steps,
            step: self.time_step,
        }
    }
}

pub struct Flow<M> {
    class: Class,
    width: Width,
    arrays: Arrays,
    method: PhantomData<fn() -> M>,
}

impl<M: Method> NasProblem for Flow<M> {
    const NAMES: (&str, &str) = M::NAMES;
    const ROUGH_SHARE_OF_PEAK: f64 = 0.6;
    type Class = Class;

    fn operations(class: &Class) -> f64 {
        class.steps as f64 * M::operations_in_a_step(class.edge as f64)
    }

    /// Each step reads the solution and the forcing, and writes the solution.
    fn traffic_bytes(class: &Class) -> Option<f64> {
        let values = block::UNKNOWNS * class.edge.pow(3);
        Some((3 * size_of::<f64>() * values * class.steps) as f64)
    }

    fn allows_ranks(class: &Class, ranks: usize) -> bool {
        M::partition(ranks).fits(class.edge)
    }

    fn memory_bytes(class: &Class, threads: f64, ranks: usize) -> f64 {
        let bytes_of_rank = |rank: usize| {
            let places = M::partition(ranks).places(rank);
            // The widest vectors, which fill a cache line, need the most padding.
            let grid = Grid::new(class.edge, DOUBLES_PER_LINE, places);
            let doubles = Arrays::COUNT * grid.doubles() + halo::buffered_doubles(grid, places);
            let vectors = M::working_vectors(grid, places, threads as usize);
            doubles * size_of::<f64>() + vectors * LINE_BYTES
        };
        (0..ranks).map(bytes_of_rank).max().unwrap_or(0) as f64
    }

    fn new(class: Class, team: &Team, ranks: &dyn Ranks) -> anyhow::Result<Self> {
        let width = common_width(ranks);
        let places = M::partition(ranks.size()).places(ranks.rank());
        let arrays = vectorize!(width, |simd| Arrays::new(simd, class.edge, places, team))?;
        Ok(Self {
            class,
            width,
            arrays,
            method: PhantomData,
        })
    }

    fn reset(&mut self, team: &Team, _: &dyn Ranks) {
        self.arrays.initialize(team);
    }

    fn solve(&mut self, context: Context) {
        let arrays = &mut self.arrays;
        let time = self.class.time_steps();
        vectorize!(self.width, |simd| M::advance(simd, arrays, time, context));
    }

    fn verify(&mut self, team: &Team, ranks: &dyn Ranks) -> Verification {
        let arrays = &mut self.arrays;
        let residual_norms =
            vectorize!(self.width, |simd| arrays.residual_norms(simd, team, ranks));
        Figures::measure(arrays, residual_norms, team, ranks).verify(&self.class.reference)
    }
}
