//! The functions that a kernel can call, as source that both languages take.

use recanon_loops::is_float8;

use crate::kernel::{Expr, Function, Kernel};

pub(super) const COMMON: &str = include_str!("common.h");

/// What only some kernels need.
pub(super) fn extras(kernel: &Kernel) -> impl Iterator<Item = &'static str> {
    let (mut has_integers, mut has_random, mut has_float8) = (false, false, false);
    let mut visit = |expression: &Expr| match expression {
        Expr::Call(Function::Primitive(_, ty), _) => has_integers |= !ty.is_float(),
        Expr::Call(Function::Philox | Function::Uniform | Function::Wide, _) => has_random = true,
        Expr::Call(Function::Decode(dtype) | Function::Encode(dtype) | Function::Round(dtype), _) => {
            has_float8 |= is_float8(*dtype);
        }
        _ => {}
    };
    kernel.body.iter().for_each(|statement| statement.walk(&mut visit));
    let all = [
        (has_integers, include_str!("integers.h")),
        (has_random, include_str!("random.h")),
        (has_float8, include_str!("float8.h")),
        (kernel.cluster > 1, include_str!("cluster.h")),
    ];
    all.into_iter().filter_map(|(is_used, text)| is_used.then_some(text))
}
