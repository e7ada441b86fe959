//! The tuned operator: a matrix in level-scheduled slices, with a vector lane for each row.

use std::ops::Range;
use std::sync::Arc;

use super::multigrid::Operator;
use super::ordering::{Ordering, SLICE_ROWS};
use super::pipeline::{Direction, Pipeline};
use super::steps::{StepColumns, StepValues, Steps, WINDOW, base_of, slices_in};
use super::system::SparseMatrix;
use crate::parallel::{SharedValue, SharedVector, Team};
use crate::simd::{
    Simd, Vector, Width, lines_before_use, non_temporal_prefetch_is_fast, prefetch,
    prefetch_non_temporal, prefetch_to_l2, read_four_indices, vectorize,
};

/// L2 can have more misses in flight than L1, and has room for more steps.
const STEPS_AHEAD_IN_L2: isize = 128;
/// Vectors move so slowly beside the matrix that the hardware does not see them as streams.
const PREFETCH_SLOTS: isize = 64;

pub struct SlicedMatrix {
    ordering: Ordering,
    pipeline: Pipeline,
    /// The diagonal. It is 1 in each empty slot, whose unknown then stays zero.
    pub diagonal: SharedVector,
    pub steps: Steps,
    pub width: Width,
    /// Whether the steps are prefetched so that they leave the vectors in the caches.
    is_non_temporal: bool,
}

/// One vector for each part of a slice. Only the first `SLICE_ROWS / S::LANES` are used, since an
/// array's length cannot depend on the width.
type Sums<S> = [Vector<S>; SLICE_ROWS];

/// A pass over some slices, with the matrix's arrays at hand. `IS_NON_TEMPORAL` is the matrix's choice.
struct Pass<'a, S, const IS_NON_TEMPORAL: bool> {
    simd: S,
    direction: Direction,
    steps_of_slice: &'a [Range<usize>],
    grain: usize,
    columns: &'a [StepColumns],
    values: &'a [StepValues],
    diagonal: &'a [SharedValue],
    x: &'a [SharedValue],
}

impl<'a, S: Simd, const IS_NON_TEMPORAL: bool> Pass<'a, S, IS_NON_TEMPORAL> {
    const VECTORS: usize = SLICE_ROWS / S::LANES;
    const STEPS_AHEAD: isize = if IS_NON_TEMPORAL {
        lines_before_use::<S>() as isize
    } else {
        STEPS_AHEAD_IN_L2
    };

    #[inline(always)]
    fn new(simd: S, matrix: &'a SlicedMatrix, direction: Direction, x: &'a [SharedValue]) -> Self {
        Self {
            simd,
            direction,
            steps_of_slice: &matrix.steps.of_slice,
            grain: matrix.steps.grain,
            columns: &matrix.steps.columns,
            values: &matrix.steps.values,
            diagonal: &matrix.diagonal,
            x,
        }
    }

    /// For each row of a slice, the sum of its products off the diagonal.
    #[inline(always)]
    fn sums(&self, slice: usize) -> Sums<S> {
        let Self {
            simd, direction, x, ..
        } = *self;
        let steps = self.steps_of_slice[slice].clone();
        let all_columns = &self.columns[steps.clone()];
        let all_values = &self.values[steps];
        // In a banded matrix, these are the parts of `x` that no slice has read lately.
        if let [first, .., last] = all_columns {
            for columns in [first, last] {
                let operand = x
                    .as_ptr()
                    .wrapping_add(base_of(columns, self.grain) + usize::from(columns[0]));
                prefetch(ahead(operand, PREFETCH_SLOTS, direction));
            }
        }
        let last_base = x
            .len()
            .checked_sub(WINDOW)
            .expect("a vector has spare slots");
        let mut sums = [simd.splat(0.0); SLICE_ROWS];
        for count in 0..all_values.len() {
            let step = direction.nth(count, 0..all_values.len());
            let columns = &all_columns[step];
            let values = &all_values[step];
            if IS_NON_TEMPORAL {
                prefetch_non_temporal(ahead(columns, Self::STEPS_AHEAD, direction));
                prefetch_non_temporal(ahead(values, Self::STEPS_AHEAD, direction));
            } else {
                prefetch_to_l2(ahead(columns, Self::STEPS_AHEAD, direction));
                prefetch_to_l2(ahead(values, Self::STEPS_AHEAD, direction));
            }
            let base = base_of(columns, self.grain);
            assert!(base <= last_base);
            let window = &x[base..][..WINDOW];
            let operands = gather(simd, window, columns);
            for (vector, sum) in sums[..Self::VECTORS].iter_mut().enumerate() {
                let lane = vector * S::LANES;
                *sum = sum.plus_product(simd.load(&values[lane..]), simd.load(&operands[lane..]));
            }
        }
        sums
    }

    #[inline(always)]
    fn multiply(&self, slices: Range<usize>, product: &[SharedValue]) {
        for slice in slices {
            let sums = self.sums(slice);
            let diagonal = slice_of(self.diagonal, slice, self.direction);
            let own = slice_of(self.x, slice, self.direction);
            let product = slice_of(product, slice, self.direction);
            for (vector, &sum) in sums[..Self::VECTORS].iter().enumerate() {
                let lane = vector * S::LANES;
                let diagonal = SharedValue::get_vector(self.simd, &diagonal[lane..]);
                let own = SharedValue::get_vector(self.simd, &own[lane..]);
                SharedValue::set_vector(&product[lane..], sum.plus_product(diagonal, own));
            }
        }
    }

    #[inline(always)]
    fn relax(&self, slices: Range<usize>, right_side: &[SharedValue]) {
        for count in 0..slices.len() {
            let slice = self.direction.nth(count, slices.clone());
            let sums = self.sums(slice);
            let diagonal = slice_of(self.diagonal, slice, self.direction);
            let right_side = slice_of(right_side, slice, self.direction);
            let own = slice_of(self.x, slice, self.direction);
            for (vector, &sum) in sums[..Self::VECTORS].iter().enumerate() {
                let lane = vector * S::LANES;
                let diagonal = SharedValue::get_vector(self.simd, &diagonal[lane..]);
                let right_side = SharedValue::get_vector(self.simd, &right_side[lane..]);
                SharedValue::set_vector(&own[lane..], (right_side - sum) / diagonal);
            }
        }
    }
}

/// Runs `$work` on a [`Pass`]. Each direction and kind of prefetch gets a loop of its own.
macro_rules! with_pass {
    ($matrix:expr, $direction:expr, $x:expr, |$pass:ident| $work:expr) => {
        if $matrix.is_non_temporal {
            vectorize!($matrix.width, |simd| {
                let $pass = Pass::<_, true>::new(simd, $matrix, $direction, $x);
                $work
            })
        } else {
            vectorize!($matrix.width, |simd| {
                let $pass = Pass::<_, false>::new(simd, $matrix, $direction, $x);
                $work
            })
        }
    };
}

/// The address that is `distance` items further on, for a prefetch. It need not be valid.
#[inline(always)]
fn ahead<T>(item: *const T, distance: isize, direction: Direction) -> *const T {
    let offset = match direction {
        Direction::Forward => distance,
        Direction::Backward => -distance,
    };
    item.wrapping_offset(offset)
}

/// A slice's part of a vector. It also prefetches a later slice's.
#[inline(always)]
fn slice_of(
    vector: &[SharedValue],
    slice: usize,
    direction: Direction,
) -> &[SharedValue; SLICE_ROWS] {
    let own = &vector.as_chunks().0[slice];
    prefetch(ahead(&own[0], PREFETCH_SLOTS, direction));
    own
}

#[inline(always)]
fn gather<S: Simd>(simd: S, window: &[SharedValue], columns: &StepColumns) -> StepValues {
    let mut operands = [[[0.0; 2]; 2]; SLICE_ROWS / 4];
    for (four, offsets) in operands.iter_mut().zip(columns.as_chunks().0) {
        let [first, second, third, fourth] = read_four_indices(offsets);
        four[0] = SharedValue::get_two(simd, window, [first, second]);
        four[1] = SharedValue::get_two(simd, window, [third, fourth]);
    }
    bytemuck::cast(operands)
}

/// The inner product of whole slices.
#[inline(always)]
fn dot<S: Simd>(simd: S, left: &[SharedValue], right: &[SharedValue]) -> f64 {
    let mut sums = simd.splat(0.0);
    for (left, right) in left
        .chunks_exact(S::LANES)
        .zip(right.chunks_exact(S::LANES))
    {
        let left = SharedValue::get_vector(simd, left);
        sums = sums.plus_product(left, SharedValue::get_vector(simd, right));
    }
    sums.sum()
}

impl Operator for SlicedMatrix {
    /// Every step's whole window then lies inside the vector, so its offsets need no checks.
    const SPARE_SLOTS: usize = WINDOW;

    fn new(matrix: &Arc<SparseMatrix>, team: &Team) -> anyhow::Result<Self> {
        let ordering = Ordering::new(matrix, team);
        let pipeline = Pipeline::new(&ordering.runs, ordering.block_rows, team, |slot| {
            let columns = ordering
                .row_in(slot)
                .map_or(&[][..], |row| matrix.row(row).columns);
            columns
                .iter()
                .map(|&column| ordering.slot_of(column as usize))
        });
        let diagonal = SharedVector::zeroed(ordering.slots())?;
        team.deal(&ordering.runs, |run| {
            for slot in run.clone() {
                let row = ordering.row_in(slot);
                diagonal[slot].set(row.map_or(1.0, |row| matrix.row(row).diagonal));
            }
        });
        Ok(Self {
            steps: Steps::new(matrix, &ordering, team)?,
            width: Width::widest(),
            is_non_temporal: non_temporal_prefetch_is_fast(),
            ordering,
            pipeline,
            diagonal,
        })
    }

    fn slots(&self) -> usize {
        self.ordering.slots()
    }

    fn row_in(&self, slot: usize) -> Option<usize> {
        self.ordering.row_in(slot)
    }

    fn slot_of(&self, row: usize) -> usize {
        self.ordering.slot_of(row)
    }

    fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    fn plus_dot(&self, sum: f64, left: &[SharedValue], right: &[SharedValue]) -> f64 {
        sum + vectorize!(self.width, |simd| dot(simd, left, right))
    }

    fn multiply(&self, slots: Range<usize>, x: &[SharedValue], product: &[SharedValue]) {
        let slices = slices_in(&slots);
        with_pass!(self, Direction::Forward, x, |pass| pass
            .multiply(slices, product));
    }

    fn relax(
        &self,
        slots: Range<usize>,
        direction: Direction,
        right_side: &[SharedValue],
        x: &[SharedValue],
    ) {
        let slices = slices_in(&slots);
        match direction {
            Direction::Forward => with_pass!(self, Direction::Forward, x, |pass| pass
                .relax(slices, right_side)),
            Direction::Backward => with_pass!(self, Direction::Backward, x, |pass| pass
                .relax(slices, right_side)),
        }
    }
}
