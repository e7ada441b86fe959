//! Exchanges between neighbours in a pattern, rated in the bytes that all the ranks send.
//!
//! An execution is one exchange with each neighbour. In `pairs`, one pair at a time has the network
//! to itself, which gives a matrix of links.

use std::time::Instant;

use mpi::traits::CommunicatorCollectives;

use super::checks;
use super::messenger::Messenger;
use super::params::Pattern;
use crate::benchmark::{Description, MetricSpec, Timer, Verification, Workload};
use crate::parallel::{Locked, Mpi, Ranks};
use crate::suites::process_grid::near_square;

/// A rank sends to one rank while it receives from another, or from the same.
#[derive(Clone, Copy)]
struct Step {
    to: usize,
    from: usize,
}

impl Step {
    fn with(peer: usize) -> Self {
        Self {
            to: peer,
            from: peer,
        }
    }

    /// Everyone sends `distance` places on, round a ring of `size`.
    fn shift(place: usize, distance: usize, size: usize) -> Self {
        Self {
            to: (place + distance) % size,
            from: (place + size - distance) % size,
        }
    }
}

/// The steps of one rank in one execution, in order.
fn steps(pattern: Pattern, rank: usize, size: usize) -> Vec<Step> {
    let shift = |distance| Step::shift(rank, distance, size);
    match pattern {
        Pattern::Ring => vec![shift(1), shift(size - 1)],
        Pattern::AllToAll => (1..size).map(shift).collect(),
        Pattern::Torus => torus_steps(rank, size),
        Pattern::Star if rank > 0 => vec![Step::with(0)],
        Pattern::Star | Pattern::Pairs => {
            let others = (0..size).filter(|&peer| peer != rank);
            others.map(Step::with).collect()
        }
        Pattern::NaturalRing | Pattern::RandomRing | Pattern::PingPong => {
            unreachable!("those are surveys")
        }
    }
}

/// East, west, south and north, on a near-square grid that is numbered row by row.
fn torus_steps(rank: usize, size: usize) -> Vec<Step> {
    let [_, width] = near_square(size);
    let row_start = rank - rank % width;
    let along_row = |distance| {
        let step = Step::shift(rank % width, distance, width);
        Step {
            to: row_start + step.to,
            from: row_start + step.from,
        }
    };
    let mut steps = vec![
        along_row(1),
        along_row(width - 1),
        Step::shift(rank, width, size),
        Step::shift(rank, size - width, size),
    ];
    // In a grid of one row, a rank is its own neighbour to the north and south.
    steps.retain(|step| step.to != rank);
    steps
}

pub struct Exchanges<'a> {
    mpi: &'a Mpi,
    pattern: Pattern,
    steps: Vec<Step>,
    /// Of all the ranks together, in one execution.
    messages: usize,
    messenger: Messenger,
    /// The best GB/s each way, from this rank to each other.
    own_links: Vec<f64>,
    /// Every rank's `own_links`. Only rank 0 holds them, since they grow as the square of the ranks.
    links: Vec<Vec<f64>>,
}

impl<'a> Exchanges<'a> {
    pub fn new(mpi: &'a Mpi, doubles: usize, pattern: Pattern) -> anyhow::Result<Self> {
        let steps = steps(pattern, mpi.rank(), mpi.size());
        Ok(Self {
            mpi,
            pattern,
            messages: checks::total(mpi, steps.len()),
            steps,
            messenger: Messenger::new(mpi.rank(), doubles)?,
            own_links: vec![0.0; mpi.size()],
            links: Vec::new(),
        })
    }

    fn exchange(&mut self, group: &Locked, step: Step) {
        self.messenger.send_and_receive(group, step.to, step.from);
    }

    fn all_at_once(&mut self, group: &Locked, executions: u64) {
        for _ in 0..executions {
            for index in 0..self.steps.len() {
                self.exchange(group, self.steps[index]);
            }
        }
    }

    fn each_pair_alone(&mut self, group: &Locked, executions: u64) {
        let rank = self.mpi.rank();
        for second in 0..self.mpi.size() {
            for first in 0..second {
                group.barrier();
                if rank == first {
                    self.measure_link(group, second, executions);
                } else if rank == second {
                    self.measure_link(group, first, executions);
                }
            }
        }
    }

    fn measure_link(&mut self, group: &Locked, peer: usize, executions: u64) {
        let began = Instant::now();
        for _ in 0..executions {
            self.exchange(group, Step::with(peer));
        }
        let seconds = began.elapsed().as_secs_f64();
        let gigabytes = executions as f64 * self.messenger.message_bytes() as f64 / 1e9;
        self.own_links[peer] = self.own_links[peer].max(gigabytes / seconds);
    }
}

impl Workload for Exchanges<'_> {
    fn run(&mut self, executions: u64, timer: &mut Timer) -> anyhow::Result<()> {
        self.messenger.clear();
        self.mpi.start_together();
        let mut group = self.mpi.lock();
        match self.pattern {
            Pattern::Pairs => timer.time(|| self.each_pair_alone(&group, executions)),
            _ => timer.time(|| self.all_at_once(&group, executions)),
        }
        for step in &self.steps {
            group.count_sent(step.to, self.messenger.message_bytes());
        }
        Ok(())
    }

    fn verify(&mut self) -> Verification {
        let ranks: &dyn Ranks = self.mpi;
        if self.pattern == Pattern::Pairs {
            self.links = ranks.gather_on_first(&self.own_links);
        }
        checks::verdict(self.messenger.wrong_values())
    }

    fn describe(&self) -> Description {
        let gigabytes = (self.messages * self.messenger.message_bytes()) as f64 / 1e9;
        Description {
            links: self.links.clone(),
            ..Description::of([MetricSpec::rate("bandwidth", "GB/s", gigabytes)])
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn each_pattern_sends_the_messages_that_its_shape_has() {
        let messages = |pattern, size| -> usize {
            (0..size).map(|rank| steps(pattern, rank, size).len()).sum()
        };
        assert_eq!(messages(Pattern::Ring, 6), 12);
        assert_eq!(messages(Pattern::Star, 6), 10);
        assert_eq!(messages(Pattern::Torus, 6), 24);
        assert_eq!(messages(Pattern::Torus, 5), 10);
        assert_eq!(messages(Pattern::AllToAll, 6), 30);
        assert_eq!(messages(Pattern::Pairs, 6), 30);
    }

    #[test]
    fn a_torus_wraps_round_in_both_directions() {
        // The last rank of a grid of 3 x 4.
        let steps = steps(Pattern::Torus, 11, 12);
        assert_eq!(
            steps.iter().map(|step| step.to).collect_vec(),
            [8, 10, 3, 7]
        );
        assert_eq!(
            steps.iter().map(|step| step.from).collect_vec(),
            [10, 8, 7, 3]
        );
    }
}
