//! Turns one point of a sweep into a checked case, with its memory and its time.

use anyhow::{Context, ensure};

use super::amount::{Amount, Unit};
use super::choice::Choice;
use super::request::{Entry, RANKS, THREADS};
use super::sizing::Sizing;
use crate::benchmark::Problem;
use crate::model::{AUTO, Case, Machine, PlannedCase, Value, Values, units};
use crate::runner;

pub struct Draft<'a> {
    entry: &'a Entry,
    machine: &'a Machine,
    params: Values,
    threads: usize,
    /// Those that a user's program starts by itself.
    own_ranks: usize,
    filling: Option<Filling<'a>>,
}

/// A size that was given as an amount of memory.
struct Filling<'a> {
    amount: Amount,
    origin: &'a str,
}

impl<'a> Draft<'a> {
    pub fn new(entry: &'a Entry, machine: &'a Machine) -> Self {
        Self {
            entry,
            machine,
            params: Values::default(),
            threads: 1,
            own_ranks: 1,
            filling: None,
        }
    }

    pub fn set(&mut self, key: &str, choice: &Choice, origin: &'a str) {
        match *choice {
            Choice::Fixed(Value::Whole(count)) if key == THREADS => self.threads = count as usize,
            Choice::Fixed(Value::Whole(count)) if key == RANKS => self.own_ranks = count as usize,
            Choice::Fixed(ref value) => self.params.set(key, value.clone()),
            Choice::Filling(amount) => {
                // It holds the size's place until the other parameters are settled.
                self.params.set(key, 0_u64);
                self.filling = Some(Filling { amount, origin });
            }
        }
    }

    /// The case may be spread over `launched` ranks.
    pub fn finish(
        mut self,
        launched: usize,
        warnings: &mut Vec<String>,
    ) -> anyhow::Result<PlannedCase> {
        self.forget_ignored_params(warnings)?;
        let ranks = self.spread(launched)?;
        if let Some(filling) = self.filling.take() {
            self.fill(filling.amount)
                .context(filling.origin.to_owned())?;
        }

        let spec = self.entry.benchmark.spec();
        ensure!(
            !spec.external || self.machine.launched() == 1,
            "rmax cannot run {} from inside an MPI job; start rmax by itself, \
             and begin the program's command with mpirun -np {{ranks}}",
            spec.name
        );
        let case = Case {
            benchmark: spec.name.clone(),
            params: self.params,
            threads: self.threads,
            ranks: ranks.unwrap_or(self.own_ranks),
        };
        let problem = self.entry.benchmark.problem_of(&case)?;
        problem.check().with_context(|| case.to_string())?;

        let sampling = self.entry.sampling;
        let rough_seconds = runner::rough_case_seconds(
            problem.rough_prepare_seconds(case.threads, self.machine),
            problem.rough_seconds(case.threads, self.machine),
            sampling.repeats,
            sampling.warmup,
        );
        Ok(PlannedCase {
            revision: spec.revision,
            repeats: sampling.repeats,
            warmup: sampling.warmup,
            trace: sampling.trace,
            each_node: ranks.is_none() && self.machine.launched() > 1,
            external: spec.external,
            together: Vec::new(),
            memory_bytes: problem.memory_bytes(case.threads).ceil() as u64,
            gpu_memory_bytes: problem.gpu_memory_bytes().map(|bytes| bytes.ceil() as u64),
            rough_seconds,
            case,
        })
    }

    fn problem(&self) -> anyhow::Result<Box<dyn Problem>> {
        self.entry.benchmark.problem(&self.params)
    }

    fn forget_ignored_params(&mut self, warnings: &mut Vec<String>) -> anyhow::Result<()> {
        let benchmark = &self.entry.benchmark.spec().name;
        for name in self.problem()?.ignored_params() {
            if self.params.get(name).is_some_and(|value| !value.is_auto()) {
                warnings.push(format!(
                    "`{name}` has no effect on some {benchmark} cases, so those run once, \
                     with {name}=auto"
                ));
                self.params.set(name, AUTO);
            }
        }
        Ok(())
    }

    /// The number of ranks, if the case runs across them.
    fn spread(&mut self, launched: usize) -> anyhow::Result<Option<usize>> {
        let Some(spread) = self.problem()?.spread(launched)? else {
            return Ok(None);
        };
        self.params.0.extend(spread.settled.0);
        Ok(Some(spread.ranks))
    }

    fn fill(&mut self, amount: Amount) -> anyhow::Result<()> {
        let bytes = if amount.unit == Unit::Percent {
            amount.number / 100.0 * self.usable_memory_bytes()? as f64
        } else {
            amount.number
        };
        let benchmark = &self.entry.benchmark;
        let name = &benchmark.spec().name;
        let sizing = Sizing::of(benchmark, &self.params, self.threads);
        let sizing = sizing.expect("only a size can be an amount of memory");
        let size = sizing
            .largest_within(bytes)
            .with_context(|| format!("no {name} case fits in {}", units::bytes(bytes as u64)))?;
        ensure!(
            sizing.is_limited_by(bytes),
            "memory does not limit {} of {name}, so give it as a plain size",
            sizing.name()
        );
        let size_name = sizing.name().to_owned();
        self.params.set(&size_name, size);
        Ok(())
    }

    fn usable_memory_bytes(&self) -> anyhow::Result<u64> {
        if self.problem()?.gpu_memory_bytes().is_none() {
            return Ok(self.machine.usable_memory_bytes);
        }
        let gpu = self.machine.gpu(self.params.gpu_index())?;
        Ok(gpu.usable_memory_bytes)
    }
}
