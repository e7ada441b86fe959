//! The preconditioner: one V-cycle, with a symmetric Gauss-Seidel sweep before and after each
//! coarser level.
//!
//! Every thread calls each method, and works on its own slots. A method that reads the slots of
//! others begins with a barrier, after which the ranks exchange their ghosts.

use std::ops::Range;
use std::sync::Arc;

use super::border::Border;
use super::pipeline::{Direction, Pipeline};
use super::system::{SparseMatrix, System};
use crate::parallel::{Member, SharedValue, SharedVector, Team};

/// Most MPIs move a message only while they are being called.
const BLOCKS_BETWEEN_POLLS: usize = 16;

/// A matrix as one implementation stores it. It keeps each row in a slot of its own choosing, and
/// its vectors are in the order of those slots.
pub trait Operator: Sized + Sync {
    /// The padding that this operator needs at the end of each vector.
    const SPARE_SLOTS: usize;

    fn new(matrix: &Arc<SparseMatrix>, team: &Team) -> anyhow::Result<Self>;
    fn slots(&self) -> usize;
    /// The row in a slot. `None` for a slot that is only padding, where every vector is zero.
    fn row_in(&self, slot: usize) -> Option<usize>;
    fn slot_of(&self, row: usize) -> usize;
    fn pipeline(&self) -> &Pipeline;
    /// The product, for one of the pipeline's blocks.
    fn multiply(&self, slots: Range<usize>, x: &[SharedValue], product: &[SharedValue]);
    /// Gauss-Seidel, for one of the pipeline's blocks.
    fn relax(
        &self,
        slots: Range<usize>,
        direction: Direction,
        right_side: &[SharedValue],
        x: &[SharedValue],
    );

    /// `sum` plus the inner product of two vectors' parts in one of the pipeline's blocks.
    fn plus_dot(&self, mut sum: f64, left: &[SharedValue], right: &[SharedValue]) -> f64 {
        for (left, right) in left.iter().zip(right) {
            sum += left.get() * right.get();
        }
        sum
    }

    fn new_vector(&self) -> anyhow::Result<SharedVector> {
        SharedVector::zeroed(self.slots() + Self::SPARE_SLOTS)
    }
}

pub struct Level<'a, O> {
    pub operator: O,
    pub border: Border<'a>,
    /// The preconditioner's input.
    pub residual: SharedVector,
    /// The preconditioner's output.
    pub correction: SharedVector,
    pub product: SharedVector,
    /// For each slot, the slot of the finer level that it stands for. The finest level has none.
    finer_slots: Vec<Option<u32>>,
}

impl<'a, O: Operator> Level<'a, O> {
    /// The levels of a system, finest first.
    pub fn hierarchy(system: &System<'a>, team: &Team) -> anyhow::Result<Vec<Self>> {
        let mut levels: Vec<Self> = Vec::new();
        for (depth, matrix) in system.matrices.iter().enumerate() {
            let operator = O::new(matrix, team)?;
            let finer_slots = match levels.last() {
                Some(finer) => finer.slots_under(&operator, &system.injections[depth - 1]),
                None => Vec::new(),
            };
            levels.push(Self {
                residual: operator.new_vector()?,
                correction: operator.new_vector()?,
                product: operator.new_vector()?,
                finer_slots,
                border: Border::new(system.ranks, &system.halos[depth], |row| {
                    operator.slot_of(row)
                }),
                operator,
            });
        }
        Ok(levels)
    }

    fn slots_under(&self, coarse: &O, injection: &[u32]) -> Vec<Option<u32>> {
        let own_slot = |coarse_row: usize| self.operator.slot_of(injection[coarse_row] as usize);
        let coarse_rows = (0..coarse.slots()).map(|slot| coarse.row_in(slot));
        coarse_rows.map(|row| Some(own_slot(row?) as u32)).collect()
    }

    /// Calls `job` on each of this member's slots.
    #[inline]
    pub fn for_own_slots(&self, member: Member, mut job: impl FnMut(usize)) {
        for block in self.operator.pipeline().own_blocks(member) {
            for slot in block {
                job(slot);
            }
        }
    }

    pub fn set_by_row(
        &self,
        team: &Team,
        vector: &[SharedValue],
        value_of: impl Fn(usize) -> f64 + Sync,
    ) {
        team.each(|member| {
            self.for_own_slots(member, |slot| {
                if let Some(row) = self.operator.row_in(slot) {
                    vector[slot].set(value_of(row));
                }
            });
        });
    }

    /// The inner product over all slots of all ranks, which every member gets. It ends at a barrier.
    pub fn dot(&self, member: Member, left: &[SharedValue], right: &[SharedValue]) -> f64 {
        let mut sum = 0.0;
        for block in self.operator.pipeline().own_blocks(member) {
            sum = self
                .operator
                .plus_dot(sum, &left[block.clone()], &right[block]);
        }
        self.border.sum(member, sum)
    }

    /// Sets `self.product`. Nobody may change `x` before the next barrier.
    pub fn multiply(&self, member: Member, x: &[SharedValue]) {
        member.barrier();
        self.border.exchange(member, x, &mut |poll| {
            let mut count = 0;
            self.operator.pipeline().each_block(member, x, |block| {
                self.operator.multiply(block, x, &self.product);
                if count % BLOCKS_BETWEEN_POLLS == 0 {
                    poll();
                }
                count += 1;
            });
        });
        self.border.add_terms(member, 1.0, &self.product);
    }

    /// One symmetric Gauss-Seidel sweep. As in the reference code, both directions use the ghosts
    /// from before the forward sweep. Its very first row may need them, so no work can hide the
    /// exchange.
    fn smooth(&self, member: Member) {
        let Self {
            operator,
            border,
            residual,
            correction,
            ..
        } = self;
        member.barrier();
        border.exchange(member, correction, &mut |_| ());
        for direction in [Direction::Forward, Direction::Backward] {
            let relax = |block| operator.relax(block, direction, residual, correction);
            border.during_sweep(member, residual, || {
                operator
                    .pipeline()
                    .sweep(member, direction, correction, relax);
            });
        }
    }

    fn restrict_from(&self, finer: &Self, member: Member) {
        member.barrier();
        self.for_own_slots(member, |slot| {
            if let Some(fine) = self.finer_slots[slot] {
                let fine = fine as usize;
                self.residual[slot].set(finer.residual[fine].get() - finer.product[fine].get());
            }
        });
    }

    fn prolongate_to(&self, finer: &Self, member: Member) {
        self.for_own_slots(member, |slot| {
            if let Some(fine) = self.finer_slots[slot] {
                let target = &finer.correction[fine as usize];
                target.set(target.get() + self.correction[slot].get());
            }
        });
    }
}

/// Sets the first level's correction from its residual, and ends at a barrier.
///
/// Some terms are known to be zero, or are never used. They are computed all the same, because
/// HPCG credits them and forbids leaving any out.
pub fn precondition<O: Operator>(levels: &[Level<O>], member: Member) {
    let (level, coarser_levels) = levels.split_first().expect("there is a level");
    level.for_own_slots(member, |slot| level.correction[slot].set(0.0));
    level.smooth(member);
    if let Some(coarser) = coarser_levels.first() {
        level.multiply(member, &level.correction);
        coarser.restrict_from(level, member);
        precondition(coarser_levels, member);
        coarser.prolongate_to(level, member);
        level.smooth(member);
    }
}
