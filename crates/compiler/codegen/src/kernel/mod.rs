//! Kernels as data: what each thread does, with every access, barrier and type spelled out.

mod display;
mod expression;
mod statement;
mod ty;
mod verify;

pub use expression::{Address, Expr, Function, Operator, Variable};
pub use statement::{Kernel, Loop, Pace, Parameter, Statement, Step};
pub use ty::Type;
