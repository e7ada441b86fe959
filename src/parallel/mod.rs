//! Pinned threads and the memory they work on.

mod buffer;
mod team;

pub use buffer::{Buffer, SharedSlice};
pub use team::{Member, Team};
