//! Every operation against scalar code, on every width and for both elements.

use super::*;

/// Small whole numbers, none of them zero, so that sums and products are exact.
fn numbers<E: Element>(len: usize, seed: u64) -> Vec<E> {
    let mut random = fastrand::Rng::with_seed(seed);
    let odd = |_| E::from_f64(f64::from(2 * random.i32(-50..50) + 1));
    (0..len).map(odd).collect()
}

#[track_caller]
fn assert_lanes<S: Simd, E: Element>(vector: Vector<S, E>, expected: impl FnMut(usize) -> E) {
    assert_eq!(vector.stored(), Stored::from_fn(expected));
}

fn check_arithmetic<S: Simd, E: Element>(simd: S) {
    let lanes = Vector::<S, E>::LANES;
    let [a, b, c] = [1, 2, 3].map(|seed| numbers::<E>(lanes, seed));
    let [x, y, z] = [&a, &b, &c].map(|values| simd.load(values));
    let larger = |p: E, q: E| if p > q { p } else { q };
    assert_lanes(x + y, |lane| a[lane] + b[lane]);
    assert_lanes(x - y, |lane| a[lane] - b[lane]);
    assert_lanes(x * y, |lane| a[lane] * b[lane]);
    assert_lanes(x / y, |lane| a[lane] / b[lane]);
    assert_lanes(x * b[0], |lane| a[lane] * b[0]);
    assert_lanes(-x, |lane| -a[lane]);
    assert_lanes(x.plus_product(y, z), |lane| a[lane] + b[lane] * c[lane]);
    assert_lanes(x.minus_product(y, z), |lane| a[lane] - b[lane] * c[lane]);
    assert_lanes(x.reciprocal(), |lane| E::ONE / a[lane]);
    assert_lanes(x.abs(), |lane| a[lane].abs());
    assert_lanes((x * x).sqrt(), |lane| a[lane].abs());
    assert_lanes(x.max(y), |lane| larger(a[lane], b[lane]));
    assert_eq!(x.sum(), a.iter().copied().sum());
    assert_eq!(Some(x.largest()), a.iter().copied().reduce(larger));
}

#[test]
fn arithmetic_matches_scalar_code() {
    for_every_width!(|simd| {
        check_arithmetic::<_, f64>(simd);
        check_arithmetic::<_, f32>(simd);
    });
}

#[test]
fn multiply_adds_round_once_except_on_plain_arrays() {
    // The product is 1 - 2^-60, which rounds to 1.
    let tiny = 0.5_f64.powi(30);
    for width in Width::available() {
        let lost = if matches!(width, Width::Plain) {
            0.0
        } else {
            tiny * tiny
        };
        vectorize!(width, |simd| {
            let above = simd.splat(1.0 + tiny);
            let below = simd.splat(1.0 - tiny);
            assert_lanes(simd.splat(-1.0).plus_product(above, below), |_| -lost);
            assert_lanes(simd.splat(1.0).minus_product(above, below), |_| lost);
        });
    }
}

fn check_shuffles<S: Simd, E: Element>(simd: S) {
    let lanes = Vector::<S, E>::LANES;
    let values: Vec<E> = (0..lanes * lanes)
        .map(|at| E::from_f64(at as f64))
        .collect();
    let rows = PerLane::<S, _, E>::from_fn(|row| simd.load(&values[row * lanes..]));
    assert_lanes(rows[0].ahead::<1>(rows[1]), |lane| values[lane + 1]);
    assert_lanes(rows[0].ahead::<2>(rows[1]), |lane| values[lane + 2]);
    assert_lanes(rows[1].behind::<1>(rows[0]), |lane| {
        values[lanes + lane - 1]
    });
    assert_lanes(rows[1].behind::<2>(rows[0]), |lane| {
        values[lanes + lane - 2]
    });
    for (col, &column) in Vector::transposed(rows).iter().enumerate() {
        assert_lanes(column, |row| values[row * lanes + col]);
    }
}

#[test]
fn shifts_and_transposes_move_the_right_lanes() {
    for_every_width!(|simd| {
        check_shuffles::<_, f64>(simd);
        check_shuffles::<_, f32>(simd);
    });
}

fn check_every_length<S: Simd, E: Element>(simd: S) {
    let lanes = Vector::<S, E>::LANES;
    for len in 0..=2 * lanes + 1 {
        let left = numbers::<E>(len, 4);
        let right = numbers::<E>(len, 5);
        let products = left.iter().zip(&right).map(|(&left, &right)| left * right);
        assert_eq!(simd.dot(&left, &right), products.sum());

        let partial = simd.load_partial(&left);
        assert_lanes(partial, |lane| left.get(lane).copied().unwrap_or(E::ZERO));

        let mut target = vec![E::ZERO; 3 * lanes];
        simd.splat(E::ONE).store_partial(&mut target[..len]);
        let (written, untouched) = target.split_at(len.min(lanes));
        assert!(written.iter().all(|&value| value == E::ONE));
        assert!(untouched.iter().all(|&value| value == E::ZERO));
    }
}

#[test]
fn slices_of_every_length_are_read_and_written_to_their_ends() {
    for_every_width!(|simd| {
        check_every_length::<_, f64>(simd);
        check_every_length::<_, f32>(simd);
    });
}

#[test]
fn a_gather_follows_its_indices() {
    let table = numbers::<f64>(10, 6);
    let order: Vec<u16> = vec![3, 9, 0, 0, 7, 1, 8, 2, 5, 999];
    let indices = Indices::new(order, 9);
    let gathered: [f64; 8] = indices.gather(&table).part(1..9).first();
    assert_eq!(gathered, [9, 0, 0, 7, 1, 8, 2, 5].map(|index| table[index]));
}

#[test]
#[should_panic(expected = "outside the table")]
fn a_gather_refuses_a_table_that_is_too_short() {
    Indices::new(vec![0_u32, 4, 1], 3).gather(&[0.0; 4]);
}

#[repr(align(64))]
struct TwoLines([f64; 16]);

fn stream_copy<S: Simd>(simd: S, target: &mut [f64], source: &[f64]) {
    streaming(simd, target, |stream| {
        for values in Stored::<S>::split(source).0 {
            stream.push(simd.load(values));
        }
    });
}

#[test]
fn a_stream_fills_its_target() {
    let source = numbers(16, 7);
    for_every_width!(|simd| {
        let mut target = TwoLines([0.0; 16]);
        stream_copy(simd, &mut target.0, &source);
        assert_eq!(target.0[..], source);
    });
}

#[test]
#[should_panic(expected = "aligned")]
fn a_stream_refuses_a_misaligned_target() {
    let mut target = TwoLines([0.0; 16]);
    vectorize!(|simd| stream_copy(simd, &mut target.0[1..9], &[1.0; 8]));
}

#[test]
fn a_chosen_width_is_kept() {
    fn lanes<S: Simd>(_: S) -> usize {
        S::LANES
    }
    for width in Width::available() {
        assert_eq!(vectorize!(width, |simd| lanes(simd)), width.lanes());
    }
}
