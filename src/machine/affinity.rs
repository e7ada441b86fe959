//! Which CPUs a thread may run on. Pinning is best effort: macOS has none, and a sandbox may refuse.

/// The calling thread's affinity mask.
pub fn allowed_cpus() -> Vec<usize> {
    match core_affinity::get_core_ids() {
        Some(cpus) if !cpus.is_empty() => cpus.iter().map(|cpu| cpu.id).collect(),
        _ => (0..std::thread::available_parallelism().map_or(1, usize::from)).collect(),
    }
}

#[cfg(target_os = "linux")]
pub fn confine_this_thread(cpus: &[usize]) {
    let mut mask = rustix::thread::CpuSet::new();
    cpus.iter().for_each(|&cpu| mask.set(cpu));
    let _ = rustix::thread::sched_setaffinity(None, &mask);
}

/// Only a single CPU is honoured here. New threads do not inherit it, so nothing needs a wider mask.
#[cfg(not(target_os = "linux"))]
pub fn confine_this_thread(cpus: &[usize]) {
    if let [id] = *cpus {
        core_affinity::set_for_current(core_affinity::CoreId { id });
    }
}

/// While this lives, the calling thread may use all of some CPUs. Threads that it starts would
/// otherwise inherit its pinning, and share one.
pub struct Unpinned {
    before: Vec<usize>,
}

impl Unpinned {
    pub fn across(cpus: &[usize]) -> Self {
        let before = allowed_cpus();
        confine_this_thread(cpus);
        Self { before }
    }
}

impl Drop for Unpinned {
    fn drop(&mut self) {
        confine_this_thread(&self.before);
    }
}
