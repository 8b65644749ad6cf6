//! Host allocations whose size comes from an input, and so must fail without ending the process.

use bytemuck::Zeroable;
use sysinfo::System;

use crate::Error;

/// The bytes that can be touched without swapping or reaching a container's limit.
///
/// A successful allocation does not show this: Linux promises more than it has, then kills the process.
pub(crate) fn available() -> u64 {
    if !sysinfo::IS_SUPPORTED_SYSTEM {
        return u64::MAX;
    }
    let mut system = System::new();
    system.refresh_memory();
    let in_container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(in_container.unwrap_or(u64::MAX))
}

pub(crate) fn zeroed<T: Zeroable>(length: u64) -> Result<Vec<T>, Error> {
    let vector = usize::try_from(length).ok().and_then(|length| bytemuck::try_zeroed_vec(length).ok());
    vector.ok_or(Error::OutOfHostMemory(length.saturating_mul(size_of::<T>() as u64)))
}
