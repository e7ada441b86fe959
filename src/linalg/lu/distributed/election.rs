//! How all the threads of a process column agree on a pivot.
//!
//! An offer carries its whole row of the panel, so one exchange both finds the pivot and gives
//! everyone its row.

use std::sync::{Mutex, RwLock};

use crossbeam_utils::CachePadded;

use crate::parallel::{Member, Ranks};

/// A candidate's magnitude and its row's number come before that row's values.
pub const OFFER_HEADER: usize = 2;
/// The magnitude of an offer from a thread that has no rows left.
const NOTHING: f64 = -1.0;

pub struct Offer(Vec<f64>);

impl Offer {
    fn new(width: usize) -> Self {
        Self(vec![0.0; OFFER_HEADER + width])
    }

    /// Returns the place for the row's values.
    pub fn propose(&mut self, magnitude: f64, row: usize) -> &mut [f64] {
        self.0[0] = magnitude;
        self.0[1] = row as f64;
        &mut self.0[OFFER_HEADER..]
    }

    pub fn abstain(&mut self) {
        self.0[0] = NOTHING;
    }

    pub fn row(&self) -> usize {
        self.0[1] as usize
    }

    pub fn values(&self) -> &[f64] {
        &self.0[OFFER_HEADER..]
    }

    /// Of equal magnitudes the higher row wins, so the winner does not depend on who compares them.
    fn beats(&self, other: &Self) -> bool {
        let by_magnitude = self.0[0].total_cmp(&other.0[0]);
        by_magnitude.then(other.row().cmp(&self.row())).is_gt()
    }
}

pub struct Election<'a> {
    column: &'a dyn Ranks,
    /// Each thread's.
    offers: Vec<CachePadded<Mutex<Offer>>>,
    winner: RwLock<Offer>,
}

impl<'a> Election<'a> {
    pub fn new(column: &'a dyn Ranks, threads: usize, width: usize) -> Self {
        let offer = |_| Mutex::new(Offer::new(width)).into();
        Self {
            column,
            offers: (0..threads).map(offer).collect(),
            winner: RwLock::new(Offer::new(width)),
        }
    }

    pub fn submit(&self, member: Member, fill: impl FnOnce(&mut Offer)) {
        fill(&mut self.offers[member.index].lock().unwrap());
    }

    /// Waits for every thread's offer, on every rank.
    pub fn winner(&self, member: Member) -> impl std::ops::Deref<Target = Offer> {
        member.barrier();
        if member.index == 0 {
            self.decide();
        }
        member.barrier();
        self.winner.read().unwrap()
    }

    fn decide(&self) {
        let mut best = self.winner.write().unwrap();
        best.abstain();
        for offer in &self.offers {
            keep_better(&mut best, &mut offer.lock().unwrap());
        }
        // This thread's own offer has been counted, so its room is free.
        let mut rival = self.offers[0].lock().unwrap();
        for distance in self.column.doubling_distances() {
            self.column.shift(distance, &best.0, &mut rival.0);
            keep_better(&mut best, &mut rival);
        }
    }
}

fn keep_better(best: &mut Offer, rival: &mut Offer) {
    if rival.beats(best) {
        std::mem::swap(best, rival);
    }
}
