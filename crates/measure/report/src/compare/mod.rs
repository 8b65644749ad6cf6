//! Two sweeps, point by point.

mod change;
mod code;
mod comparison;
mod drift;
mod graphs;
mod judge;
mod markup;
mod models;
mod points;
mod text;
mod warnings;

pub use change::Change;
pub use code::{CodeChange, Group};
pub use comparison::Comparison;
pub use judge::MODEL_COVERAGE;
pub use markup::Markup;
pub use models::{Basis, ModelChange};
pub use points::PointChange;
pub(crate) use warnings::shortfall;
