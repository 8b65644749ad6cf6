//! How loops run on a device: what is split, stored and fused, and the shape of each launch.
//!
//! [`Schedule::new`] is a function from [`Loops`](recanon_loops::Loops) to a [`Schedule`], which is plain data.

mod cuts;
mod directions;
mod domain;
mod fused;
mod fuser;
mod fusion;
mod geometry;
mod heirs;
mod launches;
mod nest;
mod online;
mod options;
mod orders;
mod overwriting;
mod print;
mod schedule;
mod segments;
mod shape;
mod splitting;
mod survey;
mod task;
mod verify;

pub use crate::domain::Domain;
pub use crate::fused::{Fused, Load};
pub use crate::fuser::Fuser;
pub use crate::launches::{Group, Part};
pub use crate::nest::Nest;
pub use crate::options::{Options, Target, Tuning};
pub use crate::schedule::Schedule;
pub use crate::shape::{EarlyLoads, FoldShape, MapShape, Shape, Strips, Tile, WARP};
pub use crate::task::{Store, Task};
