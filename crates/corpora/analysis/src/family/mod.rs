//! The shape family: which dimensions of a graph are the same symbol.

mod dimensions;
mod resize;
mod solver;
mod symbols;

pub use dimensions::{ShapeFamily, shape_family};
pub use resize::resized;
