//! Works out what `make_inputs()` would return, as descriptions and without any effect outside itself.

mod builtins;
mod call;
mod entries;
mod evaluator;
mod expressions;
mod factories;
mod failure;
mod inputs;
mod methods;
mod object;
mod reader;
mod signature;
mod sizes;
mod statements;
mod tensor;
mod views;

pub(crate) use builtins::negate;
pub(crate) use evaluator::{Declared, Evaluator};
pub(crate) use object::Object;
