//! What each thread did during one timed execution.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trace {
    pub phases: Vec<String>,
    pub threads: Vec<ThreadTrace>,
    /// Whether short spans were merged to bound the size. The totals are exact either way.
    pub coarsened: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ThreadTrace {
    /// Seconds in each of the trace's phases.
    pub totals: Vec<f64>,
    /// An index into the phases, then start and end in nanoseconds.
    pub spans: Vec<(usize, u64, u64)>,
}
