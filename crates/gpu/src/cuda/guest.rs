//! Using a GPU in a process whose threads belong to another library, such as PyTorch.

use std::ptr;

use cust::sys;

/// When it is dropped, the thread has the context again that it had. CUDA's runtime takes that for its device.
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
        // SAFETY: it was current in this thread a moment ago, or is null.
        unsafe { sys::cuCtxSetCurrent(self.0) };
    }
}
