//! HPC Challenge's headlines, in one table.

use crate::analysis::runs::Labelled;
use crate::interop::hpcc_summary::headlines;
use crate::model::units::figure;
use crate::report::document::{Block, Table};

const READING: &str = "The names are those of hpcc's summary. \
                       The Star figures and the rings' bandwidths are for one rank.";

pub fn blocks(runs: &[Labelled]) -> Vec<Block> {
    let mut table = Table::new(["Run", "Test", "Figure", "Unit", "Case"]);
    for Labelled { run, label, .. } in runs {
        let label = if runs.len() > 1 { label.as_str() } else { "" };
        for headline in headlines(&run.records, run.manifest.machine.launched()) {
            table.push([
                label,
                headline.name,
                &figure(headline.figure),
                headline.unit,
                &headline.case.to_string(),
            ]);
        }
    }
    if table.rows.is_empty() {
        return Vec::new();
    }
    vec![
        Block::Heading("HPC Challenge's headlines".into()),
        Block::Table(table.named("hpcc").without_empty_columns()),
        Block::Paragraph(READING.into()),
    ]
}
