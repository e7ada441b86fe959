//! The sliced ELLPACK format, which holds any sparse matrix.
//!
//! A slice is stored as steps, and a step holds one entry from each of its rows, so that each row
//! has a vector lane to itself. Every entry has its own value and its own column, through which the
//! vector is read. Columns are 16-bit offsets from their step's base, which is a 16-bit
//! multiple of the matrix's grain. A row whose next entry is too far from that base, or that has none left, is padded with a zero.

use std::ops::Range;

use itertools::Itertools;

use super::ordering::{Ordering, SLICE_ROWS};
use super::system::{SparseMatrix, take_front};
use crate::parallel::{Buffer, Team};

/// The number of columns that a step's offsets can reach.
pub const WINDOW: usize = 1 << u16::BITS;

pub type StepValues = [f64; SLICE_ROWS];
/// The offsets, and then the base in grains.
pub type StepColumns = [u16; SLICE_ROWS + 1];
pub const STEP_BYTES: usize = size_of::<StepValues>() + size_of::<StepColumns>();

#[inline(always)]
pub fn base_of(columns: &StepColumns, grain: usize) -> usize {
    usize::from(columns[SLICE_ROWS]) * grain
}

/// The fewest slots to a grain with which a base can lie near any slot.
fn grain_for(ordering: &Ordering) -> usize {
    ordering.slots().div_ceil(WINDOW)
}

#[inline(always)]
pub fn slices_in(slots: &Range<usize>) -> Range<usize> {
    slots.start / SLICE_ROWS..slots.end / SLICE_ROWS
}

/// A matrix's entries off the diagonal.
pub struct Steps {
    /// Where each slice's steps are. A thread's slices lie end to end.
    pub of_slice: Vec<Range<usize>>,
    /// The number of slots in which bases are counted.
    pub grain: usize,
    pub columns: Buffer<StepColumns>,
    pub values: Buffer<StepValues>,
}

impl Steps {
    /// Each thread writes the steps that it will later read. They lie together, so that even huge
    /// pages are placed in its NUMA node, and a prefetch runs on into the thread's next run.
    pub fn new(matrix: &SparseMatrix, ordering: &Ordering, team: &Team) -> anyhow::Result<Self> {
        let slices_of = |thread: usize| {
            let own_runs = ordering.runs.iter().skip(thread).step_by(team.size());
            own_runs.flat_map(slices_in)
        };
        let steps_of = |slice| Unstored::new(matrix, ordering, slice);
        let counts_by_thread = team.each(|member| {
            let counts = slices_of(member.index).map(|slice| steps_of(slice).count());
            counts.collect_vec()
        });

        let mut of_slice = vec![0..0; ordering.slots() / SLICE_ROWS];
        let mut total = 0;
        for (slice, count) in (0..team.size())
            .flat_map(slices_of)
            .zip(counts_by_thread.iter().flatten())
        {
            of_slice[slice] = total..total + count;
            total += count;
        }

        let mut columns = Buffer::zeroed(total)?;
        let mut values = Buffer::zeroed(total)?;
        let mut free_columns = &mut columns[..];
        let mut free_values = &mut values[..];
        let parts = counts_by_thread.iter().map(|counts| {
            let len = counts.iter().sum();
            (
                take_front(&mut free_columns, len),
                take_front(&mut free_values, len),
            )
        });
        team.each_with(parts, |member, (columns, values)| {
            let mut stored = 0;
            for slice in slices_of(member.index) {
                for step in steps_of(slice) {
                    columns[stored] = step.columns;
                    values[stored] = step.values;
                    stored += 1;
                }
            }
        });
        Ok(Self {
            of_slice,
            grain: grain_for(ordering),
            columns,
            values,
        })
    }
}

struct Step {
    columns: StepColumns,
    values: StepValues,
}

/// The entries of one slice's rows that are not yet in a step.
struct Unstored<'a> {
    ordering: &'a Ordering,
    grain: usize,
    columns: [&'a [u32]; SLICE_ROWS],
    values: [&'a [f64]; SLICE_ROWS],
}

impl<'a> Unstored<'a> {
    fn new(matrix: &'a SparseMatrix, ordering: &'a Ordering, slice: usize) -> Self {
        let mut unstored = Self {
            ordering,
            grain: grain_for(ordering),
            columns: Default::default(),
            values: Default::default(),
        };
        for lane in 0..SLICE_ROWS {
            if let Some(row) = ordering.row_in(slice * SLICE_ROWS + lane) {
                let row = matrix.row(row);
                unstored.columns[lane] = row.columns;
                unstored.values[lane] = row.values;
            }
        }
        unstored
    }
}

impl Iterator for Unstored<'_> {
    type Item = Step;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        const NONE_LEFT: usize = usize::MAX;
        let mut slots = [NONE_LEFT; SLICE_ROWS];
        let mut lowest = NONE_LEFT;
        for (slot, columns) in slots.iter_mut().zip(self.columns) {
            if let Some(&column) = columns.first() {
                *slot = self.ordering.slot_of(column as usize);
                lowest = lowest.min(*slot);
            }
        }
        if lowest == NONE_LEFT {
            return None;
        }
        let grains = lowest as u32 / self.grain as u32;
        let base = grains as usize * self.grain;
        // Padding reads the lowest column, which the step reads anyway.
        let mut step = Step {
            columns: [(lowest - base) as u16; _],
            values: [0.0; _],
        };
        step.columns[SLICE_ROWS] = grains as u16;
        for (lane, slot) in slots.into_iter().enumerate() {
            if let Ok(offset) = u16::try_from(slot - base) {
                step.columns[lane] = offset;
                step.values[lane] = self.values[lane][0];
                self.columns[lane] = &self.columns[lane][1..];
                self.values[lane] = &self.values[lane][1..];
            }
        }
        Some(step)
    }
}
