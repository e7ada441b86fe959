//! Artificial programs that isolate one property of a core or a disk.

pub mod branches;
pub mod dhrystone;
pub mod disk;
pub mod ilp;
pub mod peak_flops;
mod uncached;
pub mod whetstone;

const GROUP: &str = "synthetic";

/// For the classics, whose published figures come from C and Fortran.
fn not_comparable() -> crate::model::Note {
    crate::model::Note::new(
        "not-comparable",
        "written in Rust and hidden from the optimiser, so not comparable with C builds",
    )
}
