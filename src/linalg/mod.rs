//! Dense linear algebra: matrix views, multiply kernels and the LU solver.
//!
//! Matrices are stored by rows. Most types take the element, `f64` or `f32`, as a parameter that
//! defaults to `f64`.

mod cyclic;
pub mod gemm;
pub mod gmres;
pub mod kernel;
pub mod lapack;
pub mod lu;
mod strips;
mod transpose;
mod view;

use std::ops::Range;

pub use cyclic::Cyclic;
pub use strips::Strips;
pub use transpose::transpose;
pub use view::{SharedView, View, ViewMut};

use crate::simd::per_line;

/// A row length of at least `len` values that spans an odd number of cache lines, so that
/// successive rows fall into different cache sets.
pub fn padded_stride<E>(len: usize) -> usize {
    (len.div_ceil(per_line::<E>()) | 1) * per_line::<E>()
}

/// `whole` cut into consecutive ranges of `len`, of which the last may be shorter.
#[inline]
pub fn pieces(whole: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let end = whole.end;
    whole
        .step_by(len)
        .map(move |start| start..end.min(start + len))
}

/// Seeded values in [-0.5, 0.5).
pub fn random_values(len: usize, seed: u64) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| random.f64() - 0.5).collect()
}
