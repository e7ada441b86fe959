use std::f64::consts::{PI, TAU};

use itertools::iproduct;

use super::lines::{Cell, Complex, Lines, Tables};
use super::*;
use crate::benchmark::testing::across_ranks;
use crate::simd::{Simd, for_every_width};
use crate::suites::npb::random::{Random, USUAL_SEED};
use crate::suites::npb::{assert_class_s_passes_across, assert_class_s_rejects, class_of};

/// The first rank's checksums.
fn checksums<S: Simd>(
    simd: S,
    edges: [usize; 3],
    steps: usize,
    ranks: usize,
    threads: usize,
) -> Vec<Complex64> {
    let mut of_each_rank = across_ranks(ranks, threads, |context| {
        let group = context.all_ranks();
        let layout = Layout::new(edges, S::LANES, group.rank(), ranks);
        let mut arrays = Arrays::new(layout, context.team, group).unwrap();
        solve(simd, &mut arrays, steps, context)
    });
    of_each_rank.swap_remove(0)
}

/// With 3 ranks, two have no planes in the last round. With 37, some have only one plane.
#[test]
fn ranks_share_the_box() {
    assert_class_s_passes_across(&[2, 3, 37], |ft: &mut FourierTransform| {
        ft.checksums[0].re += 1e-8
    });
}

/// Only the part of the box that changes ranks is sent, once for each transform.
#[test]
fn no_padding_is_sent() {
    let sent = across_ranks(2, 1, |context| {
        let (edges, ranks) = ([64, 16, 8], context.all_ranks());
        let class = Class {
            edges,
            checksums: vec![[0.0; 2]],
        };
        let mut ft = FourierTransform::new(class, context.team, ranks).unwrap();
        ft.solve(context);
        ranks.take_sent_bytes().iter().sum::<u64>()
    });
    let quarter_of_the_box = 64 * 16 * 8 * size_of::<Complex64>() as u64 / 4;
    assert_eq!(sent, [2 * quarter_of_the_box; 2]);
}

#[test]
fn class_s_is_verified_on_every_width() {
    let class = class_of::<FourierTransform>("S");
    for_every_width!(|simd| {
        let checksums = checksums(simd, class.edges, class.checksums.len(), 1, 3);
        assert_eq!(verify(&checksums, &class).fault, None);
    });
}

#[test]
fn a_box_that_is_stored_past_the_caches_is_verified() {
    let mut class = class_of::<FourierTransform>("A");
    class.checksums.truncate(1);
    let checksums = vectorize!(|simd| checksums(simd, class.edges, 1, 1, 2));
    assert_eq!(verify(&checksums, &class).fault, None);
}

/// The discrete Fourier transform by its definition. `sign` is that of the exponent.
fn plain_transform(values: &[Complex64], sign: f64) -> Vec<Complex64> {
    let len = values.len();
    let mut result = vec![Complex64::ZERO; len];
    for (k, j) in iproduct!(0..len, 0..len) {
        result[k] += values[j] * Complex64::cis(sign * TAU * (j * k % len) as f64 / len as f64);
    }
    result
}

/// [`plain_transform`] along each axis of a box, in which x runs fastest.
fn plain_transform_of_box(values: &mut [Complex64], edges: [usize; 3], sign: f64) {
    let mut stride = 1;
    for edge in edges {
        for (block, offset) in iproduct!((0..values.len()).step_by(stride * edge), 0..stride) {
            let index = |position: usize| block + offset + position * stride;
            let line: Vec<_> = (0..edge).map(|position| values[index(position)]).collect();
            for (position, value) in plain_transform(&line, sign).into_iter().enumerate() {
                values[index(position)] = value;
            }
        }
        stride *= edge;
    }
}

fn plain_checksum(edges: [usize; 3], time: f64) -> Complex64 {
    let [nx, ny, nz] = edges;
    let mut random = Random::at(USUAL_SEED, 0);
    let mut values = Vec::new();
    values.resize_with(nx * ny * nz, || {
        Complex64::new(random.next(), random.next())
    });
    plain_transform_of_box(&mut values, edges, -1.0);
    let squared = |index: usize, edge: usize| index.min(edge - index).pow(2) as f64;
    for (value, (z, y, x)) in values.iter_mut().zip(iproduct!(0..nz, 0..ny, 0..nx)) {
        let wavenumber_squared = squared(x, nx) + squared(y, ny) + squared(z, nz);
        *value *= (-4e-6 * PI * PI * wavenumber_squared * time).exp();
    }
    plain_transform_of_box(&mut values, edges, 1.0);
    let point = |j: usize| values[(5 * j % nz * ny + 3 * j % ny) * nx + j % nx];
    (1..=1024).map(point).sum::<Complex64>() / values.len() as f64
}

#[test]
fn boxes_with_unequal_edges_match_the_definition() {
    // Five threads leave one without a plane in the last box.
    for edges in [[64, 16, 32], [128, 8, 16], [256, 32, 4]] {
        let expected = plain_checksum(edges, 2.0);
        for_every_width!(|simd| {
            for (ranks, threads) in [(1, 5), (3, 2)] {
                let computed = checksums(simd, edges, 2, ranks, threads)[1];
                assert!((computed - expected).norm() < 1e-10, "{edges:?} on {ranks}");
            }
        });
    }
}

/// Transforms `input` in the last lane.
#[inline(always)]
fn transform_line<S: Simd>(simd: S, input: &[Complex64]) -> Vec<Complex64> {
    let last = S::LANES - 1;
    let tables = Tables::new(input.len());
    let mut lines = Lines::new(simd, &tables);
    lines.start(|index| {
        let mut cell = Cell::<S>::default();
        cell[0][last] = input[index].re;
        cell[1][last] = input[index].im;
        Complex::load(simd, &cell)
    });
    let mut output = vec![Complex64::ZERO; input.len()];
    lines.finish(|index, value| {
        let [re, im] = value.stored();
        output[index] = Complex64::new(re[last], im[last]);
    });
    output
}

#[test]
fn lines_match_the_definition() {
    let mut random = fastrand::Rng::with_seed(1);
    for len in [4, 8, 16, 32, 128, 256, 512] {
        let mut input = Vec::new();
        input.resize_with(len, || Complex64::new(random.f64(), random.f64()));
        let expected = plain_transform(&input, -1.0);
        for_every_width!(|simd| {
            for (computed, expected) in transform_line(simd, &input).iter().zip(&expected) {
                assert!((computed - expected).norm() < 1e-11, "length {len}");
            }
        });
    }
}

#[test]
fn a_wrong_checksum_is_rejected() {
    assert_class_s_rejects(|ft: &mut FourierTransform| ft.checksums[5].im += 1e-8);
}

#[test]
fn every_checksum_must_be_within_nasas_tolerance() {
    let class = class_of::<FourierTransform>("S");
    let as_complex = |&[re, im]: &[f64; 2]| Complex64::new(re, im);
    let exact: Vec<_> = class.checksums.iter().map(as_complex).collect();
    let passes = |step: usize, error: f64| {
        let mut checksums = exact.clone();
        checksums[step] *= 1.0 + error;
        verify(&checksums, &class).fault.is_none()
    };
    for step in 0..exact.len() {
        assert!(passes(step, 0.9e-12));
        assert!(!passes(step, 1.1e-12));
    }
    assert!(verify(&exact[..5], &class).fault.is_some());
}

#[test]
fn the_operation_count_is_nasas() {
    let operations = |name| FourierTransform::operations(&class_of::<FourierTransform>(name));
    assert_eq!(operations("S").round(), 177_166_956.0);
    assert_eq!(operations("A").round(), 7_136_443_764.0);
}

#[test]
fn the_memory_estimate_covers_the_arrays_at_every_width() {
    for (name, lanes, ranks) in iproduct!(["S", "W", "A", "D"], [2, 4, 8], [1, 3]) {
        let class = class_of::<FourierTransform>(name);
        let bytes = Layout::new(class.edges, lanes, 0, ranks).bytes();
        let estimate = FourierTransform::memory_bytes(&class, 1.0, ranks);
        assert!((1.0..1.1).contains(&(estimate / bytes as f64)), "{name}");
    }
}
