//! What is worked out about a kernel from its stages and its launches.

pub(crate) mod buffer_ops;
pub(crate) mod launch_diff;
pub(crate) mod loops;
pub(crate) mod roofline;
