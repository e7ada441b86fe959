//! HPCG's own problem: its known answers, its checks and its rating.

use std::sync::Arc;

use crate::benchmark::testing::with_context;
use crate::benchmark::{Clock, Context, HEADLINE, Problem, Timer, Verification, Workload};
use crate::parallel::Team;
use crate::suites::hpcg::checks::judge_spectral_test;
use crate::suites::hpcg::multigrid::Operator;
use crate::suites::hpcg::ordering::SLICE_ROWS;
use crate::suites::hpcg::plain::PlainMatrix;
use crate::suites::hpcg::problem::{DIAGONAL, Grid, NEIGHBOURS};
use crate::suites::hpcg::sets::Sets;
use crate::suites::hpcg::sliced::SlicedMatrix;
use crate::suites::hpcg::solver::{Convergence, Preconditioner, Solver, Stop};
use crate::suites::hpcg::system::SparseMatrix;
use crate::suites::hpcg::{Domain, Hpcg, most_slots};

const SMALLEST: Grid = grid(16, 16, 16);

const fn grid(nx: usize, ny: usize, nz: usize) -> Grid {
    Grid { nx, ny, nz }
}

/// The sets after one execution, on a clock that stands still.
fn finished_sets(context: Context) -> Sets {
    let mut sets = Sets::new(Domain::new(SMALLEST, grid(1, 1, 1), 0), 0.0, context).unwrap();
    charged_seconds(&mut sets);
    sets
}

fn charged_seconds(sets: &mut Sets) -> f64 {
    let clock = Clock(Box::new(|| 0.0));
    let mut timer = Timer::new(&clock);
    sets.run(1, &mut timer).unwrap();
    timer.sample.get(HEADLINE)
}

/// Shows that a right answer passes, and that it fails the named check once it is spoilt.
fn assert_fails(check: &str, spoil: impl FnOnce(&mut Sets, &Team) + Send) {
    with_context(2, |context| {
        let mut sets = finished_sets(context);
        assert_eq!(sets.verify().fault, None);
        spoil(&mut sets, context.team);
        let fault = sets.verify().fault.expect("a fault");
        assert!(fault.starts_with(check), "{fault}");
    });
}

#[test]
fn the_flops_are_those_that_the_reference_code_prints() {
    let printed = |grid: Grid| format!("{:.5e}", grid.flops(50));
    assert_eq!(printed(grid(208, 208, 104)), "8.32616e10");
    assert_eq!(printed(grid(32, 40, 16)), "3.52062e8");
}

#[test]
fn both_solvers_reach_the_residual_that_the_reference_code_prints() {
    let team = Team::of(2);
    let system = grid(32, 40, 16).generate(&team).unwrap();
    let plain = Solver::<PlainMatrix>::new(&system, &team).unwrap();
    let tuned = Solver::<SlicedMatrix>::new(&system, &team).unwrap();
    let stop = Stop::after(50);
    let ratio_of = |reached: Convergence| reached.reduction / 4.39324e-25;
    // Rounding has had 50 iterations to grow. One iteration more would gain a factor of three.
    let of_plain = ratio_of(plain.solve(&team, Preconditioner::Multigrid, stop));
    assert!((0.95..1.05).contains(&of_plain), "{of_plain}");
    // The tuned inner product adds in short runs, which round less, so it gets a little further.
    let of_tuned = ratio_of(tuned.solve(&team, Preconditioner::Multigrid, stop));
    assert!((0.5..1.05).contains(&of_tuned), "{of_tuned}");
}

#[test]
fn a_wrong_answer_is_rejected() {
    assert_fails("true_residual", |sets, _| {
        sets.solvers.tuned.solution[0].set(1.000_000_001);
    });
    assert_fails("residual_reduction", |sets, _| sets.reductions[0] *= 1e3);
}

#[test]
fn a_wrong_value_in_the_tuned_storage_is_rejected_on_any_level() {
    for level in 0..4 {
        assert_fails("error_of_matrix", |sets, _| {
            sets.solvers.tuned.levels[level].operator.steps.values[0][0] *= 1.001;
        });
    }
}

#[test]
fn a_system_that_is_not_hpcgs_is_rejected() {
    assert_fails("wrong_rows", |sets, _| {
        sets.solvers.system.right_side[7] += 1.0
    });

    let team = Team::of(2);
    let mut system = SMALLEST.generate(&team).unwrap();
    assert_eq!(SMALLEST.wrong_rows(&system, &team), 0);
    system.injections[1][5] += 1;
    assert_eq!(SMALLEST.wrong_rows(&system, &team), 1);

    let right = Arc::clone(&system.matrices[1]);
    let wrong = SparseMatrix::new(right.rows(), NEIGHBOURS, &team, |row, new_row| {
        *new_row.diagonal = if row == 100 { 27.0 } else { DIAGONAL };
        for (index, column) in right.neighbours(row).enumerate() {
            match (row, index) {
                (200, 0) => new_row.push(column, -0.5),
                (300, 0) => new_row.push(column - 1, -1.0),
                (400, 0) => {}
                _ => new_row.push(column, -1.0),
            }
        }
    });
    system.matrices[1] = Arc::new(wrong.unwrap());
    assert_eq!(SMALLEST.wrong_rows(&system, &team), 5);
}

#[test]
fn an_unsymmetric_matrix_fails_the_symmetry_test() {
    with_context(2, |context| {
        let mut solvers = Sets::new(Domain::new(SMALLEST, grid(1, 1, 1), 0), 0.0, context)
            .unwrap()
            .solvers;
        solvers.tuned.levels[0].operator.steps.values[0][0] = -1.01;
        let verification = solvers.symmetry_test(context.team, Verification::default());
        assert!(
            verification
                .fault
                .unwrap()
                .starts_with("asymmetry_of_matrix")
        );
    });
}

#[test]
fn the_spectral_test_allows_12_and_2_iterations() {
    let passes = |unpreconditioned, preconditioned| {
        let judged = judge_spectral_test(unpreconditioned, preconditioned, Verification::default());
        judged.fault.is_none()
    };
    assert!(passes(12, 2));
    assert!(!passes(13, 2));
    assert!(!passes(12, 3));
}

#[test]
fn a_tenth_of_the_setup_is_charged_and_extra_iterations_earn_nothing() {
    with_context(2, |context| {
        let mut sets = finished_sets(context);
        sets.setup_seconds = 30.0;
        sets.iterations = 60;
        assert_eq!(charged_seconds(&mut sets), 3.0);
        let credited = sets.describe().work.flops.unwrap();
        assert!((credited / SMALLEST.flops(60) - 50.0 / 60.0).abs() < 1e-12);
    });
}

#[test]
fn a_run_is_official_only_if_long_large_and_right() {
    with_context(2, |context| {
        let is_official = |seconds: f64, bytes_per_point: u64, is_right: bool| {
            let mut machine = context.machine.clone();
            machine.memory_bytes = bytes_per_point * SMALLEST.points() as u64;
            let machine = &machine;
            let mut sets = finished_sets(Context { machine, ..context });
            sets.solving_seconds = seconds;
            if !is_right {
                sets.reductions[0] = 1.0;
            }
            sets.verify();
            sets.describe().official
        };
        assert!(is_official(1800.0, 4 * 714, true));
        assert!(!is_official(1799.0, 4 * 714, true));
        assert!(!is_official(1800.0, 4 * 715, true));
        assert!(!is_official(1800.0, 4 * 714, false));
    });
}

#[test]
fn a_grid_that_is_too_flat_or_too_large_is_refused() {
    let is_accepted = |nx, nz| {
        let problem = Hpcg {
            nz: Some(nz),
            ..Hpcg::cube(nx)
        };
        problem.check().is_ok()
    };
    assert!(is_accepted(128, 16));
    assert!(!is_accepted(136, 16));
    assert!(!is_accepted(16, 136));
    assert!(!is_accepted(1624, 1624));
}

#[test]
fn the_padding_stays_within_the_planned_memory() {
    for (grid, threads) in [
        (grid(16, 128, 16), 7),
        (grid(128, 16, 16), 1),
        (grid(40, 72, 16), 4),
    ] {
        let team = Team::of(threads);
        let system = grid.generate(&team).unwrap();
        // The coarsest levels are too small to matter.
        for (level, matrix) in grid.levels().into_iter().zip(&system.matrices).take(2) {
            let sliced = SlicedMatrix::new(matrix, &team).unwrap();
            assert!(sliced.slots() <= most_slots(level, threads));
            assert!(sliced.steps.values.len() * SLICE_ROWS <= NEIGHBOURS * sliced.slots());
        }
    }
}
