//! Operators: what PyTorch declares of them, and what recanon knows.

mod callee;
mod definition;
mod family;
mod frozen;
pub mod operator;
mod schema;
mod shape_rule;
mod table;

pub use callee::Op;
pub(crate) use definition::Access;
pub use definition::Passage;
pub use frozen::Frozen;
pub use operator::Operator;
pub use schema::{OpClass, Slot};
pub(crate) use shape_rule::ShapeRule;
