//! Threaded matrix multiplication on the LU's kernels.

use std::ops::Range;

use super::kernel::{Caches, DEPTH_GRAIN, Kernel, TILE_ROWS};
use super::{Strips, View, ViewMut, pieces};
use crate::parallel::{Buffer, Queue, Team};

/// Enough rows to repay packing, and few enough that a patch of `c` stays in the shared cache.
const TALLEST_PATCH: usize = 2048;
/// A shorter patch spends too much of its time packing.
const SHORTEST_PATCH: usize = 96;
/// With this many patches each, the threads finish at nearly the same time.
const PATCHES_PER_EXTRA_THREAD: usize = 8;
/// Packing a patch's part of `b` takes about as long as multiplying this many of its rows.
const PACKING_IN_ROWS: usize = 16;

pub struct Multiplier {
    pub kernel: Box<dyn Kernel>,
    deepest: usize,
    patch_cols: usize,
    /// Each thread's packed part of `b`.
    packed: Buffer<f64>,
}

/// The part of `c` that one thread takes at a time.
struct Patch<'a> {
    rows: Range<usize>,
    cols: Range<usize>,
    values: ViewMut<'a>,
}

impl Multiplier {
    /// A multiplier for products with `cols` columns.
    pub fn new(
        kernel: Box<dyn Kernel>,
        cols: usize,
        team: &Team,
        caches: Caches,
    ) -> anyhow::Result<Self> {
        let deepest = caches
            .deepest_product::<f64>()
            .next_multiple_of(DEPTH_GRAIN);
        let patch_cols = kernel.pass_width(deepest, cols, caches.l2_bytes);
        let packed_len = Strips::packed_len(deepest, patch_cols, kernel.strip_width());
        let mut packed = Buffer::zeroed(team.size() * packed_len)?;
        // Touched now, so that no page fault is timed.
        team.each_share(&mut packed, packed_len, |_, own| own.fill(0.0));
        Ok(Self {
            kernel,
            deepest,
            patch_cols,
            packed,
        })
    }

    /// `c += a * b`. The threads share out patches of `c`.
    pub fn add_product(&mut self, team: &Team, c: ViewMut, a: View, b: View) {
        let depth = a.cols();
        let steps = depth.div_ceil(self.deepest);
        let step_depth = depth.div_ceil(steps).next_multiple_of(DEPTH_GRAIN);
        let patches = Queue::new(self.cut(c, team.size()), team.size());
        let packed_len = self.packed.len() / team.size();
        team.each_with(self.packed.chunks_mut(packed_len), |member, packed| {
            while let Some(mut patch) = patches.take(member) {
                for inner in pieces(0..depth, step_depth) {
                    let left = a.part(patch.rows.clone(), inner.clone());
                    let right = b.part(inner, patch.cols.clone());
                    let negated = self.kernel.pack(right, -1.0, packed);
                    self.kernel
                        .subtract_product(patch.values.reborrow(), left, negated);
                }
            }
        });
    }

    fn cut<'a>(&self, c: ViewMut<'a>, threads: usize) -> Vec<Patch<'a>> {
        let height = c.rows();
        let width = c.cols();
        let across = width.div_ceil(self.patch_cols);
        let down_for_balance = (PATCHES_PER_EXTRA_THREAD * (threads - 1))
            .div_ceil(across)
            .min(height / SHORTEST_PATCH);
        let wanted_down = height.div_ceil(TALLEST_PATCH).max(down_for_balance);
        // With few patches, one row of them more may let every thread have as many.
        let rows_of_busiest = |&down: &usize| {
            (down * across).div_ceil(threads) * (height.div_ceil(down) + PACKING_IN_ROWS)
        };
        let choices = [wanted_down, wanted_down + 1].into_iter();
        let down = choices.min_by_key(rows_of_busiest).unwrap_or(wanted_down);
        let patch_rows = height.div_ceil(down).next_multiple_of(TILE_ROWS);

        let mut patches = Vec::with_capacity(down * across);
        let mut uncut = c;
        for rows in pieces(0..height, patch_rows) {
            let (mut band, below) = uncut.split_rows(rows.len());
            uncut = below;
            for cols in pieces(0..width, self.patch_cols) {
                let (values, right) = band.split_cols(cols.len());
                band = right;
                patches.push(Patch {
                    rows: rows.clone(),
                    cols,
                    values,
                });
            }
        }
        patches
    }
}
