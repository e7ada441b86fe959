//! Linpack on a grid of ranks.

use anyhow::ensure;

use super::{Solver, problem};
use crate::benchmark::Context;
use crate::linalg::lu::{DistributedSystem, Shape};
use crate::model::{Note, Values};
use crate::suites::backend;

/// P and Q as near to each other as `ranks` allows, with P the smaller.
pub fn near_square(ranks: usize) -> [usize; 2] {
    let p = (1..=ranks.isqrt()).rfind(|&p| ranks.is_multiple_of(p)).unwrap_or(1);
    [p, ranks / p]
}

/// The grid that the parameters ask for, with what is left open chosen to fill `launched` ranks.
pub fn grid(params: &Values, launched: usize) -> anyhow::Result<[usize; 2]> {
    let other = |given: usize| (launched / given).max(1);
    let [p, q] = match ["p", "q"].map(|name| params.count_unless_auto(name)) {
        [Some(p), Some(q)] => [p, q],
        [Some(p), None] => [p, other(p)],
        [None, Some(q)] => [other(q), q],
        [None, None] => near_square(launched),
    };
    ensure!(
        p * q == 1 || params.text("backend") == "native",
        "only the native back end runs across ranks; use --each-node to run it on each"
    );
    Ok([p, q])
}

pub struct Distributed<'a> {
    system: DistributedSystem<'a>,
    resolved: Values,
    notes: Vec<Note>,
}

impl<'a> Distributed<'a> {
    pub fn new(shape: Shape, params: &Values, context: Context<'a>) -> anyhow::Result<Self> {
        let (kernel, notes) = backend::choose_kernel(params)?;
        let resolved = Values::default().with("nb", shape.nb).with("kernel", kernel.name());
        let system = DistributedSystem::new(
            shape,
            params.count("p"),
            context.all_ranks(),
            kernel,
            context.team,
            context.machine.cache_bytes(2),
        )?;
        Ok(Self { system, resolved, notes })
    }
}

impl Solver for Distributed<'_> {
    fn generate(&mut self, context: Context) {
        let n = self.system.solution().len();
        self.system.fill(context.team, |rows, columns, place| problem::generate_block(n, rows.start, columns, place));
        context.all_ranks().start_together();
    }

    fn solve(&mut self, context: Context) -> anyhow::Result<()> {
        self.system.solve(context.team, context.progress);
        Ok(())
    }

    fn solution(&self) -> &[f64] {
        self.system.solution()
    }

    fn choices(&self) -> (Values, Vec<Note>) {
        (self.resolved.clone(), self.notes.clone())
    }
}
