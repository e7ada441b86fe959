//! A product in whole AVX2 tiles, each of six rows by two vectors, in assembly.
//!
//! A tile needs all 16 vector registers, and the loops round it need all the others. The compiler
//! spills some of both, and the code between two tiles then costs 2% of the speed.

#![allow(unsafe_code, reason = "assembly")]

use std::arch::asm;
use std::mem::offset_of;

use super::tile::{DEPTH_GRAIN, TILE_ROWS};
use crate::linalg::{View, ViewMut};
use crate::simd::{Avx2, Element, LINE_BYTES, per_line};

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
}

/// `c -= a * b`, where `b` is in packed strips that start `strip_len` values apart. `c` must be
/// whole tiles, and `a` at least [`DEPTH_GRAIN`] wide.
///
/// # Safety
/// `b` must have a strip for each tile along `c`, at least as deep as `a` is wide.
#[inline(never)]
#[target_feature(enable = "avx2,fma")]
pub unsafe fn subtract_product<E: Element>(
    _: Avx2,
    mut c: ViewMut<E>,
    a: View<E>,
    b: *const E,
    strip_len: usize,
) {
    let size = size_of::<E>();
    let bands = c.rows() / TILE_ROWS;
    let strips = c.cols() / per_line::<E>();
    assert!(bands > 0 && strips > 0 && a.cols() >= DEPTH_GRAIN);
    assert_eq!(a.rows(), c.rows());
    assert_eq!(c.rows(), bands * TILE_ROWS);
    assert_eq!(c.cols(), strips * per_line::<E>());

    // The next band's rows of `a` arrive evenly, since a burst of misses would hold up `b`.
    let tiles_for_each_row = if strips < 2 * TILE_ROWS { 1 } else { 2 };
    let mut loops = Loops {
        bands_left: bands,
        depth: a.cols() * size,
        width: c.cols() * size,
        first_strip: b.cast(),
        strip_gap: strip_len * size - a.cols() * LINE_BYTES,
        prefetch_step: DEPTH_GRAIN * size / tiles_for_each_row,
        rows_lie_apart: usize::from(a.stride() >= 2 * a.cols()),
    };
    // SAFETY: the operands are whole tiles, the caller vouches for `b`, and every register that is
    // written is declared.
    unsafe {
        asm!(
            include_str!("avx2.s"),
            size = const size_of::<E>(),
            bands_left = const offset_of!(Loops, bands_left),
            depth = const offset_of!(Loops, depth),
            width = const offset_of!(Loops, width),
            first_strip = const offset_of!(Loops, first_strip),
            strip_gap = const offset_of!(Loops, strip_gap),
            prefetch_step = const offset_of!(Loops, prefetch_step),
            rows_lie_apart = const offset_of!(Loops, rows_lie_apart),
            loops = in(reg) &raw mut loops,
            a = inout(reg) a.as_ptr() => _,
            a_stride = in(reg) a.stride() * size,
            c = inout(reg) c.as_mut_ptr() => _,
            c_stride = in(reg) c.stride() * size,
            a3 = out(reg) _, last_turn = out(reg) _, b = out(reg) _,
            c_last = out(reg) _, c_end = out(reg) _,
            next_a = out(reg) _, next_a_end = out(reg) _, cursor = out(reg) _,
            out("ymm0") _, out("ymm1") _, out("ymm2") _, out("ymm3") _,
            out("ymm4") _, out("ymm5") _, out("ymm6") _, out("ymm7") _,
            out("ymm8") _, out("ymm9") _, out("ymm10") _, out("ymm11") _,
            out("ymm12") _, out("ymm13") _, out("ymm14") _, out("ymm15") _,
            options(nostack),
        );
    }
}
