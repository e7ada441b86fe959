//! LU's steps, in which the threads sweep as a [`Wavefront`].
//!
//! A thread computes its right-hand sides before it waits for its leader, and updates the solution
//! after it has signalled its follower. So only the sweeps themselves delay the filling of the pipeline.

use std::ops::Range;

use super::Schedule;
use crate::benchmark::Context;
use crate::parallel::Member;
use crate::simd::Simd;
use crate::suites::npb::flow::gas::Z;
use crate::suites::npb::flow::grid::{Cell, Field, Point};
use crate::suites::npb::flow::slab::{Slab, Strip};
use crate::suites::npb::flow::sweep::Sweep;
use crate::suites::npb::flow::wavefront::{Stage, Wavefront};

/// One thread's arithmetic in a step of LU.
pub trait SsorWork<S: Simd> {
    fn compute_rhs(&mut self, solution: Field<S>, first: Point, rhs: &mut [Cell<S>]);

    fn sweep_strip(&mut self, sweep: Sweep, strip: SweepStrip<S>);

    fn update(&mut self, solution: &mut [Cell<S>], change: &[Cell<S>]);
}

/// A strip to sweep, and the neighbours that the sweep has passed.
pub struct SweepStrip<'a, S: Simd> {
    /// The first point of the strip's first cell.
    pub first: Point,
    /// How far on in an array the strip lies that is worth prefetching now.
    pub cells_to_upcoming: isize,
    /// The solution of the whole row.
    pub row: &'a [Cell<S>],
    pub change: &'a mut [Cell<S>],
    /// The change in the cell that the sweep passed last. There is none at the row's end.
    pub along_x: Option<&'a Cell<S>>,
    pub along_y: PassedStrip<'a, S>,
    pub along_z: PassedStrip<'a, S>,
}

pub struct PassedStrip<'a, S: Simd> {
    pub solution: &'a [Cell<S>],
    pub change: &'a [Cell<S>],
}

impl<S: Simd> Schedule<'_, S> {
    /// Takes steps in which each thread has a slab, and follows its neighbour along y.
    pub fn pipeline<W: SsorWork<S>>(
        self,
        steps: usize,
        context: Context,
        new_worker: impl Fn() -> W + Sync,
    ) {
        let wavefront = Wavefront::new(self.places[Z], context);
        context.team.each(|member| {
            let mut worker = new_worker();
            let mut halos = self.halos_for(member);
            let slab = Slab::new(self.grid, member.index, member.count());
            for step in 0..steps {
                (context.progress)(step as f64 / steps as f64);
                for sweep in [Sweep::Lower, Sweep::Upper] {
                    let mut stage = wavefront.stage(member, sweep);
                    // SAFETY: all threads are between the same two barriers, and their slabs differ.
                    unsafe { self.sweep_slab(&mut worker, &slab, &mut stage) };
                }
                member.barrier();
                // SAFETY: likewise.
                unsafe { self.finish_update(&mut worker, &slab, member) };
                member.barrier();
                // SAFETY: all threads have just passed a barrier.
                unsafe { self.exchange_halos(&mut halos, member, context.all_ranks()) };
            }
        });
    }

    /// A sheet's last row goes to the next rank while the next sheet is swept.
    ///
    /// # Safety
    /// The other threads may be doing nothing but this, each at its own stage of one wavefront.
    unsafe fn sweep_slab(&self, worker: &mut impl SsorWork<S>, slab: &Slab, stage: &mut Stage) {
        let last_z = self.grid.spans[Z].rim(stage.sweep.coming_side(), 1).start;
        let outlet = stage.outlet();
        let mut unsent = None;
        for y in stage.sweep.through(self.grid.inner()) {
            // SAFETY: the caller's promise.
            let sweep_sheet = || unsafe { self.sweep_sheet(worker, slab, stage, y) };
            outlet.send_during(unsent.as_deref(), sweep_sheet);
            // SAFETY: the thread with the outlet is the last to leave a sheet. The row is next written
            // after a barrier, or once this thread has begun the other sweep.
            let claim_last_row = || unsafe { self.rhs.claim(self.grid.row(y, last_z)) };
            unsent = outlet.is_open().then(claim_last_row);
        }
        outlet.send_during(unsent.as_deref(), || ());
    }

    /// Sweeps the slab's strips at one `y`.
    ///
    /// # Safety
    /// As for [`Self::sweep_slab`].
    unsafe fn sweep_sheet(
        &self,
        worker: &mut impl SsorWork<S>,
        slab: &Slab,
        stage: &mut Stage,
        y: usize,
    ) {
        let sweep = stage.sweep;
        let inlet = stage.inlet();
        let passed_z = self.grid.spans[Z].halo(sweep.passed_side(), 1).start;
        for (done, index) in sweep.through(0..slab.batches()).enumerate() {
            let batch = slab.batch(index);
            let is_first = done == 0;
            let is_last = done + 1 == slab.batches();

            // SAFETY: the thread with the inlet is the first to enter a sheet.
            let claim_passed_row = || unsafe { self.rhs.claim_mut(self.grid.row(y, passed_z)) };
            let mut passed_row = (is_first && inlet.is_open()).then(claim_passed_row);
            inlet.receive_during(passed_row.as_deref_mut(), || {
                if sweep == Sweep::Lower {
                    // SAFETY: this is the lower sweep, and the follower waits for this thread's signal.
                    unsafe { self.compute_rhs(worker, y, batch) };
                }
            });
            drop(passed_row);

            for segment in sweep.through(0..slab.segments.len()) {
                if is_first {
                    stage.enter_segment();
                }
                let strips = sweep.through(0..batch.len()).map(|strip| &batch[strip]);
                for strip in strips.filter_map(|strip| strip.within(&slab.segments[segment])) {
                    // SAFETY: the passed cells outside the slab are on the boundary, in the halo or an
                    // earlier thread's. Those threads have left the segment, and next write these
                    // cells after a barrier or as our followers.
                    unsafe { self.sweep_strip(worker, sweep, y, &strip) };
                }
                if is_last {
                    stage.leave_segment();
                }
            }

            if sweep == Sweep::Upper {
                // SAFETY: the upper sweep has just passed the batch.
                unsafe { self.update_behind(worker, y, batch) };
            }
        }
    }

    /// The cells of the row at `y` and `z` that lie level with a strip.
    fn cells_like(&self, strip: &Strip, y: usize, z: usize) -> Range<usize> {
        let start = self.grid.row(y, z).start;
        start + strip.cells.start..start + strip.cells.end
    }

    /// # Safety
    /// Nobody else may use the strips' change. This must be the lower sweep: the upper one writes the
    /// solution, but no thread begins it before all have left the lower one.
    unsafe fn compute_rhs(&self, worker: &mut impl SsorWork<S>, y: usize, strips: &[Strip]) {
        for strip in strips {
            // SAFETY: the caller's promise.
            let solution = unsafe { self.read_solution() };
            // SAFETY: likewise.
            let mut rhs = unsafe { self.rhs.claim_mut(self.cells_like(strip, y, strip.z)) };
            let solution = Field::new(self.grid, &solution);
            let x = strip.cells.start * S::LANES;
            worker.compute_rhs(solution, [x, y, strip.z], &mut rhs);
        }
    }

    /// # Safety
    /// Nobody may write the solution of the strip's row or the passed cells beside the strip, or use
    /// the strip's change.
    unsafe fn sweep_strip(
        &self,
        worker: &mut impl SsorWork<S>,
        sweep: Sweep,
        y: usize,
        strip: &Strip,
    ) {
        let row = self.grid.row(y, strip.z);
        let own = self.cells_like(strip, y, strip.z);
        let along_x = match sweep {
            Sweep::Lower => row.start.max(own.start - 1)..own.start,
            Sweep::Upper => own.end..row.end.min(own.end + 1),
        };
        let along_y = self.cells_like(strip, sweep.passed(y), strip.z);
        let along_z = self.cells_like(strip, y, sweep.passed(strip.z));
        // SAFETY: the caller's promise.
        unsafe {
            let along_x = self.rhs.claim(along_x);
            let strip = SweepStrip {
                first: [strip.cells.start * S::LANES, y, strip.z],
                cells_to_upcoming: strip.cells_to_upcoming[sweep as usize],
                row: &self.solution.claim(row),
                change: &mut self.rhs.claim_mut(own),
                along_x: along_x.first(),
                along_y: PassedStrip {
                    solution: &self.solution.claim(along_y.clone()),
                    change: &self.rhs.claim(along_y),
                },
                along_z: PassedStrip {
                    solution: &self.solution.claim(along_z.clone()),
                    change: &self.rhs.claim(along_z),
                },
            };
            worker.sweep_strip(sweep, strip);
        }
    }

    /// Updates the cells one place behind the strips along both y and z, which are still in the cache.
    ///
    /// # Safety
    /// The upper sweep must have passed the strips. It has then passed all that reads those cells.
    unsafe fn update_behind(&self, worker: &mut impl SsorWork<S>, y: usize, strips: &[Strip]) {
        let planes = self.grid.spans[Z].own();
        for strip in strips {
            if self.grid.inner().contains(&(y + 1)) && planes.contains(&(strip.z + 1)) {
                // SAFETY: the caller's promise.
                unsafe { self.update(worker, self.cells_like(strip, y + 1, strip.z + 1)) };
            }
        }
    }

    /// Updates what lies behind no strip, which is the first sheet and the rank's first plane.
    ///
    /// # Safety
    /// The other threads may be doing nothing but this.
    unsafe fn finish_update(&self, worker: &mut impl SsorWork<S>, slab: &Slab, member: Member) {
        let first_y = self.grid.inner().start;
        let first_z = self.grid.spans[Z].own().start;
        let in_first_sheet = |strip: &Strip| self.cells_like(strip, first_y, strip.z);
        let later_rows = self.grid.rows(first_y + 1..self.grid.inner().end, first_z);
        let share = member.share(later_rows.len());
        let in_first_plane = later_rows.start + share.start..later_rows.start + share.end;
        for cells in slab
            .strips()
            .iter()
            .map(in_first_sheet)
            .chain([in_first_plane])
        {
            // SAFETY: the caller's promise, and the threads' cells differ.
            unsafe { self.update(worker, cells) };
        }
    }

    /// # Safety
    /// Nobody else may use these cells of the solution, or write their changes.
    unsafe fn update(&self, worker: &mut impl SsorWork<S>, cells: Range<usize>) {
        // SAFETY: the caller's promise.
        let mut solution = unsafe { self.solution.claim_mut(cells.clone()) };
        // SAFETY: likewise.
        let change = unsafe { self.rhs.claim(cells) };
        worker.update(&mut solution, &change);
    }
}
