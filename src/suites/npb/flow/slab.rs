//! One thread's part of every sheet of constant y in LU, and the order in which it sweeps that part.
//!
//! The threads share the cells of a sheet evenly, counted row by row, so a row may be cut between two
//! of them. A cell depends only on earlier ones, which are then its own thread's or an earlier thread's.

use std::ops::Range;

use itertools::Itertools;

use super::gas::Z;
use super::grid::Grid;
use super::sweep::Sweep;
use crate::parallel::share;

/// A batch of this many rows stays in L2 from its right-hand side until its sweep.
const ROWS_IN_A_BATCH: usize = 8;

/// Neighbouring cells of one row.
pub struct Strip {
    pub z: usize,
    pub cells: Range<usize>,
    /// For each [`Sweep`], how far on in an array the row lies that the thread reaches a batch later.
    pub cells_to_upcoming: [isize; 2],
}

impl Strip {
    /// The part of the strip in a segment, if it has one.
    pub fn within(&self, segment: &Range<usize>) -> Option<Self> {
        let cells = self.cells.start.max(segment.start)..self.cells.end.min(segment.end);
        (!cells.is_empty()).then_some(Self { cells, ..*self })
    }
}

pub struct Slab {
    /// In rising order of z.
    strips: Vec<Strip>,
    /// The parts into which all the threads cut every row. A thread signals after each.
    pub segments: Vec<Range<usize>>,
}

impl Slab {
    pub fn new(grid: Grid, thread: usize, threads: usize) -> Self {
        let planes = grid.spans[Z].own();
        let own = share(planes.len() * grid.row_len, thread, threads);
        let cells_in = |(plane, z): (usize, usize)| {
            let in_row = |cell: usize| cell.saturating_sub(plane * grid.row_len).min(grid.row_len);
            let cells = in_row(own.start)..in_row(own.end);
            (!cells.is_empty()).then_some((z, cells))
        };
        let rows = planes.enumerate().filter_map(cells_in).collect_vec();
        let count = rows.len();
        let strip = |(index, (z, cells))| Strip {
            z,
            cells,
            cells_to_upcoming: [Sweep::Lower, Sweep::Upper]
                .map(|sweep| cells_to_upcoming(grid, sweep, index, count)),
        };
        let segments = segments_in_a_row(grid, threads);
        let segment = |index| share(grid.row_len, index, segments);
        Self {
            strips: rows.into_iter().enumerate().map(strip).collect(),
            segments: (0..segments).map(segment).collect(),
        }
    }

    pub fn strips(&self) -> &[Strip] {
        &self.strips
    }

    /// An empty slab has one batch too, since it must pass on its leader's signals.
    pub fn batches(&self) -> usize {
        self.strips.len().div_ceil(ROWS_IN_A_BATCH).max(1)
    }

    pub fn batch(&self, index: usize) -> &[Strip] {
        &self.strips[share(self.strips.len(), index, self.batches())]
    }
}

/// From row `index` of a slab's `rows` to the row a batch later, which may be in the next sheet.
fn cells_to_upcoming(grid: Grid, sweep: Sweep, index: usize, rows: usize) -> isize {
    let batch = rows.min(ROWS_IN_A_BATCH) as isize;
    let direction = if sweep == Sweep::Lower { 1 } else { -1 };
    let [index, rows] = [index as isize, rows as isize];
    let later = index + direction * batch;
    let sheets = later.div_euclid(rows);
    let planes = later.rem_euclid(rows) - index;
    sheets * grid.row_len as isize + planes * grid.plane_len() as isize
}

/// The time to fill the pipeline falls with the number of segments, and that of the signals rises. Their
/// sum is least near the square root. Segments gain nothing where a slab has several batches.
fn segments_in_a_row(grid: Grid, threads: usize) -> usize {
    /// A segment's signals take about as long as sweeping this many cells.
    const CELLS_FOR_A_SEGMENT: usize = 2;
    let rows_each = grid.spans[Z].own().len().div_ceil(threads);
    if threads == 1 || rows_each >= ROWS_IN_A_BATCH {
        return 1;
    }
    (grid.row_len / CELLS_FOR_A_SEGMENT).isqrt().max(1)
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;
    use crate::suites::npb::flow::partition::Place;

    #[test]
    fn every_cell_of_a_sheet_is_in_one_segment_of_one_batch() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..40 {
            let lanes = 2 << random.usize(..3);
            let grid = Grid::new(random.usize(5..170), lanes, [Place::ALONE; 3]);
            let threads = random.usize(1..90);
            let mut covered = Vec::new();
            for slab in (0..threads).map(|thread| Slab::new(grid, thread, threads)) {
                let strips = (0..slab.batches()).flat_map(|index| slab.batch(index));
                let parts = iproduct!(strips, &slab.segments);
                for part in parts.filter_map(|(strip, segment)| strip.within(segment)) {
                    covered.extend(iproduct!([part.z], part.cells));
                }
            }
            let all = iproduct!(grid.inner(), 0..grid.row_len);
            assert_eq!(covered, all.collect_vec());
        }
    }
}
