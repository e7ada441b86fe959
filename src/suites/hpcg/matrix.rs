//! A general sparse matrix with a symmetric pattern, stored four rows at a time.
//!
//! Each row of such a slice has a vector lane to itself, with a column index for every entry. The
//! few entries that tie a slice's rows to each other are kept aside, since a sweep must take those
//! in turn. Lower and upper parts are stored apart, so that a sweep reads only the one it needs.

use super::pipeline::{Pipeline, RowShape};
use crate::lanes::{LANES, Lanes, Quad, with_lanes};
use crate::parallel::{Buffer, Member, SharedSlice, SharedValue, SharedVector, Team};
use crate::simd::prefetch;

/// A slice's entries among its own rows, in a triangle packed by [`packed`].
type Ties = [f64; LANES * (LANES - 1) / 2];

/// Where `Ties` keeps the entry of the row whose turn is `turn` for the row of an `earlier` turn.
#[inline(always)]
fn packed(turn: usize, earlier: usize) -> usize {
    turn * (turn - 1) / 2 + earlier
}

/// The part below the diagonal, which a forward sweep needs, or the part above it.
pub struct Triangle<const LOWER: bool> {
    starts: Vec<usize>,
    /// From the farthest entry to the nearest, whose value is the last to be ready in a sweep.
    columns: Buffer<[u32; LANES]>,
    values: Buffer<Quad>,
    ties: Buffer<Ties>,
}

/// A triangle borrowed for a loop over slices.
#[derive(Clone, Copy)]
pub struct Slices<'a, const LOWER: bool> {
    starts: &'a [usize],
    columns: &'a [[u32; LANES]],
    values: &'a [Quad],
    ties: &'a [Ties],
    lookahead: isize,
}

/// The lane whose turn in a sweep is `turn`, and the reverse.
#[inline(always)]
fn lane_at(lower: bool, turn: usize) -> usize {
    if lower { turn } else { LANES - 1 - turn }
}

impl<const LOWER: bool> Triangle<LOWER> {
    fn shaped(shapes: &[RowShape]) -> anyhow::Result<Self> {
        let len = |slice: &[RowShape]| {
            slice.iter().map(|shape| if LOWER { shape.lower } else { shape.upper }).max().unwrap_or(0)
        };
        let ends = shapes.chunks(LANES).scan(0, |end, slice| {
            *end += usize::from(len(slice));
            Some(*end)
        });
        let starts: Vec<usize> = [0].into_iter().chain(ends).collect();
        let entries = starts[starts.len() - 1];
        Ok(Self {
            columns: Buffer::zeroed(entries)?,
            values: Buffer::zeroed(entries)?,
            ties: Buffer::zeroed(starts.len() - 1)?,
            starts,
        })
    }

    /// A function that stores one row's entries on this side, farthest first.
    ///
    /// # Safety
    /// Only one thread may call it for the rows of any one slice.
    unsafe fn writer(&mut self) -> impl Fn(usize, &[(u32, f64)]) + Sync {
        let (starts, columns, values, ties) = (
            &self.starts,
            SharedSlice::new(&mut self.columns),
            SharedSlice::new(&mut self.values),
            SharedSlice::new(&mut self.ties),
        );
        move |row, entries| {
            let (slice, lane) = (row / LANES, row % LANES);
            let range = starts[slice]..starts[slice + 1];
            // SAFETY: the caller's promise.
            let (columns, values, ties) =
                unsafe { (columns.write(range.clone()), values.write(range), ties.write(slice..slice + 1)) };
            let (outside, inside) =
                entries.split_at(entries.partition_point(|entry| entry.0 as usize / LANES != slice));
            for (index, (columns, values)) in columns.iter_mut().zip(values).enumerate() {
                (columns[lane], values[lane]) = outside.get(index).copied().unwrap_or((row as u32, 0.0));
            }
            for &(column, value) in inside {
                ties[0][packed(lane_at(LOWER, lane), lane_at(LOWER, column as usize % LANES))] = value;
            }
        }
    }

    /// For visiting slices in rising order, or else falling.
    pub fn slices(&self, rising: bool) -> Slices<'_, LOWER> {
        Slices {
            starts: &self.starts,
            columns: &self.columns,
            values: &self.values,
            ties: &self.ties,
            lookahead: if rising { 64 } else { -64 },
        }
    }
}

#[inline(always)]
pub fn read(vector: &[SharedValue], slice: usize) -> Quad {
    let [a, b, c, d] = &vector.as_chunks::<LANES>().0[slice];
    [a.get(), b.get(), c.get(), d.get()]
}

#[inline(always)]
pub fn write(vector: &[SharedValue], slice: usize, values: Quad) {
    for (place, value) in vector.as_chunks::<LANES>().0[slice].iter().zip(&values) {
        place.set(*value);
    }
}

impl<const LOWER: bool> Slices<'_, LOWER> {
    /// One row times `x`, an entry at a time.
    pub fn plain_dot(&self, row: usize, x: &[SharedValue]) -> f64 {
        let (slice, lane, turn) = (row / LANES, row % LANES, lane_at(LOWER, row % LANES));
        let outside = (self.starts[slice]..self.starts[slice + 1])
            .map(|at| self.values[at][lane] * x[self.columns[at][lane] as usize].get());
        let inside = (0..turn)
            .map(|earlier| self.ties[slice][packed(turn, earlier)] * x[slice * LANES + lane_at(LOWER, earlier)].get());
        outside.chain(inside).sum()
    }

    /// The slice's rows times `x`, without the ties.
    #[inline(always)]
    pub fn outside<L: Lanes>(&self, slice: usize, x: &[SharedValue]) -> L {
        assert!(x.len() >= LANES * self.ties.len());
        let (range, mut sum) = (self.starts[slice]..self.starts[slice + 1], L::splat(0.0));
        for (columns, values) in self.columns[range.clone()].iter().zip(&self.values[range]) {
            prefetch(std::ptr::from_ref(values).wrapping_offset(self.lookahead));
            prefetch(std::ptr::from_ref(columns).wrapping_offset(self.lookahead));
            let mut gathered = [0.0; LANES];
            for (gathered, &column) in gathered.iter_mut().zip(columns) {
                // SAFETY: `Matrix::new` checked every column against the number of rows, which `x` has.
                *gathered = unsafe { x.get_unchecked(column as usize) }.get();
            }
            sum = sum.plus_product(L::load(values), L::load(&gathered));
        }
        sum
    }

    /// The slice's rows times `x`.
    #[inline(always)]
    pub fn times<L: Lanes>(&self, slice: usize, x: &[SharedValue]) -> L {
        let (ties, own, mut inside) = (&self.ties[slice], read(x, slice), [0.0; LANES]);
        for turn in 1..LANES {
            for earlier in 0..turn {
                inside[lane_at(LOWER, turn)] += ties[packed(turn, earlier)] * own[lane_at(LOWER, earlier)];
            }
        }
        self.outside::<L>(slice, x) + L::load(&inside)
    }

    /// Solves `(D + ties) new = rhs` for the slice, a row at a time.
    #[inline(always)]
    pub fn solve<L: Lanes>(&self, slice: usize, diagonal: L, rhs: L) -> Quad {
        // These do not wait for the rows before.
        let (ties, reciprocal) = (&self.ties[slice], diagonal.reciprocal());
        let (scale, mut new) = (reciprocal.quad(), (rhs * reciprocal).quad());
        for turn in 1..LANES {
            let lane = lane_at(LOWER, turn);
            for earlier in 0..turn {
                new[lane] -= ties[packed(turn, earlier)] * scale[lane] * new[lane_at(LOWER, earlier)];
            }
        }
        new
    }
}

pub struct Matrix {
    pub lower: Triangle<true>,
    pub upper: Triangle<false>,
    pub diagonal: SharedVector,
    pub pipeline: Pipeline,
}

impl Matrix {
    /// `list` gives a row's entries in order of column, the diagonal among them. Rows of the
    /// identity fill up the last slice.
    pub fn new(rows: usize, team: &Team, list: impl Fn(usize, &mut Vec<(u32, f64)>) + Sync) -> anyhow::Result<Self> {
        let n = rows.next_multiple_of(LANES);
        let list = |row: usize, entries: &mut Vec<_>| {
            if row < rows { list(row, entries) } else { *entries = vec![(row as u32, 1.0)] }
        };
        let mut shapes = vec![RowShape::default(); n];
        team.each_share(&mut shapes, 1, |first, shapes| {
            let mut entries = Vec::new();
            for (row, shape) in (first..).zip(shapes) {
                list(row, &mut entries);
                *shape = RowShape::of(row, &entries);
            }
        });
        let (mut lower, mut upper) = (Triangle::shaped(&shapes)?, Triangle::shaped(&shapes)?);
        let (mut pipeline, diagonal) = (Pipeline::new(&shapes, team.size()), SharedVector::zeroed(n)?);
        {
            // SAFETY: the pipeline gives each slice to one thread.
            let (write_lower, write_upper) = unsafe { (lower.writer(), upper.writer()) };
            pipeline.link(team, |row, entries| {
                list(row, entries);
                assert!(entries.iter().all(|entry| (entry.0 as usize) < n));
                let at = entries.partition_point(|entry| (entry.0 as usize) < row);
                diagonal[row].set(entries[at].1);
                entries[at + 1..].reverse();
                write_lower(row, &entries[..at]);
                write_upper(row, &entries[at + 1..]);
            });
        }
        Ok(Self { lower, upper, diagonal, pipeline })
    }

    /// Calls `take` with each of `slices` and its rows of `A x`.
    #[inline(always)]
    pub fn products(&self, slices: impl Iterator<Item = usize>, x: &[SharedValue], mut take: impl FnMut(usize, Quad)) {
        let (lower, upper, diagonal) = (self.lower.slices(true), self.upper.slices(true), &self.diagonal[..]);
        with_lanes!(|L| for slice in slices {
            let beside = lower.times::<L>(slice, x) + upper.times::<L>(slice, x);
            take(slice, beside.plus_product(L::load(&read(diagonal, slice)), L::load(&read(x, slice))).quad());
        });
    }

    /// `product = A x` on this member's rows.
    pub fn multiply(&self, member: Member, plain: bool, x: &[SharedValue], product: &[SharedValue]) {
        let (lower, upper) = (self.lower.slices(true), self.upper.slices(true));
        if plain {
            self.pipeline.own_rows(member).for_each(|row| {
                product[row]
                    .set(self.diagonal[row].get() * x[row].get() + lower.plain_dot(row, x) + upper.plain_dot(row, x))
            });
        } else {
            for rows in self.pipeline.own_blocks(member) {
                self.products(rows.start / LANES..rows.end / LANES, x, |slice, values| write(product, slice, values));
            }
        }
    }

    #[cfg(test)]
    pub fn spoil_symmetry(&mut self) {
        self.lower.values.as_flattened_mut().iter_mut().for_each(|value| *value *= 1.01);
    }
}
