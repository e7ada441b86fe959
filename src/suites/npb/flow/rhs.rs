//! The right-hand side: the residual of the steady equations, times the time step.
//!
//! The residual is the forcing plus, along each axis, central differences of the flux and of the
//! viscous terms, and artificial dissipation of second and fourth order. Velocities and pressures are
//! computed again for each neighbour, which is cheaper than storing them. Most terms are a multiple of
//! one of the neighbour's unknowns, so their weights are added first.

use super::block::{DENSITY, ENERGY, MOMENTUM, UNKNOWNS, Unknowns, add_scaled};
use super::differences::{ARTIFICIAL_DIFFUSION, CENTRE, SECOND_DIFFERENCE, STENCIL, dissipation};
use super::gas::{
    CONDUCTIVITY, GAMMA, NORMAL_VISCOSITY, SHEAR_VISCOSITY, X, Y, Z, dot, facing, momentum,
};
use super::grid::{Cell, Field, Grid, Point, ahead, behind};
use crate::simd::{Simd, Stored, Vector, opaque, prefetch_after};

/// How far along a row to prefetch what comes from memory.
const PREFETCH_BYTES: usize = 1024;
/// Beside the conduction of energy, its viscous term along an axis holds the square of the whole
/// velocity and the square of the velocity along that axis, with these weights.
const HEATING: f64 = 0.5 * (SHEAR_VISCOSITY - CONDUCTIVITY);
const HEATING_ALONG: f64 = 0.5 * (NORMAL_VISCOSITY - SHEAR_VISCOSITY);

pub struct RightHandSide<'a, S: Simd> {
    simd: S,
    grid: Grid,
    pub forcing: Field<'a, S>,
    /// The weights along x, for each cell of a row.
    along_x: Vec<CellWeights<S>>,
    /// The weights of the artificial terms, for each position.
    along_y: Vec<[f64; STENCIL]>,
    along_z: Vec<[f64; STENCIL]>,
}

/// The weights that differ between the lanes of a cell.
#[repr(align(64))]
struct CellWeights<S: Simd> {
    artificial: [Stored<S>; STENCIL],
    /// Multiplies the residual. It is zero on the boundary, and in spare lanes.
    scale: Stored<S>,
}

/// The weights of both artificial terms, which are linear in the unknowns, at each position.
fn artificial_weights(grid: Grid, axis: usize) -> Vec<[f64; STENCIL]> {
    let diffusion = ARTIFICIAL_DIFFUSION[axis] / grid.spacing().powi(2);
    let weights_at = |position: usize| {
        let fourth_order = dissipation(grid, position);
        std::array::from_fn(|offset| SECOND_DIFFERENCE[offset] * diffusion - fourth_order[offset])
    };
    (0..grid.padded_edge()).map(weights_at).collect()
}

fn weights_along_x<S: Simd>(grid: Grid, scale: f64) -> Vec<CellWeights<S>> {
    let weights = artificial_weights(grid, X);
    let mut cells = Vec::new();
    for first in (0..grid.edge).step_by(S::LANES) {
        let is_inner = |lane: usize| grid.inner().contains(&(first + lane));
        let at_offset = |offset: usize| Stored::from_fn(|lane| weights[first + lane][offset]);
        cells.push(CellWeights {
            artificial: std::array::from_fn(at_offset),
            scale: Stored::from_fn(|lane| if is_inner(lane) { scale } else { 0.0 }),
        });
    }
    cells
}

impl<'a, S: Simd> RightHandSide<'a, S> {
    /// A right-hand side that is `scale` times the residual.
    pub fn new(simd: S, grid: Grid, forcing: &'a [f64], scale: f64) -> Self {
        Self {
            simd,
            grid,
            forcing: Field::new(grid, bytemuck::cast_slice(forcing)),
            along_x: weights_along_x(grid, scale),
            along_y: artificial_weights(grid, Y),
            along_z: artificial_weights(grid, Z),
        }
    }

    /// Fills `result` with cells of an inner row, from the cell that begins at the point `first`.
    // Out of line, so that all three methods share one copy.
    #[inline(never)]
    pub fn compute(&self, solution: Field<S>, first: Point, result: &mut [Cell<S>]) {
        self.simd.vectorize(
            #[inline(always)]
            || self.compute_cells(solution, first, result),
        );
    }

    #[inline(always)]
    fn compute_cells(&self, solution: Field<S>, [x, y, z]: Point, result: &mut [Cell<S>]) {
        opaque::align_the_stack();
        let simd = self.simd;
        let row = solution.row(y, z);
        let forcing = self.forcing.row(y, z);
        let mut rows_along_y = [row; STENCIL];
        let mut rows_along_z = [row; STENCIL];
        for offset in 0..STENCIL {
            rows_along_y[offset] = solution.row(self.neighbour(y, offset), z);
            rows_along_z[offset] = solution.row(y, self.neighbour(z, offset));
        }
        let y_weights = self.along_y[y];
        let z_weights = self.along_z[z];
        let centre_across_rows = y_weights[CENTRE] + z_weights[CENTRE];
        let spacing = self.grid.spacing();
        let (forcing, along_x) = (&forcing[..row.len()], &self.along_x[..row.len()]);
        for (cell, result) in (x / S::LANES..row.len()).zip(result) {
            let weights = &along_x[cell];
            prefetch_after(&forcing[cell], PREFETCH_BYTES);
            // In a thin slab, even the nearer planes are other threads', and so are not in the cache.
            for offset in [0, 1, 3, 4] {
                prefetch_after(&rows_along_z[offset][cell], PREFETCH_BYTES);
            }
            prefetch_after(&rows_along_y[STENCIL - 1][cell], PREFETCH_BYTES);
            prefetch_after(result, PREFETCH_BYTES);
            let x_weights = simd.load_all(&weights.artificial);
            let centre = simd.load_all(&row[cell]);
            let mut sum = simd.load_all(&forcing[cell]);
            sum = plus_centre(sum, centre, x_weights[CENTRE] + centre_across_rows, spacing);
            add_scaled(&mut sum, x_weights[0], &behind::<2, S>(simd, row, cell));
            sum = plus_neighbour(sum, behind::<1, S>(simd, row, cell), x_weights[1], spacing);
            sum = plus_neighbour(sum, ahead::<1, S>(simd, row, cell), x_weights[3], -spacing);
            add_scaled(&mut sum, x_weights[4], &ahead::<2, S>(simd, row, cell));
            sum = plus_rows(simd, sum, Y, &rows_along_y, cell, y_weights, spacing);
            sum = plus_rows(simd, sum, Z, &rows_along_z, cell, z_weights, spacing);
            let scale = simd.load(&weights.scale);
            for (result, sum) in result.iter_mut().zip(sum) {
                *result = (sum * scale).stored();
            }
        }
    }

    /// A position in the stencil. One outside the grid has no weight, so the boundary stands for it.
    #[inline(always)]
    fn neighbour(&self, position: usize, offset: usize) -> usize {
        let neighbour = (position + offset).saturating_sub(CENTRE);
        neighbour.min(self.grid.edge - 1)
    }
}

/// `sum` plus the terms of the four other `rows` along an `axis`, whose artificial `weights` are given.
#[inline(always)]
fn plus_rows<S: Simd>(
    simd: S,
    mut sum: Unknowns<S>,
    axis: usize,
    rows: &[&[Cell<S>]; STENCIL],
    cell: usize,
    weights: [f64; STENCIL],
    spacing: f64,
) -> Unknowns<S> {
    add_scaled(
        &mut sum,
        simd.splat(weights[0]),
        &simd.load_all(&rows[0][cell]),
    );
    add_scaled(
        &mut sum,
        simd.splat(weights[4]),
        &simd.load_all(&rows[4][cell]),
    );
    let before = facing(axis, simd.load_all(&rows[1][cell]));
    let after = facing(axis, simd.load_all(&rows[3][cell]));
    let mut sum = facing(axis, sum);
    sum = plus_neighbour(sum, before, simd.splat(weights[1]), spacing);
    sum = plus_neighbour(sum, after, simd.splat(weights[3]), -spacing);
    facing(axis, sum)
}

/// `sum` plus the terms of a neighbour along x, which lies `distance` before the point.
#[inline(always)]
fn plus_neighbour<S: Simd>(
    sum: Unknowns<S>,
    unknowns: Unknowns<S>,
    artificial: Vector<S>,
    distance: f64,
) -> Unknowns<S> {
    let simd = artificial.simd();
    let first_difference = 0.5 / distance;
    let second_difference = 1.0 / (distance * distance);
    let [density, along, across_y, across_z, energy] = unknowns;
    let volume = density.reciprocal();
    let speed = along * volume;
    let twice_kinetic = dot(momentum(&unknowns), momentum(&unknowns)) * volume;
    let pressure =
        energy.minus_product(twice_kinetic, simd.splat(0.5)) * (first_difference * (GAMMA - 1.0));

    let carried = artificial.plus_product(speed, simd.splat(first_difference));
    let normal = carried.plus_product(volume, simd.splat(second_difference * NORMAL_VISCOSITY));
    let shear = carried.plus_product(volume, simd.splat(second_difference * SHEAR_VISCOSITY));
    let conducted = carried.plus_product(volume, simd.splat(second_difference * CONDUCTIVITY));
    let stress = pressure.plus_product(speed, simd.splat(second_difference * HEATING_ALONG));
    let heating = volume * (second_difference * HEATING);
    let to_energy = (conducted * energy)
        .plus_product(heating, twice_kinetic)
        .plus_product(stress, speed);
    Vector::pinned([
        sum[DENSITY].plus_product(carried, density),
        sum[MOMENTUM + X] + pressure.plus_product(normal, along),
        sum[MOMENTUM + Y].plus_product(shear, across_y),
        sum[MOMENTUM + Z].plus_product(shear, across_z),
        sum[ENERGY] + to_energy,
    ])
}

/// `sum` plus the point's own terms, for all three axes.
#[inline(always)]
fn plus_centre<S: Simd>(
    mut sum: Unknowns<S>,
    unknowns: Unknowns<S>,
    artificial: Vector<S>,
    spacing: f64,
) -> Unknowns<S> {
    let simd = artificial.simd();
    let second_difference = -2.0 / (spacing * spacing);
    let volume = unknowns[DENSITY].reciprocal();
    let twice_kinetic = dot(momentum(&unknowns), momentum(&unknowns)) * volume;
    // Each velocity lies along one axis and across two.
    let viscosity = NORMAL_VISCOSITY + 2.0 * SHEAR_VISCOSITY;
    let viscous = artificial.plus_product(volume, simd.splat(second_difference * viscosity));
    let conducted =
        artificial.plus_product(volume, simd.splat(second_difference * 3.0 * CONDUCTIVITY));
    let heating = volume * (second_difference * (3.0 * HEATING + HEATING_ALONG));
    let weights = [artificial, viscous, viscous, viscous, conducted];
    for unknown in 0..UNKNOWNS {
        sum[unknown] = sum[unknown].plus_product(weights[unknown], unknowns[unknown]);
    }
    sum[ENERGY] = sum[ENERGY].plus_product(heating, twice_kinetic);
    Vector::pinned(sum)
}
