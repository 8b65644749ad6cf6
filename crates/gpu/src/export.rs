//! Tensors by logical value: in host memory, and as safetensors.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::ops::Range;

use recanon_ir::{DType, TensorSpec};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use crate::{Error, host_memory, layout};

/// Below this size, asking the system how much memory is free would cost more than the copy.
const SMALL_READ_BYTES: u64 = 16 << 20;

/// The elements of `view` in row-major order, with no gaps. `read` gives a range of the bytes of its storage.
///
/// # Errors
/// If the copy does not fit in host memory, or `read` fails.
pub fn read_logical(
    view: &TensorSpec,
    read: impl FnOnce(Range<u64>) -> Result<Vec<u8>, Error>,
) -> Result<Vec<u8>, Error> {
    let extent = layout::extent(view);
    let gathered_bytes = if view.is_contiguous() { 0 } else { layout::logical_bytes(view) };
    let needed = extent.end - extent.start + gathered_bytes;
    if needed > SMALL_READ_BYTES {
        let available = host_memory::available();
        if needed > available {
            return Err(Error::TooLarge { needed, available });
        }
    }

    let stored = read(extent)?;
    if view.is_contiguous() {
        return Ok(stored);
    }
    let mut logical = host_memory::zeroed(gathered_bytes)?;
    layout::gather(view, &stored, &mut logical);
    Ok(logical)
}

/// Writes numbered tensors, asking `read` for the logical value of one at a time. The library's own writers need all
/// values at once, and infallibly.
///
/// # Errors
/// If the format lacks a tensor's type, or `read` or `out` fails.
pub fn write_safetensors<'a>(
    tensors: impl Iterator<Item = (usize, &'a TensorSpec)>,
    name: impl Fn(usize) -> String,
    read: impl Fn(usize) -> Result<Vec<u8>, Error>,
    mut out: impl Write,
) -> Result<(), Error> {
    // The format allows no padding, so only this order leaves every tensor aligned.
    let mut tensors: Vec<_> = tensors.collect();
    tensors.sort_by_key(|(_, tensor)| Reverse(tensor.dtype().size()));

    let mut entries = Vec::new();
    let mut end = 0;
    for &(position, tensor) in &tensors {
        let dtype = file_dtype(tensor.dtype()).ok_or(Error::Unsupported(position))?;
        let mut shape: Vec<_> = tensor.shape().iter().map(|&size| size as usize).collect();
        match (dtype, shape.last_mut()) {
            // The format counts 4-bit values, where PyTorch counts bytes.
            (Dtype::F4, Some(last)) => *last *= 2,
            _ if dtype.bitsize() as u64 != 8 * tensor.dtype().size() => shape.push(2),
            _ => {}
        }
        let start = end;
        end += layout::logical_bytes(tensor) as usize;
        entries.push((name(position), TensorInfo { dtype, shape, data_offsets: (start, end) }));
    }
    let metadata = Metadata::new(None, entries).map_err(io::Error::other)?;
    let mut header = serde_json::to_vec(&metadata).map_err(io::Error::other)?;
    header.resize(header.len().next_multiple_of(8), b' ');

    out.write_all(&(header.len() as u64).to_le_bytes())?;
    out.write_all(&header)?;
    for (position, _) in tensors {
        out.write_all(&read(position)?)?;
    }
    Ok(out.flush()?)
}

/// The format has only one complex type, so the others are pairs. What else it lacks is saved as its bits.
fn file_dtype(dtype: DType) -> Option<Dtype> {
    Some(match dtype.carrier() {
        _ if dtype == DType::F4E2M1FnX2 => Dtype::F4,
        DType::Bool => Dtype::BOOL,
        DType::U8 | DType::F8E5M3FnU => Dtype::U8,
        DType::U16 => Dtype::U16,
        DType::U32 => Dtype::U32,
        DType::U64 => Dtype::U64,
        DType::I8 => Dtype::I8,
        DType::I16 => Dtype::I16,
        DType::I32 => Dtype::I32,
        DType::I64 => Dtype::I64,
        DType::F8E4M3Fn => Dtype::F8_E4M3,
        DType::F8E5M2 => Dtype::F8_E5M2,
        DType::F8E4M3FnUz => Dtype::F8_E4M3FNUZ,
        DType::F8E5M2FnUz => Dtype::F8_E5M2FNUZ,
        DType::F8E8M0FnU => Dtype::F8_E8M0,
        DType::F16 | DType::C32 => Dtype::F16,
        DType::BF16 | DType::BC32 => Dtype::BF16,
        DType::F32 => Dtype::F32,
        DType::F64 | DType::C128 => Dtype::F64,
        DType::C64 => Dtype::C64,
        _ => return None,
    })
}
