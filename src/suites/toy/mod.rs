//! Textbook programs, two of which show what a schedule does to load balance.

pub mod factorize;
pub mod mandelbrot;
pub mod queens;
pub mod quicksort;
mod schedule;
pub mod sieve;

const GROUP: &str = "toy";
