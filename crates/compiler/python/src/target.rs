//! A device, with its compiler and the kernels that are loaded on it.

use std::ffi::CString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use pyo3::exceptions::{PyOSError, PySystemExit, PyUserWarning, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use recanon_jit::{Cache, Compiler, Resident};
use recanon_native::{Launch, Options};
use recanon_service::{DEFAULT_ARCHITECTURE, Error, contained};

use crate::error::failed;

/// The CPU, or the GPU with this ordinal. One that `emulates` plans for a GPU, and has its tensors on the CPU.
#[pyclass(frozen)]
pub(crate) struct Target {
    pub(crate) gpu: Option<u32>,
    pub(crate) options: Options,
    pub(crate) resident: Resident,
    compiler: OnceLock<Compiler>,
}

#[pymethods]
impl Target {
    #[new]
    #[pyo3(signature = (gpu = None, *, emulates = false))]
    fn new(gpu: Option<u32>, emulates: bool) -> PyResult<Target> {
        let resident = Resident::open(gpu).map_err(failed)?;
        let options = if emulates { Options::new(recanon_native::Target::Cuda) } else { resident.options() };
        Ok(Target { gpu, options, resident, compiler: OnceLock::new() })
    }
}

impl Target {
    pub(crate) fn expect_here(&self, position: usize, tensor: &Bound<PyAny>) -> PyResult<()> {
        let py = tensor.py();
        let is_here = match self.gpu {
            None => tensor.getattr(intern!(py, "is_cpu"))?.is_truthy()?,
            Some(ordinal) => {
                tensor.call_method0(intern!(py, "get_device"))?.extract::<i64>()? == i64::from(ordinal)
            }
        };
        is_here
            .then_some(())
            .ok_or_else(|| PyValueError::new_err(format!("argument {position} is on another device")))
    }

    /// Compiles and loads their kernels, and says whether none had to be compiled. One that emulates loads nothing.
    pub(crate) fn load(&self, py: Python, launches: Vec<&Launch>, poll: Poll) -> PyResult<bool> {
        let compiler = self.compiler(py)?;
        let load = |cancelled: &AtomicBool| match self.options.target == self.resident.options().target {
            true => self.resident.load(&compiler, launches, cancelled),
            false => {
                launches.iter().try_fold(true, |all, it| Ok(all & compiler.compile(&it.source)?.is_cached))
            }
        };
        on_all_cores(py, poll, load)?.map_err(failed)
    }

    /// Without a lasting cache, its files go when it does.
    fn compiler(&self, py: Python) -> PyResult<Compiler> {
        let cache = cache(py)?;
        if let Some(known) = self.compiler.get() {
            return Ok(known.with_cache(cache));
        }
        let architecture = self.resident.architecture().unwrap_or(DEFAULT_ARCHITECTURE.into());
        let opened = match self.options.target {
            recanon_native::Target::Cuda => Compiler::cuda(&architecture, cache),
            recanon_native::Target::Cpu => Compiler::cpu(cache),
        };
        let compiler = opened.map_err(failed)?;
        if compiler.lacks_openmp() {
            warn(py, format!("{} has no OpenMP, so kernels use one core", compiler.version()))?;
        }
        _ = self.compiler.set(compiler.with_cache(Cache::closed()));
        Ok(compiler)
    }
}

pub(crate) fn cache(py: Python) -> PyResult<Cache> {
    match recanon_os::cache_root().map(Cache::at) {
        Some(Ok(cache)) => return Ok(cache),
        Some(Err(error)) => warn(py, format!("kernels are not cached: {error}"))?,
        None => {}
    }
    Cache::none().map_err(failed)
}

fn warn(py: Python, text: String) -> PyResult<()> {
    PyErr::warn(py, &py.get_type::<PyUserWarning>(), &CString::new(text)?, 1)
}

/// Is called now and then during long work, and raises to stop it.
pub(crate) type Poll = fn(Python) -> PyResult<()>;

pub(crate) fn until_a_signal(py: Python) -> PyResult<()> {
    py.check_signals()
}

/// For another thread than the main one, which gets no signals, and for which the interpreter waits as it ends.
pub(crate) fn until_the_end(py: Python) -> PyResult<()> {
    let goes_on = py.import("threading")?.call_method0("main_thread")?.call_method0("is_alive")?;
    goes_on.is_truthy()?.then_some(()).ok_or_else(|| PySystemExit::new_err(()))
}

/// In a pool of its own, since the threads of a lasting one would be missing from a forked process. When `poll`
/// raises, `work` is told to stop, and that exception is the outer error.
pub(crate) fn on_all_cores<T: Send, E: Into<Error>>(
    py: Python,
    poll: Poll,
    work: impl FnOnce(&AtomicBool) -> Result<T, E> + Send,
) -> PyResult<Result<T, Error>> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    let (pool, cancelled) =
        (&pool.map_err(|error| PyOSError::new_err(error.to_string()))?, &AtomicBool::new(false));
    py.detach(|| {
        let (sender, results) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| _ = sender.send(contained(|| work(cancelled))));
            loop {
                if let Ok(result) = results.recv_timeout(Duration::from_millis(50)) {
                    return Ok(result);
                }
                Python::attach(poll).inspect_err(|_| cancelled.store(true, Ordering::Relaxed))?;
            }
        })
    })
}

/// That of a main thread.
const STACK_BYTES: usize = 8 << 20;
