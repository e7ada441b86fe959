//! The tokens, each of which proves that the CPU has an instruction set, and the few instructions
//! that pulp has no portable name for.

#![allow(unsafe_code, reason = "stores past the cache")]

use std::fmt::Debug;

use bytemuck::{cast_slice, cast_slice_mut};

#[cfg(target_arch = "x86_64")]
use super::dispatch::Width;

/// A vector's bits, as 32-bit words.
pub type Words<S> = <<S as Token>::Pulp as pulp::Simd>::f32s;

/// The number of 32-bit words in the widest vector.
pub const MOST_WORDS: usize = 16;

/// For each word of a result, the word of two vectors laid end to end that it is taken from.
pub type Pattern = [u32; MOST_WORDS];

/// What an instruction set must supply. The trait is sealed, so the implementations in this file
/// are the only ones.
pub trait Token: Copy + Debug + Send + Sync + 'static {
    type Pulp: pulp::Simd;
    /// `[T; N]`, where a vector holds `N` doubles.
    type Array<T: Copy>: Copy;
    /// Whether a multiply-add is one instruction, which rounds once.
    const FUSED: bool;
    /// Whether the token proves that the CPU has AVX, for assembly that needs no more.
    const HAS_AVX: bool = false;

    fn pulp(self) -> Self::Pulp;

    fn array<T: Copy>(value: T) -> Self::Array<T>;

    /// With a constant pattern, the compiler picks the cheapest instructions that give the result.
    /// The pattern must move whole values of `E`.
    #[inline(always)]
    fn shuffle<E>(self, first: Words<Self>, second: Words<Self>, pattern: &Pattern) -> Words<Self> {
        let both = [first, second];
        let source: &[f32] = cast_slice(&both);
        let mut result = [first];
        let words: &mut [f32] = cast_slice_mut(&mut result);
        for word in 0..words.len() {
            words[word] = source[pattern[word] as usize];
        }
        result[0]
    }

    /// Writes a vector without reading its line into the cache first, where the CPU can.
    ///
    /// # Safety
    /// `to` must be writable, and aligned to the vector's size. This thread must issue a store fence
    /// before that memory is used again.
    #[inline(always)]
    unsafe fn write_past_cache(self, to: *mut Words<Self>, words: Words<Self>) {
        // SAFETY: the caller's promise.
        unsafe { to.write(words) }
    }

    /// The same words, which the compiler must have worked out by this point.
    #[inline(always)]
    fn pin(self, words: Words<Self>) -> Words<Self> {
        words
    }

    /// This token as a value, by which to choose among versions in assembly.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn as_width(self) -> Width {
        Width::Plain
    }
}

/// The items of a [`Token`] that follow from its width.
macro_rules! doubles_in_a_vector {
    ($lanes:literal) => {
        type Array<T: Copy> = [T; $lanes];

        #[inline(always)]
        fn array<T: Copy>(value: T) -> [T; $lanes] {
            [value; $lanes]
        }
    };
}

macro_rules! plain_token {
    ($(#[$doc:meta])* $name:ident, $pulp:ident, $lanes:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl Token for $name {
            type Pulp = pulp::$pulp;
            const FUSED: bool = false;
            doubles_in_a_vector!($lanes);

            #[inline(always)]
            fn pulp(self) -> Self::Pulp {
                pulp::$pulp
            }
        }
    };
}

plain_token! {
    /// Plain arrays of two doubles, which the compiler turns into the baseline's vectors. Any CPU
    /// can run them.
    Plain2, Scalar128b, 2
}
#[cfg(test)]
plain_token! {
    /// AVX2's layouts, for tests on any CPU.
    Plain4, Scalar256b, 4
}
#[cfg(test)]
plain_token! {
    /// AVX-512's layouts, for tests on any CPU.
    Plain8, Scalar512b, 8
}

#[cfg(target_arch = "aarch64")]
#[derive(Clone, Copy, Debug)]
pub struct Neon(pulp::aarch64::Neon);

#[cfg(target_arch = "aarch64")]
impl Neon {
    pub fn detect() -> Option<Self> {
        pulp::aarch64::Neon::try_new().map(Self)
    }
}

#[cfg(target_arch = "aarch64")]
impl Token for Neon {
    type Pulp = pulp::aarch64::Neon;
    const FUSED: bool = true;
    doubles_in_a_vector!(2);

    #[inline(always)]
    fn pulp(self) -> Self::Pulp {
        self.0
    }
}

#[cfg(target_arch = "x86_64")]
pub use x86::{Avx2, Avx512};

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::asm;
    use std::arch::x86_64::{__m256d, __m256i, __m512d, _mm256_stream_ps, _mm512_stream_ps};

    use pulp::x86::{V3, V4};

    use bytemuck::cast;

    use super::{Pattern, Token, Width, Words};

    /// AVX2 with FMA.
    #[derive(Clone, Copy, Debug)]
    pub struct Avx2(V3);

    impl Avx2 {
        pub fn detect() -> Option<Self> {
            V3::try_new().map(Self)
        }
    }

    impl Token for Avx2 {
        type Pulp = V3;
        const HAS_AVX: bool = true;
        const FUSED: bool = true;
        doubles_in_a_vector!(4);

        #[inline(always)]
        fn pulp(self) -> V3 {
            self.0
        }

        #[inline(always)]
        fn shuffle<E>(
            self,
            first: Words<Self>,
            second: Words<Self>,
            pattern: &Pattern,
        ) -> Words<Self> {
            let V3 { avx, avx2, .. } = self.0;
            let [pattern, _]: [__m256i; 2] = cast(*pattern);
            let from_first = avx2._mm256_permutevar8x32_ps(cast(first), pattern);
            let from_second = avx2._mm256_permutevar8x32_ps(cast(second), pattern);
            let in_second = avx2._mm256_cmpgt_epi32(pattern, avx._mm256_set1_epi32(7));
            cast(avx._mm256_blendv_ps(from_first, from_second, cast(in_second)))
        }

        #[inline(always)]
        unsafe fn write_past_cache(self, to: *mut Words<Self>, words: Words<Self>) {
            // SAFETY: the token, and the caller's promise.
            unsafe { _mm256_stream_ps(to.cast(), cast(words)) }
        }

        #[inline(always)]
        fn pin(self, words: Words<Self>) -> Words<Self> {
            #[target_feature(enable = "avx")]
            #[inline]
            fn pin_ymm(mut words: __m256d) -> __m256d {
                // SAFETY: no instruction at all.
                unsafe {
                    asm!("/* {0} */", inout(ymm_reg) words, options(nomem, nostack, preserves_flags))
                };
                words
            }
            // SAFETY: the token.
            cast(unsafe { pin_ymm(cast(words)) })
        }

        #[inline(always)]
        fn as_width(self) -> Width {
            Width::Avx2(self)
        }
    }

    /// AVX-512 F, BW, CD, DQ and VL.
    #[derive(Clone, Copy, Debug)]
    pub struct Avx512(V4);

    impl Avx512 {
        pub fn detect() -> Option<Self> {
            V4::try_new().map(Self)
        }
    }

    impl Token for Avx512 {
        type Pulp = V4;
        const HAS_AVX: bool = true;
        const FUSED: bool = true;
        doubles_in_a_vector!(8);

        #[inline(always)]
        fn pulp(self) -> V4 {
            self.0
        }

        #[inline(always)]
        fn shuffle<E>(
            self,
            first: Words<Self>,
            second: Words<Self>,
            pattern: &Pattern,
        ) -> Words<Self> {
            let avx512 = self.0.avx512f;
            if size_of::<E>() == size_of::<f32>() {
                return cast(avx512._mm512_permutex2var_ps(
                    cast(first),
                    cast(*pattern),
                    cast(second),
                ));
            }
            // Only in a pattern of doubles does the compiler see the shuffles that need no table.
            let mut places = [0_u64; 8];
            for lane in 0..places.len() {
                places[lane] = u64::from(pattern[2 * lane] / 2);
            }
            cast(avx512._mm512_permutex2var_pd(cast(first), cast(places), cast(second)))
        }

        #[inline(always)]
        unsafe fn write_past_cache(self, to: *mut Words<Self>, words: Words<Self>) {
            // SAFETY: the token, and the caller's promise.
            unsafe { _mm512_stream_ps(to.cast(), cast(words)) }
        }

        #[inline(always)]
        fn pin(self, words: Words<Self>) -> Words<Self> {
            #[target_feature(enable = "avx512f")]
            #[inline]
            fn pin_zmm(mut words: __m512d) -> __m512d {
                // SAFETY: no instruction at all.
                unsafe {
                    asm!("/* {0} */", inout(zmm_reg) words, options(nomem, nostack, preserves_flags))
                };
                words
            }
            // SAFETY: the token.
            cast(unsafe { pin_zmm(cast(words)) })
        }

        #[inline(always)]
        fn as_width(self) -> Width {
            Width::Avx512(self)
        }
    }
}
