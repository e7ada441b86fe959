//! RandomAccess on a table that is shared out over ranks.
//!
//! Each rank generates a batch of updates, within HPCC's look-ahead of 1024. The batch reaches its
//! owners in log2(P) rounds, in each of which an update moves on by one bit of the distance that it
//! has to go. The idea is that of Plimpton and others' hypercube routing, for any number of ranks.

use std::ops::Range;

use super::{UPDATES_PER_WORD, next, value_after};
use crate::parallel::{Message, Ranks};
use crate::simd::prefetch;

/// About half of a batch leaves in each round, which then nearly always fits in one envelope.
pub const BATCH: usize = 896;
/// In words, of which the first is a count. MPIs send up to about 4 KiB without a handshake.
const ENVELOPE: usize = 500;
/// Updates between the prefetch of a word and its use.
const PREFETCH_DISTANCE: usize = 48;
/// The check has no limit on its look-ahead.
const CHECKING_BATCH: usize = 1 << 16;
/// What it holds meanwhile: a batch, and its copies going out and coming in.
pub const CHECKING_WORDS: usize = 8 * CHECKING_BATCH;

/// Which rank holds which words.
#[derive(Clone, Copy)]
pub struct Shares {
    /// A power of two.
    pub n: usize,
    pub ranks: usize,
}

impl Shares {
    pub fn of(self, rank: usize) -> Range<usize> {
        let start = |rank: usize| (rank * self.n).div_ceil(self.ranks);
        start(rank)..start(rank + 1)
    }

    #[inline(always)]
    fn index(self, update: u64) -> usize {
        update as usize & (self.n - 1)
    }

    #[inline(always)]
    fn owner(self, update: u64) -> usize {
        (self.index(update) * self.ranks) >> self.n.trailing_zeros()
    }

    /// Hands `job` a rank's part of the sequence. Every rank gets equally many batches.
    fn for_each_batch(self, rank: usize, batch_len: usize, mut job: impl FnMut(&mut Vec<u64>)) {
        let words = self.of(rank);
        let mut value = value_after(UPDATES_PER_WORD * words.start);
        let mut remaining = UPDATES_PER_WORD * words.len();
        let mut batch = Vec::new();
        for _ in 0..(UPDATES_PER_WORD * self.of(0).len()).div_ceil(batch_len) {
            let len = remaining.min(batch_len);
            remaining -= len;
            batch.resize(len, 0);
            for update in &mut batch {
                value = next(value);
                *update = value;
            }
            job(&mut batch);
        }
    }
}

/// `words` are this rank's.
pub fn update(ranks: &dyn Ranks, shares: Shares, words: &mut [u64]) {
    let first = shares.of(ranks.rank()).start;
    let mut router = Router {
        ranks,
        shares,
        outgoing: Vec::new(),
        incoming: [0; ENVELOPE],
    };
    shares.for_each_batch(ranks.rank(), BATCH, |batch| {
        for distance in ranks.doubling_distances() {
            router.pass_on(distance, batch);
        }
        let place_of = |update: u64| shares.index(update) - first;
        for &update in batch.iter().take(PREFETCH_DISTANCE) {
            prefetch(words.as_ptr().wrapping_add(place_of(update)));
        }
        for (position, &update) in batch.iter().enumerate() {
            if let Some(&upcoming) = batch.get(position + PREFETCH_DISTANCE) {
                prefetch(words.as_ptr().wrapping_add(place_of(upcoming)));
            }
            words[place_of(update)] ^= update;
        }
    });
}

struct Router<'a> {
    ranks: &'a dyn Ranks,
    shares: Shares,
    /// A count, and then that many updates.
    outgoing: Vec<u64>,
    incoming: [u64; ENVELOPE],
}

impl Router<'_> {
    /// Sends on the updates whose way has `distance` as one of its bits, and takes in others.
    fn pass_on(&mut self, distance: usize, batch: &mut Vec<u64>) {
        let leaving = self.sort_out(distance, batch);
        self.outgoing[0] = leaving as u64;
        self.ranks
            .shift(distance, &self.outgoing[..ENVELOPE], &mut self.incoming);

        let arriving = self.incoming[0] as usize;
        let enclosed = arriving.min(ENVELOPE - 1);
        batch.extend(&self.incoming[1..=enclosed]);

        let overflow = &self.outgoing[ENVELOPE..ENVELOPE.max(1 + leaving)];
        if arriving > enclosed || !overflow.is_empty() {
            let known = batch.len();
            batch.resize(known + arriving - enclosed, 0);
            self.ranks.shift(distance, overflow, &mut batch[known..]);
        }
    }

    /// Moves those updates to `outgoing`, and returns their number.
    fn sort_out(&mut self, distance: usize, batch: &mut Vec<u64>) -> usize {
        let shares = self.shares;
        let own = self.ranks.rank();
        let room = self.outgoing.len().max(ENVELOPE).max(1 + batch.len());
        self.outgoing.resize(room, 0);
        let updates = &mut batch[..];
        let leavers = &mut self.outgoing[1..];
        let mut leaving = 0;
        for position in 0..updates.len() {
            let update = updates[position];
            let owner = shares.owner(update);
            let way = if owner < own {
                owner + shares.ranks - own
            } else {
                owner - own
            };
            // Written to both places, since a branch here would be a coin toss.
            leavers[leaving] = update;
            updates[position - leaving] = update;
            leaving += usize::from(way & distance != 0);
        }
        batch.truncate(batch.len() - leaving);
        leaving
    }
}

/// Applies every update again, by sending it straight to its owner.
pub fn undo(ranks: &dyn Ranks, shares: Shares, words: &mut [u64]) {
    let own = ranks.rank();
    let first = shares.of(own).start;
    shares.for_each_batch(own, CHECKING_BATCH, |batch| {
        let mut outgoing = vec![Vec::new(); ranks.size()];
        for &update in batch.iter() {
            outgoing[shares.owner(update)].push(update);
        }
        let counts: Vec<usize> = outgoing.iter().map(Vec::len).collect();
        let mut expected = vec![0; ranks.size()];
        ranks.all_to_all(&counts, &mut expected);

        let mut incoming: Vec<_> = expected.iter().map(|&count| vec![0_u64; count]).collect();
        let mut messages = Vec::new();
        for (rank, (sent, received)) in outgoing.iter().zip(&mut incoming).enumerate() {
            messages.push(Message::receive(rank, received));
            messages.push(Message::send(rank, sent));
        }
        ranks.exchange(messages);
        for &update in incoming.iter().flatten() {
            words[shares.index(update) - first] ^= update;
        }
    });
}
