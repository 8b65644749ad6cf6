use recanon_ir::DType;

/// Why inputs could not be generated, read or saved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no driver or no such GPU, or one of them is too old.
    #[error("no usable GPU: {reason}")]
    #[non_exhaustive]
    NoGpu {
        /// What is missing.
        reason: String,
    },
    /// A call to the CUDA driver failed.
    #[error("CUDA could not {action}: {cause}")]
    #[non_exhaustive]
    Cuda {
        /// What was asked of the driver.
        action: &'static str,
        /// The name of the driver's error.
        cause: String,
    },
    /// A point, or a copy of one tensor, does not fit in memory.
    #[error("{needed} bytes of memory are needed, but only {available} may be used")]
    #[non_exhaustive]
    TooLarge {
        /// The bytes that it takes.
        needed: u64,
        /// The limit that it is over.
        available: u64,
    },
    /// The operating system refused an allocation.
    #[error("could not allocate {0} bytes of host memory")]
    OutOfHostMemory(u64),
    /// A permutation has values that its type cannot tell apart.
    #[error("input {position} is a permutation of {size} values, more than {dtype} can hold")]
    #[non_exhaustive]
    PermutationTooLong {
        /// The parameter's position.
        position: usize,
        /// The length of the permutation.
        size: u64,
        /// The tensor's type.
        dtype: DType,
    },
    /// The exact values of the input at this position are not one for each element.
    #[error("input {0} does not have one value for each element")]
    DataLength(usize),
    /// The input at this position has a generator or type that is newer than this crate.
    #[error("input {0} has a generator or type that is not supported")]
    Unsupported(usize),
    /// There is no tensor at this position.
    #[error("input {0} is not a tensor")]
    NotATensor(usize),
    /// A tensor was asked for as a type that it does not have.
    #[error("input {position} holds {actual}, not {requested}")]
    #[non_exhaustive]
    WrongType {
        /// The parameter's position.
        position: usize,
        /// The tensor's type.
        actual: DType,
        /// The type that was asked for.
        requested: DType,
    },
    /// A device pointer was asked of tensors in host memory.
    #[error("the tensors are not on a GPU")]
    NotOnGpu,
    /// Another process was to map the memory of an engine that was not made for that.
    #[error("the tensors are in private memory")]
    NotShared,
    /// Writing the tensors failed.
    #[error(transparent)]
    Write(#[from] std::io::Error),
}
