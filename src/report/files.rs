//! Writes a report into a folder.

use std::path::{Path, PathBuf};

use anyhow::bail;
use rayon::prelude::*;

use super::contents::Report;
use super::document::{Block, Table};
use super::drawing::{self, Chart};
use super::file_names::{CHARTS, HTML, MARKDOWN, RANKING, RESULTS, TABLES, TRACE, stem};
use super::{html, latex, markdown};
use crate::interop::hpcg_summary;
use crate::store::{create_folder, holds_run, write_file};

/// The global pool would start a thread for every CPU of a large node.
const MOST_DRAWING_THREADS: usize = 8;
const CHART_EXTENSIONS: [&str; 4] = ["svg", "csv", "png", "pdf"];
/// Every release's page has these in its last section.
const SIGNS_OF_OUR_PAGE: [&str; 2] = [">To reproduce</h2>", " with rmax "];

/// Refuses a folder in which a new run's report would replace files that are not a run's.
pub fn ensure_nothing_overwritten(folder: &Path) -> anyhow::Result<()> {
    if holds_run(folder) {
        return Ok(());
    }
    ensure_absent(&documents(folder))
}

fn ensure_absent(paths: &[PathBuf]) -> anyhow::Result<()> {
    if let Some(path) = paths.iter().find(|path| path.exists()) {
        bail!(
            "{} exists and would be overwritten; choose another --out",
            path.display()
        );
    }
    Ok(())
}

fn holds_our_page(folder: &Path) -> bool {
    let page = std::fs::read_to_string(folder.join(HTML)).unwrap_or_default();
    SIGNS_OF_OUR_PAGE.iter().all(|sign| page.contains(sign))
}

fn documents(folder: &Path) -> Vec<PathBuf> {
    [MARKDOWN, HTML, RESULTS, RANKING, TRACE]
        .map(|name| folder.join(name))
        .to_vec()
}

fn chart_path(folder: &Path, chart: &Chart, extension: &str) -> PathBuf {
    folder
        .join(CHARTS)
        .join(format!("{}.{extension}", chart.stem))
}

fn table_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(TABLES).join(format!("{}.tex", stem(name)))
}

impl Report {
    /// Refuses a folder in which this report would replace anything but an earlier one.
    pub fn ensure_no_foreign_files(&self, folder: &Path) -> anyhow::Result<()> {
        if holds_run(folder) || holds_our_page(folder) {
            return Ok(());
        }
        let mut paths = documents(folder);
        paths.extend(self.hpcg_files(folder).map(|(path, _)| path));
        for (name, _) in self.named_tables() {
            paths.push(table_path(folder, name));
        }
        for chart in &self.charts {
            paths.extend(CHART_EXTENSIONS.map(|extension| chart_path(folder, chart, extension)));
        }
        ensure_absent(&paths)
    }

    /// Returns the file to open first.
    pub fn write(&self, folder: &Path) -> anyhow::Result<PathBuf> {
        let svgs = self
            .charts
            .iter()
            .map(drawing::svg)
            .collect::<Result<Vec<_>, _>>()?;
        create_folder(&folder.join(TABLES))?;
        // The page comes first, since it is what marks a folder as holding a report of ours.
        write_file(&folder.join(HTML), self.page(&svgs)?)?;
        write_file(&folder.join(RESULTS), &self.results_csv)?;
        write_file(
            &folder.join(MARKDOWN),
            markdown::render(&self.title, &self.body),
        )?;
        if let Some(ranking) = &self.ranking_csv {
            write_file(&folder.join(RANKING), ranking)?;
        }
        if let Some(trace) = &self.trace {
            write_file(&folder.join(TRACE), trace)?;
        }
        for (path, summary) in self.hpcg_files(folder) {
            write_file(&path, summary)?;
        }
        for (name, table) in self.named_tables() {
            write_file(&table_path(folder, name), latex::render(table))?;
        }
        self.write_charts(&svgs, folder)?;
        Ok(folder.join(HTML))
    }

    fn hpcg_files(&self, folder: &Path) -> impl Iterator<Item = (PathBuf, &String)> {
        let name = |number| format!("{}{number}.txt", hpcg_summary::FILE_PREFIX);
        let paths = (1..).map(move |number: usize| folder.join(name(number)));
        paths.zip(&self.hpcg_summaries)
    }

    /// `svgs` holds each chart's, in order.
    pub(super) fn page(&self, svgs: &[String]) -> anyhow::Result<String> {
        let stems = self.charts.iter().map(|chart| chart.stem.as_str());
        let drawings = stems.zip(svgs.iter().map(String::as_str)).collect();
        html::render(&self.title, &self.body, &drawings)
    }

    pub(super) fn named_tables(&self) -> impl Iterator<Item = (&str, &Table)> {
        self.body.iter().filter_map(|block| match block {
            Block::Table(table) => Some((table.name.as_deref()?, table)),
            _ => None,
        })
    }

    fn write_charts(&self, svgs: &[String], folder: &Path) -> anyhow::Result<()> {
        if self.charts.is_empty() {
            return Ok(());
        }
        create_folder(&folder.join(CHARTS))?;
        let write = |(chart, svg): (&Chart, &String)| write_chart(chart, svg, folder);
        let cpus = std::thread::available_parallelism().map_or(1, usize::from);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(cpus.min(MOST_DRAWING_THREADS));
        match pool.build() {
            Ok(pool) => pool.install(|| self.charts.par_iter().zip(svgs).try_for_each(write)),
            // The system allows no more threads.
            Err(_) => self.charts.iter().zip(svgs).try_for_each(write),
        }
    }
}

fn write_chart(chart: &Chart, svg: &str, folder: &Path) -> anyhow::Result<()> {
    write_file(&chart_path(folder, chart, "svg"), svg)?;
    write_file(&chart_path(folder, chart, "csv"), chart.csv())?;
    write_file(&chart_path(folder, chart, "png"), drawing::png(chart)?)?;
    if chart.is_requested {
        write_file(&chart_path(folder, chart, "pdf"), drawing::pdf(chart)?)?;
    }
    Ok(())
}
