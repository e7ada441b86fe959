//! How much of a product the caches hold.

use super::TILE_ROWS;

/// The share of L1 for a tile's rows of the left operand. The rest is for the strips streaming by.
const L1_SHARE: f64 = 3.0 / 8.0;
/// The share of L2 for packed strips. The rest is for the rows that pass through it, and for
/// the sets that scattered pages overfill.
const L2_SHARE: f64 = 1.0 / 2.0;
/// In a shallower product, reading and writing `c` takes too much of the time.
const SHALLOWEST: usize = 128;
/// A deeper product gains nothing more.
const DEEPEST: usize = 384;

/// The sizes of one core's data caches.
#[derive(Clone, Copy, Debug)]
pub struct Caches {
    pub l1_bytes: usize,
    pub l2_bytes: usize,
}

impl Caches {
    /// The depth at which a tile's rows of the left operand fill their share of L1.
    pub fn deepest_product<E>(self) -> usize {
        let values = (self.l1_bytes as f64 * L1_SHARE) as usize / size_of::<E>();
        (values / TILE_ROWS).clamp(SHALLOWEST, DEEPEST)
    }
}

/// How many packed values a kernel should sweep in one pass, so that they stay in L2.
pub fn values_in_a_pass<E>(l2_bytes: usize) -> usize {
    (l2_bytes as f64 * L2_SHARE) as usize / size_of::<E>()
}
