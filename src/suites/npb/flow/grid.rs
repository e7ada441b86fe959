//! Where the values of one rank's part of a cube of points lie in memory.
//!
//! An array holds planes of constant z, a plane holds rows along x, and a row holds cells. A cell is
//! as many neighbouring points as a vector has lanes, stored unknown by unknown. Positions are
//! those in the whole cube, on every rank.

use std::ops::Range;

use itertools::iproduct;

use super::block::{UNKNOWNS, Unknowns};
use super::gas::{Y, Z};
use super::partition::{Place, Span};
use crate::parallel::{Member, Ranks, Team};
use crate::simd::{Simd, Stored};

pub type Cell<S> = [Stored<S>; UNKNOWNS];
/// The positions along x, y and z.
pub type Point = [usize; 3];
/// The unknowns of a single point.
pub type Values = [f64; UNKNOWNS];

/// Spare cells after each plane, so that a line along z falls into different cache sets.
const PLANE_PADDING: usize = 2;

#[derive(Clone, Copy)]
pub struct Grid {
    /// Points along an edge, the two on the boundary included.
    pub edge: usize,
    /// Points in a cell.
    pub lanes: usize,
    /// Cells in a row. Lanes past its end repeat the last point.
    pub row_len: usize,
    /// This rank's part of x, y and z.
    pub spans: [Span; 3],
}

impl Grid {
    pub fn new(edge: usize, lanes: usize, places: [Place; 3]) -> Self {
        Self {
            edge,
            lanes,
            row_len: edge.div_ceil(lanes),
            spans: places.map(|place| Span::new(edge, place)),
        }
    }

    /// The distance h between neighbours in the unit cube.
    #[inline(always)]
    pub fn spacing(self) -> f64 {
        1.0 / (self.edge - 1) as f64
    }

    /// The points in a row, with the spare lanes.
    pub fn padded_edge(self) -> usize {
        self.row_len * self.lanes
    }

    /// The cells from one plane to the next.
    #[inline(always)]
    pub fn plane_len(self) -> usize {
        // With an odd number of rows, a sheet's rows fall into different cache sets too.
        let rows = self.spans[Y].held().len() | 1;
        rows * self.row_len + PLANE_PADDING
    }

    pub fn doubles_in_a_cell(self) -> usize {
        UNKNOWNS * self.lanes
    }

    /// The cells in an array.
    pub fn cells(self) -> usize {
        self.spans[Z].held().len() * self.plane_len()
    }

    /// The length of an array.
    pub fn doubles(self) -> usize {
        self.cells() * self.doubles_in_a_cell()
    }

    /// The first cell of a plane.
    #[inline(always)]
    pub fn plane_start(self, z: usize) -> usize {
        (z - self.spans[Z].held().start) * self.plane_len()
    }

    /// The cells of some rows in a plane.
    #[inline(always)]
    pub fn rows(self, ys: Range<usize>, z: usize) -> Range<usize> {
        let start = self.plane_start(z) + self.row_in_plane(ys.start).start;
        start..start + ys.len() * self.row_len
    }

    #[inline(always)]
    pub fn row(self, y: usize, z: usize) -> Range<usize> {
        self.rows(y..y + 1, z)
    }

    /// The cells of a row, counted from the start of its plane.
    #[inline(always)]
    pub fn row_in_plane(self, y: usize) -> Range<usize> {
        let start = (y - self.spans[Y].held().start) * self.row_len;
        start..start + self.row_len
    }

    /// The positions along an axis of the whole cube that are not on the boundary.
    #[inline(always)]
    pub fn inner(self) -> Range<usize> {
        1..self.edge - 1
    }

    /// One thread's part of this rank's own positions along an axis.
    pub fn own_share(self, axis: usize, member: Member) -> Range<usize> {
        let own = self.spans[axis].own();
        let share = member.share(own.len());
        own.start + share.start..own.start + share.end
    }

    /// Where one unknown of a point is, in an array of doubles.
    pub fn index(self, [x, y, z]: Point, unknown: usize) -> usize {
        let cell = self.row(y, z).start + x / self.lanes;
        (cell * UNKNOWNS + unknown) * self.lanes + x % self.lanes
    }

    pub fn values(self, array: &[f64], point: Point) -> Values {
        std::array::from_fn(|unknown| array[self.index(point, unknown)])
    }

    /// The first point of a cell of an array, unless the cell is padding.
    fn first_point_of(self, cell: usize) -> Option<Point> {
        let [ys, zs] = [Y, Z].map(|axis| self.spans[axis].held());
        let in_plane = cell % self.plane_len();
        let x = in_plane % self.row_len * self.lanes;
        let y = ys.start + in_plane / self.row_len;
        let z = zs.start + cell / self.plane_len();
        ys.contains(&y).then_some([x, y, z])
    }

    /// Sets every point, the halos too. The threads share the cells evenly, as they do in a step,
    /// which places the pages in their NUMA nodes.
    pub fn fill(self, team: &Team, array: &mut [f64], values_at: fn(Self, Point) -> Values) {
        let cell_len = self.doubles_in_a_cell();
        team.each_share(array, cell_len, |skipped, cells| {
            for (index, cell) in (skipped..).zip(cells.chunks_mut(cell_len)) {
                let Some([first_x, y, z]) = self.first_point_of(index) else {
                    continue;
                };
                for lane in 0..self.lanes {
                    let x = (first_x + lane).min(self.edge - 1);
                    for (unknown, value) in values_at(self, [x, y, z]).into_iter().enumerate() {
                        cell[unknown * self.lanes + lane] = value;
                    }
                }
            }
        });
    }

    /// Each unknown's root mean square over the inner points of all the ranks.
    pub fn norms(
        self,
        team: &Team,
        ranks: &dyn Ranks,
        values_at: impl Fn(Point) -> Values + Sync,
    ) -> Values {
        let of_each_member = team.each(|member| {
            let mut sums = [0.0; UNKNOWNS];
            let planes = self.own_share(Z, member);
            for (z, y, x) in iproduct!(planes, self.spans[Y].own(), self.inner()) {
                for (sum, value) in sums.iter_mut().zip(values_at([x, y, z])) {
                    *sum += value * value;
                }
            }
            sums.map(|sum| member.sum(sum))
        });
        let mut sums_of_squares = of_each_member[0];
        ranks.sum(&mut sums_of_squares);
        let points = self.inner().len().pow(3) as f64;
        sums_of_squares.map(|sum| (sum / points).sqrt())
    }
}

/// A whole array, for reading.
#[derive(Clone, Copy)]
pub struct Field<'a, S: Simd> {
    grid: Grid,
    cells: &'a [Cell<S>],
}

impl<'a, S: Simd> Field<'a, S> {
    pub fn new(grid: Grid, cells: &'a [Cell<S>]) -> Self {
        assert_eq!(grid.lanes, S::LANES, "the grid is for other vectors");
        Self { grid, cells }
    }

    #[inline(always)]
    pub fn row(self, y: usize, z: usize) -> &'a [Cell<S>] {
        &self.cells[self.grid.row(y, z)]
    }

    #[inline(always)]
    pub fn rows(self, ys: Range<usize>, z: usize) -> &'a [Cell<S>] {
        &self.cells[self.grid.rows(ys, z)]
    }
}

/// The points `BY` places before those of a cell. Past the end of the row they are finite, but mean
/// nothing.
#[inline(always)]
pub fn behind<const BY: usize, S: Simd>(simd: S, row: &[Cell<S>], cell: usize) -> Unknowns<S> {
    let previous = simd.load_all(&row[cell.saturating_sub(1)]);
    let mut points = simd.load_all(&row[cell]);
    for unknown in 0..UNKNOWNS {
        points[unknown] = points[unknown].behind::<BY>(previous[unknown]);
    }
    points
}

/// The counterpart of [`behind`].
#[inline(always)]
pub fn ahead<const BY: usize, S: Simd>(simd: S, row: &[Cell<S>], cell: usize) -> Unknowns<S> {
    let next = simd.load_all(&row[(cell + 1).min(row.len() - 1)]);
    let mut points = simd.load_all(&row[cell]);
    for unknown in 0..UNKNOWNS {
        points[unknown] = points[unknown].ahead::<BY>(next[unknown]);
    }
    points
}
