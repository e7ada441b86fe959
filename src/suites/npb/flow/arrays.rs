//! One rank's part of the three arrays that every method works on, and the norms that are taken of them.

use super::block::UNKNOWNS;
use super::exact;
use super::gas::{Y, Z};
use super::grid::{Cell, Field, Grid, Values};
use super::partition::Place;
use super::rhs::RightHandSide;
use crate::parallel::{Buffer, Ranks, Team};
use crate::simd::Simd;

pub struct Arrays {
    pub grid: Grid,
    /// This rank's place along x, y and z.
    pub places: [Place; 3],
    /// Between steps, its halos match the neighbouring ranks' values.
    pub solution: Buffer<f64>,
    /// The forcing term, which makes the exact solution a steady state.
    pub forcing: Buffer<f64>,
    /// The right-hand side, which a method turns into the change of the solution. It is always zero
    /// on the boundary.
    pub rhs: Buffer<f64>,
}

impl Arrays {
    pub const COUNT: usize = 3;

    /// The arrays hold the exact solution until [`Self::initialize`].
    pub fn new<S: Simd>(
        simd: S,
        edge: usize,
        places: [Place; 3],
        team: &Team,
    ) -> anyhow::Result<Self> {
        let grid = Grid::new(edge, S::LANES, places);
        let mut arrays = Self::without_forcing(grid, places, team)?;
        // The forcing is whatever cancels the exact solution's residual.
        arrays.store_residual(simd, -1.0, team);
        std::mem::swap(&mut arrays.forcing, &mut arrays.rhs);
        Ok(arrays)
    }

    fn without_forcing(grid: Grid, places: [Place; 3], team: &Team) -> anyhow::Result<Self> {
        let mut arrays = Self {
            grid,
            places,
            solution: Buffer::zeroed(grid.doubles())?,
            forcing: Buffer::zeroed(grid.doubles())?,
            rhs: Buffer::zeroed(grid.doubles())?,
        };
        grid.fill(team, &mut arrays.solution, exact::solution);
        // The forcing is zero already, but is written so that each page is placed before the timing
        // starts.
        grid.fill(team, &mut arrays.forcing, |_, _| [0.0; UNKNOWNS]);
        grid.fill(team, &mut arrays.rhs, |_, _| [0.0; UNKNOWNS]);
        Ok(arrays)
    }

    pub fn initialize(&mut self, team: &Team) {
        let grid = self.grid;
        grid.fill(team, &mut self.solution, exact::initial_values);
    }

    /// Puts `scale` times the residual into `rhs`.
    fn store_residual<S: Simd>(&mut self, simd: S, scale: f64, team: &Team) {
        let grid = self.grid;
        let residual = RightHandSide::new(simd, grid, &self.forcing, scale);
        let solution = Field::new(grid, bytemuck::cast_slice(&self.solution));
        let cells: &mut [Cell<S>] = bytemuck::cast_slice_mut(&mut self.rhs);
        let zs = grid.spans[Z].own();
        let own_planes = &mut cells[grid.plane_start(zs.start)..grid.plane_start(zs.end)];
        team.each_share(own_planes, grid.plane_len(), |skipped, planes| {
            for (z, plane) in (zs.start + skipped..).zip(planes.chunks_mut(grid.plane_len())) {
                for y in grid.spans[Y].own() {
                    residual.compute(solution, [0, y, z], &mut plane[grid.row_in_plane(y)]);
                }
            }
        });
    }

    /// How far the solution is from a steady state.
    pub fn residual_norms<S: Simd>(&mut self, simd: S, team: &Team, ranks: &dyn Ranks) -> Values {
        self.store_residual(simd, 1.0, team);
        self.rhs_norms(team, ranks)
    }

    fn rhs_norms(&self, team: &Team, ranks: &dyn Ranks) -> Values {
        let grid = self.grid;
        let rhs = &self.rhs[..];
        grid.norms(team, ranks, |point| grid.values(rhs, point))
    }

    /// How far the solution is from the exact one.
    pub fn error_norms(&self, team: &Team, ranks: &dyn Ranks) -> Values {
        let grid = self.grid;
        grid.norms(team, ranks, |point| {
            let computed = grid.values(&self.solution, point);
            let exact = exact::solution(grid, point);
            std::array::from_fn(|unknown| computed[unknown] - exact[unknown])
        })
    }
}
