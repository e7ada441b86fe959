//! Reading a table through indices that were checked once, when they were stored.

#![allow(
    unsafe_code,
    reason = "a bounds check on each index would slow a sparse product"
)]

use std::ops::{Deref, Range};

use super::cache::prefetch;
use super::element::Element;
use super::opaque;

/// Storage for indices.
///
/// # Safety
/// The storage must dereference to the same values for as long as nobody borrows it mutably.
pub unsafe trait Frozen: Deref {}

// SAFETY, for both: they change only through `&mut`.
unsafe impl<T> Frozen for Vec<T> {}
unsafe impl<T> Frozen for &[T] {}

/// `u16` or `u32`. The trait is sealed.
pub trait Index: Copy + Ord {
    fn position(self) -> usize;

    /// Four positions, read in whichever way is fastest.
    #[inline(always)]
    fn positions(indices: &[Self; 4]) -> [usize; 4] {
        indices.map(Self::position)
    }
}

impl Index for u16 {
    #[inline(always)]
    fn position(self) -> usize {
        self.into()
    }

    #[inline(always)]
    fn positions(indices: &[u16; 4]) -> [usize; 4] {
        read_four_indices(indices)
    }
}

impl Index for u32 {
    #[inline(always)]
    fn position(self) -> usize {
        self as usize
    }
}

/// A sparse product is limited by loads, so this takes one load and some shifts.
#[inline(always)]
pub fn read_four_indices(indices: &[u16; 4]) -> [usize; 4] {
    let all = opaque::integer(bytemuck::cast(*indices));
    let upper = opaque::integer(all >> u32::BITS);
    let halves = [all as u32, upper as u32];
    bytemuck::cast::<_, [u16; 4]>(halves).map(usize::from)
}

/// Indices that can no longer change, and whose largest is known.
pub struct Indices<B> {
    storage: B,
    len: usize,
    largest: Option<usize>,
}

impl<I: Index, B: Frozen<Target = [I]>> Indices<B> {
    /// Takes the first `len` indices in `storage`, and reads each once.
    pub fn new(storage: B, len: usize) -> Self {
        let largest = storage[..len].iter().copied().max().map(I::position);
        Self {
            storage,
            len,
            largest,
        }
    }

    /// `table[index]` for each index. Panics if an index lies outside the table.
    #[inline(always)]
    pub fn gather<'a, E: Element>(&'a self, table: &'a [E]) -> Gathered<'a, I, E> {
        assert!(
            self.largest.is_none_or(|largest| largest < table.len()),
            "an index lies outside the table"
        );
        Gathered {
            indices: &self.storage[..self.len],
            table,
        }
    }
}

/// Values of a table in the order of some indices. They are read only when asked for.
#[derive(Clone, Copy)]
pub struct Gathered<'a, I, E = f64> {
    /// Every index lies inside the table.
    indices: &'a [I],
    table: &'a [E],
}

impl<'a, I: Index, E: Element> Gathered<'a, I, E> {
    #[inline(always)]
    pub fn part(self, range: Range<usize>) -> Self {
        Self {
            indices: &self.indices[range],
            ..self
        }
    }

    /// Whole chunks of `len` values. Values that are left over at the end are not visited.
    #[inline(always)]
    pub fn chunks_exact(self, len: usize) -> impl Iterator<Item = Self> {
        self.indices
            .chunks_exact(len)
            .map(move |indices| Self { indices, ..self })
    }

    /// Prefetches the index that is stored at position `at`, which may be past the end.
    #[inline(always)]
    pub fn prefetch_index(self, at: usize) {
        prefetch(self.indices.as_ptr().wrapping_add(at));
    }

    #[inline(always)]
    pub fn get(self, at: usize) -> E {
        let position = self.indices[at].position();
        // SAFETY: `Indices::gather` checked the largest index against this table.
        unsafe { *self.table.get_unchecked(position) }
    }

    /// The first `N` values, where `N` is a multiple of four. It loads them one by one, since the gather
    /// instructions are slower than that on many CPUs.
    #[inline(always)]
    pub fn first<const N: usize>(self) -> [E; N] {
        const { assert!(N.is_multiple_of(4)) };
        let mut values = [E::default(); N];
        let fours = self.indices[..N].as_chunks().0;
        for (values, indices) in values.as_chunks_mut::<4>().0.iter_mut().zip(fours) {
            for (value, position) in values.iter_mut().zip(I::positions(indices)) {
                // SAFETY: as in `get`.
                *value = unsafe { *self.table.get_unchecked(position) };
            }
        }
        values
    }
}
