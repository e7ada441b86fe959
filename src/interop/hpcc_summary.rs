//! The headlines of HPC Challenge's summary, found among the records of a run across ranks.

use itertools::Itertools;

use super::logs::hpcc::{LONG_MESSAGE, SHORT_MESSAGE};
use super::logs::names;
use crate::model::{Case, Origin, Record, Value};
use crate::suites::hpl;
use crate::suites::kernels::stream;

pub struct Headline<'a> {
    pub name: &'static str,
    pub figure: f64,
    pub unit: &'a str,
    pub case: &'a Case,
}

/// How the ranks take part in a test.
#[derive(Clone, Copy)]
enum Sharing {
    /// They solve one problem together.
    Global,
    /// Each solves its own at the same time, and the figure is their mean.
    Star,
    /// They exchange messages in this pattern, of this many bytes.
    Messages(&'static str, usize),
}

use Sharing::{Global, Messages, Star};

/// HPCC's name for each, without its unit, and then our benchmark and metric.
#[rustfmt::skip]
const HEADLINES: [(&str, &str, &str, Sharing); 14] = [
    ("HPL", hpl::NAME, "rate", Global),
    ("PTRANS", names::TRANSPOSE, "rate", Global),
    ("MPIRandomAccess", names::GUPS, "rate", Global),
    ("MPIFFT", names::FFT, "rate", Global),
    ("StarDGEMM", names::DGEMM, "rate", Star),
    ("StarSTREAM_Triad", stream::NAME, "triad", Star),
    ("StarRandomAccess", names::GUPS, "rate", Star),
    ("StarFFT", names::FFT, "rate", Star),
    ("RandomlyOrderedRingLatency", names::TOPOLOGY, "latency", Messages("random-ring", SHORT_MESSAGE)),
    ("RandomlyOrderedRingBandwidth", names::TOPOLOGY, "per_rank", Messages("random-ring", LONG_MESSAGE)),
    ("NaturallyOrderedRingLatency", names::TOPOLOGY, "latency", Messages("natural-ring", SHORT_MESSAGE)),
    ("NaturallyOrderedRingBandwidth", names::TOPOLOGY, "per_rank", Messages("natural-ring", LONG_MESSAGE)),
    ("MaxPingPongLatency", names::TOPOLOGY, "worst_latency", Messages("ping-pong", SHORT_MESSAGE)),
    ("MinPingPongBandwidth", names::TOPOLOGY, "worst_bandwidth", Messages("ping-pong", LONG_MESSAGE)),
];

/// With fewer, the run was not meant as HPC Challenge.
const FEWEST_HEADLINES: usize = 8;

/// Those that the records give on all `ranks`. Of several cases of one test, the last counts.
pub fn headlines(records: &[Record], ranks: usize) -> Vec<Headline<'_>> {
    let find = |(name, benchmark, metric, sharing): (_, &str, &str, Sharing)| {
        let is_candidate = |record: &&Record| {
            record.case.benchmark == benchmark && sharing.describes(record, ranks)
        };
        let case = &records.iter().rfind(is_candidate)?.case;
        let parts = records.iter().filter(|record| record.case == *case);
        let (figure, unit) = mean_of(&parts.collect_vec(), metric, sharing.records(ranks))?;
        Some(Headline {
            name,
            figure,
            unit,
            case,
        })
    };
    let found = HEADLINES.into_iter().filter_map(find).collect_vec();
    if ranks > 1 && found.len() >= FEWEST_HEADLINES {
        found
    } else {
        Vec::new()
    }
}

impl Sharing {
    fn describes(self, record: &Record, ranks: usize) -> bool {
        let param = |name| record.case.params.get(name);
        match self {
            Star => record.rank.is_some(),
            Global => record.case.ranks == ranks,
            Messages(pattern, bytes) => {
                param("pattern") == Some(&Value::from(pattern))
                    && param("size") == Some(&Value::from(bytes))
            }
        }
    }

    fn records(self, ranks: usize) -> usize {
        match self {
            Star => ranks,
            Global | Messages(..) => 1,
        }
    }
}

/// With its unit. `None` unless there are as many records as `expected`, and all have passed.
fn mean_of<'a>(parts: &[&'a Record], metric: &str, expected: usize) -> Option<(f64, &'a str)> {
    let mut sum = 0.0;
    let mut unit = "";
    for record in parts {
        let is_sound = record.passed() && record.origin == Origin::Measured;
        let mut metrics = record.metrics.iter();
        let own = metrics.find(|own| is_sound && own.name == metric)?;
        sum += own.best;
        unit = &own.unit;
    }
    (parts.len() == expected).then(|| (sum / expected as f64, unit))
}
