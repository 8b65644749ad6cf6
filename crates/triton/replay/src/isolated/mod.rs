//! Replaying in a child process, so that a kernel which faults or hangs takes only that process with it.

mod protocol;
mod report;
mod supervisor;
mod worker;

pub use protocol::Settings;
pub use report::Report;
pub use supervisor::{NoWorker, Supervisor};
pub use worker::serve;
