//! The threads' side of the LU: takes tasks from the schedule, does them, then back-substitutes.

#![allow(unsafe_code, reason = "only the schedule keeps threads apart")]

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam_utils::CachePadded;

use super::panel::Panel;
use super::replicas::{Replicas, bands_under};
use super::schedule::{Job, Schedule, Task};
use super::shape::Shape;
use super::shared_leaf::Rounds;
use super::substitution::{solve_triangle, subtract_products};
use crate::linalg::kernel::Kernel;
use crate::linalg::{SharedView, Strips, View, ViewMut, padded_stride, pieces};
use crate::parallel::{Member, SharedSlice, Team};
use crate::simd::{Element, per_line, prefetch, vectorize};

/// Pivot rows are scattered, so no hardware prefetcher can see them coming.
const SWAPS_AHEAD: usize = 4;

/// The arrays that a solver borrows.
pub struct Storage<'a, E> {
    pub matrix: &'a mut [E],
    pub rhs: &'a mut [E],
    pub pivots: &'a mut [usize],
    pub panel: &'a mut [E],
    pub replicas: &'a Replicas<E>,
}

pub struct Solver<'a, E: Element> {
    shape: Shape,
    kernel: &'a dyn Kernel<E>,
    l2_bytes: usize,
    blocks: Vec<SharedView<'a, E>>,
    /// `b` as one row.
    rhs: SharedView<'a, E>,
    /// For each row, the row it was swapped with, counted from the top of its panel.
    pivots: SharedSlice<'a, usize>,
    /// The panel being factored, transposed.
    panel: SharedView<'a, E>,
    rounds: Rounds<E>,
    replicas: &'a Replicas<E>,
    /// Each worker's NUMA node.
    nodes: &'a [usize],
}

/// A block of U: the rows of `block` that were solved for in `step`.
#[derive(Clone, Copy, PartialEq)]
struct Upper {
    step: usize,
    block: usize,
}

/// One thread, with its packed copy of one block of U.
pub struct Worker<'a, E> {
    member: Member<'a>,
    packed: &'a mut [E],
    holds: Option<Upper>,
}

impl<'a, E> Worker<'a, E> {
    pub fn new(member: Member<'a>, packed: &'a mut [E]) -> Self {
        Self {
            member,
            packed,
            holds: None,
        }
    }
}

/// How the workers of one solve keep in step.
struct Coordination<'a> {
    workers: usize,
    schedule: Mutex<Schedule>,
    /// Pending wake-ups. Idle workers spin on this count instead of the schedule's lock, and a
    /// worker that decrements it may take the lock.
    wake_ups: CachePadded<AtomicUsize>,
    /// The number of blocks of `x` that are not yet known. They are solved from the last.
    unsolved: CachePadded<AtomicUsize>,
    progress: &'a (dyn Fn(f64) + Sync),
}

impl Coordination<'_> {
    /// Reports the task that `member` has `done`, and waits for another. `None` means that the
    /// matrix is factored.
    fn next_task(&self, member: Member, mut done: Option<Task>) -> Option<Task> {
        let mut was_woken = false;
        loop {
            let mut schedule = self.schedule.lock().unwrap();
            if let Some(task) = done.take() {
                schedule.complete(&task, member.index);
            }
            if schedule.is_finished() {
                self.wake_ups.store(self.workers, Ordering::Relaxed);
                return None;
            }
            if was_woken {
                schedule.acknowledge_wake_up();
            }
            let task = schedule.claim(member.index);
            let share_done = schedule.share_done();
            let wake_ups = schedule.workers_to_wake();
            drop(schedule);

            if wake_ups > 0 {
                self.wake_ups.fetch_add(wake_ups, Ordering::Relaxed);
            }
            if task.is_some() {
                if member.index == 0 {
                    (self.progress)(share_done);
                }
                return task;
            }
            let take_one = |wake_ups: usize| wake_ups.checked_sub(1);
            member.wait_until(|| {
                self.wake_ups
                    .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take_one)
                    .is_ok()
            });
            was_woken = true;
        }
    }
}

impl<'a, E: Element> Solver<'a, E> {
    pub fn new(
        shape: Shape,
        kernel: &'a dyn Kernel<E>,
        l2_bytes: usize,
        storage: Storage<'a, E>,
        team: &'a Team,
    ) -> Self {
        let panel = ViewMut::new(
            storage.panel,
            shape.nb,
            shape.n,
            padded_stride::<E>(shape.n),
        );
        Self {
            shape,
            kernel,
            l2_bytes,
            blocks: shape
                .block_views(storage.matrix)
                .map(ViewMut::into_shared)
                .collect(),
            rhs: ViewMut::of_row(storage.rhs).into_shared(),
            pivots: SharedSlice::new(storage.pivots),
            panel: panel.into_shared(),
            rounds: Rounds::new(shape.n),
            replicas: storage.replicas,
            nodes: &team.numa_nodes()[..shape.useful_workers(team.size())],
        }
    }

    /// Solves the system. `packed` has an equal part for each member of the team.
    pub fn run(self, team: &Team, packed: &mut [E], progress: &(dyn Fn(f64) + Sync)) {
        let workers = self.nodes.len();
        let coordination = Coordination {
            workers,
            schedule: Mutex::new(Schedule::new(self.shape, self.nodes)),
            wake_ups: CachePadded::default(),
            unsolved: AtomicUsize::new(self.shape.blocks()).into(),
            progress,
        };
        // SAFETY: this call owns the solver, and each member works once.
        let work = |worker: Worker<E>| unsafe { self.work(worker, &coordination) };
        if workers == 1 {
            team.alone(|member| work(Worker::new(member, packed)));
            return;
        }
        let parts = packed.chunks_mut(packed.len() / team.size());
        team.each_with(parts, |member, packed| {
            if member.index < workers {
                work(Worker::new(member, packed));
            }
        });
    }

    /// Does one task while nothing else runs.
    #[cfg(test)]
    pub fn perform_alone(&mut self, task: &Task, worker: &mut Worker<E>) {
        if let Job::Solve { step } | Job::Update { step } = task.job {
            assert!(step < task.block, "a block cannot update itself");
        }
        // SAFETY: the borrow is exclusive, and the task reads one block and writes another.
        unsafe { self.perform(task, worker) }
    }

    /// # Safety
    /// Threads that use the solver at once must be different members with the same `coordination`.
    unsafe fn work(&self, mut worker: Worker<E>, coordination: &Coordination) {
        let member = worker.member;
        // A worker with no task yet is waiting for the first panel, so it is traced as that phase.
        member.enter("panel");
        let mut done = None;
        while let Some(task) = coordination.next_task(member, done) {
            // SAFETY: the schedule has just handed out this task.
            unsafe { self.perform(&task, &mut worker) };
            done = Some(task);
        }
        member.enter("solve");
        for block in (0..self.shape.blocks()).rev() {
            if Shape::owner(block, coordination.workers) == member.index {
                // SAFETY: the matrix is factored, and a block has one owner.
                unsafe { self.back_substitute(member, block, &coordination.unsolved) };
                coordination.unsolved.store(block, Ordering::Release);
            }
        }
    }

    /// # Safety
    /// `task` must be running according to the schedule. That makes its rows of its block
    /// exclusive, and what it reads elsewhere (a factored panel, solved rows of U) final.
    unsafe fn perform(&self, task: &Task, worker: &mut Worker<E>) {
        let block = task.block;
        let rows = task.rows.clone();
        // SAFETY: the caller's promise.
        unsafe {
            match task.job {
                Job::Solve { step } => self.swap_and_solve(Upper { step, block }, rows, worker),
                Job::Update { step } => self.update(Upper { step, block }, rows, worker),
                Job::Panel { ref stages } => {
                    worker.member.enter("panel");
                    self.panel(block, worker.member).run(stages.clone(), rows);
                }
            }
        }
    }

    /// # Safety
    /// As for [`Self::perform`].
    unsafe fn swap_and_solve(&self, upper: Upper, rows: Range<usize>, worker: &mut Worker<E>) {
        let nb = self.shape.nb;
        let width = self.blocks[upper.block].cols();
        let top = self.shape.columns(upper.step);
        // SAFETY: the caller's promise.
        unsafe {
            let pivots = self.pivots.claim(top.clone());
            let lower = self.blocks[upper.step].claim(top, 0..nb);
            let mut target = self.blocks[upper.block].claim_mut(rows, 0..width);
            let mut target = target.view_mut();
            worker.member.enter("swap");
            swap_rows(target.reborrow(), &pivots);
            worker.member.enter("solve");
            for pass in self.passes(width) {
                let packed = &mut worker.packed[pass.start * nb..];
                self.kernel
                    .solve_and_pack(lower.view(), target.part(0..nb, pass), packed);
            }
        }
        worker.holds = Some(upper);
    }

    /// # Safety
    /// As for [`Self::perform`].
    unsafe fn update(&self, upper: Upper, rows: Range<usize>, worker: &mut Worker<E>) {
        let nb = self.shape.nb;
        let block = self.blocks[upper.block];
        worker.member.enter("update");
        if worker.holds != Some(upper) {
            // SAFETY: the caller's promise.
            let solved = unsafe { block.claim(self.shape.columns(upper.step), 0..block.cols()) };
            self.kernel.pack(solved.view(), E::ONE, worker.packed);
            worker.holds = Some(upper);
        }
        let node = self.nodes[worker.member.index];
        let panel = self.blocks[upper.step];
        if node == self.nodes[Shape::owner(upper.step, self.nodes.len())] {
            // SAFETY: the caller's promise.
            return unsafe {
                self.subtract(block, rows.clone(), panel.claim(rows, 0..nb).view(), worker)
            };
        }
        let below_diagonal = self.shape.columns(upper.step).end..self.shape.n;
        for (band, band_rows) in bands_under(&rows, below_diagonal) {
            // SAFETY: the whole panel is final.
            let original = unsafe { panel.claim(band_rows.clone(), 0..nb) };
            let original = original.view();
            let copy = self.replicas.get(node, upper.step, band, original);
            let lower = copy.as_ref().map_or(original, |copy| copy.view(original));
            let own = rows.start.max(band_rows.start)..rows.end.min(band_rows.end);
            let within_band = own.start - band_rows.start..own.end - band_rows.start;
            // SAFETY: the caller's promise.
            unsafe { self.subtract(block, own, lower.part(within_band, 0..nb), worker) };
        }
    }

    /// Subtracts `lower` times the U that `worker` holds from some `rows` of `block`.
    ///
    /// # Safety
    /// Nothing else may use those rows meanwhile.
    unsafe fn subtract(
        &self,
        block: SharedView<E>,
        rows: Range<usize>,
        lower: View<E>,
        worker: &Worker<E>,
    ) {
        let nb = self.shape.nb;
        for pass in self.passes(block.cols()) {
            let packed = &worker.packed[pass.start * nb..];
            let strips = Strips::packed(packed, nb, pass.len(), self.kernel.strip_width());
            // SAFETY: the caller's promise.
            let mut target = unsafe { block.claim_mut(rows.clone(), pass) };
            self.kernel
                .subtract_product(target.view_mut(), lower, strips);
        }
    }

    /// The columns of a block of U, in parts that each stay in L2.
    fn passes(&self, width: usize) -> impl Iterator<Item = Range<usize>> {
        pieces(
            0..width,
            self.kernel.pass_width(self.shape.nb, width, self.l2_bytes),
        )
    }

    fn panel<'p>(&'p self, block: usize, member: Member<'p>) -> Panel<'p, E> {
        let columns = self.shape.columns(block);
        let rows = columns.start..self.shape.n;
        Panel {
            kernel: self.kernel,
            home: self.blocks[block].part(rows.clone(), 0..columns.len()),
            buffer: self.panel.part(0..columns.len(), 0..rows.len()),
            rhs: self.rhs.part(0..1, rows),
            pivots: self.pivots,
            first_pivot: columns.start,
            leaf_sync: Some((&self.rounds, member)),
        }
    }

    /// Solves for one block of `x`, using each later block as soon as it is known.
    ///
    /// # Safety
    /// The matrix must be factored. No other thread may use this block of `x` until `unsolved` has
    /// fallen to it, and none may write a block after that.
    unsafe fn back_substitute(&self, member: Member, block: usize, unsolved: &AtomicUsize) {
        let rows = self.shape.columns(block);
        // SAFETY: the caller's promise.
        unsafe {
            let mut x = self.rhs.claim_mut(0..1, rows.clone());
            let x = x.view_mut().into_row(0);
            for later in (block + 1..self.shape.blocks()).rev() {
                member.wait_until(|| unsolved.load(Ordering::Acquire) <= later);
                let columns = self.shape.columns(later);
                let upper = self.blocks[later].claim(rows.clone(), 0..columns.len());
                let known = self.rhs.claim(0..1, columns);
                subtract_products(x, upper.view(), known.view().row(0));
            }
            let diagonal = self.blocks[block].claim(rows, 0..x.len());
            solve_triangle(diagonal.view(), x);
        }
    }
}

fn swap_rows<E: Element>(mut block: ViewMut<E>, pivots: &[usize]) {
    vectorize!(|_simd| {
        for (row, &pivot) in pivots.iter().enumerate() {
            if let Some(&upcoming) = pivots.get(row + SWAPS_AHEAD) {
                for value in block.row_mut(upcoming).iter().step_by(per_line::<E>()) {
                    prefetch(value);
                }
            }
            if pivot != row {
                let (above, from_pivot) = block.reborrow().split_rows(pivot);
                above.into_row(row).swap_with_slice(from_pivot.into_row(0));
            }
        }
    })
}
