//! The product in bfloat16, with sums in `f32`, by AVX512-BF16.
//!
//! The matrix stays in `f32`. One instruction multiplies a pair of bfloat16 values in each lane and
//! adds both products, so operands are rounded and paired along the depth: the right one when it is
//! packed, and the left one a band of rows at a time. A packed strip fills only the first half of
//! its buffer. Panels and triangular solves keep the full `f32`, as HPL-MxP's rules allow.

#![allow(unsafe_code, reason = "instructions that pulp lacks")]

use std::arch::x86_64::*;

use super::tiled::Tiled;
use super::{Kernel, TILE_ROWS};
use crate::linalg::{Strips, View, ViewMut, pieces};
use crate::simd::{Avx512, prefetch};

const LANES: usize = 16;
const VECTORS: usize = 4;
const WIDTH: usize = VECTORS * LANES;
/// The pairs in each row of a band. A deeper product takes several passes.
const MOST_PAIRS: usize = 256;

/// A value of this type proves that the CPU has the instructions.
pub struct Bf16 {
    single: Tiled<Avx512, VECTORS>,
}

/// Some rows of the left operand, rounded and paired.
#[repr(align(64))]
struct Band([[u32; MOST_PAIRS]; TILE_ROWS]);

/// What a tile prefetches, a little in each step, since a burst of misses would hold up the strip.
struct Upcoming {
    /// Two rows of the next band.
    a: [*const f32; 2],
    /// The rows of the next tile.
    c: [*const f32; TILE_ROWS],
}

impl Bf16 {
    pub fn detect() -> Option<Self> {
        let simd = Avx512::detect()?;
        let has_pairs =
            is_x86_feature_detected!("avx512bf16") && is_x86_feature_detected!("avx512bw");
        has_pairs.then(|| Self {
            single: Tiled::new("", simd),
        })
    }
}

impl Kernel<f32> for Bf16 {
    fn name(&self) -> &'static str {
        "avx512-bf16-6x64"
    }

    fn strip_width(&self) -> usize {
        WIDTH
    }

    fn block_grain(&self) -> usize {
        WIDTH
    }

    /// bfloat16 keeps eight significant bits.
    fn operand_error(&self) -> f64 {
        1.0 / 256.0
    }

    fn subtract_product(&self, c: ViewMut<f32>, a: View<f32>, b: Strips<f32>) {
        assert_eq!(a.rows(), c.rows());
        assert_eq!(b.shape(), (a.cols(), c.cols()));
        match b {
            Strips::InPlace(_) => self.single.subtract_product(c, a, b),
            // SAFETY: `self` proves the instructions.
            Strips::Packed { values, .. } => unsafe { subtract_paired(c, a, values) },
        }
    }

    fn pack<'a>(&self, source: View<f32>, scale: f32, packed: &'a mut [f32]) -> Strips<'a, f32> {
        // SAFETY: `self` proves the instructions.
        unsafe { pack_pairs(source, scale, bytemuck::cast_slice_mut(packed)) };
        Strips::packed(packed, source.rows(), source.cols(), WIDTH)
    }

    fn solve_and_pack(&self, lower: View<f32>, mut x: ViewMut<f32>, packed: &mut [f32]) {
        self.single.solve_and_pack(lower, x.reborrow(), packed);
        self.pack(x.as_view(), 1.0, packed);
    }
}

/// Rounds to the nearest bfloat16, with ties to even. The result is in the upper 16 bits.
#[inline(always)]
fn rounded(value: f32) -> u32 {
    let bits = value.to_bits();
    let is_odd = (bits >> 16) & 1;
    bits.wrapping_add(0x7FFF + is_odd) & 0xFFFF_0000
}

#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn pack_pairs(source: View<f32>, scale: f32, packed: &mut [u32]) {
    let depth = source.rows();
    for first in (0..depth).step_by(2) {
        for cols in pieces(0..source.cols(), WIDTH) {
            let start = cols.start * depth + first / 2 * WIDTH;
            let pairs = &mut packed[start..start + WIDTH];
            let even = &source.row(first)[cols.clone()];
            let odd = if first + 1 < depth {
                &source.row(first + 1)[cols]
            } else {
                &[0.0; WIDTH]
            };
            for ((pair, even), odd) in pairs.iter_mut().zip(even).zip(odd) {
                *pair = rounded(scale * odd) | rounded(scale * even) >> 16;
            }
        }
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn subtract_paired(mut c: ViewMut<f32>, a: View<f32>, packed: &[f32]) {
    let depth = a.cols();
    let mut band = Band([[0; MOST_PAIRS]; TILE_ROWS]);
    for inner in pieces(0..depth, 2 * MOST_PAIRS) {
        let pairs = inner.len().div_ceil(2);
        for rows in pieces(0..c.rows(), TILE_ROWS) {
            for (row, paired) in rows.clone().zip(&mut band.0) {
                pair_row(&a.row(row)[inner.clone()], paired);
            }
            for (index, cols) in pieces(0..c.cols(), WIDTH).enumerate() {
                let start = cols.start * depth + inner.start / 2 * WIDTH;
                let (strip, _) = packed[start..start + pairs * WIDTH].as_chunks();
                // The first tiles each prefetch two rows of the next band.
                let row_of_a = a.address(rows.end + (2 * index).min(TILE_ROWS - 2), inner.start);
                let (next_top, next_col) = if cols.end < c.cols() {
                    (rows.start, cols.end)
                } else {
                    (rows.end, 0)
                };
                let upcoming = Upcoming {
                    a: [row_of_a, row_of_a.wrapping_add(a.stride())],
                    c: std::array::from_fn(|row| c.address(next_top + row, next_col)),
                };
                subtract_tile(c.part(rows.clone(), cols), &band, strip, &upcoming);
            }
        }
    }
}

#[target_feature(enable = "avx512f")]
#[inline]
fn load(values: &[f32]) -> __m512 {
    // SAFETY: the mask keeps the load within the slice.
    unsafe { _mm512_maskz_loadu_ps(mask_for(values.len()), values.as_ptr()) }
}

#[inline(always)]
fn mask_for(len: usize) -> __mmask16 {
    ((1_u32 << len.min(LANES)) - 1) as __mmask16
}

#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
#[inline]
fn pair_row(row: &[f32], paired: &mut [u32; MOST_PAIRS]) {
    let (targets, _) = paired.as_chunks_mut::<LANES>();
    for (values, target) in row.chunks(2 * LANES).zip(targets) {
        let (lower, upper) = values.split_at(values.len().min(LANES));
        let pairs = _mm512_cvtne2ps_pbh(load(upper), load(lower));
        // SAFETY: both types are 512 bits of plain data.
        *target = unsafe { std::mem::transmute::<__m512bh, [u32; LANES]>(pairs) };
    }
}

/// Forms a whole tile's sums, and subtracts the sums that fall within `c`.
#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
#[inline]
fn subtract_tile(mut c: ViewMut<f32>, band: &Band, strip: &[[f32; WIDTH]], upcoming: &Upcoming) {
    let sums = tile_sums(band, strip, upcoming);
    for (row, sums) in sums.iter().enumerate().take(c.rows()) {
        for (values, &sum) in c.row_mut(row).chunks_mut(LANES).zip(sums) {
            let difference = _mm512_sub_ps(load(values), sum);
            // SAFETY: the mask keeps the store within the slice.
            unsafe {
                _mm512_mask_storeu_ps(values.as_mut_ptr(), mask_for(values.len()), difference)
            };
        }
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
#[inline]
fn tile_sums(
    band: &Band,
    strip: &[[f32; WIDTH]],
    upcoming: &Upcoming,
) -> [[__m512; VECTORS]; TILE_ROWS] {
    let mut sums = [[_mm512_setzero_ps(); VECTORS]; TILE_ROWS];
    for (k, pairs) in strip.iter().enumerate().take(MOST_PAIRS) {
        prefetch(upcoming.a[k % 2].wrapping_add(2 * k));
        if let Some(row) = upcoming.c.get(k / (2 * VECTORS)) {
            prefetch(row.wrapping_add(k / 2 % VECTORS * LANES));
        }
        // SAFETY: both types are plain data of one size.
        let b = unsafe { std::mem::transmute::<[f32; WIDTH], [__m512bh; VECTORS]>(*pairs) };
        for (sums, row) in sums.iter_mut().zip(&band.0) {
            // SAFETY: as above.
            let a = unsafe {
                std::mem::transmute::<__m512i, __m512bh>(_mm512_set1_epi32(row[k] as i32))
            };
            for (sum, &b) in sums.iter_mut().zip(&b) {
                *sum = _mm512_dpbf16_ps(*sum, a, b);
            }
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::super::plain::Plain;
    use super::*;

    #[test]
    fn rounding_is_to_the_nearest_and_ties_go_to_even() {
        let round = |value: f32| f32::from_bits(rounded(value));
        assert_eq!(
            [257.0, 259.0, 257.5, -1.5].map(round),
            [256.0, 260.0, 258.0, -1.5]
        );
    }

    /// bfloat16 holds these operands exactly, so no tolerance can hide a lost term.
    #[test]
    fn products_of_small_whole_numbers_are_exact() {
        let Some(kernel) = Bf16::detect() else {
            return;
        };
        let mut random = fastrand::Rng::with_seed(1);
        for (rows, cols, depth) in [
            (1, 1, 1),
            (6, 64, 32),
            (13, 130, 33),
            (7, 81, 2 * MOST_PAIRS + 35),
        ] {
            let mut values = |len| Vec::from_iter((0..len).map(|_| f32::from(random.i8(-9..9))));
            let a = values(rows * depth);
            let a = View::new(&a, rows, depth, depth);
            let b = values(depth * cols);
            let b = View::new(&b, depth, cols, cols);
            let mut got = values(rows * cols);
            let mut expected = got.clone();

            let mut packed = vec![f32::NAN; Strips::packed_len(depth, cols, WIDTH)];
            let strips = kernel.pack(b, 1.0, &mut packed);
            kernel.subtract_product(ViewMut::new(&mut got, rows, cols, cols), a, strips);
            Plain.subtract_product(
                ViewMut::new(&mut expected, rows, cols, cols),
                a,
                Strips::InPlace(b),
            );
            assert_eq!(got, expected);
        }
    }
}
