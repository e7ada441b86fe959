//! Pinned threads and the memory they work on.

mod buffer;
#[cfg(feature = "mpi")]
pub mod mpi;
mod ranks;
mod team;
mod tracer;

pub use buffer::{Buffer, SharedSlice, SharedValue, SharedVector};
pub use ranks::{HOW_TO_GET_MPI, Ranks, with_world};
pub use team::{Member, Team, share};
pub use tracer::Tracer;
