//! Runs cases in rounds, and stores each sample as it comes.

mod burn_in;

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context, ensure};

use super::cluster::Cluster;
use super::rounds;
use super::visit::{EXECUTIONS, Observer, Runner, Visit};
use crate::model::{PlannedCase, Record, Verdict, samples};
use crate::store::Journal;

const REMEDY: &str = "the run cannot go on until that is put right; then use --resume";

/// What a session tells whoever shows its progress. `()` shows nothing.
pub trait Events: Sync {
    /// `case` is the position among those that [`Session::run`] was given.
    fn visit_begins(&self, _case: usize, _visit: &Visit) {}

    /// The share of the visit that is done. It is called while work is timed.
    fn progress(&self, _share: f64) {}

    fn case_finished(&self, _record: &Record) {}
}

impl Events for () {}

pub struct Session<'a> {
    pub runner: Runner<'a>,
    pub cluster: Cluster<'a>,
    /// Shared, so that another thread can report what is stored at any moment.
    pub journal: &'a Mutex<Journal>,
    pub events: &'a dyn Events,
}

impl Session<'_> {
    pub fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().unwrap()
    }

    /// Takes the samples that `cases` still lack. Only a failure to store one is an error.
    pub fn run(&mut self, cases: &[PlannedCase]) -> anyhow::Result<()> {
        let burn_in_seconds = self.journal().run().manifest.burn_in_seconds;
        match burn_in_seconds {
            Some(seconds) => self.burn_in(cases, seconds).context(REMEDY),
            None => self.run_rounds(cases),
        }
    }

    /// For each case, the ranks that are done with it. One that ran it by itself and failed is
    /// done, while the others go on.
    fn finished_ranks(&self, cases: &[PlannedCase]) -> Vec<HashSet<Option<usize>>> {
        let mut finished = vec![HashSet::new(); cases.len()];
        for (planned, finished) in cases.iter().zip(&mut finished) {
            if planned.each_node {
                let journal = self.journal();
                let records = journal.run().records.iter();
                let own = records.filter(|record| record.case == planned.case);
                finished.extend(own.map(|record| record.rank));
            }
        }
        finished
    }

    fn run_rounds(&mut self, cases: &[PlannedCase]) -> anyhow::Result<()> {
        let mut finished = self.finished_ranks(cases);
        for turn in rounds::schedule(cases) {
            let planned = &cases[turn.case];
            let finished = &mut finished[turn.case];
            let Some(visit) = self.next_visit(planned, turn.samples_after, finished) else {
                continue;
            };
            self.events.visit_begins(turn.case, &visit);
            let listener = Listener {
                journal: self.journal,
                events: self.events,
            };
            for sample in self.cluster.run(&mut self.runner, &visit, &listener) {
                let rank = sample.rank;
                let is_wrong = sample.verdict == Verdict::Failed;
                if !finished.contains(&rank) && self.keep(planned, sample).context(REMEDY)? {
                    finished.insert(rank);
                }
                // Every later case would use the same faulty node or link, and a cluster's time is dear.
                ensure!(
                    !(is_wrong && planned.case.ranks > 1 && !planned.external),
                    "the job ends here, because {} gave a wrong answer; \
                     finished cases are kept, and --resume runs any others",
                    planned.case
                );
            }
        }
        Ok(())
    }

    /// Runs a case that the stored plan does not hold yet, and returns its record.
    pub fn plan_and_run(&mut self, planned: &PlannedCase) -> anyhow::Result<Record> {
        self.journal().extend_plan(planned.clone())?;
        self.run(std::slice::from_ref(planned))?;
        let record = self.journal().run().records.last().cloned();
        Ok(record.expect("the case has finished"))
    }

    /// None if the case has ended in a failure, or a resumed run already has these samples.
    fn next_visit(
        &self,
        planned: &PlannedCase,
        samples_after: usize,
        finished: &HashSet<Option<usize>>,
    ) -> Option<Visit> {
        let journal = self.journal();
        let ranks = journal.run().manifest.ranks_of(planned);
        let taken = ranks
            .into_iter()
            .filter(|rank| !finished.contains(rank))
            .map(|rank| journal.stored().samples_of(&planned.case, rank))
            .min_by_key(|taken| taken.len())?;
        (taken.len() < samples_after).then(|| Visit {
            planned: planned.clone(),
            samples: taken.len()..samples_after,
            executions: executions_in(taken),
        })
    }

    /// Stores a visit's last sample, and returns whether that finishes its case.
    fn keep(&self, planned: &PlannedCase, mut sample: Record) -> anyhow::Result<bool> {
        let mut journal = self.journal();
        let earlier = journal.stored().samples_of(&sample.case, sample.rank);
        if earlier.len() + 1 < planned.repeats && !sample.verdict.is_failure() {
            // A trace is large, and only the case's last is kept.
            sample.trace = None;
            journal.add_sample(sample)?;
            return Ok(false);
        }
        let mut all = earlier.to_vec();
        all.push(sample);
        self.finish(&mut journal, samples::join(&all))?;
        Ok(true)
    }

    fn finish(&self, journal: &mut Journal, record: Record) -> anyhow::Result<()> {
        let stored = journal.append(vec![record.clone()]);
        self.events.case_finished(&record);
        Ok(stored?)
    }
}

/// What earlier samples of a case have settled.
fn executions_in(samples: &[Record]) -> Option<u64> {
    samples.last()?.resolved.get(EXECUTIONS)?.as_whole()
}

struct Listener<'a> {
    journal: &'a Mutex<Journal>,
    events: &'a dyn Events,
}

impl Observer for Listener<'_> {
    fn progress(&self, share: f64) {
        self.events.progress(share);
    }

    fn sample(&self, sample: Record) -> anyhow::Result<()> {
        Ok(self.journal.lock().unwrap().add_sample(sample)?)
    }
}

#[cfg(test)]
mod tests;
