//! Using a GPU in a process whose threads belong to another library, such as PyTorch.

use std::ptr;

use cust::sys;

/// When it is dropped, the thread is on the device again that it was on. CUDA's runtime tells that by the context.
#[derive(Debug)]
pub struct HostsContext(sys::CUcontext);

impl HostsContext {
    /// That of this thread, which may have none.
    pub fn keep() -> HostsContext {
        let mut context = ptr::null_mut();
        // SAFETY: the driver writes one handle, or nothing if it has not been started.
        unsafe { sys::cuCtxGetCurrent(&mut context) };
        HostsContext(context)
    }
}

impl Drop for HostsContext {
    fn drop(&mut self) {
        let mut device = -1;
        if self.0.is_null() {
            // SAFETY: the driver writes one ordinal, or nothing if there is no context.
            unsafe { sys::cuCtxGetDevice(&mut device) };
        }
        // Without a context a thread is on the first GPU too, but cuBLAS warns that no launch has given it one.
        if device != 0 {
            // SAFETY: it was current in this thread a moment ago, or is null.
            unsafe { sys::cuCtxSetCurrent(self.0) };
        }
    }
}
