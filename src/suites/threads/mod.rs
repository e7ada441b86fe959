//! What it costs for threads to start, wait for and talk to each other.

pub mod false_sharing;
pub mod server;
pub mod sync;
pub mod tcp;

const GROUP: &str = "threads";
