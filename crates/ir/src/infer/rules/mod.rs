//! The shape rules that the operator table names.

pub(crate) mod assembling;
pub(crate) mod factories;
pub(crate) mod indexing;
pub(crate) mod pointwise;
pub(crate) mod pooling;
pub(crate) mod products;
pub(crate) mod reductions;
pub(crate) mod views;

pub(crate) type Rule = fn(&super::Call) -> super::Result;
