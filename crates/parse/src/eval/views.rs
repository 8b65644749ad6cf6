//! The layouts that views and copies have.

use recanon_ir::{DType, MemoryFormat, TensorSpec};

use super::Object;
use super::call::{Arguments, Failure, Outcome};

/// The layout of `layout.to(dtype, memory_format=format, copy=True)`.
pub(super) fn copied(
    layout: &TensorSpec,
    dtype: Option<DType>,
    format: Option<MemoryFormat>,
) -> Outcome<TensorSpec> {
    if !layout.is_contiguous() || format.is_some() {
        return Err(Failure::Unsupported);
    }
    Ok(TensorSpec::contiguous(dtype.unwrap_or(layout.dtype()), layout.shape().to_vec())?)
}

/// The layout that the method `name` gives.
pub(super) fn method(layout: &TensorSpec, name: &str, args: &mut Arguments) -> Outcome<TensorSpec> {
    let (shape, strides, offset) = match name {
        "as_strided" => (
            args.required("size", Object::as_sizes)?,
            args.required("stride", Object::as_sizes)?,
            args.optional("storage_offset", Object::as_size)?,
        ),
        "reshape" | "view" if layout.is_contiguous() => {
            let dense = TensorSpec::contiguous(layout.dtype(), args.spread("shape", Object::as_sizes)?)?;
            if dense.element_count() != layout.element_count() {
                return Err(Failure::Invalid("the new shape has another number of elements".into()));
            }
            (dense.shape().to_vec(), dense.strides().to_vec(), None)
        }
        _ => return Err(Failure::Unsupported),
    };
    Ok(TensorSpec::strided(layout.dtype(), shape, strides, offset.unwrap_or(layout.offset()))?)
}
