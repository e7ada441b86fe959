//! HPCG 3.1: conjugate gradients on a 27-point operator, preconditioned by four levels of multigrid
//! with symmetric Gauss-Seidel smoothing.
//!
//! One execution runs sets of iterations until `seconds` have passed, and at least one. A set must
//! reduce the residual as far as 50 iterations of the plain solver do. It is credited with HPCG's
//! count for 50 (see [`Grid::flops`]), and charged a tenth of the time that it took to generate the
//! problem and to reorder and store it. The solver is given only general sparse matrices, and
//! computes every term that is credited.
//!
//! It is verified by HPCG's problem, spectral, symmetry and reproducibility tests, by comparison
//! with the plain solver, and by its true residual. It is official only at HPCG's least time and
//! size. Unlike the reference code, it takes the edges of the whole grid, lets the ranks' boxes
//! differ, and watches the clock to decide how many sets to run.

mod border;
mod checks;
mod domain;
mod multigrid;
mod ordering;
mod partition;
mod pipeline;
mod plain;
mod problem;
pub mod rules;
mod runs;
mod sets;
mod sliced;
mod solver;
mod steps;
mod system;
#[cfg(test)]
mod tests;

use anyhow::ensure;
use serde::Deserialize;

use crate::benchmark::{Benchmark, Context, Kind, Param, Problem, Spec, Spread, Workload};
use crate::model::{AUTO, Machine, MetricRole, Note, Values};
use domain::{GRAIN, LARGEST_ASPECT_RATIO, is_too_flat};
use ordering::SLICE_ROWS;
use runs::FEWEST_CHAINS_IN_RUN;
use sets::Sets;
use steps::STEP_BYTES;

pub use checks::{MOST_PRECONDITIONED_ITERATIONS, MOST_UNPRECONDITIONED_ITERATIONS};
pub use domain::{Domain, grid_of_ranks};
pub use problem::Grid;
pub use sets::{LARGEST_VARIANCE, RATED_ITERATIONS, SETS_PER_SETUP};

pub const NAME: &str = "hpcg";
/// The legal edges of the whole grid.
pub const EDGES: std::ops::RangeInclusive<usize> = SHORTEST_EDGE..=1 << 17;
const EDGE: Kind = Kind::Multiple {
    of: GRAIN as u64,
    min: *EDGES.start() as u64,
    max: *EDGES.end() as u64,
};
/// The shortest edge that HPCG allows for a rank's box.
const SHORTEST_EDGE: usize = 16;
const USUAL_EDGE: usize = 104;

pub fn benchmark() -> Benchmark {
    let seconds = Kind::Count {
        min: 0,
        max: 1_000_000,
    };
    let seconds_help = "the least time for each repeat; an official run needs 1800";
    let summary = "HPCG: multigrid-preconditioned conjugate gradients on a sparse matrix";
    let nx = Param::new("nx", EDGE, "104", "points along x, in all");
    let ranks_along = |name, help| Param::new(name, Kind::Count { min: 1, max: 4096 }, AUTO, help);
    let spec = Spec::new(NAME, NAME, summary)
        .size(nx.default_from(default_nx))
        .param(Param::new(
            "ny",
            EDGE,
            AUTO,
            "points along y; by default each rank has a cube",
        ))
        .param(Param::new(
            "nz",
            EDGE,
            AUTO,
            "points along z; by default each rank has a cube",
        ))
        .param(Param::new("seconds", seconds, "0", seconds_help))
        .tuning(ranks_along(
            "npx",
            "MPI ranks along x; by default they are near a cube",
        ))
        .tuning(ranks_along("npy", "MPI ranks along y"))
        .tuning(ranks_along("npz", "MPI ranks along z"))
        .metric("rate", MetricRole::Hpcg)
        .revision(3)
        .smoke(["nx=16", "nz=24"]);
    Benchmark::new::<Hpcg>(spec)
}

/// The default `nx`, which gives each rank a box of the same size however many ranks there are.
fn default_nx(_machine: &Machine, ranks: usize) -> String {
    (USUAL_EDGE * grid_of_ranks(ranks, [None; 3]).nx).to_string()
}

#[derive(Deserialize)]
struct Hpcg {
    nx: usize,
    ny: Option<usize>,
    nz: Option<usize>,
    seconds: u64,
    npx: Option<usize>,
    npy: Option<usize>,
    npz: Option<usize>,
}

/// An upper bound on a level's slots: its rows, and the padding where each run starts and ends.
fn most_slots(grid: Grid, threads: usize) -> usize {
    /// A run's first and last levels have fewer rows than a slice.
    const PADDING_OF_A_RUN: usize = 24 * SLICE_ROWS;
    let runs_in_a_plane = (grid.ny / FEWEST_CHAINS_IN_RUN).clamp(1, threads);
    grid.points() + PADDING_OF_A_RUN * runs_in_a_plane * grid.nz
}

impl Hpcg {
    #[cfg(test)]
    fn cube(nx: usize) -> Self {
        Self {
            nx,
            ny: None,
            nz: None,
            seconds: 0,
            npx: None,
            npy: None,
            npz: None,
        }
    }

    /// Planning has chosen the grid of ranks if the case runs on several.
    fn domain(&self, rank: usize) -> Domain {
        let [nx, ny, nz] = [self.npx, self.npy, self.npz].map(|side| side.unwrap_or(1));
        let ranks = Grid { nx, ny, nz };
        let edge_of_a_box = self.nx.div_ceil(ranks.nx).next_multiple_of(GRAIN);
        let whole = Grid {
            nx: self.nx,
            ny: self.ny.unwrap_or(edge_of_a_box * ranks.ny),
            nz: self.nz.unwrap_or(edge_of_a_box * ranks.nz),
        };
        Domain::new(whole, ranks, rank)
    }

    fn rough_seconds_of_a_set(&self, threads: usize, machine: &Machine) -> f64 {
        /// Memory bandwidth limits HPCG, so the estimate does not use the peak.
        const FLOPS_ON_ONE_CORE: f64 = 3e9;
        /// The cores share the memory's bandwidth.
        const SCALING_EXPONENT: f64 = 0.7;
        let cores = machine.cores_used(threads) as f64;
        self.domain(0).largest_box().flops(RATED_ITERATIONS)
            / (FLOPS_ON_ONE_CORE * cores.powf(SCALING_EXPONENT))
    }
}

impl Problem for Hpcg {
    fn spread(&self, launched: usize) -> anyhow::Result<Option<Spread>> {
        let given = [self.npx, self.npy, self.npz];
        if launched == 1 && given == [None; 3] {
            return Ok(None);
        }
        let ranks = grid_of_ranks(launched, given);
        let settled = Values::default()
            .with("npx", ranks.nx)
            .with("npy", ranks.ny)
            .with("npz", ranks.nz);
        Ok(Some(Spread {
            ranks: ranks.points(),
            settled,
        }))
    }

    fn check(&self) -> anyhow::Result<()> {
        let domain = self.domain(0);
        for (axis, name) in ["nx", "ny", "nz"].into_iter().enumerate() {
            let ranks = domain.ranks.edges()[axis];
            ensure!(
                domain.smallest_box().edges()[axis] >= SHORTEST_EDGE,
                "{ranks} ranks share {name}, and each needs {SHORTEST_EDGE} points of it; \
                 give at least {name}={}, or use --each-node",
                SHORTEST_EDGE * ranks
            );
        }
        for (grid, unit, keys) in [
            (domain.ranks, "ranks", "npx, npy and npz"),
            (domain.largest_box(), "points on a rank", "nx, ny and nz"),
            (domain.smallest_box(), "points on a rank", "nx, ny and nz"),
        ] {
            let Grid { nx, ny, nz } = grid;
            ensure!(
                !is_too_flat(grid),
                "HPCG allows no edge to be over {LARGEST_ASPECT_RATIO} times as long as another, \
                 but there are {nx} x {ny} x {nz} {unit}; change {keys}"
            );
        }
        let grid = domain.largest_box();
        let Grid { nx, ny, nz } = grid;
        ensure!(
            most_slots(grid, usize::MAX) < u32::MAX as usize,
            "{nx} x {ny} x {nz} points on a rank are too many for 32-bit columns; shorten an edge"
        );
        Ok(())
    }

    fn departures(&self, _threads: usize, memory_bytes: u64) -> Vec<Note> {
        let departure = rules::departure(self.domain(0), self.seconds as f64, memory_bytes);
        Vec::from_iter(departure)
    }

    fn is_large_enough(&self, memory_bytes: u64) -> Option<bool> {
        // Only equal boxes are official, so this asks about the largest such grid within `nx`.
        let step = GRAIN * self.npx.unwrap_or(1);
        let even = Self {
            nx: self.nx / step * step,
            ..*self
        };
        Some(rules::is_large_enough(even.domain(0).whole, memory_bytes))
    }

    fn memory_bytes(&self, threads: usize) -> f64 {
        /// 26 values and columns, the diagonal and the length.
        const PLAIN_ROW: usize = 324;
        /// Rows have 26 steps, and more in planes so large that 16-bit offsets cannot span them.
        const MOST_STEPS: usize = 30;
        const TUNED_ROW: usize = MOST_STEPS * STEP_BYTES / SLICE_ROWS;
        /// Both solvers' multigrid vectors, the diagonal, the orderings and the pipelines.
        const OTHERS_ON_EACH_LEVEL: usize = 100;
        /// The right side, and both solvers' vectors for conjugate gradients.
        const OTHERS_ON_THE_FINEST: usize = 56;
        /// Three copies of its entries and its place in a link, on all levels.
        const POINT_ON_A_FACE: usize = 1100;
        /// Each of some sixty arrays may end in a huge page that is nearly empty.
        const PARTLY_USED_PAGES: usize = 128 << 20;

        let domain = self.domain(0);
        let grid = domain.largest_box();
        let mut bytes = PARTLY_USED_PAGES + OTHERS_ON_THE_FINEST * most_slots(grid, threads);
        for (edge, ranks) in grid.edges().into_iter().zip(domain.ranks.edges()) {
            let shared_faces = (ranks - 1).min(2);
            bytes += POINT_ON_A_FACE * shared_faces * (grid.points() / edge.max(1));
        }
        for level in grid.levels() {
            bytes += PLAIN_ROW * level.points();
            bytes += (TUNED_ROW + OTHERS_ON_EACH_LEVEL) * most_slots(level, threads);
        }
        bytes as f64
    }

    fn rough_seconds(&self, threads: usize, machine: &Machine) -> f64 {
        /// The time of the checks that follow each execution, in sets.
        const VERIFYING_IN_SETS: f64 = 0.15;
        let set = self.rough_seconds_of_a_set(threads, machine);
        let solving = set.max(self.seconds as f64 + set / 2.0);
        solving + VERIFYING_IN_SETS * set
    }

    fn rough_prepare_seconds(&self, threads: usize, machine: &Machine) -> f64 {
        /// The plain solve takes as long as two sets, the first tuned solve one, and set-up and
        /// tests the rest.
        const PREPARING_IN_SETS: f64 = 3.6;
        PREPARING_IN_SETS * self.rough_seconds_of_a_set(threads, machine)
    }

    fn prepare<'a>(&self, context: Context<'a>) -> anyhow::Result<Box<dyn Workload + 'a>> {
        let domain = self.domain(context.all_ranks().rank());
        let sets = Sets::new(domain, self.seconds as f64, context)?;
        Ok(Box::new(sets))
    }
}
