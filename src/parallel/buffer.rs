//! Large arrays on huge pages, plain or atomic.

#![allow(unsafe_code, reason = "a mapping is viewed as atomics")]

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::AtomicU64;

use anyhow::Context;
use bytemuck::Pod;
use bytesize::ByteSize;
use memmap2::MmapMut;

use super::shared_value::SharedValue;
use super::team::Team;
use crate::simd::Frozen;

pub const HUGE_PAGE: usize = 2 << 20;
/// A smaller array gains nothing from a huge page, and would waste most of it.
#[cfg(target_os = "linux")]
const SMALLEST_HUGE: usize = HUGE_PAGE / 16;

/// A zeroed array. Each page is placed in the NUMA node of the first thread that writes it.
pub struct Buffer<T> {
    /// It comes first, so that it is dropped before the pages are.
    #[cfg(all(test, target_os = "linux"))]
    _watch: Option<super::placement::Watch>,
    map: MmapMut,
    bytes: Range<usize>,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub fn zeroed(len: usize) -> anyhow::Result<Self> {
        let size = len.saturating_mul(size_of::<T>());
        // Spare room at both ends lets the first and last pages be huge too.
        let map = MmapMut::map_anon(size.saturating_add(2 * HUGE_PAGE))
            .with_context(|| format!("cannot allocate {}", ByteSize(size as u64)))?;
        // Only a hint: a kernel without huge pages refuses it, and small pages still work.
        #[cfg(target_os = "linux")]
        if size >= SMALLEST_HUGE {
            let _ = map.advise(memmap2::Advice::HugePage);
        }
        let start = map.as_ptr().align_offset(HUGE_PAGE);
        Ok(Self {
            #[cfg(all(test, target_os = "linux"))]
            _watch: super::placement::Watch::new(map[start..].as_ptr(), size),
            map,
            bytes: start..start + size,
            element: PhantomData,
        })
    }

    /// A zeroed array whose pages this thread touches now, so that no page fault is timed later.
    pub fn touched(len: usize) -> anyhow::Result<Self> {
        let mut buffer = Self::zeroed(len)?;
        buffer.fill(T::zeroed());
        Ok(buffer)
    }

    /// `len_each` values for each member. Each member touches its own pages, to place them in its
    /// NUMA node.
    pub fn touched_by(team: &Team, len_each: usize) -> anyhow::Result<Self>
    where
        T: Send,
    {
        let mut buffer = Self::zeroed(team.size() * len_each)?;
        team.each_share(&mut buffer, 1, |_, own| own.fill(T::zeroed()));
        Ok(buffer)
    }
}

impl Buffer<u64> {
    /// The values as atomics, for threads to update at once.
    pub fn as_atomics(&mut self) -> &[AtomicU64] {
        let values: *mut [u64] = &mut self[..];
        // SAFETY: an atomic has the layout of its integer, the buffer starts on a page, and it
        // stays borrowed exclusively.
        unsafe { &*(values as *const [AtomicU64]) }
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map[self.bytes.clone()])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map[self.bytes.clone()])
    }
}

// SAFETY: a buffer's memory changes only through `&mut`.
unsafe impl<T: Pod> Frozen for Buffer<T> {}

/// A [`Buffer`] of [`SharedValue`]s.
pub struct SharedVector {
    values: *const [SharedValue],
    _owner: Buffer<u64>,
}

// SAFETY: it owns the values, which are atomics.
unsafe impl Send for SharedVector {}
// SAFETY: as above.
unsafe impl Sync for SharedVector {}

impl SharedVector {
    pub fn zeroed(len: usize) -> anyhow::Result<Self> {
        let mut owner = Buffer::<u64>::zeroed(len)?;
        Ok(Self {
            values: std::ptr::slice_from_raw_parts(owner.as_mut_ptr().cast(), len),
            _owner: owner,
        })
    }
}

impl Deref for SharedVector {
    type Target = [SharedValue];

    #[inline(always)]
    fn deref(&self) -> &[SharedValue] {
        // SAFETY: the mapping lives as long as `self`, never moves, and is reached only as atomics.
        unsafe { &*self.values }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_is_zeroed_and_aligned() {
        let buffer = Buffer::<f64>::zeroed(1000).unwrap();
        assert_eq!(&buffer[..], [0.0; 1000]);
        assert_eq!(buffer.as_ptr() as usize % HUGE_PAGE, 0);
    }

    #[test]
    fn an_impossible_size_is_an_error() {
        let error = Buffer::<f64>::zeroed(usize::MAX / 4).err().unwrap();
        assert!(error.to_string().starts_with("cannot allocate"));
    }
}
