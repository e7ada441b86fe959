//! Rows of a sparse matrix, stored for a fast product.
//!
//! The matrix is cut into tiles so narrow that their part of the vector stays in cache and a column
//! fits in 16 bits. Within a tile, rows of like length form slices, whose entries are stored side
//! by side, so that each row has a vector lane to itself.

use std::cmp::Reverse;
use std::ops::Range;

use crate::parallel::{Buffer, Poll, share};
use crate::simd::{DOUBLES_PER_LINE, Gathered, Indices, Simd, lines_before_use, prefetch};

/// One entry from each row fills a cache line, which is a whole number of vectors at any width.
const SLICE_ROWS: usize = DOUBLES_PER_LINE;
/// A tile has enough rows to form slices from rows of equal length, and to repay the fetching of its
/// part of the vector.
pub const TILE_ROWS: usize = 4096;
/// 20 KB of the vector, which leaves room in L1 for the matrix streaming past.
const NARROWEST_TILE: usize = 2560;
/// The padding of a few rows can be much more than their entries.
const SPARE_ROWS: usize = 512;
const WIDEST_TILE: usize = 1 << u16::BITS;
/// With fewer of a row's entries in a tile, adding up its sums would cost more than cache misses.
const FEWEST_ENTRIES_IN_TILE: usize = 6;

#[derive(Clone, Copy)]
pub struct Entry {
    pub column: usize,
    pub value: f64,
}

struct Slice {
    /// The row of each lane, counted from its tile's first row. A lane without a row adds zero to the
    /// first row.
    rows: [u16; SLICE_ROWS],
    /// The length of the slice's longest row. The other rows are padded with zeros.
    len: u32,
}

struct Tile {
    /// Counted from its section's first row.
    first_row: usize,
    first_column: usize,
    entries: Range<usize>,
    slices: Vec<Slice>,
}

/// The order in which a product takes the tiles.
#[derive(Clone, Copy)]
pub enum Direction {
    Down,
    Up,
}

impl Direction {
    pub fn reversed(self) -> Self {
        match self {
            Self::Down => Self::Up,
            Self::Up => Self::Down,
        }
    }
}

pub struct SlicedRows {
    /// The tiles of each run of rows that is multiplied by itself.
    sections: Vec<Vec<Tile>>,
    /// Each entry's column, counted from its tile's first column.
    columns: Indices<Buffer<u16>>,
    values: Buffer<f64>,
}

/// The part of a row that lies in one tile.
struct Piece<'a> {
    row: usize,
    entries: &'a [Entry],
}

struct Builder {
    width: usize,
    tile_width: usize,
    columns: Buffer<u16>,
    values: Buffer<f64>,
    stored: usize,
}

/// A width that cuts the columns into equal tiles.
fn tile_width(width: usize, entries_per_row: usize) -> usize {
    let wanted = width * FEWEST_ENTRIES_IN_TILE / entries_per_row;
    let tiles = width.div_ceil(wanted.clamp(NARROWEST_TILE, WIDEST_TILE));
    width.div_ceil(tiles)
}

/// The pieces of a band of rows that lie within `columns`, longest first.
fn pieces_of(band: &[Vec<Entry>], columns: Range<usize>) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    for (row, entries) in band.iter().enumerate() {
        let start = entries.partition_point(|entry| entry.column < columns.start);
        let end = entries.partition_point(|entry| entry.column < columns.end);
        if start < end {
            let entries = &entries[start..end];
            pieces.push(Piece { row, entries });
        }
    }
    pieces.sort_by_key(|piece| Reverse(piece.entries.len()));
    pieces
}

impl Builder {
    fn store_section(
        &mut self,
        rows: Range<usize>,
        entries_of: impl Fn(usize) -> Vec<Entry>,
    ) -> Vec<Tile> {
        let mut tiles = Vec::new();
        let bands = rows.len().div_ceil(TILE_ROWS);
        for band in (0..bands).map(|band| share(rows.len(), band, bands)) {
            let first_row = band.start;
            let band: Vec<_> = band.map(|row| entries_of(rows.start + row)).collect();
            for start in (0..self.width).step_by(self.tile_width) {
                tiles.push(self.store_tile(first_row, start, &band));
            }
        }
        tiles
    }

    fn store_tile(&mut self, first_row: usize, start: usize, band: &[Vec<Entry>]) -> Tile {
        let first_entry = self.stored;
        let pieces = pieces_of(band, start..start + self.tile_width);
        // The last tile counts from further back, so that every tile spans a whole width.
        let first_column = start.min(self.width - self.tile_width);
        let store = |group| self.store_slice(first_column, group);
        let slices = pieces.chunks(SLICE_ROWS).map(store).collect();
        Tile {
            first_row,
            first_column,
            entries: first_entry..self.stored,
            slices,
        }
    }

    fn store_slice(&mut self, first_column: usize, pieces: &[Piece]) -> Slice {
        let len = pieces[0].entries.len();
        let mut rows = [0; SLICE_ROWS];
        for (lane, piece) in pieces.iter().enumerate() {
            rows[lane] = piece.row as u16;
            for (position, entry) in piece.entries.iter().enumerate() {
                let at = self.stored + position * SLICE_ROWS + lane;
                self.columns[at] = (entry.column - first_column) as u16;
                self.values[at] = entry.value;
            }
        }
        self.stored += len * SLICE_ROWS;
        Slice {
            rows,
            len: len as u32,
        }
    }
}

impl SlicedRows {
    /// Stores runs of rows of a matrix that has `width` columns. `entries_of` gives a row's entries
    /// in order of column.
    pub fn new(
        sections: &[Range<usize>],
        width: usize,
        entries_per_row: usize,
        entries_of: impl Fn(usize) -> Vec<Entry>,
    ) -> anyhow::Result<Self> {
        // Generous room for padding and a diagonal, since pages that are never written cost nothing.
        let room_for =
            |rows: &Range<usize>| (rows.len() * 3 / 2 + SPARE_ROWS) * (entries_per_row + 1);
        let capacity = sections.iter().map(room_for).sum();
        let mut builder = Builder {
            width,
            tile_width: tile_width(width, entries_per_row),
            columns: Buffer::zeroed(capacity)?,
            values: Buffer::zeroed(capacity)?,
            stored: 0,
        };
        let store = |rows: &Range<usize>| builder.store_section(rows.clone(), &entries_of);
        let sections = sections.iter().map(store).collect();
        Ok(Self {
            sections,
            columns: Indices::new(builder.columns, builder.stored),
            values: builder.values,
        })
    }

    /// Multiplies one section, and calls `poll` between tiles to keep messages moving.
    #[inline(always)]
    pub fn multiply<S: Simd>(
        &self,
        simd: S,
        section: usize,
        direction: Direction,
        vector: &[f64],
        product: &mut [f64],
        poll: Poll,
    ) {
        let tiles = &self.sections[section];
        product.fill(0.0);
        for count in 0..tiles.len() {
            let index = match direction {
                Direction::Down => count,
                Direction::Up => tiles.len() - 1 - count,
            };
            self.add_tile(simd, &tiles[index], vector, product);
            poll();
        }
    }

    #[inline(always)]
    fn add_tile<S: Simd>(&self, simd: S, tile: &Tile, vector: &[f64], product: &mut [f64]) {
        let product = &mut product[tile.first_row..];
        let all_values = &self.values[tile.entries.clone()];
        let window = &vector[tile.first_column..];
        let all_operands = self.columns.gather(window).part(tile.entries.clone());
        let mut start = 0;
        for slice in &tile.slices {
            let entries = start..start + slice.len as usize * SLICE_ROWS;
            start = entries.end;
            let operands = all_operands.part(entries.clone());
            let sums = slice_sums(simd, &all_values[entries], operands);
            for (&row, sum) in slice.rows.iter().zip(sums) {
                product[usize::from(row)] += sum;
            }
        }
    }
}

/// The sum of each row's products.
#[inline(always)]
fn slice_sums<S: Simd>(simd: S, values: &[f64], operands: Gathered<u16>) -> [f64; SLICE_ROWS] {
    let vectors = SLICE_ROWS / S::LANES;
    // Only the first `vectors` are used: an array's length cannot depend on the width.
    let mut sums = [simd.splat(0.0); SLICE_ROWS];
    let entries_ahead = lines_before_use::<S>() * SLICE_ROWS;
    let lines = values.chunks_exact(SLICE_ROWS);
    for (values, operands) in lines.zip(operands.chunks_exact(SLICE_ROWS)) {
        prefetch(values.as_ptr().wrapping_add(entries_ahead));
        operands.prefetch_index(2 * entries_ahead);
        let operands = operands.first::<SLICE_ROWS>();
        for (vector, sum) in sums[..vectors].iter_mut().enumerate() {
            let lane = vector * S::LANES;
            *sum = sum.plus_product(simd.load(&values[lane..]), simd.load(&operands[lane..]));
        }
    }
    let mut by_row = [0.0; SLICE_ROWS];
    for (vector, sum) in sums[..vectors].iter().enumerate() {
        sum.store(&mut by_row[vector * S::LANES..]);
    }
    by_row
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::for_every_width;

    const ORDER: usize = 3 * NARROWEST_TILE + 5;

    /// Whole numbers, so that sums are exact in any order. Some rows are empty.
    fn random_row(row: usize) -> Vec<Entry> {
        let mut random = fastrand::Rng::with_seed(row as u64);
        let mut columns: Vec<_> = (0..row % 90).map(|_| random.usize(..ORDER)).collect();
        columns.sort_unstable();
        columns.dedup();
        let entry = |column| Entry {
            column,
            value: f64::from(random.i8(..)),
        };
        columns.into_iter().map(entry).collect()
    }

    #[test]
    fn the_product_matches_a_plain_one_across_tiles_on_every_width() {
        let rows = 100..100 + TILE_ROWS + 3;
        let vector: Vec<_> = (0..ORDER).map(|index| index as f64).collect();
        let mut plain = vec![0.0; rows.len()];
        for (row, sum) in rows.clone().zip(&mut plain) {
            for entry in random_row(row) {
                *sum += entry.value * vector[entry.column];
            }
        }
        let matrix = SlicedRows::new(&[0..9, rows], ORDER, 50, random_row).unwrap();
        for_every_width!(|simd| {
            for direction in [Direction::Down, Direction::Up] {
                let mut product = vec![1.0; plain.len()];
                matrix.multiply(simd, 1, direction, &vector, &mut product, &|| 0);
                assert_eq!(product, plain);
            }
        });
    }
}
