//! Helpers for the tests of each benchmark.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{Clock, Context, Timer, Workload};
use crate::parallel::{Ranks, Team, on_ranks};

/// The sizes of job on which every algorithm across ranks is tested.
pub const RANK_COUNTS: [usize; 5] = [1, 2, 3, 4, 6];

/// Runs `test` on the leader of a team of `threads`.
pub fn with_context<R: Send>(threads: usize, test: impl FnOnce(Context) -> R + Send) -> R {
    with_ranks(None, threads, test)
}

/// Runs `test` on each of `size` ranks, and returns their results in order of rank.
pub fn across_ranks<R: Send>(
    size: usize,
    threads: usize,
    test: impl Fn(Context) -> R + Sync,
) -> Vec<R> {
    on_ranks(size, |ranks| with_ranks(Some(ranks), threads, &test))
}

fn with_ranks<R: Send>(
    ranks: Option<&dyn Ranks>,
    threads: usize,
    test: impl FnOnce(Context) -> R + Send,
) -> R {
    let team = Team::of(threads);
    let machine = crate::machine::unmeasured();
    let folder = tempfile::tempdir().unwrap();
    team.lead(|| {
        test(Context {
            is_each_node: false,
            team: &team,
            machine: &machine,
            ranks,
            folder: folder.path(),
            progress: &|_| (),
        })
    })
}

/// Each metric's name and value for one execution, on a clock that gains a second at each reading.
/// A rate is then the amount of work that is credited.
pub fn figures(workload: anyhow::Result<impl Workload>) -> Vec<(&'static str, f64)> {
    let readings = AtomicU32::new(0);
    let clock = Clock(Box::new(move || readings.fetch_add(1, Relaxed).into()));
    let mut timer = Timer::new(&clock);
    let mut workload = workload.unwrap();
    workload.run(1, &mut timer).unwrap();
    assert_eq!(workload.verify().fault, None);

    let mut figures = Vec::new();
    for metric in workload.describe().metrics {
        let value = metric.value(&timer.sample, 1);
        // Leaked, so that a test can compare it with a literal.
        figures.push((&*metric.name.leak(), value));
    }
    figures
}

/// Runs a workload, and shows that its verifier accepts the answer unless `corrupt` spoils it.
pub fn assert_rejects<W: Workload>(workload: anyhow::Result<W>, corrupt: impl FnOnce(&mut W)) {
    let mut workload = workload.unwrap();
    let clock = Clock::wall();
    workload.run(1, &mut Timer::new(&clock)).unwrap();
    assert_eq!(workload.verify().fault, None);

    workload.run(2, &mut Timer::new(&clock)).unwrap();
    corrupt(&mut workload);
    let fault = workload.verify().fault;
    assert!(fault.is_some(), "a corrupted answer passed");
}
