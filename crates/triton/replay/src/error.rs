use std::path::PathBuf;

/// Why what a trace recorded is not enough to launch a kernel.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unreplayable {
    /// The argument hook did not run for the launch.
    #[error("its arguments were not recorded")]
    NoArguments,
    /// The grid is missing, or is not one to three sizes.
    #[error("its grid was not recorded")]
    NoGrid,
    /// No compilation has its hash.
    #[error("its compilation is not in the trace")]
    NoCompilation,
    /// The compilation has no PTX, or only a note in its place.
    #[error("its PTX was not recorded")]
    NoPtx,
    /// It was compiled for something else than this GPU.
    #[error("it was compiled for another architecture, {0}")]
    Architecture(String),
    /// It is launched in a way that recanon does not know.
    #[error("it needs {0}, which replay does not support")]
    Unsupported(&'static str),
    /// It was assembled with an option that is not passed on.
    #[error(transparent)]
    Option(#[from] recanon_trace::UnknownPtxOption),
    /// Nothing on this machine makes of its PTX what Triton did.
    #[error("the driver {driver}, and {ptxas}")]
    Unassembled {
        /// Why the driver does not.
        driver: String,
        /// Why no `ptxas` does.
        ptxas: String,
    },
    /// One argument cannot be rebuilt.
    #[error("its argument `{name}` {cause}")]
    Argument {
        /// The argument's name.
        name: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The parts of the record contradict each other.
    #[error("{0}")]
    Inconsistent(String),
}

/// Why a launch was not replayed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// It cannot run on this GPU.
    #[error(transparent)]
    Unreplayable(#[from] Unreplayable),
    /// A saved tensor is there, but cannot be used.
    #[error("{}: {cause}", .path.display())]
    Blob {
        /// Its file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// There is no GPU, its memory is too small, or the kernel faulted.
    #[error(transparent)]
    Gpu(#[from] recanon_gpu::Error),
}
