//! A system BLAS and LAPACK (OpenBLAS, MKL, Accelerate), loaded at run time.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use libloading::Library;

use crate::machine::affinity;

/// Tried in this order, under the system's own search rules.
const USUAL_NAMES: &[&str] = if cfg!(target_os = "macos") {
    &["libopenblas.dylib", "/System/Library/Frameworks/Accelerate.framework/Accelerate"]
} else if cfg!(windows) {
    &["libopenblas.dll", "openblas.dll", "mkl_rt.2.dll", "mkl_rt.dll"]
} else {
    &["libopenblas.so.0", "libopenblas.so", "libmkl_rt.so", "libmkl_rt.so.3", "libmkl_rt.so.2", "liblapack.so.3"]
};
const THREAD_SETTERS: [&str; 3] = ["openblas_set_num_threads", "MKL_Set_Num_Threads", "omp_set_num_threads"];

type Int = *const c_int;
type Dgesv = unsafe extern "C" fn(Int, Int, *mut f64, Int, *mut c_int, *mut f64, Int, *mut c_int);

/// Never unloaded: these libraries leave threads behind that run their code.
static LOADED: Mutex<BTreeMap<String, &'static Library>> = Mutex::new(BTreeMap::new());

pub struct Lapack {
    pub name: String,
    library: &'static Library,
}

/// While this lives, the calling thread and the library's threads may use every CPU, since the
/// library would otherwise inherit the caller's pinning and run on one.
pub struct Session {
    pub lapack: Lapack,
    /// Whether the library has a call that sets its thread count.
    pub threads_set: bool,
    pinned_to: Vec<usize>,
}

impl Lapack {
    /// The library at `path`, or else the first of the usual ones.
    pub fn load(path: Option<&str>) -> anyhow::Result<Self> {
        match path {
            Some(path) => Self::open(path).with_context(|| format!("cannot use library `{path}`")),
            None => USUAL_NAMES.iter().find_map(|name| Self::open(name).ok()).with_context(|| {
                format!(
                    "no system LAPACK found (tried {}); install OpenBLAS, or give its path as `library`",
                    USUAL_NAMES.join(", ")
                )
            }),
        }
    }

    fn open(name: &str) -> anyhow::Result<Self> {
        let mut loaded = LOADED.lock().unwrap();
        if !loaded.contains_key(name) {
            // SAFETY: loading runs the initialisers of a library that the user asked for.
            let library = unsafe { Library::new(name) }?;
            // SAFETY: the symbol is only looked up.
            if unsafe { library.get::<Dgesv>("dgesv_") }.is_err() {
                bail!("it has no dgesv_, so it is not a LAPACK with 32-bit integers");
            }
            loaded.insert(name.to_owned(), Box::leak(Box::new(library)));
        }
        Ok(Self { name: name.to_owned(), library: loaded[name] })
    }
}

impl Session {
    pub fn start(path: Option<&str>, threads: usize, all_cpus: &[usize]) -> anyhow::Result<Self> {
        let pinned_to = affinity::allowed_cpus();
        affinity::confine_this_thread(all_cpus);
        let mut session = Self { lapack: Lapack::load(path)?, threads_set: false, pinned_to };
        for setter in THREAD_SETTERS {
            // SAFETY: each of these takes one int by value.
            if let Ok(set) = unsafe { session.lapack.library.get::<extern "C" fn(c_int)>(setter) } {
                set(threads.try_into()?);
                session.threads_set = true;
                break;
            }
        }
        Ok(session)
    }

    /// Solves in place, for a column-major `matrix` whose columns are `stride` apart.
    pub fn dgesv(
        &self,
        matrix: &mut [f64],
        stride: usize,
        pivots: &mut [c_int],
        rhs: &mut [f64],
    ) -> anyhow::Result<()> {
        assert!(stride >= rhs.len() && matrix.len() >= stride * rhs.len() && pivots.len() == rhs.len());
        let (n, stride, mut info) = (c_int::try_from(rhs.len())?, c_int::try_from(stride)?, 0);
        // SAFETY: LAPACK's documented signature, with extents checked above.
        unsafe {
            let dgesv = self.lapack.library.get::<Dgesv>("dgesv_")?;
            dgesv(&n, &1, matrix.as_mut_ptr(), &stride, pivots.as_mut_ptr(), rhs.as_mut_ptr(), &n, &mut info);
        }
        ensure!(info == 0, "dgesv returned info = {info}");
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // The library's threads spin for up to 200 ms after a call, which would slow the next case.
        std::thread::sleep(Duration::from_millis(250));
        affinity::confine_this_thread(&self.pinned_to);
    }
}
