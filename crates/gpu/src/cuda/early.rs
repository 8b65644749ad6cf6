//! Programmatic dependent launch, which is newer than cust's bindings.

use std::ffi::c_void;
use std::ptr;
use std::sync::LazyLock;

use cust::sys::{CUfunction, CUresult, CUstream};
use libloading::Library;

/// The first that can record such a launch in a graph.
pub(super) const OLDEST_DRIVER: (u32, u32) = (12, 3);
pub(super) const OLDEST_GPU: (u32, u32) = (9, 0);
const PROGRAMMATIC_STREAM_SERIALIZATION: u32 = 6;

/// `CUlaunchAttribute`.
#[repr(C)]
struct Attribute {
    id: u32,
    value: [u64; 8],
}

/// `CUlaunchConfig`.
#[repr(C)]
struct Config {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: CUstream,
    attributes: *const Attribute,
    count: u32,
}

type Launch = unsafe extern "C" fn(*const Config, CUfunction, *mut *mut c_void, *mut *mut c_void) -> CUresult;

static LAUNCH: LazyLock<Option<Launch>> = LazyLock::new(|| {
    // SAFETY: the driver is already open and stays so, and this is the function's type in its header.
    unsafe { Library::new(super::DRIVER_FILE).ok()?.get("cuLaunchKernelEx").ok().map(|symbol| *symbol) }
});

/// # Safety
/// As `cuLaunchKernel`, with its parameters in `extra`.
pub(super) unsafe fn launch(
    function: CUfunction,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: CUstream,
    extra: *mut *mut c_void,
) -> CUresult {
    let Some(launch) = *LAUNCH else { return CUresult::CUDA_ERROR_NOT_SUPPORTED };
    let attribute = Attribute { id: PROGRAMMATIC_STREAM_SERIALIZATION, value: [1, 0, 0, 0, 0, 0, 0, 0] };
    let config = Config { grid, block, shared_bytes, stream, attributes: &attribute, count: 1 };
    // SAFETY: both structures are laid out as in the driver's header, and the caller vouches for the rest.
    unsafe { launch(&config, function, ptr::null_mut(), extra) }
}
