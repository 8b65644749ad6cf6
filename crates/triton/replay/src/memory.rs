//! The recorded tensors of a launch as inputs to generate.

use recanon_ir::{DType, Generator, InputSpec, Inputs, Scalar, SpecError, TensorSpec};
use recanon_trace::TensorArgument;

use crate::Unreplayable;

/// Buffers start at a multiple of this, so cutting as much from an offset keeps a pointer's alignment.
const ALIGNMENT: u64 = 256;

/// The dtype, or for one that recanon lacks, integers of its size.
pub(crate) fn dtype_of(tensor: &TensorArgument) -> Option<DType> {
    let raw = || {
        [DType::U8, DType::U16, DType::U32, DType::U64]
            .into_iter()
            .find(|raw| Some(raw.size()) == tensor.element_size)
    };
    DType::from_name(&tensor.dtype).or_else(raw)
}

fn generator(tensor: &TensorArgument, dtype: DType) -> Option<Generator> {
    match &tensor.statistics {
        Some(recorded) if DType::from_name(&tensor.dtype).is_some() => Some(recorded.clone()),
        // They may be indices, and 0 is the one that is always in range.
        _ => (dtype.is_integer() && dtype.size() > 2).then_some(Generator::Const(Scalar::Int(0))),
    }
}

fn start_byte(tensor: &TensorArgument) -> u64 {
    tensor.offset.saturating_mul(dtype_of(tensor).map_or(1, DType::size))
}

fn spec(tensor: &TensorArgument, dtype: DType, cut_bytes: u64) -> Result<TensorSpec, SpecError> {
    let dense = TensorSpec::contiguous(dtype, tensor.shape.clone())?;
    let strides = tensor.strides.clone().unwrap_or_else(|| dense.strides().into());
    let mut spec =
        TensorSpec::strided(dtype, tensor.shape.clone(), strides, tensor.offset - cut_bytes / dtype.size())?;
    spec.generator = generator(tensor, dtype);
    Ok(spec)
}

/// The tensors in order, then zeroed scratch buffers of these sizes. Tensors that shared a storage still do, less
/// the part of it before the first of them.
pub(crate) fn inputs(
    tensors: &[(String, TensorArgument)],
    scratch_bytes: &[u64],
) -> Result<Inputs, Unreplayable> {
    let (mut specs, mut groups) = (Vec::new(), Vec::<(u64, u64)>::new());
    for (name, tensor) in tensors {
        let refused = |cause: String| Unreplayable::Argument { name: name.clone(), cause };
        let dtype =
            dtype_of(tensor).ok_or_else(|| refused(format!("has the unknown dtype {}", tensor.dtype)))?;
        let shares = |other: &&TensorArgument| {
            std::ptr::eq(*other, tensor)
                || (other.storage_address.is_some() && other.storage_address == tensor.storage_address)
        };
        let sharers: Vec<_> = tensors.iter().map(|(_, other)| other).filter(shares).collect();
        let cut_bytes = sharers.iter().copied().map(start_byte).min().unwrap_or(0) / ALIGNMENT * ALIGNMENT;
        let mut spec =
            spec(tensor, dtype, cut_bytes).map_err(|error| refused(format!("cannot be made: {error}")))?;
        if let Some(address) = tensor.storage_address.filter(|_| sharers.len() > 1) {
            let group = groups.iter().position(|(known, _)| *known == address).unwrap_or(groups.len());
            groups.resize(groups.len().max(group + 1), (address, 0));
            groups[group].1 = groups[group].1.max(spec.storage_len() * dtype.size());
            spec.alias_group = Some(group);
        }
        specs.push(InputSpec::Tensor(spec));
    }
    let inconsistent = |error: SpecError| Unreplayable::Inconsistent(error.to_string());
    for &bytes in scratch_bytes {
        let scratch = TensorSpec::contiguous(DType::U8, vec![bytes]).map_err(inconsistent)?;
        specs.push(InputSpec::Tensor(scratch.with_generator(Generator::Const(Scalar::Int(0)))));
    }
    Inputs::new(specs, groups.into_iter().map(|(_, bytes)| bytes).collect()).map_err(inconsistent)
}

/// The elements that have a place of their own.
pub(crate) fn stored_elements(tensor: &TensorSpec) -> u64 {
    let sizes = tensor
        .shape()
        .iter()
        .zip(tensor.strides())
        .map(|(&size, &stride)| if stride == 0 { size.min(1) } else { size });
    sizes.product::<u64>().min(tensor.storage_len().saturating_sub(tensor.offset()))
}
