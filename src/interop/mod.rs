//! Other programs' files.

pub mod logs;
pub mod top500;
