//! A barrier that can also add up a term from each member.
//!
//! Writes to one cache line take turns, and each must first take the line from every thread that
//! watches it. So members arrive in groups, and only a group's first member writes the line that all watch.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crossbeam_utils::CachePadded;

use super::counter::Counter;
use super::team::Member;

/// So many neighbouring cores often share an L3.
const MEMBERS_IN_A_GROUP: usize = 8;

/// A number for even and for odd barriers. The two alternate, so that a fast member cannot overwrite
/// one that a slow member has yet to read.
type Slots = CachePadded<[AtomicU64; 2]>;

fn total<'a>(slots: impl IntoIterator<Item = &'a Slots>, parity: usize) -> f64 {
    let read = |slots: &Slots| f64::from_bits(slots[parity].load(Relaxed));
    slots.into_iter().map(read).sum()
}

struct Group {
    /// Counts every member's arrival at every barrier so far.
    arrived: Counter,
    /// Each member's term.
    terms: Vec<Slots>,
    subtotal: Slots,
}

pub struct Barrier {
    groups: Vec<Group>,
    /// Counts every group's arrival at every barrier so far. A lone group does without it.
    groups_arrived: Counter,
}

impl Barrier {
    pub fn new(members: usize) -> Self {
        let group_from = |first: usize| {
            let own_members = first..members.min(first + MEMBERS_IN_A_GROUP);
            Group {
                arrived: Counter::default(),
                terms: own_members.map(|_| Slots::default()).collect(),
                subtotal: Slots::default(),
            }
        };
        Self {
            groups: (0..members)
                .step_by(MEMBERS_IN_A_GROUP)
                .map(group_from)
                .collect(),
            groups_arrived: Counter::default(),
        }
    }

    fn group_of(&self, member: Member) -> &Group {
        &self.groups[member.index / MEMBERS_IN_A_GROUP]
    }

    /// Returns when every member has called it.
    pub fn wait(&self, member: Member) {
        self.meet(member, || ());
    }

    /// Gives every member the same sum of all their terms.
    pub fn sum(&self, term: f64, member: Member) -> f64 {
        let group = self.group_of(member);
        let barriers_passed = group.arrived.get() / group.terms.len();
        let parity = barriers_passed % 2;
        group.terms[member.index % MEMBERS_IN_A_GROUP][parity].store(term.to_bits(), Relaxed);
        let add_up_group = || total(&group.terms, parity);
        self.meet(member, || {
            group.subtotal[parity].store(add_up_group().to_bits(), Relaxed);
        });
        match self.groups.len() {
            1 => add_up_group(),
            _ => total(self.groups.iter().map(|group| &group.subtotal), parity),
        }
    }

    /// Where there are several groups, each one's first member calls `for_group` before anyone leaves.
    fn meet(&self, member: Member, for_group: impl FnOnce()) {
        let group = self.group_of(member);
        let barriers = group.arrived.add(member).div_ceil(group.terms.len());
        let whole_group = barriers * group.terms.len();
        #[cfg(test)]
        member
            .ledger()
            .inspect(|ledger| ledger.end_phase(member.index));
        if self.groups.len() == 1 {
            return group.arrived.wait_for(whole_group, member);
        }
        if member.index.is_multiple_of(MEMBERS_IN_A_GROUP) {
            group.arrived.wait_for(whole_group, member);
            for_group();
            self.groups_arrived.add(member);
        }
        self.groups_arrived
            .wait_for(barriers * self.groups.len(), member);
    }

    #[cfg(test)]
    pub fn arrivals(&self) -> usize {
        self.groups.iter().map(|group| group.arrived.get()).sum()
    }

    /// No member may be using the barrier.
    pub fn reset(&self) {
        self.groups.iter().for_each(|group| group.arrived.reset());
        self.groups_arrived.reset();
    }
}
