use itertools::iproduct;
use nalgebra::{DMatrix, DVector};

use super::*;
use crate::linalg::kernel::{self, Caches};
use crate::linalg::random_values;

/// An L2 so small that even these blocks take several passes.
const TINY_L2: usize = 4096;

/// Solves `[A|b]`, which is given by columns.
fn solve<E: Element>(
    shape: Shape,
    values: &[f64],
    kernel: Box<dyn Kernel<E>>,
    team: &Team,
    l2_bytes: usize,
) -> System<E> {
    let mut system = System::new(shape, kernel, team, l2_bytes).unwrap();
    system.fill(team, |columns, mut block| {
        for row in 0..shape.n {
            for (value, col) in block.row_mut(row).iter_mut().zip(columns.clone()) {
                *value = E::from_f64(values[row + col * shape.n]);
            }
        }
    });
    system.solve(team, &|done| assert!((0.0..=1.001).contains(&done)));
    system
}

/// The original rows, in the order that the pivots left them.
fn row_order(system: &System) -> Vec<usize> {
    let mut order: Vec<_> = (0..system.shape.n).collect();
    for (row, &pivot) in system.pivots.iter().enumerate() {
        let panel_top = row - row % system.shape.nb;
        order.swap(row, panel_top + pivot);
    }
    order
}

fn assert_matches_nalgebra(shape: Shape, kernel: Box<dyn Kernel>, team: &Team, l2_bytes: usize) {
    let n = shape.n;
    let label = format!("{shape:?} threads={} {}", team.size(), kernel.name());
    let values = random_values(n * (n + 1), (n * shape.nb) as u64);
    let system = solve(shape, &values, kernel, team, l2_bytes);

    let (a, b) = values.split_at(n * n);
    let lu = DMatrix::from_column_slice(n, n, a).lu();
    let expected = lu.solve(&DVector::from_column_slice(b)).unwrap();
    let error = (DVector::from_column_slice(system.solution()) - &expected).norm();
    assert!(error < 1e-8 * expected.norm(), "{label}: error {error}");

    // The same pivots, which shows that the pivoting is partial pivoting and nothing weaker.
    let mut expected_order = DVector::from_iterator(n, 0..n);
    lu.p().permute_rows(&mut expected_order);
    assert_eq!(row_order(&system), expected_order.as_slice(), "{label}");
}

#[test]
fn every_kernel_solves_on_both_sides_of_each_block_edge() {
    let team = Team::of(2);
    let sizes = [1, 2, 7, 8, 9, 23, 24, 25, 49, 130];
    for (n, nb) in iproduct!(sizes, [1, 5, 8, 24, 41, 200]) {
        for kernel in kernel::available() {
            assert_matches_nalgebra(Shape::new(n, nb), kernel, &team, TINY_L2);
        }
    }
}

#[test]
fn seeded_shapes_solve_on_many_threads() {
    let mut random = fastrand::Rng::with_seed(7);
    for threads in [1, 2, 3, 7, 16, 2, 3, 7, 16] {
        let shape = Shape::new(random.usize(300..700), random.usize(8..200));
        let (kernel, _) = kernel::select(None).unwrap();
        assert_matches_nalgebra(shape, kernel, &Team::of(threads), 128 << 10);
    }
}

/// The matrix is tall enough for leaves to be shared, and for L to have several bands.
#[test]
fn threads_in_two_numa_nodes_share_leaves_and_copies_of_the_panel() {
    let team = Team::of(8).in_numa_nodes([0, 0, 0, 0, 2, 2, 2, 2]);
    let (kernel, _) = kernel::select(None).unwrap();
    assert_matches_nalgebra(Shape::new(1250, 57), kernel, &team, 128 << 10);
}

#[test]
fn single_precision_leaves_a_single_precision_residual() {
    let n = 150;
    let values = random_values(n * (n + 1), 1);
    let kernel = kernel::single_precision().swap_remove(0);
    let system = solve(Shape::new(n, 40), &values, kernel, &Team::of(2), TINY_L2);

    let (a, b) = values.split_at(n * n);
    let a = DMatrix::from_column_slice(n, n, a);
    let x = DVector::from_iterator(n, system.solution().iter().map(|x| x.to_f64()));
    let residual = (&a * &x - DVector::from_column_slice(b)).norm();
    assert!(residual < 4.0 * f64::from(f32::EPSILON) * a.norm() * x.norm());
}

#[test]
fn blocks_shrink_for_small_caches_only() {
    let plain = kernel::named(kernel::PLAIN).unwrap();
    let fitted = |l1_kib: usize, l2_kib: usize| {
        let caches = Caches {
            l1_bytes: l1_kib << 10,
            l2_bytes: l2_kib << 10,
        };
        fit_block_size(240, plain.as_ref(), caches)
    };
    assert_eq!(fitted(32, 1024), 240);
    assert_eq!(fitted(48, 2048), 240);
    assert_eq!(fitted(32, 512), 176);
    assert_eq!(fitted(16, 2048), 128);
    assert_eq!(fitted(0, 0), 8);
}
