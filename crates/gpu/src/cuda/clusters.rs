//! Clusters of more than 8 blocks, which are newer than cust's bindings.

use std::sync::LazyLock;

use cust::sys::{CUfunction, CUresult};
use libloading::Library;

/// Only this one is sure to have room for them.
pub(super) const GPU: (u32, u32) = (9, 0);
const NON_PORTABLE_CLUSTER_SIZE_ALLOWED: u32 = 14;

type SetAttribute = unsafe extern "C" fn(CUfunction, u32, i32) -> CUresult;

static SET_ATTRIBUTE: LazyLock<Option<SetAttribute>> = LazyLock::new(|| {
    // SAFETY: the driver is already open and stays so, and this is the function's type in its header.
    unsafe { Library::new(super::DRIVER_FILE).ok()?.get("cuFuncSetAttribute").ok().map(|symbol| *symbol) }
});

/// # Safety
/// `function` must be loaded.
pub(super) unsafe fn allow_wide(function: CUfunction) -> CUresult {
    let Some(set) = *SET_ATTRIBUTE else { return CUresult::CUDA_ERROR_NOT_SUPPORTED };
    // SAFETY: the caller vouches for the function.
    unsafe { set(function, NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1) }
}
