//! One module for each command: its flags, and a `run` that wires the libraries together.

pub(crate) mod canonicalize;
pub(crate) mod check;
pub(crate) mod gc;
pub(crate) mod inputs;
pub(crate) mod merge;
