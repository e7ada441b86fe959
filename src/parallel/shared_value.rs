//! A double that threads share without a lock.

#![allow(unsafe_code, reason = "assembly")]

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::simd::{Simd, Stored, Vector, opaque};

/// A double that one thread may write while others read it. It costs no more than a plain double,
/// and its accesses are relaxed: use a barrier to see another thread's latest value.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct SharedValue(AtomicU64);

impl SharedValue {
    #[inline(always)]
    pub fn get(&self) -> f64 {
        f64::from_bits(self.0.load(Relaxed))
    }

    /// Two of the `values`, in one register. The compiler never loads an atomic straight into the
    /// upper half of one.
    #[inline(always)]
    pub fn get_two<S: Simd>(_: S, values: &[Self], places: [usize; 2]) -> [f64; 2] {
        let [low, high] = [&values[places[0]], &values[places[1]]];
        #[cfg(target_arch = "x86_64")]
        if S::HAS_AVX {
            let pair: std::arch::x86_64::__m128d;
            // SAFETY: the token proves AVX, and both places were checked above. An aligned load
            // of 8 bytes is what a relaxed atomic load compiles to.
            unsafe {
                std::arch::asm!(
                    "vmovsd {pair}, [{values} + 8*{low}]",
                    "vmovhpd {pair}, {pair}, [{values} + 8*{high}]",
                    pair = out(xmm_reg) pair,
                    values = in(reg) values.as_ptr(),
                    low = in(reg) places[0],
                    high = in(reg) places[1],
                    options(readonly, nostack, preserves_flags),
                );
            }
            return bytemuck::cast(pair);
        }
        // Without `opaque`, each value would take a slow detour through an integer register.
        [opaque::float(low.get()), opaque::float(high.get())]
    }

    #[inline(always)]
    pub fn set(&self, value: f64) {
        self.0.store(value.to_bits(), Relaxed);
    }

    /// The first vector of `values`.
    #[inline(always)]
    pub fn get_vector<S: Simd>(simd: S, values: &[Self]) -> Vector<S> {
        let values = &values[..S::LANES];
        let mut lanes = Stored::<S>::default();
        #[cfg(target_arch = "x86_64")]
        if S::HAS_AVX {
            for (four, values) in lanes.as_chunks_mut().0.iter_mut().zip(values.as_chunks().0) {
                // SAFETY: the token proves AVX.
                *four = unsafe { avx::get_four(values) };
            }
            return simd.load(&lanes);
        }
        for (lane, value) in lanes.iter_mut().zip(values) {
            *lane = value.get();
        }
        simd.load(&lanes)
    }

    /// Overwrites the first vector of `values`.
    #[inline(always)]
    pub fn set_vector<S: Simd>(values: &[Self], vector: Vector<S>) {
        let values = &values[..S::LANES];
        let lanes = vector.stored();
        #[cfg(target_arch = "x86_64")]
        if S::HAS_AVX {
            for (&four, values) in lanes.as_chunks().0.iter().zip(values.as_chunks().0) {
                // SAFETY: the token proves AVX.
                unsafe { avx::set_four(values, four) };
            }
            return;
        }
        for (&lane, value) in lanes.iter().zip(values) {
            value.set(lane);
        }
    }
}

/// The compiler never joins atomic accesses into a vector's. The CPU splits no aligned double of a
/// vector, so each of these acts as four relaxed accesses.
#[cfg(target_arch = "x86_64")]
mod avx {
    use std::arch::asm;
    use std::arch::x86_64::__m256d;

    use super::SharedValue;

    #[inline]
    #[target_feature(enable = "avx")]
    pub fn get_four(values: &[SharedValue; 4]) -> [f64; 4] {
        let four: __m256d;
        // SAFETY: it reads only `values`.
        unsafe {
            asm!(
                "vmovupd {four}, [{values}]",
                four = out(ymm_reg) four,
                values = in(reg) values,
                options(readonly, nostack, preserves_flags),
            );
        }
        bytemuck::cast(four)
    }

    #[inline]
    #[target_feature(enable = "avx")]
    pub fn set_four(values: &[SharedValue; 4], four: [f64; 4]) {
        // SAFETY: it writes only `values`, which are atomics.
        unsafe {
            asm!(
                "vmovupd [{values}], {four}",
                four = in(ymm_reg) bytemuck::cast::<_, __m256d>(four),
                values = in(reg) values,
                options(nostack, preserves_flags),
            );
        }
    }
}
