//! Our micro-kernel: a tile of up to six rows by `VECTORS` vectors, held in registers.
//!
//! Each step of the depth loop loads one row of a strip as vectors and broadcasts one value from
//! each row of the left operand. The left operand is therefore read where it lies: six of its rows
//! stay in L1 while the packed strips stream past them from L2.
//!
//! This file checks the operands' extents and covers them with tiles; [`tile`] does the arithmetic.

#![allow(
    unsafe_code,
    reason = "a bounds check in the depth loop would take a register and a port"
)]

#[cfg(target_arch = "x86_64")]
mod assembly;
mod tile;

use std::hint::black_box;
use std::ops::Range;

pub use tile::{DEPTH_GRAIN, TILE_ROWS};
use tile::{IN_PLACE, Mode, PACKED, SOLVE, Tile};

use super::Kernel;
use crate::linalg::{Strips, View, ViewMut};
use crate::simd::{Element, Simd, Vector};

pub struct Tiled<S, const VECTORS: usize> {
    name: &'static str,
    simd: S,
}

impl<S: Simd, E: Element, const VECTORS: usize> Kernel<E> for Tiled<S, VECTORS> {
    fn name(&self) -> &'static str {
        self.name
    }

    #[inline(always)]
    fn strip_width(&self) -> usize {
        Self::width::<E>()
    }

    fn block_grain(&self) -> usize {
        Self::width::<E>()
    }

    fn subtract_product(&self, c: ViewMut<E>, a: View<E>, b: Strips<E>) {
        assert_eq!(a.rows(), c.rows());
        assert_eq!(b.shape(), (a.cols(), c.cols()));
        match b {
            Strips::InPlace(b) => {
                let operands = Operands {
                    c,
                    a,
                    b: b.as_ptr().cast_mut(),
                    b_stride: b.stride(),
                };
                // SAFETY: `b` has the shape asserted above.
                unsafe { self.sweep::<E, IN_PLACE>(operands) }
            }
            Strips::Packed {
                values,
                depth,
                cols,
                width,
            } => {
                assert_eq!(width, Self::width::<E>());
                assert!(values.len() >= Strips::packed_len(depth, cols, width));
                let operands = Operands {
                    c,
                    a,
                    b: values.as_ptr().cast_mut(),
                    b_stride: width,
                };
                // SAFETY: `values` holds the strips, as asserted.
                unsafe { self.sweep::<E, PACKED>(operands) }
            }
        }
    }

    fn pack<'a>(&self, source: View<E>, scale: E, packed: &'a mut [E]) -> Strips<'a, E> {
        self.simd.vectorize(
            #[inline(always)]
            move || Strips::pack(source, scale, Self::width::<E>(), packed),
        )
    }

    fn solve_and_pack(&self, lower: View<E>, x: ViewMut<E>, packed: &mut [E]) {
        let width = Self::width::<E>();
        assert_eq!((lower.rows(), lower.cols()), (x.rows(), x.rows()));
        assert!(packed.len() >= Strips::packed_len(x.rows(), x.cols(), width));
        let operands = Operands {
            c: x,
            a: lower,
            b: packed.as_mut_ptr(),
            b_stride: width,
        };
        // SAFETY: `lower` is square, and `packed` has room for the strips, as asserted.
        unsafe { self.sweep::<E, SOLVE>(operands) }
    }
}

/// The operands of `c -= a * b`. `a` has as many rows as `c`, and `b` has a row for each column of
/// `a`.
struct Operands<'a, E: Element> {
    c: ViewMut<'a, E>,
    a: View<'a, E>,
    /// Written only by a solve.
    b: *mut E,
    b_stride: usize,
}

impl<S: Simd, const VECTORS: usize> Tiled<S, VECTORS> {
    pub fn new(name: &'static str, simd: S) -> Self {
        Self { name, simd }
    }

    const fn width<E: Element>() -> usize {
        VECTORS * Vector::<S, E>::LANES
    }

    /// Covers `c` with bands of tiles.
    ///
    /// # Safety
    /// `b` must be as deep as `a` is wide and as wide as `c`, laid out as `MODE` says. For a solve it
    /// must be writable, and `a` square.
    unsafe fn sweep<E: Element, const MODE: Mode>(&self, mut operands: Operands<E>) {
        let simd = self.simd;
        simd.vectorize(
            #[inline(always)]
            move || {
                let rows = operands.c.rows();
                let mut top = 0;
                // Ragged columns are done band by band instead, while the band's `a` is in L1.
                if MODE == PACKED && operands.c.cols().is_multiple_of(Self::width::<E>()) {
                    let whole_bands = 0..rows_in_whole_bands(rows);
                    let depth = operands.a.cols();
                    // SAFETY: the caller's promise.
                    if unsafe {
                        Self::subtract_in_assembly(simd, &mut operands, &whole_bands, depth)
                    } {
                        top = whole_bands.end;
                    }
                }
                while top < rows {
                    // SAFETY: the caller's promise, and no band is taller than the rows that are left.
                    top += unsafe {
                        match rows - top {
                            1 => Self::band::<E, MODE, 1>(simd, &mut operands, top),
                            2 => Self::band::<E, MODE, 2>(simd, &mut operands, top),
                            3 => Self::band::<E, MODE, 3>(simd, &mut operands, top),
                            // Under four rows there are too few sums in flight to hide the FMA latency.
                            4 | 7 | 8 => Self::band::<E, MODE, 4>(simd, &mut operands, top),
                            5 => Self::band::<E, MODE, 5>(simd, &mut operands, top),
                            _ => Self::band::<E, MODE, TILE_ROWS>(simd, &mut operands, top),
                        }
                    };
                }
            },
        );
    }

    /// Subtracts `depth` terms from the whole tiles in `rows`, if there is assembly for them. Returns
    /// whether there was.
    ///
    /// # Safety
    /// As for [`Self::sweep`], with `b` packed to at least that depth.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    unsafe fn subtract_in_assembly<E: Element>(
        simd: S,
        operands: &mut Operands<E>,
        rows: &Range<usize>,
        depth: usize,
    ) -> bool {
        #[cfg(target_arch = "x86_64")]
        {
            let width = Self::width::<E>();
            let cols = 0..operands.c.cols() / width * width;
            if !rows.is_empty() && !cols.is_empty() && depth >= DEPTH_GRAIN {
                let c = operands.c.part(rows.clone(), cols);
                let a = operands.a.part(rows.clone(), 0..depth);
                let strip_len = width * operands.a.cols();
                let vectors = simd.as_width();
                // SAFETY: the caller's promise.
                return unsafe {
                    assembly::subtract_product(vectors, c, a, operands.b, width, strip_len)
                };
            }
        }
        false
    }

    /// Does the `ROWS` rows from `top`, and returns that count.
    ///
    /// # Safety
    /// As for [`Self::sweep`], and `c` must have those rows.
    #[inline(always)]
    unsafe fn band<E: Element, const MODE: Mode, const ROWS: usize>(
        simd: S,
        operands: &mut Operands<E>,
        top: usize,
    ) -> usize {
        let depth = if MODE == SOLVE {
            top
        } else {
            operands.a.cols()
        };
        let has_assembly = ROWS == TILE_ROWS && MODE != IN_PLACE;
        // SAFETY: the caller's promise, and a solve has packed the rows above this band.
        let are_sums_done = has_assembly
            && unsafe { Self::subtract_in_assembly(simd, operands, &(top..top + ROWS), depth) };
        let Operands {
            ref mut c,
            a,
            b,
            b_stride,
        } = *operands;
        let lanes = Vector::<S, E>::LANES;
        let width = Self::width::<E>();
        let strip_len = if MODE == IN_PLACE {
            width
        } else {
            width * a.cols()
        };
        let mut tile = Tile::<S, E, MODE, ROWS> {
            simd,
            c: c.as_mut_ptr().wrapping_add(top * c.stride()),
            c_stride: c.stride(),
            // The row addresses are hidden from the optimiser, which would otherwise recompute them
            // in the depth loop.
            a: black_box(std::array::from_fn(|row| a.address(top + row, 0))),
            b,
            b_stride: if MODE == IN_PLACE { b_stride } else { width },
            depth,
            upcoming: a.as_ptr(),
        };
        for strip in 0..c.cols() / width {
            // The first few tiles each prefetch one row of the next band.
            tile.upcoming = a.address(top + ROWS + strip.min(ROWS - 1), 0);
            // SAFETY: a whole strip lies inside the operands.
            unsafe {
                match (are_sums_done, MODE) {
                    (false, _) => tile.run::<VECTORS>(None),
                    (true, SOLVE) => {
                        tile.finish::<VECTORS>(None, [[simd.splat(E::ZERO); VECTORS]; ROWS])
                    }
                    (true, _) => {}
                }
            }
            tile.c = tile.c.wrapping_add(width);
            tile.b = tile.b.wrapping_add(strip_len);
        }
        let mut cols_left = c.cols() % width;
        while cols_left >= lanes {
            // SAFETY: a whole vector lies inside the operands.
            unsafe { tile.run::<1>(None) };
            tile.c = tile.c.wrapping_add(lanes);
            tile.b = tile.b.wrapping_add(lanes);
            cols_left -= lanes;
        }
        if cols_left > 0 {
            // SAFETY: that many lanes lie inside the operands, and packed strips are padded.
            unsafe { tile.run::<1>(Some(cols_left)) };
        }
        ROWS
    }
}

/// The rows at the top that go in bands of six. Seven or eight last rows go in two lower bands.
fn rows_in_whole_bands(rows: usize) -> usize {
    match rows % TILE_ROWS {
        spare @ (1 | 2) => rows.saturating_sub(TILE_ROWS + spare),
        spare => rows - spare,
    }
}
