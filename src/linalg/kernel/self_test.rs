//! Compares a kernel with the plain loops on seeded operands.

use super::Kernel;
use super::plain::Plain;
use crate::linalg::{Strips, View, ViewMut, random_values};
use crate::simd::Element;

/// The largest error, in units of the element's epsilon: about 1e-11 for doubles. A wrong term is
/// near 0.1.
const TOLERANCE: f64 = 45_000.0;
/// How many roundings of an operand the errors of a sum may add up to.
const ROUNDINGS: f64 = 10.0;
/// Values after each row, which a kernel must leave alone.
const PADDING: usize = 3;

/// A shape that has whole tiles, and ragged edges both ways, in every kernel.
pub const QUICK: SelfTest = SelfTest {
    rows: 15,
    cols: 83,
    depth: 21,
};

#[derive(Clone, Copy, Debug)]
pub struct SelfTest {
    pub rows: usize,
    pub cols: usize,
    pub depth: usize,
}

impl SelfTest {
    pub fn passes<E: Element>(self, kernel: &dyn Kernel<E>) -> bool {
        let got = self.exercise(kernel);
        let expected = self.exercise::<E>(&Plain);
        let tolerance = TOLERANCE * E::EPSILON + ROUNDINGS * kernel.operand_error();
        let close = |(&got, &expected): (&E, &E)| (got - expected).abs().to_f64() < tolerance;
        got.iter().zip(&expected).all(close)
    }

    /// Does every operation once. Returns `b` above `c`, with their padding and a spare row.
    fn exercise<E: Element>(self, kernel: &dyn Kernel<E>) -> Vec<E> {
        let Self { rows, cols, depth } = self;
        let stride = cols + PADDING;
        let width = kernel.strip_width();
        let a = seeded(rows * depth, 0);
        let a = View::new(&a, rows, depth, depth);
        let lower = seeded(depth * depth, 1);
        let lower = View::new(&lower, depth, depth, depth);
        let mut values = seeded((depth + rows + 1) * stride, 2);
        let (mut b, mut c) =
            ViewMut::new(&mut values, depth + rows, cols, stride).split_rows(depth);
        let mut packed = vec![E::ZERO; Strips::packed_len(depth, cols, width)];

        kernel.solve_and_pack(lower, b.reborrow(), &mut packed);
        kernel.subtract_product(c.reborrow(), a, Strips::packed(&packed, depth, cols, width));
        kernel.subtract_product(c.reborrow(), a, Strips::InPlace(b.as_view()));
        let halved = kernel.pack(b.as_view(), E::from_f64(0.5), &mut packed);
        kernel.subtract_product(c, a, halved);
        values
    }
}

fn seeded<E: Element>(len: usize, seed: u64) -> Vec<E> {
    random_values(len, seed)
        .into_iter()
        .map(E::from_f64)
        .collect()
}
