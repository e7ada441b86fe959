//! Counts of the tuned solver's work: in all, and on the longest path through many threads.
//!
//! For the table in the manual: `cargo test --release --lib counted_work -- --ignored --nocapture`.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::parallel::ledger::{Prediction, Totals, count_work, counted};
use crate::parallel::{SharedValue, Team};
use crate::suites::hpcg::multigrid::Operator;
use crate::suites::hpcg::pipeline::{Direction, Pipeline};
use crate::suites::hpcg::problem::Grid;
use crate::suites::hpcg::sliced::SlicedMatrix;
use crate::suites::hpcg::solver::{Preconditioner, Solver, Stop};
use crate::suites::hpcg::steps::slices_in;
use crate::suites::hpcg::system::SparseMatrix;

/// A signal is taken to cost a cache miss between cores, which is about this many steps.
const STEPS_FOR_A_SIGNAL: usize = 30;

fn cube(edge: usize) -> Grid {
    Grid {
        nx: edge,
        ny: edge,
        nz: edge,
    }
}

/// The tuned operator, with a count of the non-zero terms in the blocks that it is asked for. It
/// also counts their steps as its thread's work.
struct Counting {
    operator: SlicedMatrix,
    terms: AtomicUsize,
}

impl Counting {
    fn count(&self, slots: Range<usize>) {
        let steps = &self.operator.steps;
        let slices = slices_in(&slots);
        let stored =
            &steps.values[steps.of_slice[slices.start].start..steps.of_slice[slices.end - 1].end];
        let diagonal_terms = slots.filter_map(|slot| self.row_in(slot)).count();
        let non_zeros = stored.iter().flatten().filter(|&&value| value != 0.0);
        let terms = diagonal_terms + non_zeros.count();
        count_work(stored.len());
        self.terms.fetch_add(terms, Relaxed);
    }
}

impl Operator for Counting {
    const SPARE_SLOTS: usize = SlicedMatrix::SPARE_SLOTS;

    fn new(matrix: &Arc<SparseMatrix>, team: &Team) -> anyhow::Result<Self> {
        Ok(Self {
            operator: SlicedMatrix::new(matrix, team)?,
            terms: AtomicUsize::new(0),
        })
    }

    fn slots(&self) -> usize {
        self.operator.slots()
    }

    fn row_in(&self, slot: usize) -> Option<usize> {
        self.operator.row_in(slot)
    }

    fn slot_of(&self, row: usize) -> usize {
        self.operator.slot_of(row)
    }

    fn pipeline(&self) -> &Pipeline {
        self.operator.pipeline()
    }

    fn multiply(&self, slots: Range<usize>, x: &[SharedValue], product: &[SharedValue]) {
        self.count(slots.clone());
        self.operator.multiply(slots, x, product);
    }

    fn relax(&self, slots: Range<usize>, way: Direction, right: &[SharedValue], x: &[SharedValue]) {
        self.count(slots.clone());
        self.operator.relax(slots, way, right, x);
    }
}

#[test]
fn every_credited_term_of_the_matrices_is_computed() {
    let team = Team::of(2);
    let grid = cube(16);
    let system = grid.generate(&team).unwrap();
    let solver = Solver::<Counting>::new(&system, &team).unwrap();
    solver.solve(&team, Preconditioner::Multigrid, Stop::after(3));
    let levels = solver.levels.iter();
    let terms: usize = levels.map(|level| level.operator.terms.load(Relaxed)).sum();
    // Three iterations have ten dot products and ten vector updates.
    let vector_flops = 20 * 2 * grid.points();
    assert_eq!((2 * terms + vector_flops) as f64, grid.flops(3));
    // At 24 bytes an entry, the diagonal's among them, the bytes count the same terms.
    assert_eq!(24.0 * terms as f64, grid.bytes(3, 24.0));
}

/// The totals of one iteration, in steps.
fn totals_on(threads: usize, edge: usize) -> Totals {
    let [start, one_iteration] = [0, 1].map(|iterations| {
        counted(threads, STEPS_FOR_A_SIGNAL, |team| {
            let system = cube(edge).generate(team).unwrap();
            let solver = Solver::<Counting>::new(&system, team).unwrap();
            solver.solve(team, Preconditioner::Multigrid, Stop::after(iterations));
        })
    });
    one_iteration.since(&start)
}

fn prediction(threads: usize, edge: usize) -> Prediction {
    totals_on(threads, edge).against(&totals_on(2, edge))
}

/// Three parts of each band would give these threads about half.
#[test]
fn threads_stay_busy_where_a_band_has_no_part_for_each() {
    let Prediction { work, efficiency } = prediction(4, 48);
    assert!(work < 1.1, "{work}");
    assert!(efficiency > 0.85, "{efficiency}");
}

#[test]
#[ignore = "prints a table, and takes a minute"]
fn predicted_efficiency_of_the_sweeps() {
    println!("edge threads work efficiency");
    for (edge, threads) in [
        (104, 8),
        (104, 16),
        (104, 64),
        (144, 16),
        (144, 64),
        (256, 64),
    ] {
        println!("{edge:4} {threads:7} {}", prediction(threads, edge));
    }
}
