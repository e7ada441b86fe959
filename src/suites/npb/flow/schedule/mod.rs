//! Which thread may touch which rows, and when. All the sharing of arrays in BT, SP and LU is here, with
//! LU's steps in [`ssor`].
//!
//! A step can be as short as it takes to hand out new parts, so the threads stay in one job and keep
//! apart by waiting for each other. The workers that do the arithmetic see ordinary slices.

#![allow(unsafe_code, reason = "barriers and a pipeline keep the threads apart")]

mod ssor;

use std::ops::Range;

pub use ssor::{PassedStrip, SsorWork, SweepStrip};

use super::gas::Y;
use super::grid::{Cell, Field, Grid};
use super::halo::Halos;
use super::line::{Carry, Sheet};
use super::line_pipeline::LinePipeline;
use super::partition::Place;
use super::pieces::{Piece, pieces_of};
use super::sweep::Sweep;
use super::timetable::Run;
use crate::benchmark::Context;
use crate::parallel::{Counter, Member, Ranks, ReadGuard, SharedSlice};
use crate::simd::Simd;

/// One thread's arithmetic in a step of BT or SP.
pub trait AdiWork<S: Simd> {
    /// Computes some rows of the right-hand side, and solves their lines along x.
    fn start_rows(&mut self, solution: Field<S>, ys: Range<usize>, z: usize, rhs: &mut [Cell<S>]);

    /// Starts to solve the bundle of lines through one cell of a sheet.
    fn eliminate(&mut self, sheet: &mut Sheet<S>, cell: usize, carry: Carry<S>);

    /// Finishes the bundle that was started longest ago. Along z, this updates the solution.
    fn substitute_back(&mut self, sheet: &mut Sheet<S>, cell: usize, carry: Carry<S>);
}

/// The arrays that a step writes.
pub struct Schedule<'a, S: Simd> {
    grid: Grid,
    places: [Place; 3],
    solution: SharedSlice<'a, Cell<S>>,
    rhs: SharedSlice<'a, Cell<S>>,
}

impl<'a, S: Simd> Schedule<'a, S> {
    pub fn new(
        grid: Grid,
        places: [Place; 3],
        solution: &'a mut [f64],
        rhs: &'a mut [f64],
    ) -> Self {
        Self {
            grid,
            places,
            solution: SharedSlice::new(bytemuck::cast_slice_mut(solution)),
            rhs: SharedSlice::new(bytemuck::cast_slice_mut(rhs)),
        }
    }

    /// Takes steps in which the threads share out first the planes, and then the lines of each of
    /// the `pipelines`.
    pub fn alternate<W: AdiWork<S>>(
        self,
        steps: usize,
        pipelines: &[LinePipeline<S>],
        context: Context,
        new_worker: impl Fn() -> W + Sync,
    ) {
        let started: Vec<_> = (0..self.grid.edge).map(|_| Counter::default()).collect();
        context.team.each(|member| {
            let mut worker = new_worker();
            let mut halos = self.halos_for(member);
            let pieces = pieces_of(self.grid, member.index, member.count());
            for step in 0..steps {
                (context.progress)(step as f64 / steps as f64);
                // SAFETY: all threads are between the same two barriers, and their shares differ.
                unsafe { self.solve_pieces(&mut worker, &pieces, &started, step, member) };
                member.barrier();
                for pipeline in pipelines {
                    for round in 0..pipeline.timetable.rounds() {
                        // SAFETY: all threads are between the same two barriers.
                        unsafe { self.solve_lines(&mut worker, pipeline, round, member) };
                        pipeline.end_round(round, member);
                    }
                }
                // SAFETY: the last round ended with a barrier.
                unsafe { self.exchange_halos(&mut halos, member, context.all_ranks()) };
            }
        });
    }

    /// Does all of a step that lies within the planes. `started` counts, for each plane, the pieces
    /// whose rows are done, over all steps.
    ///
    /// # Safety
    /// The other threads may be doing nothing but this, with their own pieces.
    unsafe fn solve_pieces(
        &self,
        worker: &mut impl AdiWork<S>,
        pieces: &[Piece],
        started: &[Counter],
        step: usize,
        member: Member,
    ) {
        let grid = self.grid;
        let has_whole_lines = self.places[Y].is_alone();
        // SAFETY: nobody writes the solution in this phase.
        let solution = unsafe { self.read_solution() };
        for piece in pieces {
            // SAFETY: the caller's promise.
            let mut rhs = unsafe { self.rhs.claim_mut(grid.rows(piece.ys.clone(), piece.z)) };
            worker.start_rows(
                Field::new(grid, &solution),
                piece.ys.clone(),
                piece.z,
                &mut rhs,
            );
            drop(rhs);
            if piece.sharers > 1 {
                started[piece.z].add(member);
            } else if has_whole_lines {
                // SAFETY: the whole plane is this thread's.
                unsafe { self.solve_along_y(worker, piece) };
            }
        }
        for piece in pieces {
            if piece.sharers > 1 && has_whole_lines {
                started[piece.z].wait_for((step + 1) * piece.sharers, member);
                // SAFETY: the plane's rows are all done, and the sharers' cells differ.
                unsafe { self.solve_along_y(worker, piece) };
            }
        }
    }

    /// # Safety
    /// As for [`Self::claim_sheet`], with the piece's cells.
    unsafe fn solve_along_y(&self, worker: &mut impl AdiWork<S>, piece: &Piece) {
        let run = Run {
            axis: Y,
            across: piece.z,
            cells: piece.cells.clone(),
        };
        // SAFETY: the caller's promise.
        let mut sheet = unsafe { self.claim_sheet(&run) };
        for cell in 0..run.cells.len() {
            worker.eliminate(&mut sheet, cell, Carry::none());
            worker.substitute_back(&mut sheet, cell, Carry::none());
        }
    }

    /// # Safety
    /// The other threads may be doing nothing but this, in the same round. The timetable then gives
    /// each of them different lines.
    unsafe fn solve_lines(
        &self,
        worker: &mut impl AdiWork<S>,
        pipeline: &LinePipeline<S>,
        round: usize,
        member: Member,
    ) {
        let timetable = &pipeline.timetable;
        let mut forward = pipeline.carries(Sweep::Lower, round, member);
        let mut back = pipeline.carries(Sweep::Upper, round, member);
        let turns_back_at_once = timetable.is_last_stage();
        if !turns_back_at_once {
            for run in timetable.runs(Sweep::Upper, round, member) {
                // SAFETY: the caller's promise.
                let mut sheet = unsafe { self.claim_sheet(&run) };
                for cell in 0..run.cells.len() {
                    worker.substitute_back(&mut sheet, cell, back.of_next_bundle());
                }
            }
        }
        for run in timetable.runs(Sweep::Lower, round, member) {
            // SAFETY: the caller's promise.
            let mut sheet = unsafe { self.claim_sheet(&run) };
            for cell in 0..run.cells.len() {
                worker.eliminate(&mut sheet, cell, forward.of_next_bundle());
                if turns_back_at_once {
                    worker.substitute_back(&mut sheet, cell, back.of_next_bundle());
                }
            }
        }
    }

    /// # Safety
    /// Nobody else may write the lines of `run`, or read them in the array that the sheet writes.
    unsafe fn claim_sheet(&self, run: &Run) -> Sheet<'a, S> {
        let grid = self.grid;
        let rows = grid.spans[run.axis].held().map(|position| {
            let row = match run.axis {
                Y => grid.row(position, run.across),
                _ => grid.row(run.across, position),
            };
            row.start + run.cells.start..row.start + run.cells.end
        });
        let (read, written) = match run.axis {
            Y => (self.solution, self.rhs),
            _ => (self.rhs, self.solution),
        };
        // SAFETY: the caller's promise.
        unsafe {
            Sheet {
                axis: run.axis,
                read: rows.clone().map(|cells| read.claim(cells)).collect(),
                written: rows.map(|cells| written.claim_mut(cells)).collect(),
            }
        }
    }

    /// The first thread exchanges the halos for the whole team.
    fn halos_for(&self, member: Member) -> Option<Halos<S>> {
        (member.index == 0).then(|| Halos::new(self.grid, self.places))
    }

    /// # Safety
    /// Every thread must come here straight from one barrier, and only one may have `halos`.
    unsafe fn exchange_halos(
        &self,
        halos: &mut Option<Halos<S>>,
        member: Member,
        ranks: &dyn Ranks,
    ) {
        if ranks.size() == 1 {
            return;
        }
        if let Some(halos) = halos {
            // SAFETY: the other threads touch nothing until the barrier.
            let mut solution = unsafe { self.solution.claim_mut(0..self.grid.cells()) };
            halos.exchange(&mut solution, ranks);
        }
        member.barrier();
    }

    /// # Safety
    /// Nobody may write the solution while the result lives.
    unsafe fn read_solution(&self) -> ReadGuard<'a, Cell<S>> {
        // SAFETY: the caller's promise.
        unsafe { self.solution.claim(0..self.grid.cells()) }
    }
}
