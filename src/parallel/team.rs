//! A rayon pool whose threads are pinned and work in step.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Context;
use crossbeam_utils::CachePadded;

use super::barrier::Barrier;
#[cfg(test)]
use super::ledger::Ledger;
use super::tracer::{Phase, Tracer, UNNAMED, WAIT};
use crate::machine::affinity;
use crate::model::units::counted;

/// Waking a sleeping thread costs tens of microseconds, so a waiter stays awake for this long.
const BUSY_WAIT: Duration = Duration::from_millis(20);
/// After [`BUSY_WAIT`], a waiter sleeps this long between checks.
const SLEEP: Duration = Duration::from_micros(100);
/// These spins take about as long as a system call.
const SPINS_BEFORE_YIELDING: usize = 256;
/// A main thread's usual stack, since other libraries' solvers run on these threads.
const STACK_BYTES: usize = 8 << 20;

pub struct Team {
    pool: rayon::ThreadPool,
    size: usize,
    /// The NUMA node of each member.
    numa_nodes: Vec<usize>,
    /// How often a waiter spins before it yields. It is 0 if threads share a CPU.
    spins: usize,
    barrier: Barrier,
    /// Set when a member panics, so that the others stop waiting for it.
    broken: AtomicBool,
    /// Set during [`Self::each`]. Two jobs at once would release each other's barriers.
    busy: CachePadded<AtomicBool>,
    pub tracer: Option<Tracer>,
    #[cfg(test)]
    pub ledger: Option<Ledger>,
}

/// One thread's place in a job.
///
/// Only the members of the running job can arrive at its barriers. Unsafe code may rely on that, as
/// long as it keeps its `Member` from code that it does not trust.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub index: usize,
    /// The number of members in the job: the whole team, or one in [`Team::alone`].
    count: usize,
    team: &'a Team,
}

/// Part `index` of `0..len` cut into `parts` that differ in length by at most one.
pub fn share(len: usize, index: usize, parts: usize) -> Range<usize> {
    let start = |index: usize| index * (len / parts) + index.min(len % parts);
    start(index)..start(index + 1)
}

impl Team {
    /// One thread for each entry of `cpus`, pinned there.
    pub fn pinned(cpus: &[usize]) -> anyhow::Result<Self> {
        let size = cpus.len();
        let shares_a_cpu = cpus[1..].contains(&cpus[0]);
        let spins = if shares_a_cpu {
            0
        } else {
            SPINS_BEFORE_YIELDING
        };
        let cpus = cpus.to_vec();
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(size)
            .stack_size(STACK_BYTES)
            .thread_name(|index| format!("rmax-{index}"))
            .start_handler(move |index| affinity::confine_this_thread(&cpus[index..=index]))
            .build()
            .with_context(|| {
                let threads = counted(size, "thread");
                format!("cannot start {threads}; use fewer, or raise `ulimit -u` or `ulimit -v`")
            })?;
        Ok(Self {
            pool,
            size,
            numa_nodes: vec![0; size],
            spins,
            barrier: Barrier::new(size),
            broken: AtomicBool::new(false),
            busy: CachePadded::default(),
            tracer: None,
            #[cfg(test)]
            ledger: None,
        })
    }

    #[cfg(test)]
    pub fn of(threads: usize) -> Self {
        let cpus: Vec<_> = affinity::allowed_cpus()
            .into_iter()
            .cycle()
            .take(threads)
            .collect();
        Self::pinned(&cpus).unwrap()
    }

    /// Says in which NUMA node each member is. Otherwise they are taken to be in one.
    pub fn in_numa_nodes(mut self, nodes: impl IntoIterator<Item = usize>) -> Self {
        self.numa_nodes = nodes.into_iter().collect();
        assert_eq!(self.numa_nodes.len(), self.size);
        self
    }

    pub fn numa_nodes(&self) -> &[usize] {
        &self.numa_nodes
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The time of one barrier, which shows how far apart the cores are. `None` for one thread, or
    /// for threads that share a CPU.
    pub fn barrier_seconds(&self) -> Option<f64> {
        const TRIES: usize = 5;
        const BARRIERS: u32 = 100;
        let best_try = |member: Member| {
            let time_of_one = |_| {
                let began = Instant::now();
                (0..BARRIERS).for_each(|_| member.barrier());
                began.elapsed().as_secs_f64() / f64::from(BARRIERS)
            };
            (0..TRIES).map(time_of_one).fold(f64::INFINITY, f64::min)
        };
        (self.size > 1 && self.spins > 0).then(|| self.each(best_try)[0])
    }

    /// Runs a small `job` on the calling thread, as a team of one. It is traced as member 0.
    pub fn alone<R>(&self, job: impl FnOnce(Member) -> R) -> R {
        let member = Member {
            index: 0,
            count: 1,
            team: self,
        };
        member.enter(UNNAMED);
        let result = job(member);
        member.switch_phase(None);
        result
    }

    /// Runs `job` on the first member's thread. From there, [`Self::each`] need not wake an outside
    /// thread, and rayon's own parallel calls use this team.
    pub fn lead<R: Send>(&self, job: impl FnOnce() -> R + Send) -> R {
        let job = Mutex::new(Some(job));
        let mut results = self.pool.broadcast(|thread| {
            if thread.index() > 0 {
                return None;
            }
            let job = job.lock().unwrap().take()?;
            Some(job())
        });
        results
            .swap_remove(0)
            .expect("the first thread ran the job")
    }

    /// Runs `job` on every member at once. Panics if the team is already running a job.
    pub fn each<R: Send>(&self, job: impl Fn(Member) -> R + Sync) -> Vec<R> {
        if self.size == 1 && self.pool.current_thread_index().is_some() {
            return vec![self.alone(job)];
        }
        let _running = RunningJob::start(self);
        #[cfg(test)]
        self.ledger.as_ref().inspect(|ledger| ledger.fork());
        self.pool.broadcast(|thread| {
            let member = Member {
                index: thread.index(),
                count: self.size,
                team: self,
            };
            let _guard = BreakOnPanic(self);
            member.enter(UNNAMED);
            #[cfg(test)]
            member
                .ledger()
                .inspect(|ledger| ledger.resume(member.index));
            let result = job(member);
            // Finishing together keeps an early member from falling asleep inside rayon.
            member.barrier();
            member.switch_phase(None);
            result
        })
    }

    /// Runs `job` on every member, handing each one item of its own.
    pub fn each_with<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        job: impl Fn(Member, T) -> R + Sync,
    ) -> Vec<R> {
        let items: Vec<_> = items
            .into_iter()
            .map(|item| Mutex::new(Some(item)))
            .collect();
        assert_eq!(items.len(), self.size, "one item for each member");
        self.each(|member| {
            let item = items[member.index].lock().unwrap().take();
            job(member, item.expect("each item is taken once"))
        })
    }

    /// Deals the items to the members in turn, and runs `job` on each. The results keep their order.
    pub fn deal<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        job: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        let mut by_member: Vec<Vec<T>> = (0..self.size).map(|_| Vec::new()).collect();
        let mut count = 0;
        for item in items {
            by_member[count % self.size].push(item);
            count += 1;
        }
        let mut results = self.each_with(by_member, |_, own| {
            Vec::from_iter(own.into_iter().map(&job)).into_iter()
        });
        let in_order = (0..count).filter_map(|index| results[index % self.size].next());
        in_order.collect()
    }

    /// Gives every member its [`share`] of the rows of `data`, with the index of its first row.
    pub fn each_share<T: Send, R: Send>(
        &self,
        mut data: &mut [T],
        row_len: usize,
        job: impl Fn(usize, &mut [T]) -> R + Sync,
    ) -> Vec<R> {
        let rows = data.len().div_ceil(row_len);
        let mut shares = Vec::with_capacity(self.size);
        for index in 0..self.size {
            let own_rows = share(rows, index, self.size);
            // The last row may be short.
            let len = (own_rows.len() * row_len).min(data.len());
            let (own, rest) = data.split_at_mut(len);
            shares.push((own_rows.start, own));
            data = rest;
        }
        self.each_with(shares, |_, (first_row, rows)| job(first_row, rows))
    }
}

impl Member<'_> {
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether the job leaves out some of the team, and so must not touch the team's barrier.
    fn is_detached(&self) -> bool {
        self.count < self.team.size
    }

    #[cfg(test)]
    pub fn ledger(&self) -> Option<&Ledger> {
        self.team.ledger.as_ref()
    }

    /// Names what this member does from now on, for `--trace`.
    #[inline]
    pub fn enter(&self, phase: Phase) {
        self.switch_phase(Some(phase));
    }

    #[inline]
    fn switch_phase(&self, next: Option<Phase>) -> Option<Phase> {
        self.team.tracer.as_ref()?.switch(self.index, next)
    }

    /// This member's part of `0..len`.
    pub fn share(&self, len: usize) -> Range<usize> {
        share(len, self.index, self.count())
    }

    /// Returns when every member has called it.
    pub fn barrier(&self) {
        if !self.is_detached() {
            self.team.barrier.wait(*self);
        }
    }

    /// A barrier that gives every member the same sum of all their terms.
    pub fn sum(&self, term: f64) -> f64 {
        if self.is_detached() {
            return term;
        }
        self.team.barrier.sum(term, *self)
    }

    /// Spins, then yields, then naps, until another member makes `ready` true.
    pub fn wait_until(&self, ready: impl Fn() -> bool) {
        if !ready() {
            let interrupted = self.switch_phase(Some(WAIT));
            #[cfg(test)]
            self.ledger().inspect(|ledger| ledger.pause(self.index));
            self.keep_waiting(ready);
            #[cfg(test)]
            self.ledger().inspect(|ledger| ledger.resume(self.index));
            self.switch_phase(interrupted);
        }
    }

    fn keep_waiting(&self, ready: impl Fn() -> bool) {
        for _ in 0..self.team.spins {
            if ready() {
                return;
            }
            std::hint::spin_loop();
        }
        let since = Instant::now();
        while !ready() {
            if self.team.broken.load(Ordering::Relaxed) {
                std::panic::resume_unwind(Box::new("another thread of the team panicked"));
            }
            if since.elapsed() < BUSY_WAIT {
                std::thread::yield_now();
            } else {
                std::thread::sleep(SLEEP);
            }
        }
    }
}

/// Reserves the team's barrier for one job.
struct RunningJob<'a>(&'a Team);

impl<'a> RunningJob<'a> {
    fn start(team: &'a Team) -> Self {
        let was_busy = team.busy.swap(true, Ordering::Acquire);
        assert!(!was_busy, "a team runs one job at a time");
        Self(team)
    }
}

impl Drop for RunningJob<'_> {
    fn drop(&mut self) {
        let team = self.0;
        // Arrivals left over from a panic would open the next job's first barrier early.
        if std::thread::panicking() {
            team.barrier.reset();
            team.broken.store(false, Ordering::Relaxed);
        }
        #[cfg(test)]
        team.ledger.as_ref().inspect(|ledger| ledger.join());
        team.busy.store(false, Ordering::Release);
    }
}

struct BreakOnPanic<'a>(&'a Team);

impl Drop for BreakOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.broken.store(true, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use super::*;

    #[test]
    fn shares_tile_the_range() {
        for (len, parts) in [(0, 3), (2, 5), (10, 3), (12, 4)] {
            let joined: Vec<_> = (0..parts)
                .flat_map(|index| share(len, index, parts))
                .collect();
            assert_eq!(joined, (0..len).collect::<Vec<_>>());
        }
    }

    fn assert_barriers_hold(team: &Team, before_each_round: impl Fn() + Sync) {
        let arrivals = AtomicUsize::new(0);
        team.each(|member| {
            for round in 1..=50 {
                before_each_round();
                arrivals.fetch_add(1, Ordering::Relaxed);
                member.barrier();
                assert_eq!(arrivals.load(Ordering::Relaxed), team.size() * round);
                member.barrier();
            }
        });
    }

    #[test]
    fn nobody_passes_a_barrier_early() {
        for threads in [5, 9, 19] {
            assert_barriers_hold(&Team::of(threads), || {});
        }
    }

    #[test]
    fn a_job_run_alone_is_a_team_of_one() {
        let team = Team::of(3);
        team.alone(|member| {
            assert_eq!(member.share(7), 0..7);
            assert_eq!(member.sum(2.5), 2.5);
            member.barrier();
        });
        assert_eq!(team.barrier.arrivals(), 0);
        assert_barriers_hold(&team, || team.alone(|member| member.barrier()));
    }

    #[test]
    #[should_panic(expected = "one job at a time")]
    fn a_job_cannot_start_another_on_its_own_team() {
        let team = Team::of(2);
        team.each(|_| team.each(|inner| inner.barrier()));
    }

    #[test]
    fn barriers_hold_in_the_job_after_a_panic() {
        let team = Team::of(11);
        let failing_job = || team.each(|member| assert_ne!(member.index, 1));
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(failing_job));
        assert!(outcome.is_err());
        assert_barriers_hold(&team, || {});
    }

    #[test]
    fn every_member_gets_every_sum() {
        for threads in [4, 9, 19] {
            let sum_of_indices: usize = (0..threads).sum();
            Team::of(threads).each(|member| {
                for round in 0..50 {
                    let term = (round * 10 + member.index) as f64;
                    let expected = round * 10 * threads + sum_of_indices;
                    assert_eq!(member.sum(term), expected as f64);
                    if round % 3 == 0 {
                        member.barrier();
                    }
                }
            });
        }
    }

    #[test]
    fn each_share_covers_a_ragged_last_row() {
        let mut data = [0; 11];
        let team = Team::of(3);
        team.lead(|| team.each_share(&mut data, 3, |first_row, rows| rows.fill(first_row)));
        assert_eq!(data, [0, 0, 0, 0, 0, 0, 2, 2, 2, 3, 3]);
    }

    #[test]
    #[should_panic]
    fn a_panic_ends_the_job_instead_of_hanging_it() {
        Team::of(3).each(|member| assert_ne!(member.index, 1));
    }
}
