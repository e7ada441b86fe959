//! Charts: what to plot is decided apart from how it is drawn.

mod axis;
mod draw;
mod pen;
mod sweeps;

pub use sweeps::for_sweep;

use std::path::Path;

use anyhow::Context;
use rayon::prelude::*;

use super::results_csv::to_csv;
use super::{Block, write_file};
use axis::{Axis, Scale};

pub struct Chart {
    /// The name of its files.
    pub stem: String,
    title: String,
    caption: String,
    x: Axis,
    y: Axis,
    series: Vec<Series>,
    /// Labelled positions along x.
    guides: Vec<(String, f64)>,
}

struct Series {
    label: String,
    shape: Shape,
    marks: Vec<Mark>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Markers joined by a line.
    Curve,
    /// A dashed line right across, at the height of its one mark.
    Level,
}

#[derive(Clone, Copy, Default)]
struct Mark {
    x: f64,
    y: f64,
    /// The lowest and highest sample.
    range: Option<(f64, f64)>,
}

impl Series {
    fn new(label: impl Into<String>, shape: Shape, marks: impl IntoIterator<Item = Mark>) -> Self {
        let marks = marks.into_iter().filter(|mark| mark.x.is_finite() && mark.y.is_finite()).collect();
        Self { label: label.into(), shape, marks }
    }

    fn level(label: impl Into<String>, y: f64) -> Self {
        Self::new(label, Shape::Level, [Mark { y, ..Mark::default() }])
    }
}

impl Chart {
    fn new(stem: &str, title: String, x: Axis, y: Axis) -> Self {
        let safe = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
        Self {
            stem: stem.chars().take(100).map(safe).collect(),
            title,
            caption: String::new(),
            x,
            y,
            series: Vec::new(),
            guides: Vec::new(),
        }
    }

    pub fn figure(&self) -> Block {
        Block::Figure {
            stem: self.stem.clone(),
            caption: format!("{}. {}", self.title, self.caption).trim_end().to_owned(),
        }
    }

    fn csv(&self) -> Vec<u8> {
        let header = ["series", &self.x.title, &self.y.title, "low", "high"].map(String::from).to_vec();
        let rows = self.series.iter().flat_map(|series| {
            series.marks.iter().map(|mark| {
                let x = if series.shape == Shape::Level { String::new() } else { self.x.exact(mark.x) };
                let [low, high] =
                    mark.range.map_or_else(Default::default, |(low, high)| [low, high].map(|end| end.to_string()));
                vec![series.label.clone(), x, self.y.exact(mark.y), low, high]
            })
        });
        to_csv([header].into_iter().chain(rows))
    }
}

/// Writes each chart as SVG, PNG and CSV, and returns the SVG texts in order.
pub fn write_all(charts: &[Chart], folder: &Path) -> anyhow::Result<Vec<String>> {
    if charts.is_empty() {
        return Ok(Vec::new());
    }
    std::fs::create_dir_all(folder).with_context(|| format!("cannot write to {}", folder.display()))?;
    let write = |chart: &Chart| {
        let path = |extension| folder.join(format!("{}.{extension}", chart.stem));
        let svg = draw::svg(chart)?;
        write_file(&path("svg"), &svg)?;
        write_file(&path("csv"), chart.csv())?;
        draw::png(chart, &path("png")).with_context(|| format!("cannot write {}", path("png").display()))?;
        Ok(svg)
    };
    // A pool of its own: the global one would start a thread for every CPU of a large node.
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(8);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| charts.par_iter().map(write).collect())
}
