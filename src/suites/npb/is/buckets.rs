//! One thread's keys, sorted into buckets by their high bits.
//!
//! The sizes of the buckets are not known beforehand, so each is a list of chunks from one store.

use std::iter::zip;

use crate::parallel::Buffer;
use crate::simd::{LINE_BYTES, per_line, prefetch_after, vectorize};

const WIDEST_BUCKET: usize = 1 << u16::BITS;
/// With this many buckets for each thread, dealt in turn, all get nearly equal numbers of keys.
const BUCKETS_FOR_A_THREAD: usize = 4;
/// The last chunk of a bucket is half empty, so an average bucket has at least this many.
const CHUNKS_IN_A_BUCKET: usize = 8;
const LONGEST_CHUNK: usize = 4096;
/// The compiler unrolls a loop over this many keys.
const KEYS_IN_A_GROUP: usize = 4;
/// A load may have to wait for the addresses of all earlier stores. So keys take their places this
/// many groups before they are stored.
const GROUPS_BEFORE_STORING: usize = 16;
const BYTES_BEFORE_KEYS: usize = 2048;

/// How many values a bucket covers. It is a power of two.
pub fn bucket_width(values: usize, threads: usize) -> usize {
    let widest = values / (BUCKETS_FOR_A_THREAD * threads);
    1 << widest.clamp(1, WIDEST_BUCKET).ilog2()
}

pub struct Buckets {
    width: usize,
    /// The low bits of the keys.
    store: Buffer<u16>,
    chunks: Chunks,
    /// Where each bucket's next key goes. That is always in its last chunk.
    ends: Vec<usize>,
}

/// The parts of the store that are in use.
struct Chunks {
    /// A power of two.
    len: usize,
    /// Where each bucket's chunks start.
    starts: Vec<Vec<usize>>,
    used: usize,
}

impl Chunks {
    /// Gives a bucket another chunk, and returns its start.
    #[cold]
    #[inline(never)]
    fn open(&mut self, bucket: usize) -> usize {
        let start = self.used;
        self.starts[bucket].push(start);
        self.used += self.len;
        start
    }
}

/// What a sort needs for each key. It is a local value, so that it stays in registers.
struct Sorter<'a> {
    width_log2: u32,
    chunk_mask: usize,
    store: &'a mut [u16],
    chunks: &'a mut Chunks,
    ends: &'a mut [usize],
}

impl Sorter<'_> {
    #[inline(always)]
    fn take_place(&mut self, key: u32) -> usize {
        let bucket = (key >> self.width_log2) as usize;
        let end = &mut self.ends[bucket];
        let place = *end;
        *end += 1;
        if *end & self.chunk_mask == 0 {
            *end = self.chunks.open(bucket);
        }
        place
    }

    #[inline(always)]
    fn put(&mut self, key: u32, place: usize) {
        self.store[place] = key as u16;
        prefetch_after(&self.store[place], LINE_BYTES);
    }

    #[inline(always)]
    fn sort(mut self, keys: &[u32]) {
        let (groups, last_keys) = keys.as_chunks::<KEYS_IN_A_GROUP>();
        let mut waiting = [[0; KEYS_IN_A_GROUP]; GROUPS_BEFORE_STORING];
        for (places, group) in zip(&mut waiting, groups) {
            for (place, &key) in zip(places, group) {
                *place = self.take_place(key);
            }
        }
        let later_groups = groups.get(GROUPS_BEFORE_STORING..).unwrap_or_default();
        for (index, (group, later)) in zip(groups, later_groups).enumerate() {
            prefetch_after(later, BYTES_BEFORE_KEYS);
            let places = &mut waiting[index % GROUPS_BEFORE_STORING];
            for lane in 0..KEYS_IN_A_GROUP {
                self.put(group[lane], places[lane]);
                places[lane] = self.take_place(later[lane]);
            }
        }
        for index in later_groups.len()..groups.len() {
            for (key, place) in zip(groups[index], waiting[index % GROUPS_BEFORE_STORING]) {
                self.put(key, place);
            }
        }
        for &key in last_keys {
            let place = self.take_place(key);
            self.put(key, place);
        }
    }
}

impl Buckets {
    pub fn new(values: usize, width: usize) -> anyhow::Result<Self> {
        let count = values.div_ceil(width);
        Ok(Self {
            width,
            store: Buffer::zeroed(1)?,
            chunks: Chunks {
                len: 0,
                starts: vec![Vec::new(); count],
                used: 0,
            },
            ends: vec![0; count],
        })
    }

    /// Sorts the keys afresh.
    pub fn sort(&mut self, keys: &[u32]) {
        self.clear_for(keys.len());
        vectorize!(|_simd| {
            let sorter = Sorter {
                width_log2: self.width.ilog2(),
                chunk_mask: self.chunks.len - 1,
                store: &mut self.store,
                chunks: &mut self.chunks,
                ends: &mut self.ends,
            };
            sorter.sort(keys);
        });
    }

    /// Leaves each bucket one empty chunk, and the store room for this many keys.
    fn clear_for(&mut self, keys: usize) {
        let count = self.ends.len();
        let wanted = keys / (count * CHUNKS_IN_A_BUCKET);
        self.chunks.len = 1 << wanted.clamp(per_line::<u16>(), LONGEST_CHUNK).ilog2();
        let room = keys + count * self.chunks.len;
        if self.store.len() < room {
            // Keys that come from other processes differ a little in number between rankings.
            let store = Buffer::zeroed(room + LONGEST_CHUNK);
            self.store = store.expect("the plan has counted this memory");
        }
        self.chunks.used = 0;
        self.chunks.starts.iter_mut().for_each(Vec::clear);
        for (bucket, end) in self.ends.iter_mut().enumerate() {
            *end = self.chunks.open(bucket);
        }
    }

    /// The low 16 bits of a bucket's keys, a chunk at a time.
    pub fn chunks_of(&self, bucket: usize) -> impl Iterator<Item = &[u16]> {
        let end = self.ends[bucket];
        let chunk_at = move |&start: &usize| &self.store[start..end.min(start + self.chunks.len)];
        self.chunks.starts[bucket].iter().map(chunk_at)
    }
}
