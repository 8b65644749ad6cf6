//! What a graph computes, as loops over named axes. They are plain data, with no target and no tuning.
//!
//! [`rewrite`] replaces operators with simpler ones, and [`lower`] turns what is left into [`Loops`].

mod body;
mod builder;
mod combiner;
mod eager;
mod extent;
mod foreach;
mod id;
mod index;
mod layout;
mod loops;
mod lower;
mod needles;
mod print;
mod refusal;
mod relay;
mod replacing;
mod rules;
mod scalar;
mod tensor;
mod verify;

pub use crate::body::{Act, Body, Bounds, Element, Guarded, Host};
pub use crate::builder::Builder;
pub use crate::combiner::Combiner;
pub use crate::eager::Eager;
pub use crate::extent::Extent;
pub use crate::id::{Id, TensorId};
pub use crate::index::{Atom, Digit, Index, unflatten};
pub use crate::layout::Layout;
pub use crate::loops::{Loops, Returned, WriteBack};
pub use crate::lower::{Form, Inferred, lower};
pub use crate::refusal::Refusal;
pub use crate::rules::rewrite;
pub use crate::scalar::{Binary, Expression, Leaf, Math, Primitive, Scalars, Ty, is_float8, mean_weight};
pub use crate::tensor::{Fold, Recipe, Reduction, Scan, Scatter, Tensor, View};
