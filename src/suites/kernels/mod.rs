//! Small pieces of real programs, each limited by one part of the machine.

pub mod dgemm;
pub mod fft;
pub mod gups;
pub mod latency;
pub mod spmv;
pub mod stencil;
pub mod stream;
pub mod transpose;

const GROUP: &str = "kernels";
