//! The charts that follow from what was swept, for any benchmark.

use itertools::Itertools;

use super::pen::MOST_SERIES;
use super::{Axis, Chart, Mark, Scale, Series, Shape};
use crate::analysis::sweep::{Dimension, Point, Sweep};
use crate::model::units::{counted, figure};
use crate::model::{Better, Metric, Value};

/// `sweep` must hold verified cases only.
pub fn for_sweep(sweep: &Sweep) -> Vec<Chart> {
    let size = sweep.dimensions.first().filter(|size| size.is_param() && size.is_numeric() && !sweep.points.is_empty());
    size.map(|size| curves(sweep, size)).into_iter().collect()
}

pub fn headline<'a>(point: &Point<'a>) -> &'a Metric {
    point.record.headline().expect("a verified case has a headline")
}

pub fn metric_title(metric: &Metric) -> String {
    if metric.unit.is_empty() { metric.name.clone() } else { format!("{} ({})", metric.name, metric.unit) }
}

fn sample_range(metric: &Metric) -> Option<(f64, f64)> {
    metric.samples.iter().copied().minmax().into_option().filter(|(low, high)| low < high)
}

/// Larger is better, whichever way the metric points.
pub fn merit(point: &Point) -> f64 {
    let metric = headline(point);
    if metric.better == Better::Higher { metric.best } else { -metric.best }
}

pub fn axis_along(dimension: &Dimension) -> Axis {
    let numbers = dimension.values.iter().filter_map(Value::as_number).collect_vec();
    let wide = numbers[0] > 0.0 && numbers[numbers.len() - 1] >= 16.0 * numbers[0];
    let scale = match wide {
        _ if dimension.in_bytes => Scale::Bytes,
        true if numbers.iter().all(|number| number.log2().fract() == 0.0) => Scale::Doubling,
        true => Scale::Log,
        false => Scale::Whole,
    };
    Axis::new(if dimension.in_bytes { format!("{} (bytes)", dimension.name) } else { dimension.name.clone() }, scale)
}

/// The groups with the best results, as many as a chart can tell apart, and a sentence if any are cut.
pub fn best_groups<'a>(
    mut groups: Vec<(String, Vec<Point<'a>>)>,
    most: usize,
) -> (Vec<(String, Vec<Point<'a>>)>, String) {
    let total = groups.len();
    if total <= most {
        return (groups, String::new());
    }
    let best = |points: &[Point]| points.iter().map(merit).fold(f64::MIN, f64::max);
    groups.sort_by(|left, right| best(&right.1).total_cmp(&best(&left.1)));
    groups.truncate(most);
    (groups, format!(" Only the best {most} of {total} are shown."))
}

fn curves(sweep: &Sweep, along: &Dimension) -> Chart {
    let metric = headline(&sweep.points[0]);
    let (low, high) = sweep.points.iter().map(|point| headline(point).best).minmax().into_option().unwrap_or_default();
    let y = Axis::new(metric_title(metric), if low > 0.0 && high > 40.0 * low { Scale::Log } else { Scale::FromZero });
    let title = format!("{}: {} against {}", sweep.benchmark, metric.name, along.name);
    let mut chart =
        Chart::new(&format!("{}-{}-vs-{}", sweep.benchmark, metric.name, along.name), title, axis_along(along), y);
    let (groups, cut) = best_groups(sweep.groups(&[&along.name]), MOST_SERIES);
    chart.caption = format!("Markers are the best sample, and bars span all samples.{cut}");
    for (label, points) in &groups {
        let mark = |point: &Point| {
            let metric = headline(point);
            Mark {
                x: point.value(&along.name).as_number().unwrap_or(f64::NAN),
                y: metric.best,
                range: sample_range(metric),
            }
        };
        let marks = points.iter().map(mark).sorted_by(|left, right| left.x.total_cmp(&right.x));
        chart.series.push(Series::new(if label.is_empty() { sweep.benchmark } else { label }, Shape::Curve, marks));
    }
    chart.series.extend(peak_levels(sweep));
    chart
}

/// Both peaks, for the most and the fewest cores in the sweep; for several runs, each one's Rpeak.
fn peak_levels(sweep: &Sweep) -> Vec<Series> {
    let rated = sweep.points.iter().filter(|point| headline(point).unit == crate::model::units::GFLOPS);
    let rated = rated
        .filter_map(|point| Some((point, point.record.rpeak_gflops?)))
        .sorted_by(|left, right| right.1.total_cmp(&left.1));
    let rated = rated.unique_by(|(point, rpeak)| (point.run_label, rpeak.to_bits())).collect_vec();
    if !sweep.points.iter().map(|point| point.run_label).all_equal() {
        let each_run = rated.iter().unique_by(|(point, _)| point.run_label).take(4);
        return each_run.map(|(point, rpeak)| Series::level(format!("Rpeak, {}", point.run_label), *rpeak)).collect();
    }
    let mut levels = Vec::new();
    for (point, rpeak) in rated.first().into_iter().chain(rated.last().filter(|_| rated.len() > 1)) {
        let cores = point.record.resolved.get("cores").and_then(Value::as_number);
        let cores = cores.map_or(String::new(), |cores| format!(", {}", counted(cores as usize, "core")));
        levels.push(Series::level(format!("Rpeak{cores}: {}", figure(*rpeak)), *rpeak));
        levels.extend(
            point
                .record
                .measured_peak_gflops
                .map(|peak| Series::level(format!("measured peak{cores}: {}", figure(peak)), peak)),
        );
    }
    levels
}
