//! Opening the compilers and their cache, with a warning for what will be slow.

use std::panic::{self, AssertUnwindSafe};

use anyhow::{Result, anyhow};
use recanon_jit::{Cache, Compiler};

use crate::flags::Device;
use crate::{reading, ui};

pub(crate) const DEFAULT_ARCHITECTURE: &str = "sm_90";

/// A cache that cannot be used only costs the time of compiling.
pub(crate) fn cache() -> Result<Cache> {
    match reading::cache_root().map(Cache::at) {
        Some(Ok(cache)) => return Ok(cache),
        Some(Err(error)) => ui::warning(format_args!("kernels are not cached: {error}")),
        None => {}
    }
    Ok(Cache::none()?)
}

/// `architecture` is unused on the CPU.
pub(crate) fn open(target: Device, architecture: &str, cache: Cache) -> Result<Compiler> {
    let compiler = match target {
        Device::Cuda => Compiler::cuda(architecture, cache)?,
        Device::Cpu => Compiler::cpu(cache)?,
    };
    if compiler.lacks_openmp() {
        let version = compiler.version();
        ui::warning(format_args!(
            "{version} has no OpenMP, so kernels use one core; install libgomp or libomp"
        ));
    }
    Ok(compiler)
}

/// As [`open`], for kernels that are not going to be loaded, so that an old driver only earns a warning.
pub(crate) fn open_to_compile(target: Device, architecture: &str, cache: Cache) -> Result<Compiler> {
    match open(target, architecture, cache.clone()) {
        Err(error) if matches!(error.downcast_ref(), Some(recanon_jit::Error::DriverTooOld { .. })) => {
            ui::warning(format_args!("these kernels will not run here: {error}"));
            Ok(Compiler::cuda_for_any_driver(architecture, cache)?)
        }
        opened => opened,
    }
}

/// Makes a panic cost one graph.
pub(crate) fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|cause| {
        let text =
            cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        Err(anyhow!("internal error: {}", text.unwrap_or("the compiler panicked")))
    })
}

/// The error, and below it what the compiler printed.
pub(crate) fn with_log(error: &anyhow::Error) -> String {
    match error.downcast_ref().and_then(recanon_jit::Error::log) {
        Some(log) => format!("{error:#}\n{}", log.trim_end()),
        None => format!("{error:#}"),
    }
}
