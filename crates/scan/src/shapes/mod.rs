//! The points that a `shapes.json` or a `shapes.txt` lists.

mod bindings;
pub(crate) mod expression;
mod file;
mod point;
mod symbolic;
mod text;
mod verbose;

pub use bindings::{UnknownSymbol, check_bindings};
pub use expression::Bindings;
pub(crate) use file::{inputs_of, read};
pub use point::ListedPoint;
