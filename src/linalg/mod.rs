//! Dense linear algebra: matrix views, multiply kernels and the LU solver.

pub mod gemm;
pub mod kernel;
pub mod lapack;
pub mod lu;
mod strips;
mod transpose;
mod view;

pub use strips::Strips;
pub use transpose::transpose;
pub use view::{SharedView, View, ViewMut};

/// A row length of at least `len` doubles that spans an odd number of cache lines, so that
/// successive rows fall into different cache sets.
pub fn padded_stride(len: usize) -> usize {
    use crate::simd::DOUBLES_PER_LINE;
    (len.div_ceil(DOUBLES_PER_LINE) | 1) * DOUBLES_PER_LINE
}

/// Seeded values in [-0.5, 0.5).
pub fn random_values(len: usize, seed: u64) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| random.f64() - 0.5).collect()
}
