//! Counts the work of a team that has more threads than the machine has cores, and predicts its time
//! on a core each.
//!
//! Work is a thread's own CPU time outside its waits. Each thread also has a virtual clock, which
//! its work advances. A wait for a [`super::Counter`] moves that clock up to the virtual time at
//! which the count was reached. So barriers and pipelines cost what they leave idle, and nothing else.
//!
//! The slowest of many short times is mostly noise. So an execution can be repeated, and the clocks
//! then take the least time that each stretch of work between two signals or waits has had. Where
//! even that is too coarse, a program can be [`counted`] in units of its own.

use std::cell::Cell;
use std::fmt;
use std::sync::{Condvar, Mutex, MutexGuard};

use itertools::Itertools;

use super::team::{Member, Team};

/// All times are in nanoseconds.
pub struct Ledger {
    /// Reads the calling thread's CPU time.
    cpu_time: fn() -> u64,
    /// What each time would hold if the thread did nothing between its two readings.
    cost_of_reading: u64,
    /// What a thread is charged for raising a counter, beyond the time that it takes here.
    cost_of_signal: u64,
    accounts: Vec<Mutex<Account>>,
    /// Threads sleep on these for their turn, since waking to look would slow the one that works.
    turn: Mutex<()>,
    turn_may_pass: Condvar,
}

#[derive(Default)]
struct Account {
    /// The CPU time at which the thread last went back to work, if it is working.
    resumed: Option<u64>,
    /// The work in the present stretch, which is not yet on the clock.
    uncharged: u64,
    /// The least time so far of each stretch of an execution.
    least_times: Vec<u64>,
    stretches_done: usize,
    /// All the work, at the times that it really took.
    measured: u64,
    clock: u64,
    work_since_barrier: u64,
    /// The work before each barrier.
    phases: Vec<u64>,
    /// The work outside any job, which only the leader has.
    serial: u64,
    is_in_job: bool,
    /// Whether the thread may yet take a task before the next barrier.
    is_competing: bool,
    signals: u64,
}

/// The totals since the ledger was made.
#[derive(Clone)]
pub struct Totals {
    /// The leader's virtual clock.
    pub predicted: u64,
    pub work: u64,
    /// The work with its noise.
    pub measured: u64,
    /// The sum, over the phases between barriers, of the busiest thread's work.
    pub busiest: u64,
    /// Each thread's work in jobs.
    pub by_thread: Vec<u64>,
    pub serial: u64,
    pub barriers: u64,
    /// The writes to counters and queues that other threads read, with those of the barriers.
    pub signals: u64,
}

/// How a large team compares with a small one.
pub struct Prediction {
    pub work: f64,
    pub efficiency: f64,
}

impl fmt::Display for Prediction {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:4.2} {:9.0}%", self.work, 100.0 * self.efficiency)
    }
}

thread_local!(static COUNTED: Cell<u64> = const { Cell::new(0) });

/// Charges the calling thread, within [`counted`].
pub fn count_work(amount: usize) {
    COUNTED.set(COUNTED.get() + amount as u64);
}

/// The totals of a `program` whose only work is its signals and what it gives to [`count_work`].
pub fn counted(
    threads: usize,
    cost_of_signal: usize,
    program: impl FnOnce(&Team) + Send,
) -> Totals {
    let mut team = Team::of(threads);
    team.ledger = Some(Ledger {
        cost_of_signal: cost_of_signal as u64,
        ..Ledger::new(threads, || COUNTED.get())
    });
    let ledger = team.ledger.as_ref().unwrap();
    team.lead(|| {
        let before = ledger.totals();
        program(&team);
        ledger.totals().since(&before)
    })
}

impl Totals {
    pub fn against(&self, few_threads: &Self) -> Prediction {
        let least_work = few_threads.work as f64;
        let cores_time = self.by_thread.len() as u64 * self.predicted;
        Prediction {
            work: self.work as f64 / least_work,
            efficiency: least_work / cores_time as f64,
        }
    }

    pub fn since(&self, earlier: &Self) -> Self {
        let by_thread = self.by_thread.iter().zip(&earlier.by_thread);
        Self {
            by_thread: by_thread.map(|(now, then)| now - then).collect(),
            predicted: self.predicted - earlier.predicted,
            work: self.work - earlier.work,
            measured: self.measured - earlier.measured,
            busiest: self.busiest - earlier.busiest,
            serial: self.serial - earlier.serial,
            barriers: self.barriers - earlier.barriers,
            signals: self.signals - earlier.signals,
        }
    }
}

/// A thread's CPU time takes a system call to read, which can be as long as the work between two signals.
fn cost_of_reading(cpu_time: fn() -> u64) -> u64 {
    const READINGS: usize = 10_000;
    let readings = (0..READINGS).map(|_| cpu_time()).collect_vec();
    let gaps = readings.windows(2).map(|pair| pair[1] - pair[0]);
    gaps.sorted().nth(READINGS / 2).unwrap()
}

impl Ledger {
    pub fn new(threads: usize, cpu_time: fn() -> u64) -> Self {
        let accounts = (0..threads).map(|_| Mutex::default()).collect();
        Self {
            cpu_time,
            cost_of_reading: cost_of_reading(cpu_time),
            cost_of_signal: 0,
            accounts,
            turn: Mutex::default(),
            turn_may_pass: Condvar::new(),
        }
    }

    fn account(&self, thread: usize) -> MutexGuard<'_, Account> {
        self.accounts[thread].lock().unwrap()
    }

    /// The thread stops working.
    pub fn pause(&self, thread: usize) {
        let now = (self.cpu_time)();
        let mut account = self.account(thread);
        let elapsed = account.resumed.take().map_or(0, |resumed| now - resumed);
        account.uncharged += elapsed.saturating_sub(self.cost_of_reading);
    }

    /// The thread stops at a point that every execution has, and is charged for the stretch before it.
    fn charge(&self, thread: usize) {
        self.pause(thread);
        let account = &mut *self.account(thread);
        let measured = std::mem::take(&mut account.uncharged);
        account.measured += measured;
        if account.stretches_done == account.least_times.len() {
            account.least_times.push(measured);
        }
        let least = &mut account.least_times[account.stretches_done];
        *least = measured.min(*least);
        let work = *least;
        account.stretches_done += 1;
        account.clock += work;
        if account.is_in_job {
            account.work_since_barrier += work;
        } else {
            account.serial += work;
        }
    }

    pub fn resume(&self, thread: usize) {
        self.account(thread).resumed = Some((self.cpu_time)());
    }

    /// The leader calls this after work that will not be repeated.
    pub fn forget_times(&self) {
        for thread in 0..self.accounts.len() {
            self.account(thread).least_times.clear();
        }
        self.begin_execution();
    }

    /// The leader calls this before each execution, if all give each thread the same work.
    pub fn begin_execution(&self) {
        for thread in 0..self.accounts.len() {
            self.account(thread).stretches_done = 0;
        }
    }

    /// The leader calls this before it starts a job.
    pub fn fork(&self) {
        self.charge(0);
        let start = self.account(0).clock;
        for thread in 0..self.accounts.len() {
            let mut account = self.account(thread);
            account.clock = start;
            account.is_in_job = true;
            account.is_competing = true;
        }
    }

    /// The leader calls this when the job has ended.
    pub fn join(&self) {
        self.account(0).is_in_job = false;
        self.resume(0);
    }

    /// The thread has come to a barrier, and has been charged.
    pub fn end_phase(&self, thread: usize) {
        let mut account = self.account(thread);
        let work = std::mem::take(&mut account.work_since_barrier);
        account.phases.push(work);
        account.is_competing = false;
        drop(account);
        self.pause(thread);
        drop(self.offer_turn());
        self.resume(thread);
    }

    fn offer_turn(&self) -> MutexGuard<'_, ()> {
        let turn = self.turn.lock().unwrap();
        self.turn_may_pass.notify_all();
        turn
    }

    /// Waits until no other thread would come for a task sooner, if each had a core.
    pub fn wait_for_turn(&self, member: Member) {
        let place_of = |thread: usize| {
            let account = self.account(thread);
            account.is_competing.then_some((account.clock, thread))
        };
        let mut account = self.account(member.index);
        account.signals += 1;
        // Another execution may give this thread other tasks, so its times say nothing of these.
        let stretches_done = account.stretches_done;
        account.least_times.truncate(stretches_done);
        drop(account);
        self.charge(member.index);
        let first = || (0..self.accounts.len()).filter_map(place_of).min();
        let must_wait = |_: &mut ()| first() != place_of(member.index);
        drop(self.turn_may_pass.wait_while(self.offer_turn(), must_wait));
        self.resume(member.index);
    }

    /// The leader calls this between jobs.
    pub fn totals(&self) -> Totals {
        self.charge(0);
        let threads = 0..self.accounts.len();
        let accounts = threads.map(|thread| self.account(thread)).collect_vec();
        let leader = &accounts[0];
        let mut totals = Totals {
            predicted: leader.clock,
            work: leader.serial,
            measured: accounts.iter().map(|account| account.measured).sum(),
            busiest: 0,
            by_thread: accounts.iter().map(|own| own.phases.iter().sum()).collect(),
            serial: leader.serial,
            barriers: leader.phases.len() as u64,
            signals: accounts.iter().map(|account| account.signals).sum(),
        };
        for phase in 0..leader.phases.len() {
            let of_each = accounts.iter().map(|account| account.phases[phase]);
            totals.work += of_each.clone().sum::<u64>();
            totals.busiest += of_each.max().unwrap_or(0);
        }
        drop(accounts);
        self.resume(0);
        totals
    }
}

/// The virtual time at which a counter reached each count. It stays empty for a team with no ledger.
#[derive(Default)]
pub struct History(Mutex<Vec<u64>>);

impl History {
    pub fn note_rise(&self, member: Member) {
        let Some(ledger) = member.ledger() else {
            return;
        };
        ledger.account(member.index).uncharged += ledger.cost_of_signal;
        ledger.charge(member.index);
        ledger.account(member.index).signals += 1;
        let clock = ledger.account(member.index).clock;
        let mut times = self.0.lock().unwrap();
        let latest = times.last().map_or(clock, |&latest| latest.max(clock));
        times.push(latest);
        drop(times);
        ledger.resume(member.index);
    }

    pub fn note_wait(&self, count: usize, member: Member) {
        let Some(ledger) = member.ledger().filter(|_| count > 0) else {
            return;
        };
        ledger.charge(member.index);
        let reached = self.0.lock().unwrap()[count - 1];
        let mut account = ledger.account(member.index);
        account.clock = account.clock.max(reached);
        drop(account);
        ledger.resume(member.index);
    }

    pub fn clear(&self) {
        self.0.lock().unwrap().clear();
    }
}

mod tests {
    use super::*;
    use crate::parallel::{Counter, Queue};

    #[test]
    fn a_phase_takes_as_long_as_its_busiest_thread_and_serial_work_adds() {
        let totals = counted(3, 0, |team| {
            count_work(7);
            team.each(|member| {
                count_work([10, 20, 30][member.index]);
                member.barrier();
                count_work([5, 1, 1][member.index]);
            });
        });
        assert_eq!((totals.work, totals.serial), (74, 7));
        assert_eq!((totals.busiest, totals.predicted), (35, 42));
        assert_eq!(totals.by_thread, [15, 21, 31]);
        assert_eq!((totals.barriers, totals.signals), (2, 6));
    }

    #[test]
    fn a_barrier_waits_for_the_busiest_thread_of_any_group() {
        let totals = counted(19, 0, |team| {
            team.each(|member| {
                for busiest in [3, 12, 18] {
                    count_work(if member.index == busiest { 10 } else { 1 });
                    member.barrier();
                }
            });
        });
        assert_eq!((totals.busiest, totals.predicted), (30, 30));
    }

    #[test]
    fn a_repeated_execution_takes_the_least_time_of_each_stretch() {
        let totals = counted(2, 0, |team| {
            team.ledger.as_ref().unwrap().forget_times();
            for amounts in [[10, 50], [40, 10]] {
                team.ledger.as_ref().unwrap().begin_execution();
                team.each(|member| count_work(amounts[member.index]));
            }
        });
        assert_eq!((totals.measured, totals.work), (110, 80));
        assert_eq!(totals.predicted, 50 + 10);
    }

    #[test]
    fn reading_the_clock_is_not_work() {
        let ledger = Ledger::new(1, || COUNTED.replace(COUNTED.get() + 5));
        ledger.resume(0);
        count_work(7);
        assert_eq!(ledger.totals().work, 7);
    }

    #[test]
    fn a_pipeline_takes_time_to_fill() {
        let counters: [Counter; 4] = Default::default();
        let totals = counted(4, 0, |team| {
            team.each(|member| {
                for item in 1..=10 {
                    if let Some(leader) = counters[..member.index].last() {
                        leader.wait_for(item, member);
                    }
                    count_work(1);
                    counters[member.index].add_alone(member);
                }
            });
        });
        assert_eq!((totals.busiest, totals.predicted), (10, 13));
    }

    #[test]
    fn tasks_go_to_the_thread_that_would_be_free_first() {
        let totals = counted(3, 0, |team| {
            let queue = Queue::new(vec![9, 1, 4, 4, 4, 4], 3);
            team.each(|member| {
                while let Some(amount) = queue.take(member) {
                    count_work(amount);
                }
            });
        });
        assert_eq!((totals.work, totals.predicted), (26, 9));
    }
}
