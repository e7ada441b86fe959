//! A general sparse matrix with a symmetric pattern. Its lower and upper parts are stored apart, so
//! that a sweep which needs one does not drag the other through the cache.

use super::pipeline::{Pipeline, RowShape};
use crate::parallel::{Buffer, Member, SharedSlice, Team};
use crate::parallel::{SharedValue, SharedVector};
use crate::simd::prefetch;

/// Compressed rows. Each lists its entries from the farthest to the nearest, because in a sweep the
/// nearest value is the last to be ready.
pub struct Triangle {
    starts: Vec<usize>,
    columns: Buffer<u32>,
    values: Buffer<f64>,
}

/// A triangle borrowed for a loop over rows.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    starts: &'a [usize],
    columns: &'a [u32],
    values: &'a [f64],
    lookahead: isize,
}

impl Triangle {
    fn with_lengths(lengths: impl Iterator<Item = u16>) -> anyhow::Result<Self> {
        let ends = lengths.scan(0, |end, len| {
            *end += usize::from(len);
            Some(*end)
        });
        let starts: Vec<usize> = [0].into_iter().chain(ends).collect();
        let entries = starts[starts.len() - 1];
        Ok(Self { starts, columns: Buffer::zeroed(entries)?, values: Buffer::zeroed(entries)? })
    }

    /// For visiting rows in rising order, or else falling.
    pub fn rows(&self, rising: bool) -> Rows<'_> {
        Rows {
            starts: &self.starts,
            columns: &self.columns,
            values: &self.values,
            lookahead: if rising { 256 } else { -256 },
        }
    }
}

impl Rows<'_> {
    #[inline(always)]
    fn entries(&self, row: usize) -> (&[u32], &[f64]) {
        let range = self.starts[row]..self.starts[row + 1];
        (&self.columns[range.clone()], &self.values[range])
    }

    pub fn plain_dot(&self, row: usize, x: &[SharedValue]) -> f64 {
        let (columns, values) = self.entries(row);
        columns.iter().zip(values).map(|(&column, value)| value * x[column as usize].get()).sum()
    }

    #[inline(always)]
    pub fn dot(&self, row: usize, x: &[SharedValue]) -> f64 {
        assert!(x.len() + 1 >= self.starts.len());
        let (columns, values) = self.entries(row);
        let upcoming = values.as_ptr().wrapping_offset(self.lookahead);
        prefetch(upcoming);
        prefetch(upcoming.wrapping_add(8));
        prefetch(columns.as_ptr().wrapping_offset(self.lookahead));
        // SAFETY: `Matrix::new` checked every column against the number of rows, which `x` has.
        let term = |column: u32, value: f64| value * unsafe { x.get_unchecked(column as usize) }.get();
        let ((column_fours, last_columns), (value_fours, last_values)) =
            (columns.as_chunks::<4>(), values.as_chunks::<4>());
        let mut sum = 0.0;
        for (c, v) in column_fours.iter().zip(value_fours) {
            sum += (term(c[0], v[0]) + term(c[1], v[1])) + (term(c[2], v[2]) + term(c[3], v[3]));
        }
        last_columns.iter().zip(last_values).fold(sum, |sum, (&column, &value)| sum + term(column, value))
    }
}

pub struct Matrix {
    pub lower: Triangle,
    pub upper: Triangle,
    pub diagonal: SharedVector,
    pub pipeline: Pipeline,
}

impl Matrix {
    /// `list` gives a row's entries in order of column, the diagonal among them.
    pub fn new(n: usize, team: &Team, list: impl Fn(usize, &mut Vec<(u32, f64)>) + Sync) -> anyhow::Result<Self> {
        let mut shapes = vec![RowShape::default(); n];
        team.each_share(&mut shapes, 1, |first, shapes| {
            let mut entries = Vec::new();
            for (row, shape) in (first..).zip(shapes) {
                list(row, &mut entries);
                *shape = RowShape::of(row, &entries);
            }
        });
        let mut lower = Triangle::with_lengths(shapes.iter().map(|shape| shape.lower))?;
        let mut upper = Triangle::with_lengths(shapes.iter().map(|shape| shape.upper))?;
        let (mut pipeline, diagonal) = (Pipeline::new(&shapes, team.size()), SharedVector::zeroed(n)?);
        let parts = [&mut lower, &mut upper]
            .map(|part| (&part.starts, SharedSlice::new(&mut part.columns), SharedSlice::new(&mut part.values)));
        pipeline.link(team, |row, entries| {
            list(row, entries);
            assert!(entries.iter().all(|entry| (entry.0 as usize) < n));
            let at = usize::from(shapes[row].lower);
            diagonal[row].set(entries[at].1);
            entries[at + 1..].reverse();
            for ((starts, columns, values), entries) in parts.iter().zip([&entries[..at], &entries[at + 1..]]) {
                // SAFETY: the pipeline visits each row once.
                let (columns, values) = unsafe {
                    (columns.write(starts[row]..starts[row + 1]), values.write(starts[row]..starts[row + 1]))
                };
                for (index, &entry) in entries.iter().enumerate() {
                    (columns[index], values[index]) = entry;
                }
            }
        });
        Ok(Self { lower, upper, diagonal, pipeline })
    }

    /// `product = A x` on this member's rows. Returns its part of `x . product`.
    pub fn multiply(&self, member: Member, plain: bool, x: &[SharedValue], product: &[SharedValue]) -> f64 {
        let (lower, upper, diagonal, mut sum) = (self.lower.rows(true), self.upper.rows(true), &self.diagonal[..], 0.0);
        self.pipeline.own_rows(member).for_each(|row| {
            let beside = if plain {
                lower.plain_dot(row, x) + upper.plain_dot(row, x)
            } else {
                lower.dot(row, x) + upper.dot(row, x)
            };
            let value = diagonal[row].get() * x[row].get() + beside;
            product[row].set(value);
            sum += value * x[row].get();
        });
        sum
    }

    #[cfg(test)]
    pub fn spoil_symmetry(&mut self) {
        self.lower.values.iter_mut().for_each(|value| *value *= 1.01);
    }
}
