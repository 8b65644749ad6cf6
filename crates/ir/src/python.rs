//! Arguments as Python source, spelled as FX spells them.

use std::fmt::{self, Display, Write};

use crate::{Arg, Device, Value};

impl Arg {
    /// The argument as a Python expression, with values named by `name_of`.
    pub fn python<'name>(&self, name_of: &dyn Fn(Value) -> &'name str) -> impl Display {
        fmt::from_fn(move |f| write_arg(f, self, name_of))
    }
}

fn write_arg<'a>(f: &mut fmt::Formatter, arg: &Arg, name_of: &dyn Fn(Value) -> &'a str) -> fmt::Result {
    match arg {
        Arg::Value(value) => f.write_str(name_of(*value)),
        Arg::Scalar(value) => value.fmt(f),
        Arg::None => f.write_str("None"),
        Arg::Str(text) => write_string(f, text),
        Arg::List(items) => {
            f.write_char('[')?;
            for (index, item) in items.iter().enumerate() {
                f.write_str(if index == 0 { "" } else { ", " })?;
                write_arg(f, item, name_of)?;
            }
            f.write_char(']')
        }
        Arg::DType(dtype) => write!(f, "torch.{}", dtype.torch_name()),
        Arg::Device(device) => {
            f.write_str("device(type=")?;
            write_string(f, device.name())?;
            f.write_str(if *device == Device::Cuda { ", index=0)" } else { ")" })
        }
        Arg::Strided => f.write_str("torch.strided"),
        Arg::MemoryFormat(format) => write!(f, "torch.{}", format.torch_name()),
    }
}

/// As `repr` does.
fn write_string(f: &mut fmt::Formatter, text: &str) -> fmt::Result {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    f.write_char(quote)?;
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' | '\\' => write!(f, "{}", c.escape_default())?,
            _ if c == quote => write!(f, "\\{c}")?,
            _ if c.is_control() => write!(f, "\\x{:02x}", u32::from(c))?,
            _ => f.write_char(c)?,
        }
    }
    f.write_char(quote)
}
