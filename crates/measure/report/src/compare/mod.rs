//! Two sweeps, point by point.

mod change;
mod comparison;
mod judge;
mod markup;
mod models;
mod points;
mod text;
mod warnings;

pub use change::Change;
pub use comparison::Comparison;
pub use markup::Markup;
pub use models::ModelChange;
pub use points::PointChange;
pub(crate) use warnings::shortfall;
