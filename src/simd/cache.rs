//! Cache control: prefetches and non-temporal stores.

#![allow(
    unsafe_code,
    reason = "prefetch, streaming store and fence instructions"
)]

use std::marker::PhantomData;
use std::slice::IterMut;

use super::element::Element;
use super::per_lane::Stored;
use super::vector::{Simd, Vector};

pub const LINE_BYTES: usize = 64;
pub const DOUBLES_PER_LINE: usize = per_line::<f64>();

/// How many values of `T` fill a cache line.
pub const fn per_line<T>() -> usize {
    LINE_BYTES / size_of::<T>()
}

/// How many lines ahead a prefetch into L1 must be to hide the latency of memory from a stream.
/// A core that has AVX-512 can draw far more from memory.
pub const fn lines_before_use<S: Simd>() -> usize {
    if S::LANES == DOUBLES_PER_LINE { 96 } else { 32 }
}

/// Prefetches the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    prefetch_to_level::<1>(address.cast());
}

/// Prefetches every line of the `T` at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch_whole<T>(address: *const T) {
    for line in 0..size_of::<T>().div_ceil(LINE_BYTES) {
        prefetch(address.wrapping_byte_add(line * LINE_BYTES));
    }
}

/// Prefetches every line of the `T` that lies `bytes` after `item`.
#[inline(always)]
pub fn prefetch_after<T>(item: &T, bytes: usize) {
    prefetch_whole(std::ptr::from_ref(item).wrapping_byte_add(bytes));
}

/// Prefetches into L2 a line that is not needed yet.
#[inline(always)]
pub fn prefetch_to_l2<T>(address: *const T) {
    prefetch_to_level::<2>(address.cast());
}

/// Prefetches a line that will be read once, so that it displaces little from the caches.
#[inline(always)]
pub fn prefetch_non_temporal<T>(address: *const T) {
    prefetch_to_level::<0>(address.cast());
}

/// Intel's non-temporal prefetches pass by L2, and with it most of the misses that can be in flight.
pub fn non_temporal_prefetch_is_fast() -> bool {
    #[cfg(target_arch = "x86_64")]
    if let Some(vendor) = raw_cpuid::CpuId::new().get_vendor_info() {
        return vendor.as_str() == "AuthenticAMD";
    }
    false
}

/// Level 0 is non-temporal.
#[inline(always)]
fn prefetch_to_level<const LEVEL: u8>(address: *const i8) {
    // SAFETY: a prefetch is a hint that never faults, and these are baseline instructions.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_NTA, _MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        match LEVEL {
            0 => _mm_prefetch(address, _MM_HINT_NTA),
            1 => _mm_prefetch(address, _MM_HINT_T0),
            _ => _mm_prefetch(address, _MM_HINT_T1),
        }
    }
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        match LEVEL {
            0 => {
                std::arch::asm!("prfm pldl1strm, [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
            }
            1 => {
                std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
            }
            _ => {
                std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
            }
        }
    }
    let _ = address;
}

/// Lets `fill` overwrite `target` from its start, a vector at a time, without reading it into the
/// cache first. That takes AVX2 or AVX-512; other tokens store in the ordinary way.
///
/// `target` must be whole vectors, aligned to their size. Mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn streaming<S: Simd, E: Element>(
    _simd: S,
    target: &mut [E],
    fill: impl FnOnce(&mut Stream<S, E>),
) {
    let (vectors, rest) = Stored::<S, E>::split_mut(target);
    let aligned = vectors
        .as_ptr()
        .addr()
        .is_multiple_of(size_of::<Stored<S, E>>());
    assert!(
        rest.is_empty() && (aligned || vectors.is_empty()),
        "streaming stores need whole, aligned vectors"
    );
    fill(&mut Stream {
        unwritten: vectors.iter_mut(),
        stores: StreamingStores::default(),
    });
}

/// Writes vectors one after another, by [`StreamingStores`]. Callers only ever borrow a stream, so
/// they cannot skip the fence, and the target stays borrowed until then.
pub struct Stream<'a, S: Simd, E: Element = f64> {
    unwritten: IterMut<'a, Stored<S, E>>,
    stores: StreamingStores,
}

impl<S: Simd, E: Element> Stream<'_, S, E> {
    /// Writes the next vector. It panics if the target is full.
    #[inline(always)]
    pub fn push(&mut self, vector: Vector<S, E>) {
        let place = self.unwritten.next().expect("room in the stream's target");
        // SAFETY: `streaming` checked the alignment, and holds the target until the stream is dropped.
        unsafe { self.stores.write(place, vector) };
    }
}

/// Non-temporal stores, which are not ordered with other stores until the fence in this value's `drop`.
#[derive(Default)]
pub struct StreamingStores {
    stays_on_its_thread: PhantomData<*mut ()>,
}

impl StreamingStores {
    /// # Safety
    /// The `place` must be aligned to its size, and nobody may use it until this value is dropped.
    #[inline(always)]
    pub unsafe fn write<S: Simd, E: Element>(
        &self,
        place: &mut Stored<S, E>,
        vector: Vector<S, E>,
    ) {
        let place = std::ptr::from_mut(place).cast();
        // SAFETY: the caller's promise.
        unsafe { vector.simd().write_past_cache(place, vector.words()) };
    }
}

impl Drop for StreamingStores {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: a baseline instruction with no operands.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}
