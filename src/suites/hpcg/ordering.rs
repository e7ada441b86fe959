//! An order of the rows in which a vector's lanes can relax several at once.
//!
//! This is level scheduling within each run. Two rows that share an entry keep their order, so a
//! sweep gives the same result as in the natural order, and no iterations are lost.

use std::ops::Range;

use super::runs::{Runs, find_runs};
use super::system::{SparseMatrix, take_front};
use crate::parallel::Team;
use crate::simd::DOUBLES_PER_LINE;

/// One entry from each row fills a cache line, which is a whole number of vectors at any width.
pub const SLICE_ROWS: usize = DOUBLES_PER_LINE;
/// Marks a slot that only pads its slice.
const EMPTY: u32 = u32::MAX;

/// A slot is a place in the new order. The slots come in slices, whose rows share no entry.
pub struct Ordering {
    row_in_slot: Vec<u32>,
    slot_of_row: Vec<u32>,
    /// The slots of each run.
    pub runs: Vec<Range<usize>>,
    pub block_rows: usize,
}

impl Ordering {
    pub fn new(matrix: &SparseMatrix, team: &Team) -> Self {
        let Runs {
            rows: natural_runs,
            block_rows,
        } = find_runs(matrix, team);
        let packed_runs = team.deal(&natural_runs, |rows| {
            let run = Run {
                matrix,
                rows: rows.clone(),
            };
            run.pack_into_slices()
        });

        let mut runs = Vec::new();
        let mut inversions = Vec::new();
        let mut slot_of_row = vec![0; matrix.rows()];
        let mut unassigned = &mut slot_of_row[..];
        let mut first_slot = 0;
        for (rows, packed) in natural_runs.iter().zip(&packed_runs) {
            let slots = first_slot..first_slot + packed.len();
            let own = take_front(&mut unassigned, rows.len());
            inversions.push((rows.start, slots.clone().zip(packed), own));
            first_slot = slots.end;
            runs.push(slots);
        }
        team.deal(inversions, |(first_row, contents, slot_of_row)| {
            for (slot, &row) in contents.filter(|&(_, &row)| row != EMPTY) {
                slot_of_row[row as usize - first_row] = slot as u32;
            }
        });
        Self {
            row_in_slot: packed_runs.concat(),
            slot_of_row,
            runs,
            block_rows,
        }
    }

    pub fn slots(&self) -> usize {
        self.row_in_slot.len()
    }

    #[inline]
    pub fn row_in(&self, slot: usize) -> Option<usize> {
        let row = self.row_in_slot[slot];
        (row != EMPTY).then_some(row as usize)
    }

    #[inline]
    pub fn slot_of(&self, row: usize) -> usize {
        self.slot_of_row[row] as usize
    }
}

/// One run of rows. Its methods count rows from the run's first row.
struct Run<'a> {
    matrix: &'a SparseMatrix,
    rows: Range<usize>,
}

impl Run<'_> {
    /// A row's neighbours inside the run. The pipeline orders the rest.
    fn neighbours(&self, row: usize) -> impl Iterator<Item = usize> {
        let columns = self.matrix.neighbours(self.rows.start + row);
        let inside = columns.filter(|column| self.rows.contains(column));
        inside.map(|column| column - self.rows.start)
    }

    /// A row's level is above that of every earlier row that it uses, or that uses it.
    fn levels(&self) -> Vec<u32> {
        let mut levels = vec![0; self.rows.len()];
        for row in 0..levels.len() {
            for earlier in self.neighbours(row).filter(|&other| other < row) {
                levels[row] = levels[row].max(levels[earlier] + 1);
            }
            for later in self.neighbours(row).filter(|&other| other > row) {
                levels[later] = levels[later].max(levels[row] + 1);
            }
        }
        levels
    }

    /// Takes the rows level by level, and starts a new slice when one is full or a row cannot join it.
    fn pack_into_slices(&self) -> Vec<u32> {
        const NO_SLICE: usize = usize::MAX;
        let levels = self.levels();
        let mut by_level: Vec<usize> = (0..levels.len()).collect();
        by_level.sort_by_key(|&row| levels[row]);

        let mut slots = Vec::new();
        let mut slice_of = vec![NO_SLICE; levels.len()];
        let mut last_used_by = vec![NO_SLICE; levels.len()];
        for row in by_level {
            let open = slots.len() / SLICE_ROWS;
            let uses_open_slice = self.neighbours(row).any(|other| slice_of[other] == open);
            if uses_open_slice || last_used_by[row] == open {
                finish_slice(&mut slots);
            }
            slice_of[row] = slots.len() / SLICE_ROWS;
            for other in self.neighbours(row) {
                last_used_by[other] = slice_of[row];
            }
            slots.push((self.rows.start + row) as u32);
        }
        finish_slice(&mut slots);
        slots
    }
}

fn finish_slice(slots: &mut Vec<u32>) {
    slots.resize(slots.len().next_multiple_of(SLICE_ROWS), EMPTY);
}
