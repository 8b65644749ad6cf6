//! Recorded scalars as the bits that a kernel takes.

use recanon_gpu::Parameter;
use recanon_trace::Argument;

use crate::ptx::Slot;

/// `type_name` is the TTIR's, if it is known: PTX may declare a float as plain bits.
pub(crate) fn scalar(argument: &Argument, slot: Slot, type_name: Option<&str>) -> Result<Parameter, String> {
    let (whole, real) = match *argument {
        Argument::Int(value) => (Some(value), value as f64),
        Argument::Bool(value) => (Some(value.into()), f64::from(u8::from(value))),
        Argument::Float(value) => (None, value),
        Argument::Other(ref descriptor) => {
            return Err(match descriptor["type"].as_str() {
                Some("TensorDescriptor") => "is a tensor descriptor, which replay does not support".into(),
                Some("int" | "float" | "bool" | "tensor") | None => "was not recorded whole".into(),
                Some(other) => format!("is a {other}, which replay does not support"),
            });
        }
        _ => return Err("is of a kind that replay does not support".into()),
    };
    let is_float = matches!(slot, Slot::Float(_))
        || type_name.map_or(whole.is_none(), |name| !name.starts_with(['i', '!']));
    let misfit = || "does not fit the kernel's parameter".to_string();
    Ok(match (slot, whole) {
        (Slot::Bits(2) | Slot::Float(2), _) if is_float => Parameter::B16(match type_name {
            Some("bf16") => half::bf16::from_f64(real).to_bits(),
            Some("f16") => half::f16::from_f64(real).to_bits(),
            _ => return Err(misfit()),
        }),
        (Slot::Bits(4) | Slot::Float(4), _) if is_float => Parameter::B32((real as f32).to_bits()),
        (Slot::Bits(8) | Slot::Float(8), _) if is_float => Parameter::B64(real.to_bits()),
        // Signed or unsigned: the bits are the same.
        (Slot::Bits(bytes), Some(value)) if (-1 << (8 * bytes - 1)..1 << (8 * bytes)).contains(&value) => {
            match bytes {
                1 => Parameter::B8(value as u8),
                2 => Parameter::B16(value as u16),
                4 => Parameter::B32(value as u32),
                _ => Parameter::B64(value as u64),
            }
        }
        _ => return Err(misfit()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernel_decides_the_width_and_the_kind() {
        for (argument, slot, type_name, expected) in [
            (Argument::Int(-2), Slot::Bits(4), None, Some(Parameter::B32(0xffff_fffe))),
            (Argument::Int(u64::MAX.into()), Slot::Bits(8), Some("i64"), Some(Parameter::B64(u64::MAX))),
            (Argument::Int(1 << 32), Slot::Bits(4), None, None),
            (Argument::Int(2), Slot::Bits(4), Some("f32"), Some(Parameter::B32(0x4000_0000))),
            (Argument::Bool(true), Slot::Bits(1), Some("i1"), Some(Parameter::B8(1))),
            (Argument::Float(2.0), Slot::Bits(8), None, Some(Parameter::B64(0x4000_0000_0000_0000))),
            (Argument::Float(1.0), Slot::Bits(2), Some("bf16"), Some(Parameter::B16(0x3f80))),
            (Argument::Float(1.5), Slot::Bits(4), Some("i32"), None),
        ] {
            assert_eq!(scalar(&argument, slot, type_name).ok(), expected, "{argument:?}");
        }
    }
}
