//! The plain operator: one row at a time in the natural order, straight from the generated matrix.
//! It plays the part of HPCG's reference kernels, and shares no storage with the tuned operator.

use std::ops::Range;
use std::sync::Arc;

use super::multigrid::Operator;
use super::pipeline::{Direction, Pipeline};
use super::runs::find_runs;
use super::system::{Row, SparseMatrix};
use crate::parallel::{SharedValue, Team};

pub struct PlainMatrix {
    matrix: Arc<SparseMatrix>,
    pipeline: Pipeline,
}

fn sum_off_diagonal(row: &Row, x: &[SharedValue]) -> f64 {
    let mut sum = 0.0;
    for (&column, value) in row.columns.iter().zip(row.values) {
        sum += value * x[column as usize].get();
    }
    sum
}

impl Operator for PlainMatrix {
    const SPARE_SLOTS: usize = 0;

    fn new(matrix: &Arc<SparseMatrix>, team: &Team) -> anyhow::Result<Self> {
        let runs = find_runs(matrix, team);
        Ok(Self {
            matrix: Arc::clone(matrix),
            pipeline: Pipeline::new(&runs.rows, runs.block_rows, team, |row| {
                matrix.neighbours(row)
            }),
        })
    }

    fn slots(&self) -> usize {
        self.matrix.rows()
    }

    fn row_in(&self, slot: usize) -> Option<usize> {
        Some(slot)
    }

    fn slot_of(&self, row: usize) -> usize {
        row
    }

    fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    fn multiply(&self, rows: Range<usize>, x: &[SharedValue], product: &[SharedValue]) {
        for index in rows {
            let row = self.matrix.row(index);
            product[index].set(row.diagonal * x[index].get() + sum_off_diagonal(&row, x));
        }
    }

    fn relax(
        &self,
        rows: Range<usize>,
        direction: Direction,
        right_side: &[SharedValue],
        x: &[SharedValue],
    ) {
        for count in 0..rows.len() {
            let index = direction.nth(count, rows.clone());
            let row = self.matrix.row(index);
            x[index].set((right_side[index].get() - sum_off_diagonal(&row, x)) / row.diagonal);
        }
    }
}
