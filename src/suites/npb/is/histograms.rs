//! Histograms that count in bytes, so that they stay in cache and are short to send.

use itertools::Itertools;

use super::buckets::{Buckets, bucket_width};
use crate::parallel::{Buffer, Team};
use crate::simd::{
    Width, non_temporal_prefetch_is_fast, per_line, prefetch, prefetch_non_temporal,
};

/// The count at which a byte wraps to zero.
const BYTE_OVERFLOW: u32 = 1 << u8::BITS;
/// Up to this size a histogram lies mostly in L2.
const IN_L2_BYTES: usize = 2 << 20;
/// Larger histograms than L2 holds stay in L3 while they add up to no more than this. Counting in memory
/// is slower than sorting the keys into buckets first, and counting in L3 is faster.
const IN_L3_BYTES: usize = 32 << 20;
/// A loop over single keys would be bound by its own branches.
const KEYS_IN_A_LINE: usize = per_line::<u32>();

/// What a count prefetches, and how far ahead.
#[derive(Clone, Copy)]
struct Prefetches {
    bytes_before_keys: usize,
    /// Non-temporal keys leave the histogram in L3.
    are_keys_non_temporal: bool,
    /// The distance for the keys' counts, in lines of keys, if those are prefetched.
    lines_before_counts: Option<usize>,
}

impl Prefetches {
    /// For a histogram in L2.
    const KEYS: Self = Self {
        bytes_before_keys: 2048,
        are_keys_non_temporal: false,
        lines_before_counts: None,
    };
    const KEYS_AND_COUNTS: Self = Self {
        lines_before_counts: Some(2),
        ..Self::KEYS
    };
    /// Zen 3 is faster if the counts are not prefetched.
    const FOR_AMD: Self = Self {
        bytes_before_keys: 1024,
        are_keys_non_temporal: true,
        lines_before_counts: None,
    };
    /// Zen 5 can have far more misses in flight.
    const FOR_AMD_WITH_AVX512: Self = Self {
        bytes_before_keys: 4096,
        are_keys_non_temporal: true,
        lines_before_counts: Some(12),
    };

    fn suited_to(values: usize) -> Self {
        if values <= IN_L2_BYTES {
            Self::KEYS
        } else if !non_temporal_prefetch_is_fast() {
            Self::KEYS_AND_COUNTS
        } else if Width::widest().bits() < 512 {
            Self::FOR_AMD
        } else {
            Self::FOR_AMD_WITH_AVX512
        }
    }
}

/// Several histograms of the same values. A value's *population* is the sum of its counts in all of
/// them, and of its overflows.
pub struct Histograms {
    values: usize,
    /// The histograms, end to end.
    pub counts: Buffer<u8>,
    /// A value for each time that its count overflowed, in ascending order.
    overflows: Vec<u32>,
    /// Each thread's buckets, if the threads share one histogram.
    buckets: Vec<Buckets>,
    prefetches: Prefetches,
}

/// Whether threads should count through buckets, into one histogram.
pub fn needs_buckets(values: usize, threads: usize) -> bool {
    values > IN_L2_BYTES && threads * values > IN_L3_BYTES
}

#[inline(always)]
fn count_key(key: u32, histogram: &mut [u8], overflows: &mut Vec<u32>) {
    let count = &mut histogram[key as usize];
    *count = count.wrapping_add(1);
    if *count == 0 {
        note_overflow(key, overflows);
    }
}

/// Out of line, so that the compiler unrolls the count of a line of keys.
#[cold]
#[inline(never)]
fn note_overflow(key: u32, overflows: &mut Vec<u32>) {
    overflows.push(key);
}

/// Counts the keys of each value, and returns a key for each time that its count overflowed.
fn count_keys(keys: &[u32], histogram: &mut [u8], prefetches: Prefetches) -> Vec<u32> {
    histogram.fill(0);
    let mut overflows = Vec::new();
    let (lines, last_keys) = keys.as_chunks::<KEYS_IN_A_LINE>();
    for (index, line) in lines.iter().enumerate() {
        let upcoming_keys = line
            .as_ptr()
            .wrapping_byte_add(prefetches.bytes_before_keys);
        if prefetches.are_keys_non_temporal {
            prefetch_non_temporal(upcoming_keys);
        } else {
            prefetch(upcoming_keys);
        }
        if let Some(distance) = prefetches.lines_before_counts
            && let Some(upcoming) = lines.get(index + distance)
        {
            for &key in upcoming {
                prefetch(histogram.as_ptr().wrapping_add(key as usize));
            }
        }
        for &key in line {
            count_key(key, histogram, &mut overflows);
        }
    }
    for &key in last_keys {
        count_key(key, histogram, &mut overflows);
    }
    overflows
}

/// Counts one bucket of every thread into its part of a histogram, and returns its overflows.
fn count_bucket(all: &[Buckets], bucket: usize, width: usize, counts: &mut [u8]) -> Vec<u32> {
    counts.fill(0);
    let mut overflows = Vec::new();
    let mask = width as u32 - 1;
    let mut chunks = all.iter().flat_map(|own| own.chunks_of(bucket)).peekable();
    while let Some(chunk) = chunks.next() {
        let next_chunk = chunks.peek().unwrap_or(&chunk).as_ptr();
        let (lines, last_keys) = chunk.as_chunks::<KEYS_IN_A_LINE>();
        for (index, line) in lines.iter().enumerate() {
            prefetch(next_chunk.wrapping_add(index * KEYS_IN_A_LINE));
            for &key in line {
                count_key(u32::from(key) & mask, counts, &mut overflows);
            }
        }
        for &key in last_keys {
            count_key(u32::from(key) & mask, counts, &mut overflows);
        }
    }
    for offset in &mut overflows {
        *offset += (bucket * width) as u32;
    }
    overflows
}

/// Turns the populations from `first_value` on back into bytes, and adds to `overflows`.
#[inline(always)]
pub fn narrow(
    first_value: usize,
    populations: &[u32],
    counts: &mut [u8],
    overflows: &mut Vec<u32>,
) {
    let mut all_bits = 0;
    for (count, &population) in counts.iter_mut().zip(populations) {
        *count = population as u8;
        all_bits |= population;
    }
    // Overflows are rare, and looking for them apart lets the loop above use vectors.
    if all_bits >= BYTE_OVERFLOW {
        for (value, population) in (first_value..).zip(populations) {
            let times = (population / BYTE_OVERFLOW) as usize;
            overflows.extend(std::iter::repeat_n(value as u32, times));
        }
    }
}

impl Histograms {
    pub fn new(histograms: usize, values: usize) -> anyhow::Result<Self> {
        Ok(Self {
            values,
            counts: Buffer::zeroed(histograms * values)?,
            overflows: Vec::new(),
            buckets: Vec::new(),
            prefetches: Prefetches::suited_to(values),
        })
    }

    /// Histograms in which some `threads` can [`Self::count`].
    pub fn for_counting(values: usize, threads: usize) -> anyhow::Result<Self> {
        if needs_buckets(values, threads) {
            Self::with_buckets(values, threads)
        } else {
            Self::new(threads, values)
        }
    }

    fn with_buckets(values: usize, threads: usize) -> anyhow::Result<Self> {
        let new_buckets = |_| Buckets::new(values, bucket_width(values, threads));
        Ok(Self {
            buckets: (0..threads).map(new_buckets).try_collect()?,
            ..Self::new(1, values)?
        })
    }

    /// Counts the keys afresh.
    pub fn count(&mut self, keys: &[u32], team: &Team) {
        let overflows = if self.buckets.is_empty() {
            team.each_with(self.counts.chunks_mut(self.values), |member, histogram| {
                count_keys(&keys[member.share(keys.len())], histogram, self.prefetches)
            })
        } else {
            self.count_through_buckets(keys, team)
        };
        self.set_overflows(overflows.concat());
    }

    /// Returns each bucket's overflows.
    fn count_through_buckets(&mut self, keys: &[u32], team: &Team) -> Vec<Vec<u32>> {
        team.each_with(&mut self.buckets, |member, buckets| {
            buckets.sort(&keys[member.share(keys.len())]);
        });
        let width = bucket_width(self.values, team.size());
        team.deal(
            self.counts.chunks_mut(width).enumerate(),
            |(bucket, counts)| count_bucket(&self.buckets, bucket, width, counts),
        )
    }

    pub fn set_overflows(&mut self, mut overflows: Vec<u32>) {
        overflows.sort_unstable();
        self.overflows = overflows;
    }

    /// Fills in the population of each value from `first_value` on.
    #[inline(always)]
    pub fn merge(&self, first_value: usize, populations: &mut [u32]) {
        populations.fill(0);
        for histogram in self.counts.chunks(self.values) {
            for (population, &count) in populations.iter_mut().zip(&histogram[first_value..]) {
                *population += u32::from(count);
            }
        }
        let overflows_below = |end| {
            self.overflows
                .partition_point(|&value| (value as usize) < end)
        };
        let first = overflows_below(first_value);
        let end = overflows_below(first_value + populations.len());
        for &value in &self.overflows[first..end] {
            populations[value as usize - first_value] += BYTE_OVERFLOW;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_histogram_that_is_prefetched_counts_every_key_once() {
        let mut histogram = vec![0; 1001];
        for len in [KEYS_IN_A_LINE - 1, KEYS_IN_A_LINE + 1, 1000] {
            let keys = Vec::from_iter(0..len as u32);
            assert!(count_keys(&keys, &mut histogram, Prefetches::KEYS_AND_COUNTS).is_empty());
            assert_eq!(histogram[..len], vec![1; len]);
            assert_eq!(histogram[len], 0);
        }
    }

    #[test]
    fn both_ways_of_counting_match_a_plain_count() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..30 {
            let values = 1 << random.u32(..18) | random.usize(..100);
            let threads = random.usize(1..5);
            let team = Team::of(threads);
            let with_buckets = Histograms::with_buckets(values, threads).unwrap();
            for mut histograms in [Histograms::new(threads, values).unwrap(), with_buckets] {
                for distinct in [3, values] {
                    let mut key = || (random.usize(..distinct) * 7919 % values) as u32;
                    let keys = (0..3 * distinct + 2000).map(|_| key()).collect_vec();
                    let mut plain = vec![0; values];
                    keys.iter().for_each(|&key| plain[key as usize] += 1);
                    histograms.count(&keys, &team);
                    let mut populations = vec![0; values];
                    histograms.merge(0, &mut populations);
                    assert_eq!(populations, plain);
                }
            }
        }
    }
}
