//! Runs jobs on this machine.

mod command;
mod halves;
mod measuring;
mod resources;
mod schedule;
mod shared;
mod station;
mod worker;

pub(crate) use command::Recipe;
pub(crate) use measuring::{Loan, Prepared, Ran, Trials};
pub use resources::{Local, default_python};
pub(crate) use shared::Shared;
pub(crate) use station::Station;
pub(crate) use worker::{JOBS_PER_WORKER, Worker};
