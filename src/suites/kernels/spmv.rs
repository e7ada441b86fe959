//! Sparse matrix times vector, `y = A x`, in compressed sparse rows with 32-bit columns.
//!
//! Only the product is timed. It counts 2 flops and 12 bytes a non-zero, and 24 bytes a row.
//! `banded` reads `x` in order and shows memory bandwidth, while `random` scatters the reads. The
//! values are small whole numbers, so `y` is checked exactly, against rows that are generated again.

use std::hint::black_box;

use serde::Deserialize;

use crate::benchmark::{
    Benchmark, Context, Description, Kind, MetricSpec, Param, Problem, Spec, Timer, Verification,
    Workload, choices,
};
use crate::model::Machine;
use crate::parallel::{Buffer, Team};
use crate::simd::{Gathered, Indices, Simd, vectorize};

/// A non-zero's value and column.
const BYTES_PER_NONZERO: f64 = 12.0;
/// A row's start, and its elements of `x` and `y`.
const BYTES_PER_ROW: f64 = 24.0;
/// The entries in one iteration of the inner loop, in one vector or in several.
const ENTRIES_PER_TURN: usize = 8;
/// The values of `x` repeat with this period. A prime, so that a shifted column shows.
const X_PERIOD: usize = 251;

pub fn benchmark() -> Benchmark {
    let n = Kind::Count {
        min: 1,
        max: 4_000_000_000,
    };
    let nonzeros = Kind::Count {
        min: 1,
        max: 10_000,
    };
    let spec = Spec::new("spmv", super::GROUP, "Sparse matrix times vector (CSR)")
        .size(Param::new("n", n, "1000000", "rows and columns"))
        .param(Param::new(
            "nonzeros",
            nonzeros,
            "32",
            "entries in each row",
        ))
        .param(Param::new(
            "pattern",
            Kind::choice(Pattern::NAMES),
            "banded,random",
            "where they lie",
        ))
        .smoke(["n=500", "nonzeros=11"]);
    Benchmark::new::<Spmv>(spec)
}

choices! {
    enum Pattern {
        Banded = "banded",
        Random = "random",
    }
}

#[derive(Clone, Copy, Deserialize)]
struct Spmv {
    n: usize,
    /// The non-zeros in each row.
    nonzeros: usize,
    pattern: Pattern,
}

struct Entry {
    col: usize,
    value: f64,
}

impl Spmv {
    fn all_nonzeros(self) -> f64 {
        self.n as f64 * self.nonzeros as f64
    }

    /// The size of the matrix and the vectors, which is also the memory traffic of a product.
    fn bytes(self) -> f64 {
        BYTES_PER_NONZERO * self.all_nonzeros() + BYTES_PER_ROW * self.n as f64
    }

    /// A row's entries, the same on each call. A column may occur more than once.
    fn entries(self, row: usize) -> impl Iterator<Item = Entry> {
        let mut random = fastrand::Rng::with_seed(row as u64);
        (0..self.nonzeros).map(move |index| {
            let col = match self.pattern {
                Pattern::Banded => {
                    let around_diagonal = (row + index).saturating_sub(self.nonzeros / 2);
                    around_diagonal.min(self.n - 1)
                }
                Pattern::Random => random.usize(..self.n),
            };
            let value = f64::from(random.u8(1..=16));
            Entry { col, value }
        })
    }

    /// One field of every entry. Each thread writes the rows that it will multiply.
    fn stored<T: bytemuck::Pod + Send>(
        self,
        team: &Team,
        field: fn(Entry) -> T,
    ) -> anyhow::Result<Buffer<T>> {
        let mut stored = Buffer::zeroed(self.n * self.nonzeros)?;
        team.each_share(&mut stored, self.nonzeros, |first_row, rows| {
            for (row, places) in (first_row..).zip(rows.chunks_mut(self.nonzeros)) {
                for (place, entry) in places.iter_mut().zip(self.entries(row)) {
                    *place = field(entry);
                }
            }
        });
        Ok(stored)
    }

    fn plain_row_times(self, row: usize, x: &[f64]) -> f64 {
        self.entries(row)
            .map(|entry| entry.value * x[entry.col])
            .sum()
    }
}

impl Problem for Spmv {
    fn memory_bytes(&self, _: usize) -> f64 {
        self.bytes()
    }

    fn rough_seconds(&self, threads: usize, machine: &Machine) -> f64 {
        8e-9 * self.all_nonzeros() / machine.cores_used(threads) as f64
    }

    fn prepare<'a>(&self, context: Context<'a>) -> anyhow::Result<Box<dyn Workload + 'a>> {
        Ok(Box::new(Product::new(*self, context.team)?))
    }
}

struct Matrix {
    /// Where each row starts among the entries, and then where the last one ends.
    row_starts: Vec<usize>,
    columns: Indices<Buffer<u32>>,
    values: Buffer<f64>,
}

impl Matrix {
    fn new(problem: Spmv, team: &Team) -> anyhow::Result<Self> {
        let columns = problem.stored(team, |entry| entry.col as u32)?;
        let values = problem.stored(team, |entry| entry.value)?;
        Ok(Self {
            row_starts: (0..=problem.n).map(|row| row * problem.nonzeros).collect(),
            columns: Indices::new(columns, values.len()),
            values,
        })
    }

    /// Fills `y` with the product's rows from `first_row` on.
    #[inline(always)]
    fn multiply<S: Simd>(&self, simd: S, x: &[f64], first_row: usize, y: &mut [f64]) {
        let values = &self.values[..];
        let x_by_entry = self.columns.gather(x);
        for (y, bounds) in y.iter_mut().zip(self.row_starts[first_row..].windows(2)) {
            let entries = bounds[0]..bounds[1];
            *y = row_times(simd, &values[entries.clone()], x_by_entry.part(entries));
        }
    }
}

#[inline(always)]
fn row_times<S: Simd>(simd: S, values: &[f64], x: Gathered<u32>) -> f64 {
    let (groups, rest) = values.as_chunks::<ENTRIES_PER_TURN>();
    let mut sums = simd.splat(0.0);
    for (values, x) in groups.iter().zip(x.chunks_exact(ENTRIES_PER_TURN)) {
        let x = x.first::<ENTRIES_PER_TURN>();
        for vector in 0..ENTRIES_PER_TURN / S::LANES {
            let at = vector * S::LANES;
            sums = sums.plus_product(simd.load(&values[at..]), simd.load(&x[at..]));
        }
    }
    let mut sum = sums.sum();
    for (at, value) in (groups.len() * ENTRIES_PER_TURN..).zip(rest) {
        sum += value * x.get(at);
    }
    sum
}

struct Product<'a> {
    team: &'a Team,
    problem: Spmv,
    matrix: Matrix,
    x: Buffer<f64>,
    y: Buffer<f64>,
}

impl<'a> Product<'a> {
    fn new(problem: Spmv, team: &'a Team) -> anyhow::Result<Self> {
        let mut x = Buffer::zeroed(problem.n)?;
        team.each_share(&mut x, 1, |first, own| {
            for (index, x) in (first..).zip(own) {
                *x = (1 + index % X_PERIOD) as f64;
            }
        });
        Ok(Self {
            team,
            problem,
            matrix: Matrix::new(problem, team)?,
            x,
            y: Buffer::zeroed(problem.n)?,
        })
    }
}

impl Workload for Product<'_> {
    fn run(&mut self, executions: u64, timer: &mut Timer) -> anyhow::Result<()> {
        self.team.each_share(&mut self.y, 1, |_, y| y.fill(0.0));
        timer.time(|| {
            self.team.each_share(&mut self.y, 1, |first_row, y| {
                for _ in 0..executions {
                    let y = black_box(&mut *y);
                    vectorize!(|simd| self.matrix.multiply(simd, &self.x, first_row, y));
                }
            })
        });
        Ok(())
    }

    fn verify(&mut self) -> Verification {
        let is_wrong = |&row: &usize| self.y[row] != self.problem.plain_row_times(row, &self.x);
        let wrong = self
            .team
            .each(|member| member.share(self.problem.n).filter(is_wrong).count());
        Verification::default().none_wrong("wrong_rows", wrong.iter().sum())
    }

    fn describe(&self) -> Description {
        let bytes = self.problem.bytes();
        let mut description = Description::of_flops(2.0 * self.problem.all_nonzeros(), Some(bytes));
        description
            .metrics
            .push(MetricSpec::rate("traffic", "GB/s", bytes / 1e9));
        description
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::benchmark::testing::{assert_rejects, figures, with_context};
    use crate::simd::for_every_width;

    const SMALL: Spmv = Spmv {
        n: 90,
        nonzeros: 19,
        pattern: Pattern::Random,
    };

    #[test]
    fn rows_of_any_length_match_the_plain_product_at_every_width() {
        let team = Team::of(1);
        for (&pattern, nonzeros) in itertools::iproduct!(Pattern::ALL, 1..=17) {
            let problem = Spmv {
                n: 23,
                nonzeros,
                pattern,
            };
            let Product { matrix, x, .. } = Product::new(problem, &team).unwrap();
            let expected: Vec<f64> = (0..23)
                .map(|row| problem.plain_row_times(row, &x))
                .collect();
            for_every_width!(|simd| {
                let mut y = [0.0; 23];
                matrix.multiply(simd, &x, 0, &mut y);
                assert_eq!(y[..], expected);
            });
        }
    }

    #[test]
    fn a_wrong_row_is_rejected() {
        with_context(2, |context| {
            assert_rejects(Product::new(SMALL, context.team), |product| {
                product.y[89] += 1.0
            });
        });
    }

    #[test]
    fn a_nonzero_is_two_flops_and_twelve_bytes() {
        with_context(2, |context| {
            let expected = [("rate", 3420e-9), ("traffic", 22_680e-9)];
            assert_eq!(figures(Product::new(SMALL, context.team)), expected);
        });
    }
}
