//! Cuts a matrix's rows into runs, ranges of consecutive rows that go to the threads round-robin.
//!
//! The cuts are read from the pattern. They decide only the speed: the pipeline gives the same
//! answer wherever they fall.

use std::ops::{Range, RangeInclusive};

use super::ordering::SLICE_ROWS;
use super::system::SparseMatrix;
use crate::parallel::{Team, share};

/// A chain's rows cannot share a slice, so a run needs enough chains to fill its slices.
pub const FEWEST_CHAINS_IN_RUN: usize = SLICE_ROWS + 1;
/// A shorter run would be mostly padding.
const FEWEST_ROWS_IN_RUN: usize = 128;
/// With this many chains, the short levels at a run's ends cost little padding.
const AMPLE_CHAINS_IN_RUN: usize = 16;
/// A cut makes each band wait longer for the one before it. Fewer parts than this do not repay that,
/// unless all the threads work on one band.
const FEWEST_PARTS: usize = 8;
/// A long block makes waiting cheap, and a short one lets the threads follow each other closely.
const BLOCK_ROWS: RangeInclusive<usize> = 32..=256;
const BLOCKS_IN_A_THREADS_SHARE_OF_A_BAND: usize = 5;

pub struct Runs {
    pub rows: Vec<Range<usize>>,
    /// The rows that a thread sweeps between two signals. They are whole slices.
    pub block_rows: usize,
}

/// The first row of a chain: consecutive rows, each of which after the first uses the row before
/// it.
struct Chain {
    first_row: usize,
    /// How many rows back this row's nearest neighbour lies.
    gap: usize,
}

/// Cuts the rows into bands, and each band into runs. A band starts at a row that uses none of the
/// rows shortly before it, so its sweep can begin soon after that of the band before.
pub fn find_runs(matrix: &SparseMatrix, team: &Team) -> Runs {
    let chains = find_chains(matrix, team);
    let bandwidth = lower_bandwidth(matrix, team);
    let mut rows = Vec::new();
    let mut start = 0;
    for band in chains.chunk_by(|_, next| next.gap <= bandwidth / 2) {
        let parts = parts_of_a_band(band.len(), team.size());
        for part in 0..parts {
            let cut = band[share(band.len(), part, parts).start].first_row;
            if cut - start >= FEWEST_ROWS_IN_RUN {
                rows.push(start..cut);
                start = cut;
            }
        }
    }
    rows.push(start..matrix.rows());
    let block_rows = bandwidth / team.size() / BLOCKS_IN_A_THREADS_SHARE_OF_A_BAND;
    let block_rows = block_rows.clamp(*BLOCK_ROWS.start(), *BLOCK_ROWS.end());
    Runs {
        rows,
        block_rows: block_rows.next_multiple_of(SLICE_ROWS),
    }
}

/// The parts divide the threads, so that each thread keeps to one part of the bands. Otherwise its next
/// run might have to wait for runs that start later. With a part for every thread, each mostly reads
/// unknowns that it wrote itself.
fn parts_of_a_band(chains: usize, threads: usize) -> usize {
    if chains / threads >= AMPLE_CHAINS_IN_RUN {
        return threads;
    }
    let mut choices = FEWEST_PARTS..=chains / FEWEST_CHAINS_IN_RUN;
    choices
        .rfind(|&parts| threads.is_multiple_of(parts))
        .unwrap_or(1)
}

fn distances_back(matrix: &SparseMatrix, row: usize) -> impl Iterator<Item = usize> {
    let columns = matrix.neighbours(row);
    columns.filter_map(move |column| row.checked_sub(column))
}

fn lower_bandwidth(matrix: &SparseMatrix, team: &Team) -> usize {
    let farthest = team.each(|member| {
        let rows = member.share(matrix.rows());
        rows.flat_map(|row| distances_back(matrix, row)).max()
    });
    farthest.into_iter().flatten().max().unwrap_or(0)
}

fn find_chains(matrix: &SparseMatrix, team: &Team) -> Vec<Chain> {
    let shares = team.each(|member| {
        let mut chains = Vec::new();
        for first_row in member.share(matrix.rows()) {
            let gap = distances_back(matrix, first_row)
                .min()
                .unwrap_or(usize::MAX);
            if gap > 1 {
                chains.push(Chain { first_row, gap });
            }
        }
        chains
    });
    shares.into_iter().flatten().collect()
}
