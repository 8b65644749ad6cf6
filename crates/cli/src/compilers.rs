//! Opening the compilers and their cache, with a warning for what will be slow.

use recanon_jit::{Cache, Compiler, Error};
use recanon_native::Target;

use crate::ui;

/// A cache that cannot be used only costs the time of compiling.
pub(crate) fn cache() -> Result<Cache, Error> {
    match recanon_os::cache_root().map(Cache::at) {
        Some(Ok(cache)) => return Ok(cache),
        Some(Err(error)) => ui::warning(format_args!("kernels are not cached: {error}")),
        None => {}
    }
    Cache::none()
}

/// `architecture` is unused on the CPU.
pub(crate) fn open(target: Target, architecture: &str, cache: Cache) -> Result<Compiler, Error> {
    let compiler =
        if target == Target::Cuda { Compiler::cuda(architecture, cache) } else { Compiler::cpu(cache) }?;
    if compiler.lacks_openmp() {
        let version = compiler.version();
        ui::warning(format_args!(
            "{version} has no OpenMP, so kernels use one core; install libgomp or libomp"
        ));
    }
    Ok(compiler)
}

/// As [`open`], for kernels that are not going to be loaded, so that an old driver only earns a warning.
pub(crate) fn open_to_compile(target: Target, architecture: &str, cache: Cache) -> Result<Compiler, Error> {
    match open(target, architecture, cache.clone()) {
        Err(error @ Error::DriverTooOld { .. }) => {
            ui::warning(format_args!("these kernels will not run here: {error}"));
            Compiler::cuda_for_any_driver(architecture, cache)
        }
        opened => opened,
    }
}
