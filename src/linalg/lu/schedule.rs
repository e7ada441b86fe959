//! Which task may run next. Pure bookkeeping, so that tests can replay it with any worker count.
//!
//! Each column block goes through a fixed list of jobs. For every earlier panel, it has the row
//! swaps and the solve for U, and then the trailing update. Last come the stages of its own panel
//! factorisation. A job is cut into ranges of rows, which are the tasks.
//!
//! Look-ahead: the next panel's block is updated and factored before any other work, up to a depth.
//! Otherwise a worker takes the job that is due first among its own blocks. A worker with no job
//! steals one within its NUMA node, and only then from another node.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::shape::{GRAIN, Shape};
use super::stage::{SMALLEST_TASK_FLOPS, Stage};

/// The rows of L that one task reads stay in the shared cache for its second pass.
const TALLEST_TASK: usize = 2016;
/// A panel that several workers factor needs them at each stage, so updates must end sooner.
const TALLEST_BESIDE_A_SHARED_PANEL: usize = TALLEST_TASK / 2;
/// The panels may get this many steps ahead of a worker's own updates. With no limit, every update ends
/// up as look-ahead, which the workers share, so each block keeps moving between their caches.
const LOOK_AHEAD_DEPTH: usize = 2;
/// With this many tasks each in a step, the workers finish the step at nearly the same time.
const TASKS_PER_EXTRA_WORKER: usize = 2;
/// A panel costs about two block updates. While each worker has more blocks than this to update in
/// a step, one worker hides the panel best, in its own cache.
const BLOCKS_THAT_HIDE_A_PANEL: usize = 3;
/// The updates of the last blocks are deferred, to fill the last steps. There is one such block for
/// this many workers.
const WORKERS_PER_DEFERRED_BLOCK: usize = 2;
/// Each deferred block falls this many steps behind the block before it.
const STEPS_BEHIND: usize = 2;

#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    /// Applies a panel's row swaps to the block, and solves for the block's rows of U.
    Solve { step: usize },
    /// The trailing update: subtracts `L * U` from the block's rows below U.
    Update { step: usize },
    /// Consecutive stages of the block's own panel.
    Panel { stages: Range<usize> },
}

#[derive(Clone, Debug)]
pub struct Task {
    pub block: usize,
    pub job: Job,
    /// Matrix rows for a solve or an update; rows from the top of the panel for a panel.
    pub rows: Range<usize>,
}

/// How far a block's current job has got.
struct Progress {
    job: Job,
    unclaimed: Range<usize>,
    task_rows: usize,
    running: usize,
}

impl Progress {
    /// A job cut into about `tasks` ranges of rows.
    fn new(job: Job, rows: Range<usize>, tasks: usize) -> Self {
        Self {
            job,
            task_rows: rows.len().div_ceil(tasks).next_multiple_of(GRAIN),
            unclaimed: rows,
            running: 0,
        }
    }
}

/// A job that has unclaimed rows. Jobs are ordered by their due step, and then from left to right.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ready {
    /// The step during which the job should run.
    due: usize,
    block: usize,
}

pub struct Schedule {
    shape: Shape,
    blocks: Vec<Progress>,
    /// The number of finished panels, and so the block of the next one.
    factored: usize,
    /// Blocks that need the panel now being factored.
    waiting: Vec<usize>,
    /// Whether the next panel's block has unclaimed rows, which go before all other work.
    look_ahead_ready: bool,
    /// For each worker, its jobs with unclaimed rows in the other blocks.
    ready: Vec<BinaryHeap<Reverse<Ready>>>,
    ready_count: usize,
    /// Each worker's NUMA node.
    nodes: Vec<usize>,
    /// The wake-ups that no idle worker has acted on yet.
    wake_ups: usize,
    flops_done: f64,
}

impl Schedule {
    pub fn new(shape: Shape, nodes: &[usize]) -> Self {
        let idle = |_| Progress::new(Job::Solve { step: 0 }, 0..0, 1);
        let mut schedule = Self {
            shape,
            blocks: (0..shape.blocks()).map(idle).collect(),
            factored: 0,
            waiting: (1..shape.blocks()).collect(),
            look_ahead_ready: false,
            ready: vec![BinaryHeap::new(); nodes.len()],
            ready_count: 0,
            nodes: nodes.to_vec(),
            wake_ups: 0,
            flops_done: 0.0,
        };
        schedule.release_stages(0);
        schedule
    }

    pub fn is_finished(&self) -> bool {
        self.factored == self.shape.blocks()
    }

    /// How many more idle workers to wake. Waking all of them for every task would keep the busy
    /// workers from the lock.
    pub fn workers_to_wake(&mut self) -> usize {
        let more = self.startable_tasks().saturating_sub(self.wake_ups);
        self.wake_ups += more;
        more
    }

    pub fn acknowledge_wake_up(&mut self) {
        self.wake_ups -= 1;
    }

    /// A lower bound on the tasks that could start now, which is 0 only if none can.
    fn startable_tasks(&self) -> usize {
        if !self.look_ahead_ready {
            return self.ready_count;
        }
        let progress = &self.blocks[self.factored];
        self.ready_count + progress.unclaimed.len().div_ceil(progress.task_rows)
    }

    pub fn share_done(&self) -> f64 {
        self.flops_done / self.shape.factor_flops()
    }

    pub fn claim(&mut self, worker: usize) -> Option<Task> {
        if self.look_ahead_ready && self.may_look_ahead(worker) {
            let task = self.cut_task(self.factored);
            self.look_ahead_ready = !self.blocks[task.block].unclaimed.is_empty();
            return Some(task);
        }
        let queue = if self.ready[worker].is_empty() {
            // Steals the job that is due first, from the same NUMA node if possible.
            let priority = |&other: &usize| {
                let is_near = self.nodes[other] == self.nodes[worker];
                self.ready[other].peek().map(|first| (is_near, first))
            };
            (0..self.workers()).max_by_key(priority)?
        } else {
            worker
        };
        let Reverse(Ready { block, .. }) = *self.ready[queue].peek()?;
        let task = self.cut_task(block);
        if self.blocks[block].unclaimed.is_empty() {
            self.ready[queue].pop();
            self.ready_count -= 1;
        }
        Some(task)
    }

    /// A panel that has begun is always helped, since its tasks may be waiting for each other.
    fn may_look_ahead(&self, worker: usize) -> bool {
        let has_begun = matches!(self.blocks[self.factored].job, Job::Panel { .. });
        let is_overdue =
            |Reverse(first): &Reverse<Ready>| first.due + LOOK_AHEAD_DEPTH < self.factored;
        has_begun || !self.ready[worker].peek().is_some_and(is_overdue)
    }

    pub fn complete(&mut self, task: &Task, worker: usize) {
        let block = task.block;
        if let Job::Update { .. } = task.job {
            self.flops_done += self.update_flops(block, task.rows.len()) as f64;
        }
        let progress = &mut self.blocks[block];
        progress.running -= 1;
        if progress.running > 0 || !progress.unclaimed.is_empty() {
            return;
        }
        let width = self.shape.columns(block).len();
        match task.job {
            Job::Solve { step } => self.release_update(step, block, worker),
            Job::Update { step } if step + 1 == block => self.release_stages(0),
            Job::Update { step } if step + 1 == self.factored => self.waiting.push(block),
            Job::Update { step } => self.release_solve(step + 1, block),
            Job::Panel { ref stages } if stages.end < Stage::count(width) => {
                self.release_stages(stages.end)
            }
            Job::Panel { .. } => self.advance_to_next_panel(),
        }
    }

    fn workers(&self) -> usize {
        self.ready.len()
    }

    fn update_flops(&self, block: usize, rows: usize) -> usize {
        2 * rows * self.shape.nb * self.shape.columns(block).len()
    }

    fn advance_to_next_panel(&mut self) {
        self.factored += 1;
        // If the next panel's block is behind, its queued job is now the most urgent.
        for queue in &mut self.ready {
            let before = queue.len();
            queue.retain(|Reverse(ready)| ready.block != self.factored);
            self.ready_count -= before - queue.len();
            self.look_ahead_ready |= before > queue.len();
        }
        while let Some(block) = self.waiting.pop() {
            self.release_solve(self.factored - 1, block);
        }
    }

    fn cut_task(&mut self, block: usize) -> Task {
        let progress = &mut self.blocks[block];
        let start = progress.unclaimed.start;
        progress.unclaimed.start = progress.unclaimed.end.min(start + progress.task_rows);
        progress.running += 1;
        Task {
            block,
            job: progress.job.clone(),
            rows: start..progress.unclaimed.start,
        }
    }

    fn release_solve(&mut self, step: usize, block: usize) {
        let rows = step * self.shape.nb..self.shape.n;
        self.blocks[block] = Progress::new(Job::Solve { step }, rows, 1);
        self.queue(step, block, Shape::owner(block, self.workers()));
    }

    /// Queues the update with the `worker` that did the solve, since it holds U packed. If the
    /// block lies in another NUMA node, the block's owner gets the update instead.
    fn release_update(&mut self, step: usize, block: usize, worker: usize) {
        let rows = (step + 1) * self.shape.nb..self.shape.n;
        let wanted = if block == self.factored {
            self.workers_for_panel()
        } else {
            let blocks_left = self.shape.blocks() - self.factored;
            (TASKS_PER_EXTRA_WORKER * (self.workers() - 1)).div_ceil(blocks_left)
        };
        let most = self.update_flops(block, rows.len()) / SMALLEST_TASK_FLOPS;
        let fewest = rows.len().div_ceil(self.tallest_task());
        let tasks = wanted.min(most).max(fewest);
        self.blocks[block] = Progress::new(Job::Update { step }, rows, tasks);
        let owner = Shape::owner(block, self.workers());
        let is_near = self.nodes[worker] == self.nodes[owner];
        self.queue(step, block, if is_near { worker } else { owner });
    }

    /// Releases stage `first` of the next panel. Consecutive stages that each need only one worker
    /// become one job.
    fn release_stages(&mut self, first: usize) {
        let columns = self.shape.columns(self.factored);
        let width = columns.len();
        let height = self.shape.n - columns.start;
        let workers = self.workers_for_panel();
        let tasks_in = |stage| Stage::at(stage, width).tasks(height, width, workers);
        let count = Stage::count(width);
        let next_shared = (first..count).find(|&stage| tasks_in(stage) > 1);
        let end = next_shared.unwrap_or(count).max(first + 1);
        let job = Job::Panel { stages: first..end };
        self.blocks[self.factored] = Progress::new(job, 0..height, tasks_in(first));
        self.look_ahead_ready = true;
    }

    fn tallest_task(&self) -> usize {
        if self.has_work_to_hide_a_panel(self.factored) {
            TALLEST_TASK
        } else {
            TALLEST_BESIDE_A_SHARED_PANEL
        }
    }

    fn workers_for_panel(&self) -> usize {
        let hidden = self.factored > 0 && self.has_work_to_hide_a_panel(self.factored);
        if hidden { 1 } else { self.workers() }
    }

    fn has_work_to_hide_a_panel(&self, step: usize) -> bool {
        self.shape.blocks() - step > BLOCKS_THAT_HIDE_A_PANEL * self.workers()
    }

    /// The step during which an update should run. The updates of one step share its L in the
    /// cache, so they run together. But the last steps have too few updates to hide their panel
    /// factorisations, so some earlier updates are deferred until then.
    fn due(&self, step: usize, block: usize) -> usize {
        if self.has_work_to_hide_a_panel(step) {
            return step;
        }
        let deferred_blocks = self.workers() / WORKERS_PER_DEFERRED_BLOCK;
        let deferred_before = (block + deferred_blocks).saturating_sub(self.shape.blocks());
        step + STEPS_BEHIND * deferred_before
    }

    fn queue(&mut self, step: usize, block: usize, worker: usize) {
        if block == self.factored {
            self.look_ahead_ready = true;
        } else {
            let due = self.due(step, block);
            self.ready[worker].push(Reverse(Ready { due, block }));
            self.ready_count += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks that `task` may start, given how many rows of its block have been updated in all.
    fn assert_inputs_are_whole(schedule: &Schedule, task: &Task, rows_updated: usize) {
        let Shape { n, nb } = schedule.shape;
        let rows_before = |step: usize| (1..=step).map(|done| n - done * nb).sum::<usize>();
        match task.job {
            Job::Solve { step } => {
                assert!(step < schedule.factored);
                assert_eq!(rows_updated, rows_before(step));
            }
            Job::Update { step } => assert!(rows_updated >= rows_before(step)),
            Job::Panel { .. } => assert_eq!(rows_updated, rows_before(task.block)),
        }
    }

    fn finish_in_random_order(shape: Shape, workers: usize, random: &mut fastrand::Rng) {
        let mut schedule = Schedule::new(
            shape,
            &Vec::from_iter((0..workers).map(|worker| worker / 16)),
        );
        let mut running: Vec<Task> = Vec::new();
        let mut rows_updated = vec![0; shape.blocks()];
        while !schedule.is_finished() {
            while running.len() < workers
                && let Some(task) = schedule.claim(random.usize(..workers))
            {
                assert_inputs_are_whole(&schedule, &task, rows_updated[task.block]);
                for other in running.iter().filter(|other| other.block == task.block) {
                    assert_eq!(other.job, task.job);
                    assert!(other.rows.end <= task.rows.start);
                }
                running.push(task);
            }
            let task = running.swap_remove(random.usize(..running.len()));
            if let Job::Update { .. } = task.job {
                rows_updated[task.block] += task.rows.len();
            }
            schedule.complete(&task, random.usize(..workers));
        }
        assert!(running.is_empty());
        assert_eq!(schedule.startable_tasks(), 0);
    }

    #[test]
    fn a_worker_steals_within_its_node_first() {
        let mut schedule = Schedule::new(Shape::new(400, 40), &[0, 0, 1, 1]);
        let mut owners = Vec::new();
        while schedule.factored == 0 || schedule.look_ahead_ready {
            let task = schedule.claim(3).unwrap();
            if schedule.factored == 0 {
                schedule.complete(&task, 3);
            }
        }
        while let Some(task) = schedule.claim(3) {
            owners.push(Shape::owner(task.block, 4));
        }
        assert_eq!(owners, [3, 3, 2, 2, 0, 1, 0, 1]);
    }

    #[test]
    fn the_panels_do_not_run_far_ahead_of_the_updates() {
        let mut schedule = Schedule::new(Shape::new(800, 40), &[0]);
        let mut deepest = 0;
        while let Some(task) = schedule.claim(0) {
            if let Job::Update { step } = task.job {
                let panels_ahead = schedule.factored - (step + 1);
                deepest = deepest.max(panels_ahead);
            }
            schedule.complete(&task, 0);
        }
        assert!(schedule.is_finished());
        assert_eq!(deepest, LOOK_AHEAD_DEPTH);
    }

    #[test]
    fn no_task_starts_before_its_inputs_are_whole() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..40 {
            let shape = Shape::new(random.usize(1..5000), random.usize(40..400));
            let workers = random.usize(1..70);
            finish_in_random_order(shape, workers, &mut random);
        }
    }
}
