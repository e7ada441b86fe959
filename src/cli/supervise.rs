//! Runs cases while a second thread draws progress and answers signals.
//!
//! A signal does not wait for the running case, which may be deep inside another library. The
//! watching thread takes the journal's lock, reports what is on disk, and ends the process.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};

use super::progress::Progress;
use super::{Status, output, publish};
use crate::model::{Machine, PlannedCase};
use crate::report::Report;
use crate::runner::{Cluster, Runner};
use crate::store::Journal;

/// Seldom enough not to disturb a timing.
const TICK: Duration = Duration::from_millis(200);

pub struct Supervisor {
    /// The signal received, or 0.
    signal: Arc<AtomicUsize>,
}

impl Supervisor {
    pub fn listen() -> anyhow::Result<Self> {
        let signal = Arc::new(AtomicUsize::new(0));
        for number in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(number, signal.clone(), number as usize)?;
        }
        Ok(Self { signal })
    }

    pub fn run(&self, journal: Journal, cases: &[PlannedCase], machine: &Machine, cluster: Cluster) -> Status {
        let folder = journal.folder.clone();
        let (journal, progress) = (Mutex::new(journal), Progress::new(cases));
        let (running, finished) = mpsc::channel::<()>();
        let stored = std::thread::scope(|scope| {
            let (journal, progress) = (&journal, &progress);
            scope.spawn(move || {
                while finished.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    self.exit_if_signalled(journal, progress);
                    progress.draw();
                }
            });
            let _running = running;
            let mut runner = Runner::new(machine, &folder);
            cases.iter().try_for_each(|planned| {
                self.exit_if_signalled(journal, progress);
                progress.start(planned);
                let records = cluster.run(&mut runner, planned, &|share| progress.advance(share));
                let mut journal = journal.lock().unwrap();
                records.into_iter().try_for_each(|record| {
                    let stored = journal.append(record.clone());
                    progress.finish(&record);
                    stored
                })
            })
        });
        self.exit_if_signalled(&journal, &progress);
        progress.clear();
        let journal = journal.into_inner().unwrap();
        let errors: Vec<_> = [stored, report(&journal)].into_iter().filter_map(Result::err).collect();
        errors.iter().for_each(output::error);
        if errors.is_empty() && !journal.run.has_failure() { Status::Success } else { Status::Failure }
    }

    fn exit_if_signalled(&self, journal: &Mutex<Journal>, progress: &Progress) {
        let signal = self.signal.load(Ordering::Relaxed);
        if signal == 0 {
            return;
        }
        let journal = journal.lock().unwrap();
        progress.clear();
        report(&journal).unwrap_or_else(|error| output::error(&error));
        let folder = journal.folder.to_string_lossy();
        output::status(&format!(
            "Stopped. Continue with: rmax run --out {} --resume",
            shlex::try_quote(&folder).unwrap_or_default()
        ));
        // Without exit handlers: a library's would wait for its threads, which are still solving.
        signal_hook::low_level::exit(128 + signal as i32);
    }
}

fn report(journal: &Journal) -> anyhow::Result<()> {
    publish(&Report::of(std::slice::from_ref(&journal.run), None), &journal.folder).map(drop)
}
