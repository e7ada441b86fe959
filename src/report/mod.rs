//! Everything that is rendered from stored runs. It needs `run.json` and `results.jsonl` alone.

mod charts;
mod document;
mod findings;
mod machine_section;
mod markdown;
mod ranking;
mod results_csv;
mod sweep_table;
pub mod terminal;

pub use document::{Block, Table};
pub use machine_section::describe_machine;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use itertools::Itertools;

use crate::analysis::sweep::{Sweep, run_labels};
use crate::model::Run;
use charts::Chart;

const MARKDOWN: &str = "report.md";
const CSV: &str = "results.csv";
const CHARTS: &str = "charts";

pub struct Report {
    title: String,
    /// What the terminal shows.
    pub summary: Vec<Block>,
    /// What the files show.
    body: Vec<Block>,
    charts: Vec<Chart>,
    csv: Vec<u8>,
}

/// Refuses a folder in which a new run's report would replace files that are not a run's.
pub fn ensure_nothing_overwritten(folder: &Path) -> anyhow::Result<()> {
    for path in [MARKDOWN, CSV].map(|name| folder.join(name)) {
        let foreign = path.exists() && !crate::store::holds_run(folder);
        ensure!(!foreign, "{} exists and would be overwritten; choose another --out", path.display());
    }
    Ok(())
}

impl Report {
    pub fn of(runs: &[Run]) -> Self {
        let labels = run_labels(runs);
        let sweeps = Sweep::all(runs, &labels);
        let title = match runs {
            [run] => format!("{} on {}", run.manifest.plan.name, labels[0]),
            _ => format!("Ranking of {} runs", runs.len()),
        };
        let mut summary = ranking::blocks(runs, &labels);
        summary.extend(findings::block(runs, &labels));
        let mut body = summary.clone();
        for (run, label) in runs.iter().zip(&labels) {
            body.push(Block::Heading(format!("Machine: {label}")));
            body.extend(describe_machine(&run.manifest.machine));
        }
        let mut charts = Vec::new();
        for sweep in &sweeps {
            let (heading, tables) = (Block::Heading(sweep.benchmark.to_owned()), sweep_table::blocks(sweep));
            let drawn = charts::for_sweep(&sweep.verified());
            summary.push(heading.clone());
            summary.extend(tables.clone());
            body.push(heading);
            body.extend(drawn.iter().map(Chart::figure));
            body.extend(tables);
            body.extend(sweep_table::notes(sweep));
            charts.extend(drawn);
        }
        body.push(Block::Heading("To reproduce".into()));
        body.extend(runs.iter().zip(&labels).flat_map(|(run, label)| reproduction(run, label)));
        summary.insert(0, Block::Heading(title.clone()));
        Self { title, summary, body, charts, csv: results_csv::render(runs, &labels) }
    }

    /// Returns the file to open first.
    pub fn write(&self, folder: &Path) -> anyhow::Result<PathBuf> {
        fs::create_dir_all(folder).with_context(|| format!("cannot write to {}", folder.display()))?;
        write_file(&folder.join(CSV), &self.csv)?;
        write_file(&folder.join(MARKDOWN), markdown::render(&self.title, &self.body))?;
        charts::write_all(&self.charts, &folder.join(CHARTS))?;
        Ok(folder.join(MARKDOWN))
    }
}

fn write_file(path: &Path, content: impl AsRef<[u8]>) -> anyhow::Result<()> {
    fs::write(path, content).with_context(|| format!("cannot write {}", path.display()))
}

fn reproduction(run: &Run, label: &str) -> Vec<Block> {
    let (manifest, build) = (&run.manifest, &run.manifest.build);
    let mut blocks = vec![Block::Paragraph(format!(
        "{label}: started {} with rmax {}, a {} build for {} by {}.",
        manifest.started, build.version, build.profile, build.target, build.compiler
    ))];
    if !manifest.command.is_empty() {
        let words = manifest.command.iter().map(|word| document::shell_word(word));
        blocks.push(Block::Code(format!("rmax {}", words.format(" "))));
    }
    blocks.extend(manifest.config.clone().map(Block::Code));
    blocks
}
