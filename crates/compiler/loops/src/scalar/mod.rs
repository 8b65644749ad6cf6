//! Expressions of single elements.

mod arena;
mod expression;
mod moments;
mod operations;
mod ty;

pub use arena::Scalars;
pub use expression::{Expression, Leaf};
pub use moments::mean_weight;
pub use operations::{Binary, Math, Primitive};
pub(crate) use ty::rounded;
pub use ty::{Ty, is_float8};
