//! Gauss-Seidel sweeps on many threads, with exactly the arithmetic of a sweep on one.
//!
//! The rows are cut into runs, which go to the threads round-robin. A thread takes its runs a block
//! at a time, and before each block it waits for the earlier blocks of other threads that share an
//! entry with it. These dependencies are read from the matrix's pattern, so any pattern works.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;

use crate::parallel::{Counter, Member, SharedValue, Team};
use crate::simd::{DOUBLES_PER_LINE, prefetch};

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Backward,
}

/// A block's thread, and its position among that thread's blocks.
#[derive(Clone, Copy, Default, PartialEq)]
struct Place {
    thread: u32,
    index: u32,
}

/// A dependency: before its block, another thread must have finished so many blocks of the sweep.
struct Wait {
    /// How many of its own blocks the waiting thread has finished.
    step: u32,
    thread: u32,
    blocks: u32,
}

struct Block {
    rows: Range<usize>,
    /// The block's part of [`Stage::foreign_lines`].
    foreign_lines: Range<usize>,
}

/// One thread's part of the pipeline. Its lists are flat, so that a sweep reads them as streams.
#[derive(Default)]
struct Stage {
    /// The thread's blocks, in rising order.
    blocks: Vec<Block>,
    /// The cache lines of a vector that each block reads from other threads' rows.
    foreign_lines: Vec<u32>,
    /// For each [`Direction`], the dependencies in the order in which they come.
    waits: [Vec<Wait>; 2],
    /// For each [`Direction`], how many blocks the thread has finished in the current sweep.
    finished: [Counter; 2],
}

impl Stage {
    /// Other threads' unknowns are scattered, and often in those threads' caches, so no stream covers them.
    fn prefetch_for(&self, block: usize, x: &[SharedValue]) {
        let Some(block) = self.blocks.get(block) else {
            return;
        };
        for &line in &self.foreign_lines[block.foreign_lines.clone()] {
            prefetch(x.as_ptr().wrapping_add(line as usize * DOUBLES_PER_LINE));
        }
    }

    /// Puts the waits in order, and drops each that an earlier one makes needless.
    fn settle_waits(&mut self, threads: usize) {
        for waits in &mut self.waits {
            waits.sort_unstable_by_key(|wait| (wait.step, Reverse(wait.blocks)));
            let mut awaited = vec![0; threads];
            waits.retain(|wait| {
                let so_far = &mut awaited[wait.thread as usize];
                let is_needed = wait.blocks > *so_far;
                *so_far = wait.blocks.max(*so_far);
                is_needed
            });
        }
    }
}

pub struct Pipeline {
    stages: Vec<Stage>,
}

impl Pipeline {
    /// `neighbours` lists the rows whose unknowns a row uses.
    pub fn new<I: Iterator<Item = usize>>(
        runs: &[Range<usize>],
        block_rows: usize,
        team: &Team,
        neighbours: impl Fn(usize) -> I + Sync,
    ) -> Self {
        let mut pipeline = Self::round_robin(runs, block_rows, team.size());
        let places = pipeline.place_of_each_row();
        let links = team.each_with(&mut pipeline.stages, |_, stage| {
            let mut links = Vec::new();
            for block in &mut stage.blocks {
                let own = places[block.rows.start];
                let foreign = foreign_rows(block.rows.clone(), &places, &neighbours);
                let others = foreign.iter().map(|&row| places[row]).dedup();
                links.extend(others.map(|other| [own, other]));
                let lines = foreign.iter().map(|&row| (row / DOUBLES_PER_LINE) as u32);
                let first_line = stage.foreign_lines.len();
                stage.foreign_lines.extend(lines.dedup());
                block.foreign_lines = first_line..stage.foreign_lines.len();
            }
            links
        });
        for link in links.into_iter().flatten() {
            pipeline.keep_in_order(link);
        }
        team.each_with(&mut pipeline.stages, |_, stage| {
            stage.settle_waits(team.size())
        });
        pipeline
    }

    fn round_robin(runs: &[Range<usize>], block_rows: usize, threads: usize) -> Self {
        let mut stages: Vec<Stage> = (0..threads).map(|_| Stage::default()).collect();
        for (index, run) in runs.iter().enumerate() {
            for start in run.clone().step_by(block_rows) {
                stages[index % threads].blocks.push(Block {
                    rows: start..run.end.min(start + block_rows),
                    foreign_lines: 0..0,
                });
            }
        }
        Self { stages }
    }

    fn place_of_each_row(&self) -> Vec<Place> {
        let blocks = self.stages.iter().flat_map(|stage| &stage.blocks);
        let mut places = vec![Place::default(); blocks.map(|block| block.rows.len()).sum()];
        for (thread, stage) in (0..).zip(&self.stages) {
            for (index, block) in (0..).zip(&stage.blocks) {
                places[block.rows.clone()].fill(Place { thread, index });
            }
        }
        places
    }

    /// Makes two blocks run in their natural order. It does not matter which block uses the other:
    /// a value must be read neither before it is computed nor after it is replaced.
    fn keep_in_order(&mut self, mut link: [Place; 2]) {
        let stage_of = |place: Place| &self.stages[place.thread as usize];
        link.sort_by_key(|&place| stage_of(place).blocks[place.index as usize].rows.start);
        let [earlier, later] = link;
        let from_the_end = |place: Place| Place {
            index: stage_of(place).blocks.len() as u32 - 1 - place.index,
            ..place
        };
        for (direction, first, second) in [
            (Direction::Forward, earlier, later),
            (
                Direction::Backward,
                from_the_end(later),
                from_the_end(earlier),
            ),
        ] {
            self.stages[second.thread as usize].waits[direction as usize].push(Wait {
                step: second.index,
                thread: first.thread,
                blocks: first.index + 1,
            });
        }
    }

    pub fn own_blocks(&self, member: Member) -> impl Iterator<Item = Range<usize>> + use<'_> {
        let blocks = &self.stages[member.index].blocks;
        blocks.iter().map(|block| block.rows.clone())
    }

    /// Calls `work` on this member's blocks, which read `x`. Nobody may write it meanwhile.
    pub fn each_block(
        &self,
        member: Member,
        x: &[SharedValue],
        mut work: impl FnMut(Range<usize>),
    ) {
        let own = &self.stages[member.index];
        for (index, block) in own.blocks.iter().enumerate() {
            own.prefetch_for(index + 1, x);
            work(block.rows.clone());
        }
    }

    /// Calls `relax` on this member's blocks of `x`, and ends at a barrier. The directions must alternate.
    pub fn sweep(
        &self,
        member: Member,
        direction: Direction,
        x: &[SharedValue],
        relax: impl Fn(Range<usize>),
    ) {
        let own = &self.stages[member.index];
        let way = direction as usize;
        let mut waits = own.waits[way].iter().peekable();
        let mut seen_finished = vec![0; self.stages.len()];
        for step in 0..own.blocks.len() {
            while let Some(wait) = waits.next_if(|wait| wait.step as usize == step) {
                let thread = wait.thread as usize;
                let finished = &self.stages[thread].finished[way];
                finished.wait_unless_seen(wait.blocks as usize, &mut seen_finished[thread], member);
            }
            if step + 1 < own.blocks.len() {
                own.prefetch_for(direction.nth(step + 1, 0..own.blocks.len()), x);
            }
            relax(
                own.blocks[direction.nth(step, 0..own.blocks.len())]
                    .rows
                    .clone(),
            );
            own.finished[way].add_alone(member);
        }
        member.barrier();
        // No thread reads this counter again until after the other direction's barrier.
        own.finished[way].reset();
    }
}

impl Direction {
    /// Where a walk over `range` in this direction is after `step` steps.
    #[inline(always)]
    pub fn nth(self, step: usize, range: Range<usize>) -> usize {
        match self {
            Self::Forward => range.start + step,
            Self::Backward => range.end - 1 - step,
        }
    }
}

/// The rows of other threads that a block's rows use, each once and in order.
fn foreign_rows<I: Iterator<Item = usize>>(
    rows: Range<usize>,
    places: &[Place],
    neighbours: &impl Fn(usize) -> I,
) -> Vec<usize> {
    let own = places[rows.start];
    let mut foreign = Vec::new();
    // Most rows are used many times, and dropping the repeats here shortens the sort.
    let mut seen_lately = [usize::MAX; 512];
    for other in rows.flat_map(neighbours) {
        if places[other].thread != own.thread {
            let seen = &mut seen_lately[other % seen_lately.len()];
            if std::mem::replace(seen, other) != other {
                foreign.push(other);
            }
        }
    }
    foreign.sort_unstable();
    foreign.dedup();
    foreign
}
