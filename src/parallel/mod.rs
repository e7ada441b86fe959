//! Pinned threads and the memory they work on.

mod buffer;
mod team;
mod tracer;

pub use buffer::{Buffer, SharedSlice, SharedValue, SharedVector};
pub use team::{Member, Team};
pub use tracer::Tracer;
