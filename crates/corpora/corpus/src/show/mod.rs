//! One pattern, at one of its points.

mod description;
mod text;

pub use description::Description;
