//! Choosing the instructions at run time.

#[cfg(target_arch = "aarch64")]
use super::token::Neon;
#[cfg(target_arch = "x86_64")]
use super::token::{Avx2, Avx512};

/// An instruction set that this CPU has, to be kept and given to [`vectorize!`] later.
#[derive(Clone, Copy, Debug)]
pub enum Width {
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
    Plain,
}

impl Width {
    #[inline]
    pub fn widest() -> Self {
        Self::at_most(usize::MAX)
    }

    /// The widest vectors of no more than `bits`, or else plain arrays.
    #[inline]
    pub fn at_most(bits: usize) -> Self {
        let fitting = Self::available().find(|width| width.bits() <= bits);
        fitting.unwrap_or(Self::Plain)
    }

    /// Every width that this CPU can run, widest first.
    #[inline]
    pub fn available() -> impl Iterator<Item = Self> {
        let detected = [
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            Neon::detect().map(Self::Neon),
            Some(Self::Plain),
        ];
        detected.into_iter().flatten()
    }

    #[inline]
    pub fn bits(self) -> usize {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => 512,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => 256,
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => 128,
            Self::Plain => 128,
        }
    }

    /// The number of doubles in a vector.
    #[inline]
    pub fn lanes(self) -> usize {
        self.bits() / 64
    }
}

/// Evaluates a body with a token bound to its argument. The body is compiled once for each token.
///
/// - `vectorize!(|simd| body)` takes the widest vectors that this CPU has.
/// - `vectorize!(width, |simd| body)` takes those of a [`Width`] chosen earlier.
macro_rules! vectorize {
    (|$simd:ident| $body:expr) => {
        $crate::simd::vectorize!($crate::simd::Width::widest(), |$simd| $body)
    };
    (@on $token:expr, $simd:ident, $body:expr) => {{
        let $simd = $token;
        $crate::simd::Simd::vectorize(
            $simd,
            #[inline(always)]
            || $body,
        )
    }};
    ($width:expr, |$simd:ident| $body:expr) => {
        match $width {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Width::Avx512(token) => $crate::simd::vectorize!(@on token, $simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Width::Avx2(token) => $crate::simd::vectorize!(@on token, $simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Width::Neon(token) => $crate::simd::vectorize!(@on token, $simd, $body),
            $crate::simd::Width::Plain => $crate::simd::vectorize!(@on $crate::simd::Plain2, $simd, $body),
        }
    };
}
pub(crate) use vectorize;

/// Runs a test's body with every token that this CPU has, and on plain arrays of 2, 4 and 8 doubles.
#[cfg(test)]
macro_rules! for_every_width {
    (|$simd:ident| $body:expr) => {{
        for width in $crate::simd::Width::available() {
            println!("on {} bits", width.bits());
            $crate::simd::vectorize!(width, |$simd| $body);
        }
        println!("on plain arrays of 4");
        $crate::simd::vectorize!(@on $crate::simd::Plain4, $simd, $body);
        println!("on plain arrays of 8");
        $crate::simd::vectorize!(@on $crate::simd::Plain8, $simd, $body);
    }};
}
#[cfg(test)]
pub(crate) use for_every_width;
