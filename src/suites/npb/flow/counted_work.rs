//! Counts of LU's work on the longest path through many threads, whose stretches are too short to time.
//!
//! For the table in the manual: `cargo test --release --lib counted_work -- --ignored --nocapture`.

use super::grid::{Cell, Field, Grid, Point};
use super::partition::Place;
use super::schedule::{Schedule, SsorWork, SweepStrip};
use super::sweep::Sweep;
use crate::benchmark::Context;
use crate::benchmark::testing::with_context;
use crate::parallel::Buffer;
use crate::parallel::ledger::{Prediction, Totals, count_work, counted};
use crate::simd::{Plain8, Simd};

/// The costs of a cell, in hundredths of its whole step, as measured on Zen 5.
const RIGHT_HAND_SIDE: usize = 26;
const SWEEP: usize = 36;
const UPDATE: usize = 2;
/// The cost of beginning to sweep a strip, likewise.
const STRIP: usize = 10;
/// A signal is taken to cost a cache miss between cores, of 100 ns.
const SIGNAL: usize = 45;

struct Counting;

impl<S: Simd> SsorWork<S> for Counting {
    fn compute_rhs(&mut self, _: Field<S>, _: Point, rhs: &mut [Cell<S>]) {
        count_work(RIGHT_HAND_SIDE * rhs.len());
    }

    fn sweep_strip(&mut self, _: Sweep, strip: SweepStrip<S>) {
        count_work(STRIP + SWEEP * strip.change.len());
    }

    fn update(&mut self, solution: &mut [Cell<S>], _: &[Cell<S>]) {
        count_work(UPDATE * solution.len());
    }
}

/// The totals of one step.
fn totals_on(threads: usize, edge: usize) -> Totals {
    let places = [Place::ALONE; 3];
    let grid = Grid::new(edge, Plain8::LANES, places);
    let [mut solution, mut rhs] = [(); 2].map(|_| Buffer::zeroed(grid.doubles()).unwrap());
    let schedule = Schedule::<Plain8>::new(grid, places, &mut solution, &mut rhs);
    with_context(1, |context| {
        counted(threads, SIGNAL, |team| {
            schedule.pipeline(1, Context { team, ..context }, || Counting);
        })
    })
}

fn prediction(threads: usize, edge: usize) -> Prediction {
    totals_on(threads, edge).against(&totals_on(2, edge))
}

/// Whole planes and whole rows would give these threads about 70%.
#[test]
fn threads_stay_busy_with_a_few_planes_each() {
    let Prediction { work, efficiency } = prediction(18, 64);
    assert!(work < 1.1, "{work}");
    assert!(efficiency > 0.77, "{efficiency}");
}

#[test]
#[ignore = "prints a table"]
fn predicted_efficiency_of_lu() {
    println!("edge threads work efficiency");
    for (edge, threads) in [
        (64, 16),
        (162, 16),
        (162, 32),
        (162, 64),
        (162, 128),
        (408, 64),
        (408, 192),
    ] {
        println!("{edge:4} {threads:7} {}", prediction(threads, edge));
    }
}
