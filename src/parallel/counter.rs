//! A count of finished work, which threads raise and other threads wait for.

use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam_utils::CachePadded;

#[cfg(test)]
use super::ledger::History;
use super::team::Member;

/// A thread that has waited for a count sees all that was written before the count was reached.
#[derive(Default)]
pub struct Counter {
    count: CachePadded<AtomicUsize>,
    #[cfg(test)]
    history: History,
}

#[cfg_attr(not(test), allow(unused_variables))]
impl Counter {
    /// Adds one, and returns the new count.
    #[inline]
    pub fn add(&self, member: Member) -> usize {
        #[cfg(test)]
        self.history.note_rise(member);
        self.count.fetch_add(1, Ordering::AcqRel) + 1
    }

    /// Adds one, where no other thread ever does. A plain store lets the thread go on at once.
    #[inline]
    pub fn add_alone(&self, member: Member) {
        #[cfg(test)]
        self.history.note_rise(member);
        self.count.store(self.get() + 1, Ordering::Release);
    }

    #[inline]
    pub fn wait_for(&self, count: usize, member: Member) {
        member.wait_until(|| self.count.load(Ordering::Acquire) >= count);
        #[cfg(test)]
        self.history.note_wait(count, member);
    }

    /// The same, for a caller that keeps the highest count that it has `seen`. Reading a counter
    /// that another thread keeps raising costs a cache miss each time.
    #[inline]
    pub fn wait_unless_seen(&self, count: usize, seen: &mut usize, member: Member) {
        if *seen < count {
            member.wait_until(|| self.count.load(Ordering::Acquire) >= count);
            *seen = self.count.load(Ordering::Acquire);
        }
        #[cfg(test)]
        self.history.note_wait(count, member);
    }

    /// The count, with no promise about other memory.
    #[inline]
    pub fn get(&self) -> usize {
        self.count.load(Ordering::Relaxed)
    }

    /// No other thread may be using the counter.
    pub fn reset(&self) {
        self.count.store(0, Ordering::Relaxed);
        #[cfg(test)]
        self.history.clear();
    }
}
