//! The order in which threads and ranks pass through the sheets of constant y in a sweep of LU.
//!
//! Each slab waits for its leader, which is the slab that the sweep passes just before it. Within a
//! rank it watches a counter, for one segment of a sheet at a time. Between ranks it waits for the
//! leader's last row to arrive.

use bytemuck::Pod;

use super::differences::Side;
use super::partition::Place;
use super::sweep::Sweep;
use crate::benchmark::Context;
use crate::parallel::{Counter, Member, Message, Ranks};

pub struct Wavefront<'a> {
    /// This rank's place along z.
    place: Place,
    ranks: &'a dyn Ranks,
    /// The segments that each thread has finished, over all sweeps of all steps.
    counters: Vec<Counter>,
}

impl<'a> Wavefront<'a> {
    pub fn new(place: Place, context: Context<'a>) -> Self {
        let mut counters = Vec::new();
        counters.resize_with(context.team.size(), Counter::default);
        Self {
            place,
            ranks: context.all_ranks(),
            counters,
        }
    }

    pub fn stage(&'a self, member: Member<'a>, sweep: Sweep) -> Stage<'a> {
        Stage {
            wavefront: self,
            member,
            sweep,
            entered: self.counters[member.index].get(),
            seen_of_leader: 0,
        }
    }
}

/// One thread's place in a sweep.
pub struct Stage<'a> {
    wavefront: &'a Wavefront<'a>,
    member: Member<'a>,
    pub sweep: Sweep,
    /// The segments that the thread has entered, counted as the finished ones are.
    entered: usize,
    seen_of_leader: usize,
}

impl<'a> Stage<'a> {
    /// Waits until the leader has left the next segment, if the leader is a thread of this rank.
    pub fn enter_segment(&mut self) {
        self.entered += 1;
        if let Some(leader) = self.counter_beside(self.sweep.passed_side()) {
            leader.wait_unless_seen(self.entered, &mut self.seen_of_leader, self.member);
        }
    }

    pub fn leave_segment(&self) {
        self.wavefront.counters[self.member.index].add_alone(self.member);
    }

    /// Where the sweep enters this rank.
    pub fn inlet(&self) -> Link<'a> {
        self.link(self.sweep.passed_side())
    }

    /// Where the sweep leaves this rank.
    pub fn outlet(&self) -> Link<'a> {
        self.link(self.sweep.coming_side())
    }

    fn link(&self, side: Side) -> Link<'a> {
        let is_outermost = self.counter_beside(side).is_none();
        let neighbour = self.wavefront.place.neighbour(side);
        Link {
            neighbour: neighbour.filter(|_| is_outermost),
            ranks: self.wavefront.ranks,
            member: self.member,
        }
    }

    fn counter_beside(&self, side: Side) -> Option<&'a Counter> {
        let counters = &self.wavefront.counters;
        match side {
            Side::Before => counters[..self.member.index].last(),
            Side::After => counters.get(self.member.index + 1),
        }
    }
}

/// The way to the rank on one side. It is open only to the outermost thread, and only if there is
/// such a rank.
pub struct Link<'a> {
    neighbour: Option<usize>,
    ranks: &'a dyn Ranks,
    member: Member<'a>,
}

impl Link<'_> {
    pub fn is_open(&self) -> bool {
        self.neighbour.is_some()
    }

    /// Does `work`, and meanwhile sends the row, if there is one.
    pub fn send_during<T: Pod>(&self, row: Option<&[T]>, work: impl FnMut()) {
        let addressed = self.neighbour.zip(row);
        self.overlap(addressed.map(|(to, row)| Message::send(to, row)), work);
    }

    /// Does `work`, and meanwhile receives the row, if there is one.
    pub fn receive_during<T: Pod>(&self, row: Option<&mut [T]>, work: impl FnMut()) {
        let addressed = self.neighbour.zip(row);
        self.overlap(
            addressed.map(|(from, row)| Message::receive(from, row)),
            work,
        );
    }

    fn overlap(&self, message: Option<Message>, mut work: impl FnMut()) {
        let Some(message) = message else {
            return work();
        };
        self.ranks.overlap(vec![message], &mut |unfinished| {
            work();
            // To wait inside MPI would shut out the thread at the rank's other end.
            self.member.wait_until(|| unfinished() == 0);
        });
    }
}
