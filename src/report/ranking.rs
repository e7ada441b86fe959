//! The TOP500-style table: a row for each run with a verified Linpack result.

use itertools::Itertools;

use super::document::{Block, Table, cell};
use crate::analysis::standing::Standing;
use crate::model::units::{figure, percent};
use crate::model::{Run, Value};

pub fn blocks(runs: &[Run], labels: &[String]) -> Vec<Block> {
    let standings = runs.iter().zip(labels).filter_map(|(run, label)| Some((Standing::of(run)?, run, label)));
    let ranked = standings.sorted_by(|left, right| right.0.rmax_gflops.total_cmp(&left.0.rmax_gflops));
    let mut table = Table::new([
        "Rank",
        "System",
        "Cores",
        "Rmax GFLOP/s",
        "Rpeak GFLOP/s",
        "Efficiency",
        "Measured peak",
        "Of measured",
        "Nmax",
        "N1/2",
    ]);
    for (index, (standing, run, label)) in ranked.enumerate() {
        let best = standing.best;
        table.push([
            if runs.len() > 1 { (index + 1).to_string() } else { String::new() },
            [label, &run.manifest.machine.cpu].iter().filter(|part| !part.is_empty()).join(", "),
            cell(best.resolved.get("cores"), Value::to_string),
            figure(standing.rmax_gflops),
            cell(best.rpeak_gflops, figure),
            cell(best.efficiency(), percent),
            cell(best.measured_peak_gflops, figure),
            cell(best.measured_efficiency(), percent),
            standing.n_max.to_string(),
            standing.n_half.to_string(),
        ]);
    }
    if table.rows.is_empty() { Vec::new() } else { vec![Block::Table(table.without_empty_columns())] }
}
