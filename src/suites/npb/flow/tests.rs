use itertools::iproduct;

use super::block::{ENERGY, UNKNOWNS};
use super::grid::Point;
use super::partition::Place;
use super::plain::Plain;
use super::*;
use crate::benchmark::testing::{across_ranks, with_context};
use crate::parallel::Solo;
use crate::simd::{Plain2, Simd, for_every_width};
use crate::suites::npb::{assert_class_s_passes_across, assert_class_s_rejects, class_of};

/// One rank's arrays after some steps.
fn advanced<M: Method, S: Simd>(simd: S, edge: usize, time: TimeSteps, context: Context) -> Arrays {
    let ranks = context.all_ranks();
    let places = M::partition(ranks.size()).places(ranks.rank());
    let mut arrays = Arrays::new(simd, edge, places, context.team).unwrap();
    arrays.initialize(context.team);
    M::advance(simd, &mut arrays, time, context);
    arrays
}

fn assert_class_s_is_verified<M: Method>() {
    let class = class_of::<Flow<M>>("S");
    with_context(1, |context| {
        for_every_width!(|simd| {
            let mut arrays = advanced::<M, _>(simd, class.edge, class.time_steps(), context);
            let residual_norms = arrays.residual_norms(simd, context.team, &Solo);
            let figures = Figures::measure(&arrays, residual_norms, context.team, &Solo);
            assert_eq!(figures.verify(&class.reference).fault, None);
        });
    });
}

#[test]
fn bt_class_s_is_verified_on_every_width() {
    assert_class_s_is_verified::<BlockTridiagonal>();
}

#[test]
fn sp_class_s_is_verified_on_every_width() {
    assert_class_s_is_verified::<ScalarPentadiagonal>();
}

#[test]
fn lu_class_s_is_verified_on_every_width() {
    assert_class_s_is_verified::<LowerUpper>();
}

/// The edges fall short of a vector, fill it, and leave a rest. Seven threads outnumber the inner
/// planes of the first. Each edge is also cut among as many ranks as it allows. Then some parts are
/// unequal, and some have fewer rows than threads.
fn assert_matches_plain<M: Method>(plain_step: fn(&mut Plain)) {
    let time = TimeSteps {
        count: 2,
        step: 0.01,
    };
    for (edge, threads) in [(7, 7), (8, 2), (11, 3)] {
        let mut plain = Plain::new(edge, time.step);
        for _ in 0..time.count {
            plain_step(&mut plain);
        }
        let most_ranks = (1..edge * edge).rfind(|&ranks| M::partition(ranks).fits(edge));
        for ranks in [1, most_ranks.unwrap()] {
            across_ranks(ranks, threads, |context| {
                for_every_width!(|simd| {
                    assert_same(&advanced::<M, _>(simd, edge, time, context), &plain);
                });
            });
        }
    }
}

/// Compares the halos and the boundary too, apart from the corners, which no difference reads.
fn assert_same(arrays: &Arrays, plain: &Plain) {
    let [xs, ys, zs] = arrays.grid.spans;
    let points = iproduct!(xs.held(), ys.held(), zs.held()).map(Point::from);
    let is_in_a_corner = |&[_, y, z]: &Point| !ys.own().contains(&y) && !zs.own().contains(&z);
    for point in points.filter(|point| !is_in_a_corner(point)) {
        let expected = plain.solution[&point];
        let computed = arrays.grid.values(&arrays.solution, point);
        for unknown in 0..UNKNOWNS {
            let error = computed[unknown] / expected[unknown] - 1.0;
            assert!(error.abs() < 1e-10, "{point:?}: {computed:?} {expected:?}");
        }
    }
}

#[test]
fn bt_matches_its_plain_twin() {
    assert_matches_plain::<BlockTridiagonal>(Plain::bt_step);
}

#[test]
fn sp_matches_its_plain_twin() {
    assert_matches_plain::<ScalarPentadiagonal>(Plain::sp_step);
}

#[test]
fn lu_matches_its_plain_twin() {
    assert_matches_plain::<LowerUpper>(Plain::lu_step);
}

/// One thread has several batches, and the others have rows that are cut into segments or between threads.
#[test]
fn lu_matches_its_plain_twin_however_the_sheets_are_cut() {
    const EDGE: usize = 17;
    let time = TimeSteps {
        count: 1,
        step: 0.01,
    };
    let mut plain = Plain::new(EDGE, time.step);
    plain.lu_step();
    for (ranks, threads) in [(1, 1), (1, 4), (1, 19), (2, 5)] {
        across_ranks(ranks, threads, |context| {
            for_every_width!(|simd| {
                assert_same(
                    &advanced::<LowerUpper, _>(simd, EDGE, time, context),
                    &plain,
                );
            });
        });
    }
}

fn nudge<M>(flow: &mut Flow<M>) {
    let grid = flow.arrays.grid;
    let point = grid.spans.map(|span| span.own().start + 1);
    let index = grid.index(point, ENERGY);
    flow.arrays.solution[index] += 1e-5;
}

#[test]
fn one_wrong_value_is_rejected_by_each() {
    assert_class_s_rejects(nudge::<BlockTridiagonal>);
    assert_class_s_rejects(nudge::<ScalarPentadiagonal>);
    assert_class_s_rejects(nudge::<LowerUpper>);
}

#[test]
fn bt_is_verified_across_ranks() {
    assert_class_s_passes_across(&[3], nudge::<BlockTridiagonal>);
}

#[test]
fn sp_is_verified_across_ranks() {
    assert_class_s_passes_across(&[2], nudge::<ScalarPentadiagonal>);
}

#[test]
fn lu_is_verified_across_ranks() {
    assert_class_s_passes_across(&[5], nudge::<LowerUpper>);
}

#[test]
fn ranks_with_unequal_teams_cut_the_same_batches() {
    let class = class_of::<Flow<BlockTridiagonal>>("S");
    let time = TimeSteps {
        count: 1,
        step: class.time_step,
    };
    let mut plain = Plain::new(class.edge, time.step);
    plain.bt_step();
    across_ranks(2, 1, |context| {
        let team = &Team::of(1 + 2 * context.all_ranks().rank());
        let context = Context { team, ..context };
        let arrays = advanced::<BlockTridiagonal, _>(Plain2, class.edge, time, context);
        assert_same(&arrays, &plain);
    });
}

fn allowed_counts<M: Method>() -> Vec<usize> {
    let class = class_of::<Flow<M>>("S");
    let is_allowed = |ranks: &usize| Flow::<M>::allows_ranks(&class, *ranks);
    (1..100).filter(is_allowed).collect()
}

#[test]
fn every_part_must_be_two_points_thick() {
    let products_up_to_five = [1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 15, 16, 20, 25];
    assert_eq!(allowed_counts::<BlockTridiagonal>(), products_up_to_five);
    assert_eq!(allowed_counts::<LowerUpper>(), [1, 2, 3, 4, 5]);
}

#[test]
fn every_figure_must_be_within_nasas_tolerance() {
    let reference = class_of::<Flow<LowerUpper>>("S").reference;
    let passes = |which: usize, error: f64| {
        let mut figures = reference.clone();
        let norms = figures.residual_norms.iter_mut();
        let norms = norms.chain(&mut figures.error_norms);
        let mut all = norms.chain(&mut figures.surface_integral);
        *all.nth(which).unwrap() *= 1.0 + error;
        figures.verify(&reference).fault.is_none()
    };
    for which in 0..2 * UNKNOWNS + 1 {
        assert!(passes(which, 0.9e-8));
        assert!(!passes(which, 1.1e-8));
        assert!(!passes(which, -1.1e-8));
        assert!(!passes(which, f64::NAN));
    }
}

fn operations<M: Method>(class_name: &str) -> f64 {
    Flow::<M>::operations(&class_of::<Flow<M>>(class_name)).round()
}

#[test]
fn the_operation_counts_are_nasas() {
    assert_eq!(operations::<BlockTridiagonal>("S"), 228_313_800.0);
    assert_eq!(operations::<BlockTridiagonal>("A"), 168_284_463_360.0);
    assert_eq!(operations::<ScalarPentadiagonal>("S"), 96_672_723.0);
    assert_eq!(operations::<ScalarPentadiagonal>("A"), 85_009_966_918.0);
    assert_eq!(operations::<LowerUpper>("S"), 102_298_408.0);
    assert_eq!(operations::<LowerUpper>("A"), 119_296_759_420.0);
}

#[test]
fn the_memory_estimate_covers_the_arrays_at_every_width() {
    for (name, lanes) in iproduct!(["S", "W", "A", "B", "C", "D"], [2, 4, 8]) {
        let class = class_of::<Flow<LowerUpper>>(name);
        let bytes = 3 * 8 * Grid::new(class.edge, lanes, [Place::ALONE; 3]).doubles();
        let estimate = Flow::<LowerUpper>::memory_bytes(&class, 1.0, 1);
        assert!((1.0..1.6).contains(&(estimate / bytes as f64)), "{name}");
    }
}

fn share_of_memory<M: Method>(ranks: usize) -> f64 {
    let class = class_of::<Flow<M>>("D");
    Flow::<M>::memory_bytes(&class, 1.0, ranks) / Flow::<M>::memory_bytes(&class, 1.0, 1)
}

#[test]
fn a_ranks_memory_falls_with_the_ranks() {
    for ranks in [2, 7, 16] {
        let expected = 1.0 / ranks as f64..1.3 / ranks as f64;
        assert!(expected.contains(&share_of_memory::<BlockTridiagonal>(ranks)));
        assert!(expected.contains(&share_of_memory::<LowerUpper>(ranks)));
    }
}
