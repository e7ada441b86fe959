//! The arithmetic of one tile.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use crate::simd::{Element, Simd, Vector, per_line, prefetch, prefetch_to_l2};

pub const TILE_ROWS: usize = 6;
/// A depth that is a multiple of this is done wholly by the unrolled loop.
pub const DEPTH_GRAIN: usize = 8;
/// With more unrolling, the compiler runs out of registers.
const UNROLL: usize = 4;

/// What a tile does. It is a constant, so that each mode gets a depth loop with fixed offsets.
pub type Mode = u8;
/// A product, with `b` read where it lies.
pub const IN_PLACE: Mode = 0;
/// A product, with `b` in packed strips.
pub const PACKED: Mode = 1;
/// A triangular solve. A tile's depth is the number of rows above it. It then finishes its own
/// triangle, and appends its rows to the packed `b` for the tiles below.
pub const SOLVE: Mode = 2;

/// The number of lanes in use, where a ragged edge leaves less than a vector.
type Ragged = Option<usize>;

type Sums<S, E, const ROWS: usize, const VECTORS: usize> = [[Vector<S, E>; VECTORS]; ROWS];

#[derive(Clone, Copy)]
pub struct Tile<S, E, const MODE: Mode, const ROWS: usize> {
    pub simd: S,
    pub c: *mut E,
    pub c_stride: usize,
    pub a: [*const E; ROWS],
    pub b: *mut E,
    pub b_stride: usize,
    pub depth: usize,
    /// A row of the next band of `a`, to prefetch.
    pub upcoming: *const E,
}

impl<S: Simd, E: Element, const MODE: Mode, const ROWS: usize> Tile<S, E, MODE, ROWS> {
    const LANES: usize = Vector::<S, E>::LANES;

    /// # Safety
    /// The operands must span `ROWS` rows, `VECTORS` vectors (or the ragged lanes) and the depth.
    /// For a solve, `a` must have `ROWS` more columns, and `b` as many more rows of whole vectors.
    #[inline(always)]
    pub unsafe fn run<const VECTORS: usize>(self, ragged: Ragged) {
        self.prefetch_c(VECTORS * Self::LANES);
        let mut sums = [[self.simd.splat(E::ZERO); VECTORS]; ROWS];
        let unrolled_depth = self.depth - self.depth % DEPTH_GRAIN;
        // SAFETY: the caller's promise, and every `k` is below the depth.
        unsafe {
            let mut k = 0;
            while k != unrolled_depth {
                prefetch(self.upcoming.wrapping_add(k));
                for offset in 0..UNROLL {
                    self.accumulate(ragged, k + offset, &mut sums);
                }
                k += UNROLL;
            }
            for k in unrolled_depth..self.depth {
                self.accumulate(ragged, k, &mut sums);
            }
            self.finish(ragged, sums);
        }
    }

    /// Subtracts the `sums` from `c`. A solve also finishes the tile's triangle.
    ///
    /// # Safety
    /// As for [`Self::run`].
    #[inline(always)]
    pub unsafe fn finish<const VECTORS: usize>(
        self,
        ragged: Ragged,
        mut sums: Sums<S, E, ROWS, VECTORS>,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            // Written out: the compiler leaves a wide triangle as a loop, and then keeps the sums in
            // memory throughout the depth loop too.
            const { assert!(ROWS <= 6) };
            self.finish_row(ragged, 0, &mut sums);
            self.finish_row(ragged, 1, &mut sums);
            self.finish_row(ragged, 2, &mut sums);
            self.finish_row(ragged, 3, &mut sums);
            self.finish_row(ragged, 4, &mut sums);
            self.finish_row(ragged, 5, &mut sums);
        }
    }

    /// This tile's part of `c` arrives during the depth loop, and the next band's waits in L2.
    #[inline(always)]
    fn prefetch_c(self, cols: usize) {
        for row in 0..ROWS {
            for col in (0..cols).step_by(per_line::<E>()) {
                prefetch(self.c.wrapping_add(row * self.c_stride + col));
            }
        }
        if MODE == PACKED {
            for row in ROWS..2 * ROWS {
                for col in (0..cols).step_by(per_line::<E>()) {
                    prefetch_to_l2(self.c.wrapping_add(row * self.c_stride + col));
                }
            }
        }
    }

    /// Adds column `k` of `a` times row `k` of `b`.
    ///
    /// # Safety
    /// As for [`Self::run`], with `k` below the depth.
    #[inline(always)]
    unsafe fn accumulate<const VECTORS: usize>(
        self,
        ragged: Ragged,
        k: usize,
        sums: &mut Sums<S, E, ROWS, VECTORS>,
    ) {
        let mut b = [self.simd.splat(E::ZERO); VECTORS];
        for (vector, b) in b.iter_mut().enumerate() {
            // SAFETY: the caller's promise.
            *b = unsafe { self.load(ragged, self.b.add(k * self.b_stride + vector * Self::LANES)) };
        }
        for (row, sums) in sums.iter_mut().enumerate() {
            // SAFETY: the caller's promise.
            let a = self.simd.splat(unsafe { *self.a[row].add(k) });
            for (sum, &b) in sums.iter_mut().zip(&b) {
                *sum = sum.plus_product(a, b);
            }
        }
    }

    /// Subtracts a row's sums from `c`, if the tile has that row. A solve then packs the row, and
    /// adds its multiples to the sums below.
    ///
    /// # Safety
    /// As for [`Self::run`].
    #[inline(always)]
    unsafe fn finish_row<const VECTORS: usize>(
        self,
        ragged: Ragged,
        row: usize,
        sums: &mut Sums<S, E, ROWS, VECTORS>,
    ) {
        if row >= ROWS {
            return;
        }
        for vector in 0..VECTORS {
            let col = vector * Self::LANES;
            // SAFETY: the caller's promise.
            unsafe {
                let c = self.c.add(row * self.c_stride + col);
                let value = self.load(ragged, c) - sums[row][vector];
                Self::store(ragged, c, value);
                if const { MODE == SOLVE } {
                    let k = self.depth + row;
                    Self::store(None, self.b.add(k * self.b_stride + col), value);
                    for (sums, a) in sums[row + 1..].iter_mut().zip(&self.a[row + 1..]) {
                        let multiplier = self.simd.splat(*a.add(k));
                        sums[vector] = sums[vector].plus_product(multiplier, value);
                    }
                }
            }
        }
    }

    /// # Safety
    /// The lanes in use must be readable.
    #[inline(always)]
    unsafe fn load(self, ragged: Ragged, from: *const E) -> Vector<S, E> {
        // SAFETY: the caller's promise.
        unsafe {
            match ragged {
                Some(lanes) => self.simd.load_partial(from_raw_parts(from, lanes)),
                None => self.simd.load(from_raw_parts(from, Self::LANES)),
            }
        }
    }

    /// # Safety
    /// The lanes in use must be writable.
    #[inline(always)]
    unsafe fn store(ragged: Ragged, to: *mut E, value: Vector<S, E>) {
        // SAFETY: the caller's promise.
        unsafe {
            match ragged {
                Some(lanes) => value.store_partial(from_raw_parts_mut(to, lanes)),
                None => value.store(from_raw_parts_mut(to, Self::LANES)),
            }
        }
    }
}
