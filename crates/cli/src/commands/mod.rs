//! One module for each command: its flags, and a `run` that wires the libraries together.

pub(crate) mod ab;
pub(crate) mod bench;
pub(crate) mod canonicalize;
pub(crate) mod capture;
pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod compile;
pub(crate) mod completions;
pub(crate) mod diff;
pub(crate) mod explain;
pub(crate) mod export;
pub(crate) mod extension;
pub(crate) mod find;
pub(crate) mod gc;
pub(crate) mod inputs;
pub(crate) mod judge;
pub(crate) mod merge;
pub(crate) mod partition;
pub(crate) mod report;
pub(crate) mod run;
pub(crate) mod show;
pub(crate) mod shrink;
pub(crate) mod top;
pub(crate) mod trace;
