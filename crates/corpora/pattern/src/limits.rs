//! How large a pattern may be.

pub(crate) const MAX_PARTS: usize = 1_000_000;
pub(crate) const MAX_DEPTH: usize = 128;
