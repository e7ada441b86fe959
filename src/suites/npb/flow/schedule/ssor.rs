//! LU's steps, in which the threads sweep as a [`Wavefront`].

use std::ops::Range;

use super::Schedule;
use crate::benchmark::Context;
use crate::simd::Simd;
use crate::suites::npb::flow::gas::Z;
use crate::suites::npb::flow::grid::{Cell, Field};
use crate::suites::npb::flow::sweep::Sweep;
use crate::suites::npb::flow::wavefront::{Stage, Wavefront};

/// One thread's arithmetic in a step of LU.
pub trait SsorWork<S: Simd> {
    fn compute_rhs(&mut self, solution: Field<S>, y: usize, z: usize, rhs: &mut [Cell<S>]);

    fn sweep_row(&mut self, sweep: Sweep, rows: SweepRows<S>);

    fn update(&mut self, solution: &mut [Cell<S>], change: &[Cell<S>]);
}

/// A row to sweep, and the neighbouring rows that the sweep has passed.
pub struct SweepRows<'a, S: Simd> {
    pub solution: &'a [Cell<S>],
    pub change: &'a mut [Cell<S>],
    pub along_y: PassedRow<'a, S>,
    pub along_z: PassedRow<'a, S>,
}

pub struct PassedRow<'a, S: Simd> {
    pub solution: &'a [Cell<S>],
    pub change: &'a [Cell<S>],
}

impl<S: Simd> Schedule<'_, S> {
    /// Takes steps in which each thread has a slab of planes, and follows its neighbour along y.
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
            let stage = wavefront.stage(member, self.grid.own_share(Z, member));
            for step in 0..steps {
                (context.progress)(step as f64 / steps as f64);
                for sweep in [Sweep::Lower, Sweep::Upper] {
                    // SAFETY: all threads are between the same two barriers, and their slabs differ.
                    unsafe { self.sweep_slab(&mut worker, &stage, sweep) };
                }
                member.barrier();
                // SAFETY: likewise.
                unsafe { self.finish_update(&mut worker, stage.slab.clone()) };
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
    unsafe fn sweep_slab(&self, worker: &mut impl SsorWork<S>, stage: &Stage, sweep: Sweep) {
        let last_z = self.grid.spans[Z].rim(sweep.coming_side(), 1).start;
        let outlet = stage.outlet(sweep);
        let mut unsent = None;
        for y in sweep.through(self.grid.inner()) {
            // SAFETY: the caller's promise.
            let sweep_sheet = || unsafe { self.sweep_sheet(worker, stage, sweep, y) };
            outlet.send_during(unsent.as_deref(), sweep_sheet);
            // SAFETY: the thread with the outlet is the last to leave a sheet. The row is next written
            // after a barrier, or once this thread has begun the other sweep.
            let claim_last_row = || unsafe { self.rhs.claim(self.grid.row(y, last_z)) };
            unsent = outlet.is_open().then(claim_last_row);
        }
        outlet.send_during(unsent.as_deref(), || ());
    }

    /// Sweeps the slab's rows at one `y`.
    ///
    /// # Safety
    /// As for [`Self::sweep_slab`].
    unsafe fn sweep_sheet(
        &self,
        worker: &mut impl SsorWork<S>,
        stage: &Stage,
        sweep: Sweep,
        y: usize,
    ) {
        let grid = self.grid;
        let is_lower = sweep == Sweep::Lower;
        // The first row's right-hand side fills some of the wait for the leader.
        let start_first_row = || {
            if is_lower && !stage.slab.is_empty() {
                // SAFETY: this is the lower sweep, and the follower waits for `leave_sheet`.
                unsafe { self.compute_rhs(worker, y, stage.slab.start) };
            }
        };
        let inlet = stage.inlet(sweep);
        let passed_z = grid.spans[Z].halo(sweep.passed_side(), 1).start;
        // SAFETY: the thread with the inlet is the first to enter a sheet.
        let claim_passed_row = || unsafe { self.rhs.claim_mut(grid.row(y, passed_z)) };
        inlet.receive_during(
            inlet.is_open().then(claim_passed_row).as_deref_mut(),
            start_first_row,
        );

        stage.enter_sheet(sweep);
        let has_passed_a_sheet = grid.inner().contains(&sweep.passed(y));
        for z in sweep.through(stage.slab.clone()) {
            if is_lower && z != stage.slab.start {
                // SAFETY: as for the first row.
                unsafe { self.compute_rhs(worker, y, z) };
            }
            // SAFETY: the only row outside the slab is on the boundary, in the halo or the leader's.
            // The leader has left the sheet, and next writes that row after a barrier or as our follower.
            unsafe { self.sweep_row(worker, sweep, y, z) };
            // The passed row is still in the cache, and only the follower might yet read it.
            if !is_lower && has_passed_a_sheet && z != stage.slab.start {
                // SAFETY: the follower reads only the slab's first plane.
                unsafe { self.update(worker, grid.row(sweep.passed(y), z)) };
            }
        }
        stage.leave_sheet();
    }

    /// # Safety
    /// Nobody else may use this row's change. This must be the lower sweep: the upper one writes the
    /// solution, but no thread begins it before all have left the lower one.
    unsafe fn compute_rhs(&self, worker: &mut impl SsorWork<S>, y: usize, z: usize) {
        // SAFETY: the caller's promise.
        let solution = unsafe { self.read_solution() };
        // SAFETY: likewise.
        let mut rhs = unsafe { self.rhs.claim_mut(self.grid.row(y, z)) };
        worker.compute_rhs(Field::new(self.grid, &solution), y, z, &mut rhs);
    }

    /// # Safety
    /// Nobody may write this row or the two that the sweep has passed, or use this row's change.
    unsafe fn sweep_row(&self, worker: &mut impl SsorWork<S>, sweep: Sweep, y: usize, z: usize) {
        let own = self.grid.row(y, z);
        let along_y = self.grid.row(sweep.passed(y), z);
        let along_z = self.grid.row(y, sweep.passed(z));
        // SAFETY: the caller's promise.
        unsafe {
            let rows = SweepRows {
                solution: &self.solution.claim(own.clone()),
                change: &mut self.rhs.claim_mut(own),
                along_y: PassedRow {
                    solution: &self.solution.claim(along_y.clone()),
                    change: &self.rhs.claim(along_y),
                },
                along_z: PassedRow {
                    solution: &self.solution.claim(along_z.clone()),
                    change: &self.rhs.claim(along_z),
                },
            };
            worker.sweep_row(sweep, rows);
        }
    }

    /// Updates what the upper sweep left: the slab's first plane, and the first row of the others.
    ///
    /// # Safety
    /// Nobody else may use the slab, in either array.
    unsafe fn finish_update(&self, worker: &mut impl SsorWork<S>, slab: Range<usize>) {
        let inner = self.grid.inner();
        for z in slab.clone() {
            let rows = if z == slab.start { inner.len() } else { 1 };
            // SAFETY: the caller's promise.
            unsafe { self.update(worker, self.grid.rows(inner.start..inner.start + rows, z)) };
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
