//! Pinned threads, the memory that they share, and the ranks of a job.
//!
//! To let threads write one array, take the first of these that fits:
//! 1. Split it beforehand, by rows with [`Team::each_share`] or by [`Columns`].
//! 2. Use an [`Exchange`] if each thread writes its share and then reads the whole.
//! 3. Use a [`SharedSlice`], which is unsafe, if only a schedule keeps the threads apart.

mod barrier;
mod buffer;
mod columns;
mod counter;
mod exchange;
#[cfg(test)]
pub mod ledger;
mod overlap_checker;
#[cfg(all(test, target_os = "linux"))]
pub mod placement;
mod queue;
mod ranks;
mod shared;
mod shared_value;
mod team;
mod tracer;

pub use buffer::{Buffer, SharedVector};
pub use columns::Columns;
pub use counter::Counter;
pub use exchange::Exchange;
pub use overlap_checker::{Access, Claim, OverlapChecker};
pub use queue::Queue;
#[cfg(test)]
pub use ranks::channels::{on_ranks, take_sent_messages};
pub use ranks::mpi::{Callers, Handle, Locked, Mpi, Reduction, functions};
pub use ranks::{Message, Poll, Ranks, Solo, with_world};
pub use shared::{ReadGuard, SharedSlice, WriteGuard};
pub use shared_value::SharedValue;
pub use team::{Member, Team, share};
pub use tracer::Tracer;
