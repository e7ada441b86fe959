//! The built-in benchmarks. A new one is a file, and a line in its group's list.

mod backend;
mod chase;
pub mod gpu;
pub mod hpcg;
pub mod hpl;
pub mod kernels;
mod lcg;
#[cfg(all(test, target_os = "linux"))]
mod many_cores;
pub mod mpi;
mod node;
pub mod npb;
pub mod process_grid;
pub mod program;
mod synthetic;
mod threads;
pub mod timing;
mod toy;

use crate::benchmark::Registry;

pub use kernels::stream::NAME as STREAM;

/// Every built-in benchmark, in the order that `rmax list` shows them.
pub fn registry() -> Registry {
    let groups = [
        vec![hpl::benchmark(), hpl::mxp::benchmark()],
        kernels::benchmarks(),
        npb::benchmarks(),
        vec![hpcg::benchmark()],
        synthetic::benchmarks(),
        toy::benchmarks(),
        threads::benchmarks(),
        node::benchmarks(),
        mpi::benchmarks(),
        gpu::benchmarks(),
    ];
    let mut registry = Registry::adopting_with(program::benchmark);
    for benchmark in groups.into_iter().flatten() {
        registry.add(benchmark).expect("the built-in names differ");
    }
    registry
}

#[cfg(test)]
mod tests {
    /// A stored case that lacks a parameter is read as having `auto`.
    #[test]
    fn a_parameter_added_to_a_released_benchmark_allows_auto() {
        let listed = include_str!("../../tests/fixtures/release-0.1/list.json");
        let listed: serde_json::Value = serde_json::from_str(listed).unwrap();
        let registry = super::registry();
        for released in listed["benchmarks"].as_array().unwrap() {
            let name = released["name"].as_str().unwrap();
            let released_params = released["params"].as_array().unwrap();
            for param in &registry.find(name).unwrap().spec().params {
                let was_released = released_params.iter().any(|old| old["name"] == param.name);
                assert!(was_released || param.allows_auto(), "{name}.{}", param.name);
            }
        }
    }
}
