//! Vectors of any width, chosen at run time, so that the default build needs no `target-cpu` flag.
//!
//! A token ([`Simd`]) proves that the CPU has a set of instructions. It makes [`Vector`]s, which
//! carry it along, so arithmetic on them is safe code with ordinary operators. Write a kernel once,
//! generic over the token, and enter it through [`vectorize!`].
//!
//! Only code that is inlined into `vectorize!` is compiled for the chosen instructions. Mark every
//! function and closure that touches a vector `#[inline(always)]`, and prefer loops to `map` and
//! `fold`. What is left out of line is still right, but many times slower; `ci/inlined` finds it.

mod cache;
mod dispatch;
mod element;
mod gather;
pub mod opaque;
mod per_lane;
mod shuffle;
#[cfg(test)]
mod tests;
mod token;
mod vector;

pub use cache::{
    DOUBLES_PER_LINE, LINE_BYTES, StreamingStores, lines_before_use, non_temporal_prefetch_is_fast,
    per_line, prefetch, prefetch_after, prefetch_non_temporal, prefetch_to_l2, prefetch_whole,
    streaming,
};
pub use dispatch::Width;
#[cfg(test)]
pub(crate) use dispatch::for_every_width;
pub(crate) use dispatch::vectorize;
pub use element::Element;
pub use gather::{Frozen, Gathered, Indices, read_four_indices};
pub use per_lane::{PerLane, Stored};
#[cfg(target_arch = "x86_64")]
pub use token::Avx512;
pub use token::Plain2;
#[cfg(test)]
pub use token::{Plain4, Plain8};
pub use vector::{Simd, Vector};
