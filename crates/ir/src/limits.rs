//! Bounds on what recanon reads. Each is far above real use; input past one is refused with its name.

/// Bytes in one Python, JSON or `shapes.txt` file.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// Depth of nested brackets or operators in one expression.
pub const MAX_NESTING: usize = 100;

/// Dimensions of one tensor.
pub const MAX_RANK: usize = 64;

/// Bytes in one tensor, and in the storage under it.
pub const MAX_TENSOR_BYTES: u64 = 1 << 40;

/// The `format_version` that this release writes into a corpus, and the newest that it reads.
pub const FORMAT_VERSION: u64 = 1;
