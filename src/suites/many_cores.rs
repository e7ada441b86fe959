//! Runs the main benchmarks on 64 threads, whatever the machine has, and predicts their efficiency on
//! as many cores from a [`Ledger`] of their work. It also finds how well their pages are placed.
//!
//! For the table in the manual: `cargo test --release --lib many_cores -- --ignored --nocapture --test-threads 1`.
//! `RMAX_ONLY` may hold a part of the names of the benchmarks to run.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rustix::time::{ClockId, clock_gettime};
use serde_json::json;

use crate::benchmark::{Benchmark, Clock, Context, Timer};
use crate::machine;
use crate::model::Values;
use crate::parallel::ledger::{Ledger, Totals};
use crate::parallel::{Team, placement};

const MANY: usize = 64;
const FEW: usize = 2;
const THREADS_IN_A_NODE: usize = 8;

type Case<'a> = (&'a Benchmark, &'a Values);

/// Class C, and sizes like it.
fn cases() -> Vec<(String, Values)> {
    let cases = [
        ("hpl", json!({"n": 15_000, "backend": "native"})),
        ("dgemm", json!({"n": 8_000, "backend": "native"})),
        ("stream", json!({"size": 4_u64 << 30})),
        (
            "hpcg",
            json!({"nx": 144, "ny": 144, "nz": 144, "seconds": 0}),
        ),
    ];
    let read = |(name, params): (&str, _)| (name.into(), serde_json::from_value(params).unwrap());
    let mut cases = cases.map(read).to_vec();
    for name in ["ep", "is", "cg", "mg", "ft", "bt", "sp", "lu"] {
        cases.push((format!("npb-{name}"), Values::default().with("class", "C")));
    }
    cases
}

fn thread_cpu_time() -> u64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Prepares the problem, and gives `executions` a function that does one verified execution by `clock`.
fn with_problem(
    team: &Team,
    (benchmark, params): Case,
    clock: Clock,
    executions: impl FnOnce(&mut dyn FnMut()),
) {
    let folder = tempfile::tempdir().unwrap();
    let context = Context {
        team,
        machine: &machine::unmeasured(),
        ranks: None,
        is_each_node: false,
        folder: folder.path(),
        progress: &|_| (),
    };
    let mut workload = benchmark.problem(params).unwrap().prepare(context).unwrap();
    executions(&mut || {
        workload.run(1, &mut Timer::new(&clock)).unwrap();
        assert_eq!(workload.verify().fault, None);
    });
}

/// The totals of the timed region of the last of some `executions`.
fn totals_on(threads: usize, executions: usize, case: Case) -> Totals {
    let mut team = Team::of(threads);
    team.ledger = Some(Ledger::new(threads, thread_cpu_time));
    let team = Arc::new(team);
    let readings = Arc::new(Mutex::new(Vec::new()));
    team.lead(|| {
        let (read_team, log) = (Arc::clone(&team), Arc::clone(&readings));
        let clock = Clock(Box::new(move || {
            let totals = read_team.ledger.as_ref().unwrap().totals();
            let seconds = totals.predicted as f64 / 1e9;
            log.lock().unwrap().push(totals);
            seconds
        }));
        let ledger = team.ledger.as_ref().unwrap();
        with_problem(&team, case, clock, |execute| {
            ledger.forget_times();
            for _ in 0..executions {
                readings.lock().unwrap().clear();
                ledger.begin_execution();
                execute();
            }
        });
    });
    let readings = readings.lock().unwrap();
    readings[readings.len() - 1].since(&readings[0])
}

fn print_work(case: Case) {
    let few = totals_on(FEW, 1, case);
    // Linpack's threads get other tasks each time.
    let name = &case.0.spec().name;
    let many = totals_on(MANY, if name == "hpl" { 1 } else { 2 }, case);
    let added_work = many.measured as f64 / few.measured as f64;
    let work = many.work as f64;
    let even_share = (many.work - many.serial) as f64 / MANY as f64;
    let most_by_one = many.by_thread.iter().max().unwrap();
    println!(
        "{:7} {:5.2} {:8.2} {:11.2} {:7.3}% {:9.0}% {:9} {:15.0}",
        name,
        added_work,
        *most_by_one as f64 / even_share,
        many.busiest as f64 / even_share,
        100.0 * many.serial as f64 / work,
        100.0 * work / (MANY as u64 * many.predicted) as f64 / added_work,
        many.barriers,
        work / 1e3 / many.signals as f64,
    );
}

fn print_placement(case: Case) {
    let team = Team::of(MANY).in_numa_nodes((0..MANY).map(|thread| thread / THREADS_IN_A_NODE));
    let samples = placement::probe(&team, || {
        // The clock is read where each timed region begins and ends.
        let readings = AtomicUsize::new(0);
        let clock = Clock(Box::new(move || {
            let reading = readings.fetch_add(1, Ordering::Relaxed);
            placement::count_samples(reading.is_multiple_of(2));
            reading as f64
        }));
        with_problem(&team, case, clock, |execute| placement::sample(execute));
    });
    let local = [MANY / 2, THREADS_IN_A_NODE].map(|threads| 100.0 * samples.local_share(threads));
    println!(
        "{:7} {:6.0}% {:6.0}%",
        case.0.spec().name,
        local[0],
        local[1]
    );
}

fn for_each_case(print_row: fn(Case)) {
    let registry = super::registry();
    let wanted = std::env::var("RMAX_ONLY").unwrap_or_default();
    for (name, params) in cases().iter().filter(|(name, _)| name.contains(&wanted)) {
        print_row((registry.find(name).unwrap(), params));
    }
}

#[test]
#[ignore = "prints a table, which only a release build on an idle machine makes meaningful"]
fn work_and_predicted_efficiency() {
    println!("         work  busiest  each phase   serial efficiency  barriers  µs to a signal");
    for_each_case(print_work);
}

#[test]
#[ignore = "prints a table, and takes minutes"]
fn share_of_local_pages() {
    println!("        2 nodes 8 nodes");
    for_each_case(print_placement);
}
