//! From a graph to loops.

mod arguments;
mod assembling;
mod bits;
mod checks;
mod complex;
mod division;
mod factories;
mod formulas;
mod graph;
mod indexing;
mod inferred;
mod lowering;
mod pointwise;
mod pooling;
mod reductions;
mod site;
mod sorting;
mod special;
mod storage;
mod table;

pub use graph::lower;
pub use inferred::{Form, Inferred};
