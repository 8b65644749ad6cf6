//! The shape, dtype and strides of every value of a graph, as PyTorch's meta tensors have them.

mod bytes;
mod call;
mod error;
mod layout;
mod pass;
mod promotion;
mod rules;
mod shapes;
mod sizes;
mod types;

pub use call::Call;
pub use error::InferError;
pub use sizes::{Dim, Sizes};
pub use types::{Type, Types};
