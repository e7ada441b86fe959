//! A product in whole tiles of six rows, in assembly for AVX2 and AVX-512.
//!
//! A tile needs nearly all the vector registers, and the loops round it need all the others. The compiler
//! spills some of both, and it cannot be made to spread a tile's prefetches through the depth loop.

#![allow(unsafe_code, reason = "assembly")]

use std::arch::asm;
use std::mem::offset_of;

use super::tile::{DEPTH_GRAIN, TILE_ROWS};
use crate::linalg::{View, ViewMut};
use crate::simd::{Element, Width};

/// The loops' state that has no register. Lengths are in bytes.
#[repr(C)]
struct Loops {
    bands_left: usize,
    /// The length of a row of `a`.
    depth: usize,
    /// The length of a row of `c`.
    width: usize,
    first_strip: *const u8,
    /// What lies between the part of one strip that is used and the next strip.
    strip_gap: usize,
    /// How far the prefetch of `a` moves in each turn of the depth loop.
    prefetch_step: usize,
    /// Whether a band's rows lie on many pages, as 0 or 1.
    rows_lie_apart: usize,
    /// The address at which the prefetch of `c` stops moving down.
    last_row_to_prefetch: usize,
}

/// A product's operands, as the assembly takes them. Strides are in bytes.
struct Product<E> {
    loops: Loops,
    a: *const E,
    a_stride: usize,
    c: *mut E,
    c_stride: usize,
}

const AVX2_TILE_BYTES: usize = 64;
const AVX512_TILE_BYTES: usize = 256;

/// `c -= a * b`, where `b` is in packed strips of `strip_width` columns that start `strip_len` values
/// apart. `c` must be whole tiles, and `a` at least [`DEPTH_GRAIN`] wide.
///
/// Returns false, and does nothing, if there is no assembly for such strips and `vectors`.
///
/// # Safety
/// `b` must have a strip for each tile along `c`, at least as deep as `a` is wide.
#[inline(always)]
pub unsafe fn subtract_product<E: Element>(
    vectors: Width,
    c: ViewMut<E>,
    a: View<E>,
    b: *const E,
    strip_width: usize,
    strip_len: usize,
) -> bool {
    let tile_bytes = strip_width * size_of::<E>();
    let product = || Product::new(c, a, b, strip_width, strip_len);
    // SAFETY: the caller's promise, and a width holds the token for its instructions.
    unsafe {
        match (vectors, tile_bytes) {
            (Width::Avx2(_), AVX2_TILE_BYTES) => product().subtract_with_avx2(),
            (Width::Avx512(_), AVX512_TILE_BYTES) => product().subtract_with_avx512(),
            _ => return false,
        }
    }
    true
}

/// Runs bands.s on a [`Product`], with the macros for one tile, which use these vector registers.
macro_rules! run_bands {
    ($product:ident, $tile:literal, $tile_bytes:expr, $($register:tt)*) => {
        asm!(
            include_str!($tile),
            include_str!("bands.s"),
            size = const size_of::<E>(),
            tile_bytes = const $tile_bytes,
            bands_left = const offset_of!(Loops, bands_left),
            depth = const offset_of!(Loops, depth),
            width = const offset_of!(Loops, width),
            first_strip = const offset_of!(Loops, first_strip),
            strip_gap = const offset_of!(Loops, strip_gap),
            prefetch_step = const offset_of!(Loops, prefetch_step),
            rows_lie_apart = const offset_of!(Loops, rows_lie_apart),
            last_row_to_prefetch = const offset_of!(Loops, last_row_to_prefetch),
            loops = in(reg) &raw mut $product.loops,
            a = inout(reg) $product.a => _,
            a_stride = in(reg) $product.a_stride,
            c = inout(reg) $product.c => _,
            c_stride = in(reg) $product.c_stride,
            a3 = out(reg) _, last_turn = out(reg) _, b = out(reg) _,
            c_last = out(reg) _, c_end = out(reg) _,
            next_a = out(reg) _, other = out(reg) _, cursor = out(reg) _,
            $(out($register) _,)*
            options(nostack),
        )
    };
}

impl<E: Element> Product<E> {
    #[inline(always)]
    fn new(
        mut c: ViewMut<E>,
        a: View<E>,
        b: *const E,
        strip_width: usize,
        strip_len: usize,
    ) -> Self {
        let size = size_of::<E>();
        let bands = c.rows() / TILE_ROWS;
        let strips = c.cols() / strip_width;
        assert!(bands > 0 && strips > 0 && a.cols() >= DEPTH_GRAIN);
        assert_eq!(a.rows(), c.rows());
        assert_eq!(c.rows(), bands * TILE_ROWS);
        assert_eq!(c.cols(), strips * strip_width);

        // The next band's rows of `a` arrive evenly: one by one with AVX2, and side by side with AVX-512.
        let tiles_for_each_row = match strip_width * size {
            AVX2_TILE_BYTES if strips < 2 * TILE_ROWS => 1,
            AVX2_TILE_BYTES => 2,
            _ => strips,
        };
        let loops = Loops {
            bands_left: bands,
            depth: a.cols() * size,
            width: c.cols() * size,
            first_strip: b.cast(),
            strip_gap: (strip_len - a.cols() * strip_width) * size,
            prefetch_step: (DEPTH_GRAIN * size).div_ceil(tiles_for_each_row),
            rows_lie_apart: usize::from(a.stride() >= 2 * a.cols()),
            last_row_to_prefetch: 0,
        };
        Self {
            loops,
            a: a.as_ptr(),
            a_stride: a.stride() * size,
            c: c.as_mut_ptr(),
            c_stride: c.stride() * size,
        }
    }

    /// # Safety
    /// The operands must still be there, and in this instruction set's tiles.
    #[inline(never)]
    #[target_feature(enable = "avx2,fma")]
    unsafe fn subtract_with_avx2(mut self) {
        // SAFETY: the caller's promise, and every register that is written is declared.
        unsafe {
            run_bands!(
                self, "avx2.s", AVX2_TILE_BYTES,
                "ymm0" "ymm1" "ymm2" "ymm3" "ymm4" "ymm5" "ymm6" "ymm7"
                "ymm8" "ymm9" "ymm10" "ymm11" "ymm12" "ymm13" "ymm14" "ymm15"
            );
        }
    }

    /// # Safety
    /// As for [`Self::subtract_with_avx2`].
    #[inline(never)]
    #[target_feature(enable = "avx512f,avx512vl,avx512dq")]
    unsafe fn subtract_with_avx512(mut self) {
        // SAFETY: the caller's promise, and every register that is written is declared.
        unsafe {
            run_bands!(
                self, "avx512.s", AVX512_TILE_BYTES,
                "zmm0" "zmm1" "zmm2" "zmm3" "zmm4" "zmm5" "zmm6" "zmm7"
                "zmm8" "zmm9" "zmm10" "zmm11" "zmm12" "zmm13" "zmm14" "zmm15"
                "zmm16" "zmm17" "zmm18" "zmm19" "zmm20" "zmm21" "zmm22" "zmm23"
                "zmm24" "zmm25" "zmm26" "zmm27" "zmm28" "zmm29" "zmm30" "zmm31"
            );
        }
    }
}
