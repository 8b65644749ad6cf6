//! Runs jobs on this machine.

mod command;
mod resources;
mod schedule;
mod shared;
mod station;
mod worker;

pub use resources::{Local, default_python};
