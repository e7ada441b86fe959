//! The table of HPC Challenge's headlines.

use crate::analysis::testing::*;
use crate::interop::hpcc_summary::headlines;
use crate::model::{Record, Values, Verdict};

/// On two ranks, of which the second is twice as fast where each works alone.
fn records() -> Vec<Record> {
    let sized = |benchmark, metric, figure| {
        let params = Values::default().with("n", 1024_usize);
        record(benchmark, params, 1, rate(metric, "GB/s", &[figure]))
    };
    let mut records = Vec::new();
    for benchmark in ["hpl", "transpose", "gups", "fft"] {
        records.push(on_ranks(2, sized(benchmark, "rate", 7.0)));
    }
    for (benchmark, metric) in [
        ("dgemm", "rate"),
        ("stream", "triad"),
        ("gups", "rate"),
        ("fft", "rate"),
    ] {
        records.push(on_node(0, sized(benchmark, metric, 2.0)));
        records.push(on_node(1, sized(benchmark, metric, 4.0)));
    }
    records
}

#[test]
fn a_global_figure_stands_as_it_is_and_a_star_figure_is_the_ranks_mean() {
    let records = records();
    let figures: Vec<f64> = headlines(&records, 2)
        .iter()
        .map(|own| own.figure)
        .collect();
    assert_eq!(figures, [7.0, 7.0, 7.0, 7.0, 3.0, 3.0, 3.0, 3.0]);
}

#[test]
fn a_test_that_one_rank_failed_or_missed_is_no_headline() {
    let has_star_fft = |records: &[Record]| {
        headlines(records, 2)
            .iter()
            .any(|own| own.name == "StarFFT")
    };
    let mut records = records();
    assert!(has_star_fft(&records));
    records.last_mut().unwrap().verdict = Verdict::Failed;
    assert!(!has_star_fft(&records));
    records.pop();
    assert!(!has_star_fft(&records));
}
