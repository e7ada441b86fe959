//! Finds whether each huge page of a team's buffers is used by threads near the one that first touched
//! it. Linux places a page in that thread's NUMA node.
//!
//! It works as Linux's NUMA balancing does: it takes away access to a page, and notes which thread
//! faults on it. A sample is the next thread to use a small page that is chosen at random.

#![allow(unsafe_code, reason = "it protects pages and handles their faults")]

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use itertools::iproduct;
use libc::{PROT_NONE, PROT_READ, PROT_WRITE};

use super::buffer::HUGE_PAGE;
use super::team::Team;

const MOST_THREADS: usize = 64;
const SAMPLING_PERIOD: Duration = Duration::from_millis(1);
/// A page that is still unused after so many more samples is given up, since each splits a mapping.
const MOST_OPEN_SAMPLES: usize = 4096;
/// The table of pages is indexed by the low bits of their numbers, which span 2 TiB.
const TABLE_LEN: usize = 1 << 20;
/// A page's state is one of these, or its first thread.
const UNWATCHED: u8 = u8::MAX;
const UNTOUCHED: u8 = u8::MAX - 1;

static PAGES: LazyLock<Vec<AtomicU8>> =
    LazyLock::new(|| (0..TABLE_LEN).map(|_| UNWATCHED.into()).collect());
/// The samples, by the thread that first touched the page and then by the thread that used it.
static SAMPLES: [[AtomicU64; MOST_THREADS]; MOST_THREADS] =
    [const { [const { AtomicU64::new(0) }; MOST_THREADS] }; MOST_THREADS];
static WATCHED: Mutex<Vec<Range<usize>>> = Mutex::new(Vec::new());
static IS_SAMPLING: AtomicBool = AtomicBool::new(false);
static ONE_PROBE_AT_A_TIME: Mutex<()> = Mutex::new(());

thread_local!(static MEMBER: Cell<Option<u8>> = const { Cell::new(None) });

fn state_of(address: usize) -> &'static AtomicU8 {
    &PAGES[address / HUGE_PAGE % TABLE_LEN]
}

fn protect(addresses: &Range<usize>, access: libc::c_int) {
    // SAFETY: the pages are a live buffer's, and the handler gives back access on each fault.
    let status = unsafe { libc::mprotect(addresses.start as *mut _, addresses.len(), access) };
    assert_eq!(status, 0);
}

/// The page of so many `bytes` that holds an address.
fn page_round(address: usize, bytes: usize) -> Range<usize> {
    let start = address / bytes * bytes;
    start..start + bytes
}

fn small_page_round(address: usize) -> Range<usize> {
    // SAFETY: it only reads a setting.
    page_round(address, unsafe { libc::sysconf(libc::_SC_PAGESIZE) }
        as usize)
}

/// Watches a buffer's pages until it is dropped.
pub struct Watch(Range<usize>);

impl Watch {
    /// Watches only a buffer that a probed thread makes, and that is large enough to leave the caches.
    pub fn new(start: *const u8, bytes: usize) -> Option<Self> {
        if MEMBER.get().is_none() || bytes < HUGE_PAGE {
            return None;
        }
        let addresses = start.addr()..start.addr() + bytes.next_multiple_of(HUGE_PAGE);
        for page in addresses.clone().step_by(HUGE_PAGE) {
            state_of(page).store(UNTOUCHED, Relaxed);
        }
        protect(&addresses, PROT_NONE);
        WATCHED.lock().unwrap().push(addresses.clone());
        Some(Self(addresses))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        WATCHED.lock().unwrap().retain(|other| *other != self.0);
        for page in self.0.clone().step_by(HUGE_PAGE) {
            state_of(page).store(UNWATCHED, Relaxed);
        }
    }
}

extern "C" fn on_fault(signal: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel passes the fault's details.
    let address = unsafe { (*info).si_addr() }.addr();
    let user = MEMBER.get().unwrap_or(0);
    match state_of(address).compare_exchange(UNTOUCHED, user, Relaxed, Relaxed) {
        Ok(_) => protect(&page_round(address, HUGE_PAGE), PROT_READ | PROT_WRITE),
        // SAFETY: this is a real fault, which now happens again and ends the process.
        Err(UNWATCHED) => _ = unsafe { libc::signal(signal, libc::SIG_DFL) },
        Err(owner) => {
            if IS_SAMPLING.load(Relaxed) {
                SAMPLES[usize::from(owner)][usize::from(user)].fetch_add(1, Relaxed);
            }
            protect(&small_page_round(address), PROT_READ | PROT_WRITE);
        }
    }
}

/// Runs `program` on the team's leader, and returns what [`sample`] found within it. No buffer that
/// `program` makes may outlive it.
pub fn probe(team: &Team, program: impl FnOnce() + Send) -> Samples {
    let _alone = ONE_PROBE_AT_A_TIME.lock().unwrap();
    assert!(team.size() <= MOST_THREADS);
    LazyLock::force(&PAGES);
    // SAFETY: all zeros is a valid action, and the handler takes no lock and allocates nothing.
    let usual_action = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        let mut usual_action = action;
        action.sa_sigaction = on_fault as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGSEGV, &action, &mut usual_action);
        usual_action
    };
    team.each(|member| MEMBER.set(Some(member.index as u8)));
    team.lead(program);
    team.each(|_| MEMBER.set(None));
    // SAFETY: it is the action from before.
    unsafe { libc::sigaction(libc::SIGSEGV, &usual_action, std::ptr::null_mut()) };
    let take_row = |row: &[AtomicU64; _]| row.each_ref().map(|count| count.swap(0, Relaxed));
    Samples(SAMPLES.iter().map(take_row).collect())
}

/// Samples the use of the pages during `work`, but only while [`count_samples`] has said so.
pub fn sample(work: impl FnOnce()) {
    std::thread::scope(|scope| {
        // The sampler stops when the sender is dropped, which a panic in `work` does too.
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            let mut random = fastrand::Rng::with_seed(1);
            let mut open = VecDeque::new();
            while ended.recv_timeout(SAMPLING_PERIOD) == Err(RecvTimeoutError::Timeout) {
                if IS_SAMPLING.load(Relaxed) {
                    open_a_sample(&mut open, &mut random);
                }
            }
        });
        work();
    });
}

/// Protects a random small page, and adds its address to the `open` samples.
fn open_a_sample(open: &mut VecDeque<usize>, random: &mut fastrand::Rng) {
    let watched = WATCHED.lock().unwrap();
    let huge_pages = watched
        .iter()
        .flat_map(|buffer| buffer.clone().step_by(HUGE_PAGE));
    let touched = huge_pages.filter(|&page| state_of(page).load(Relaxed) != UNTOUCHED);
    if let Some(huge_page) = random.choice(Vec::from_iter(touched)) {
        let address = huge_page + random.usize(..HUGE_PAGE);
        protect(&small_page_round(address), PROT_NONE);
        open.push_back(address);
    }
    if open.len() > MOST_OPEN_SAMPLES {
        let is_watched = |address: &usize| watched.iter().any(|buffer| buffer.contains(address));
        if let Some(oldest) = open.pop_front().filter(is_watched) {
            protect(&small_page_round(oldest), PROT_READ | PROT_WRITE);
        }
    }
}

/// Starts or stops counting.
pub fn count_samples(is_on: bool) {
    IS_SAMPLING.store(is_on, Relaxed);
}

/// Counts by the thread that first touched the page, and then by the thread that used it.
pub struct Samples(Vec<[u64; MOST_THREADS]>);

impl Samples {
    /// The share of the samples that are local, if each NUMA node has so many consecutive threads.
    pub fn local_share(&self, threads_in_a_node: usize) -> f64 {
        let mut local = 0;
        for (owner, user) in iproduct!(0..MOST_THREADS, 0..MOST_THREADS) {
            if owner / threads_in_a_node == user / threads_in_a_node {
                local += self.0[owner][user];
            }
        }
        local as f64 / self.0.iter().flatten().sum::<u64>() as f64
    }
}

mod tests {
    use super::*;
    use crate::parallel::Buffer;

    #[test]
    fn pages_are_local_to_the_thread_that_first_touched_them() {
        let team = Team::of(4);
        let local_shares = |make: fn(&Team) -> anyhow::Result<Buffer<u8>>| {
            let samples = probe(&team, || {
                let mut buffer = make(&team).unwrap();
                count_samples(true);
                let mut random = fastrand::Rng::with_seed(2);
                for _ in 0..200 {
                    open_a_sample(&mut VecDeque::new(), &mut random);
                }
                team.each_share(&mut buffer, 1, |_, own| own.fill(1));
                count_samples(false);
            });
            [1, 2].map(|threads_in_a_node| samples.local_share(threads_in_a_node))
        };
        assert_eq!(
            local_shares(|team| Buffer::touched_by(team, HUGE_PAGE)),
            [1.0, 1.0]
        );
        let [of_four_nodes, of_two] = local_shares(|_| Buffer::touched(4 * HUGE_PAGE));
        assert!((of_four_nodes - 0.25).abs() < 0.1, "{of_four_nodes}");
        assert!((of_two - 0.5).abs() < 0.1, "{of_two}");
    }
}
