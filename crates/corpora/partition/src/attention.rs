//! What fused attention returns, for graphs without annotations. Only the results that a region can use are given.

use recanon_ir::operator::External;
use recanon_ir::{Node, Operator, TensorSpec, Type};

/// The output, or for a backward operator the gradients of query, key and value. `tensor` finds an operand
/// by its slot, or else by its position.
pub(crate) fn results<'a>(
    node: &Node,
    tensor: impl Fn(usize, &str) -> Option<&'a TensorSpec>,
) -> Option<Type> {
    let Operator::External(kind) = node.op.operator()? else { return None };
    // Results lie in memory as their operands do, unless the kernel always puts the sequence before the heads.
    let (is_fixed, is_backward) = match kind {
        External::CpuFlashAttention
        | External::CudnnAttention
        | External::FlashAttention
        | External::FlexAttention => (false, false),
        External::CudnnAttentionBackward | External::FlashAttentionBackward => (false, true),
        External::EfficientAttention => (true, false),
        External::CpuFlashAttentionBackward | External::EfficientAttentionBackward => (true, true),
        _ => return None,
    };
    let [query, key, value] = [tensor(0, "query")?, tensor(1, "key")?, tensor(2, "value")?];
    let result = |like: &TensorSpec, width: &TensorSpec| {
        let (&[batch, heads, length, _], &[.., width]) = (like.shape(), width.shape()) else { return None };
        let (shape, mut order) = ([batch, heads, length, width], [0, 2, 1, 3]);
        if !is_fixed {
            order = [0, 1, 2, 3];
            order.sort_by_key(|&dim| std::cmp::Reverse(like.strides()[dim]));
        }
        let (mut strides, mut step) = (vec![0; 4], 1_u64);
        for dim in order.into_iter().rev() {
            (strides[dim], step) = (step, step.saturating_mul(shape[dim].max(1)));
        }
        TensorSpec::strided(like.dtype(), shape.into(), strides, 0).ok().map(Type::Tensor)
    };
    let pairs =
        if is_backward { &[(query, query), (key, key), (value, value)][..] } else { &[(query, value)] };
    pairs.iter().map(|(like, width)| result(like, width)).collect::<Option<_>>().map(Type::Tuple)
}
