use std::io;
use std::path::PathBuf;

/// Why a graph could not be compiled or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The graph has no native program.
    #[error(transparent)]
    Refused(#[from] recanon_native::Refusal),
    /// There is no compiler for the target. The text says what to install.
    #[error("{0}")]
    NoCompiler(String),
    /// Every NVRTC that knows the architecture makes kernels that this machine's driver cannot load.
    #[error(
        "the NVIDIA driver is for CUDA {driver}, and cannot load the kernels of NVRTC {}.{} ({}); update the driver, \
         run `pip install nvidia-cuda-nvrtc-cu{driver}`, or set RECANON_NVRTC to a libnvrtc.so.{driver}",
        nvrtc.0, nvrtc.1, file.display()
    )]
    #[non_exhaustive]
    DriverTooOld {
        /// The major release of CUDA that the driver is for.
        driver: i32,
        /// The first such NVRTC.
        file: PathBuf,
        /// Its version.
        nvrtc: (i32, i32),
    },
    /// This is not the name of a GPU architecture.
    #[error("`{0}` is not an architecture such as sm_90")]
    Architecture(String),
    /// The compiler refused a source.
    #[error("{compiler} could not compile a kernel: {}", first_error(log))]
    #[non_exhaustive]
    Compile {
        /// Its name and version.
        compiler: String,
        /// All that it printed.
        log: String,
    },
    /// Someone else could put code into this folder.
    #[error("{}: it belongs to another user, or others can write to it", .0.display())]
    NotPrivate(PathBuf),
    /// A file could not be made.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    File {
        /// The file, or its folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A compiled kernel could not be loaded.
    #[error("could not load a kernel: {0}")]
    Load(String),
    /// A kernel met an index that is outside the tensor which it indexes.
    #[error("index out of range: an index tensor has a value outside the dimension that it indexes")]
    IndexOutOfRange,
    /// A kernel on the CPU divided an integer by zero.
    #[error("division by zero: a tensor of integers is divided by zero")]
    DivisionByZero,
    /// The inputs and the buffers do not fit on the device together.
    #[error("{needed} bytes of memory are needed, but only {available} may be used")]
    #[non_exhaustive]
    TooLarge {
        /// The bytes that they take.
        needed: u64,
        /// The limit that they are over.
        available: u64,
    },
    /// The device failed, or is out of memory.
    #[error(transparent)]
    Device(#[from] recanon_gpu::Error),
}

impl Error {
    pub(crate) fn at(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Error {
        |cause| Error::File { path: path.into(), cause }
    }

    /// What the compiler printed, if it refused a source.
    pub fn log(&self) -> Option<&str> {
        if let Error::Compile { log, .. } = self { Some(log) } else { None }
    }
}

fn first_error(log: &str) -> &str {
    log.lines()
        .find(|line| line.contains("error"))
        .or(log.lines().next())
        .unwrap_or("it gave no reason")
        .trim()
}
