//! Memory that another process can map.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::PathBuf;

use memmap2::MmapMut;
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

use crate::Error;

/// How another process of the same user reaches an engine's memory, until the engine next generates or releases.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SharedMemory {
    /// There are no bytes.
    Empty,
    /// A file to map.
    File(PathBuf),
    /// A handle for `cuIpcOpenMemHandle`.
    Cuda([u8; 64]),
}

/// A file that has no name and lives in memory.
pub(crate) struct MemoryFile {
    file: File,
    pub map: MmapMut,
}

impl MemoryFile {
    #[allow(unsafe_code)]
    pub fn new(bytes: u64) -> Result<MemoryFile, Error> {
        let create = || -> std::io::Result<MemoryFile> {
            let file = File::from(memfd_create("inputs", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
            file.set_len(bytes)?;
            fcntl_add_seals(&file, SealFlags::SHRINK)?;
            // SAFETY: the seal keeps the file as long as the map. Others write to it only as `Tensors::share` allows.
            let map = unsafe { MmapMut::map_mut(&file) }?;
            Ok(MemoryFile { file, map })
        };
        create().map_err(|_| Error::OutOfHostMemory(bytes))
    }

    pub fn share(&self) -> SharedMemory {
        SharedMemory::File(format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd()).into())
    }
}
