use itertools::iproduct;

use super::plain::Plain;
use super::self_test::SelfTest;
use super::*;
use crate::simd::Plain4;

fn assert_right_around_every_tile_edge<E: Element>(kernel: &dyn Kernel<E>) {
    let widths = (1..=18).chain([31, 32, 33, 64, 70, 257]);
    for (rows, cols, depth) in iproduct!(1..=14, widths, [1, 3, 4, 8, 9, 20]) {
        let test = SelfTest { rows, cols, depth };
        assert!(test.passes(kernel), "{} {test:?}", kernel.name());
    }
}

#[test]
fn every_kernel_agrees_with_the_plain_one() {
    for kernel in available() {
        assert_right_around_every_tile_edge(kernel.as_ref());
    }
}

/// This tile has the shape of AVX2's, but must not use AVX2's assembly.
#[test]
fn the_tile_is_right_on_plain_arrays() {
    assert_right_around_every_tile_edge::<f64>(&Tiled::<_, 2>::new("four lanes", Plain4));
}

#[test]
fn the_tile_is_right_in_single_precision() {
    for kernel in single_precision().into_iter().chain(bfloat16()) {
        assert_right_around_every_tile_edge(kernel.as_ref());
    }
}

/// The plain kernel, with one entry of each product slightly off.
struct SlightlyWrong;

impl Kernel for SlightlyWrong {
    fn name(&self) -> &'static str {
        "wrong"
    }

    fn strip_width(&self) -> usize {
        1
    }

    fn subtract_product(&self, mut c: ViewMut, a: View, b: Strips) {
        Plain.subtract_product(c.reborrow(), a, b);
        c.row_mut(0)[0] += 1e-10;
    }

    fn solve_and_pack(&self, lower: View, x: ViewMut, packed: &mut [f64]) {
        Plain.solve_and_pack(lower, x, packed);
    }
}

#[test]
fn a_wrong_kernel_is_passed_over_and_named() {
    let candidates: Vec<Box<dyn Kernel>> = vec![Box::new(SlightlyWrong), Box::new(portable::Faer)];
    let (kernel, failed) = first_sound(candidates).unwrap();
    assert_eq!(kernel.name(), PORTABLE);
    assert_eq!(failed, ["wrong"]);
    assert!(first_sound(vec![Box::new(SlightlyWrong)]).is_err());
}

#[test]
fn passes_are_equal_and_fit_their_share_of_l2() {
    let kernel: &dyn Kernel = &Plain;
    // Half of 1 MiB is 256 columns of 256 doubles.
    assert_eq!(kernel.pass_width(256, 256, 1 << 20), 256);
    assert_eq!(kernel.pass_width(256, 258, 1 << 20), 129);
}
