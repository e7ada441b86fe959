//! The work along z, on one thread's band of columns: the FFTs, and evolving the spectrum in time.

#![allow(unsafe_code, reason = "streaming stores to scattered cells")]

use std::f64::consts::PI;
use std::ops::Range;

use super::layout::Layout;
use super::lines::{Cell, Complex, Lines, Tables};
use crate::parallel::{Columns, share};
use crate::simd::{Simd, StreamingStores, prefetch_whole};

/// NASA's alpha.
const DIFFUSIVITY: f64 = 1e-6;

/// How many columns ahead to prefetch. A column is too many streams for the hardware to follow.
const PREFETCH_COLUMNS: usize = 2;
/// A box of this many points takes 64 MiB, so a phase's results leave the caches before their next use.
const FEWEST_POINTS_TO_STREAM: usize = 1 << 22;

/// Stores a phase's results. In a large box it does not read their cells from memory first.
struct Output(Option<StreamingStores>);

impl Output {
    fn new<S: Simd>(Layout { nx, ny, nz, .. }: Layout) -> Self {
        // Other tokens have no streaming stores, and so still need the prefetch.
        let streams = S::HAS_AVX && nx * ny * nz >= FEWEST_POINTS_TO_STREAM;
        Self(streams.then(StreamingStores::default))
    }

    /// # Safety
    /// Nobody may use the `cell` until this value is dropped.
    #[inline(always)]
    unsafe fn store<S: Simd>(&self, cell: &mut Cell<S>, value: Complex<S>) {
        let Some(stores) = &self.0 else {
            prefetch_whole(std::ptr::from_ref(cell).wrapping_add(PREFETCH_COLUMNS));
            *cell = value.stored();
            return;
        };
        let [re, im] = cell;
        assert!(re.as_ptr().addr().is_multiple_of(size_of_val(re)));
        // SAFETY: the caller's promise, and the alignment was checked.
        unsafe {
            stores.write(re, value.re);
            stores.write(im, value.im);
        }
    }
}

/// The same columns of the field, of the stripes and of the spectrum.
pub struct Band<'a, S: Simd> {
    layout: Layout,
    /// This rank's planes.
    slab: Range<usize>,
    first_column: usize,
    /// The columns' cells in this rank's planes.
    field: Columns<'a, Cell<S>>,
    /// Their cells in the other planes, from the end of the slab round to its start.
    stripes: Columns<'a, Cell<S>>,
    spectrum: &'a mut [Cell<S>],
}

impl<'a, S: Simd> Band<'a, S> {
    pub fn split(
        layout: Layout,
        field: &'a mut [Cell<S>],
        stripes: &'a mut [Cell<S>],
        mut spectrum: &'a mut [Cell<S>],
        parts: usize,
    ) -> Vec<Self> {
        let mut field = Columns::new(field, layout.plane_len());
        let mut stripes = Columns::new(stripes, layout.stripe_stride());
        let Range { start, end } = layout.columns();
        // The rows before this rank's are in no band.
        field.split_off(layout.place_of(start));
        let mut bands = Vec::with_capacity(parts);
        for part in 0..parts {
            let offsets = share(end - start, part, parts);
            let columns = start + offsets.start..start + offsets.end;
            let places = layout.place_of(columns.end) - layout.place_of(columns.start);
            let (own, rest) = spectrum.split_at_mut(columns.len() * layout.nz);
            spectrum = rest;
            bands.push(Self {
                layout,
                slab: layout.planes(),
                first_column: columns.start,
                field: field.split_off(places),
                stripes: stripes.split_off(columns.len()),
                spectrum: own,
            });
        }
        bands
    }

    /// The last stage of the forward transform, from the field into the spectrum.
    #[inline(always)]
    pub fn transform(mut self, simd: S, tables: &Tables) {
        let mut lines = Lines::new(simd, tables);
        let output = Output::new::<S>(self.layout);
        let spectrum = std::mem::take(&mut self.spectrum);
        for (column, spectrum) in
            (self.first_column..).zip(spectrum.chunks_exact_mut(self.layout.nz))
        {
            let place = self.place_of(column);
            lines.start(
                #[inline(always)]
                |z| {
                    let cell = self.cell(place, z);
                    prefetch_whole(std::ptr::from_ref(cell).wrapping_add(PREFETCH_COLUMNS));
                    Complex::load(simd, cell)
                },
            );
            lines.finish(
                #[inline(always)]
                // SAFETY: each cell is written once, and the band holds it until this function ends.
                |z, value| unsafe { output.store(&mut spectrum[z], value) },
            );
        }
    }

    /// Evolves the spectrum to `time`, and does the first stage of the inverse transform into the field.
    #[inline(always)]
    pub fn evolve_and_invert(mut self, simd: S, tables: &Tables, time: f64) {
        let Layout { nx, ny, nz, .. } = self.layout;
        let row_len = self.layout.row_len();
        let by_x = decay(nx, time);
        let by_y = decay(ny, time);
        let by_z = decay(nz, time);
        let mut lines = Lines::new(simd, tables);
        let output = Output::new::<S>(self.layout);
        let spectrum = std::mem::take(&mut self.spectrum);
        for (column, spectrum) in (self.first_column..).zip(spectrum.chunks_exact(nz)) {
            let place = self.place_of(column);
            // The next column is prefetched in the order of memory, which the hardware can follow. Each
            // pass takes half, so that the memory is busy during both.
            let mut upcoming = spectrum.as_flattened().as_ptr_range().end;
            let mut prefetch_half_a_cell = || {
                prefetch_whole(upcoming);
                upcoming = upcoming.wrapping_add(1);
            };
            let x = column % row_len * S::LANES;
            let y = column / row_len;
            let by_x_and_y = simd.load(&by_x[x..]) * by_y[y];
            lines.start(
                #[inline(always)]
                |z| {
                    prefetch_half_a_cell();
                    Complex::load(simd, &spectrum[z])
                        .scaled(by_x_and_y * by_z[z])
                        .exchanged()
                },
            );
            lines.finish(
                #[inline(always)]
                |z, value| {
                    prefetch_half_a_cell();
                    // SAFETY: each cell is written once, and the band holds it until this function ends.
                    unsafe { output.store(self.cell(place, z), value) };
                },
            );
        }
    }

    /// Where a column's cells are in this band's part of a plane, and in its part of a stripe.
    #[inline(always)]
    fn place_of(&self, column: usize) -> [usize; 2] {
        let in_plane = self.layout.place_of(column) - self.field.range().start;
        [in_plane, column - self.first_column]
    }

    #[inline(always)]
    fn cell(&mut self, [in_plane, in_stripe]: [usize; 2], z: usize) -> &mut Cell<S> {
        let past_slab_start = z.wrapping_sub(self.slab.start) & (self.layout.nz - 1);
        match past_slab_start.checked_sub(self.slab.end - self.slab.start) {
            None => &mut self.field.row_mut(past_slab_start)[in_plane],
            Some(stripe) => &mut self.stripes.row_mut(stripe)[in_stripe],
        }
    }
}

/// A wave decays by exp(-4 alpha pi^2 |k|^2 t). That is a product of one of these for each axis.
fn decay(edge: usize, time: f64) -> Vec<f64> {
    let rate = 4.0 * DIFFUSIVITY * PI * PI;
    let factor_at = |index: usize| {
        let wavenumber = index.min(edge - index);
        (-rate * time * wavenumber.pow(2) as f64).exp()
    };
    (0..edge).map(factor_at).collect()
}
