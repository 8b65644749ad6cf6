//! Places in the arenas.

use std::fmt;

/// A place in the list of tensors. A recipe reads only earlier ones.
pub type TensorId = usize;

/// A value of one element, by its place in a [`Scalars`](crate::Scalars). Its operands have lower places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub(crate) usize);

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}
