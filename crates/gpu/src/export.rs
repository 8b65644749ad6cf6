//! Writes safetensors as a stream. The library's own writers need all values at once, and infallibly.

use std::cmp::Reverse;
use std::io::{self, Write};

use recanon_ir::{DType, Inputs};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use crate::{Error, layout};

pub(crate) fn write_safetensors(
    inputs: &Inputs,
    name: impl Fn(usize) -> String,
    read: impl Fn(usize) -> Result<Vec<u8>, Error>,
    mut out: impl Write,
) -> Result<(), Error> {
    // The format allows no padding, so only this order leaves every tensor aligned.
    let mut tensors: Vec<_> = inputs.tensors().collect();
    tensors.sort_by_key(|(_, tensor)| Reverse(tensor.dtype().size()));

    let mut entries = Vec::new();
    let mut end = 0;
    for &(position, tensor) in &tensors {
        let dtype = file_dtype(tensor.dtype()).ok_or(Error::Unsupported(position))?;
        let mut shape: Vec<_> = tensor.shape().iter().map(|&size| size as usize).collect();
        shape.extend((tensor.dtype() == DType::C128).then_some(2));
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

fn file_dtype(dtype: DType) -> Option<Dtype> {
    Some(match dtype {
        DType::Bool => Dtype::BOOL,
        DType::U8 => Dtype::U8,
        DType::U16 => Dtype::U16,
        DType::U32 => Dtype::U32,
        DType::U64 => Dtype::U64,
        DType::I8 => Dtype::I8,
        DType::I16 => Dtype::I16,
        DType::I32 => Dtype::I32,
        DType::I64 => Dtype::I64,
        DType::F8E4M3Fn => Dtype::F8_E4M3,
        DType::F8E5M2 => Dtype::F8_E5M2,
        DType::F16 => Dtype::F16,
        DType::BF16 => Dtype::BF16,
        DType::F32 => Dtype::F32,
        DType::F64 | DType::C128 => Dtype::F64,
        DType::C64 => Dtype::C64,
        _ => return None,
    })
}
