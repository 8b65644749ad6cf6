//! The compact JSON form of an input, as `shapes.json` and v3 indexes hold it.

use serde_json::{Map, Value, json};

use crate::json::{from_scalar, to_integer, to_line, to_scalar};
use crate::{DType, Device, Generator, InputSpec, Inputs, Scalar, SpecError, TensorSpec};

impl Inputs {
    /// Reads the `inputs` and `alias_group_nbytes` of one point.
    pub fn from_json(entries: &[Value], alias_group_bytes: Vec<u64>) -> Result<Inputs, SpecError> {
        Inputs::new(entries.iter().map(InputSpec::from_json).collect::<Result<_, _>>()?, alias_group_bytes)
    }
}

impl InputSpec {
    /// Reads one compact entry, such as `[[2,3],"f32",{"st":[1,2]}]` or `["S",[6]]`.
    pub fn from_json(entry: &Value) -> Result<InputSpec, SpecError> {
        let spec = match entry.as_array().map(Vec::as_slice).unwrap_or_default() {
            [Value::String(tag), value] if tag == "S" => list(value, to_integer).map(InputSpec::Shape),
            [Value::String(tag), value] if tag == "sym" || tag == "I" => {
                to_integer(value).map(InputSpec::SymInt)
            }
            [Value::String(tag), value] if tag == "sc" => to_scalar(value).map(InputSpec::Scalar),
            [shape, Value::String(dtype)] => return tensor(shape, dtype, &Map::new()).map(InputSpec::Tensor),
            [shape, Value::String(dtype), Value::Object(options)] => {
                return tensor(shape, dtype, options).map(InputSpec::Tensor);
            }
            _ => None,
        };
        spec.ok_or_else(|| malformed("an input", entry))
    }

    /// The compact entry. Write it with the [`json`](crate::json) module, which knows non-finite floats.
    pub fn to_json(&self) -> Value {
        match self {
            InputSpec::Shape(dims) => json!(["S", dims]),
            InputSpec::SymInt(value) => json!(["sym", value]),
            InputSpec::Scalar(value) => json!(["sc", from_scalar(*value)]),
            InputSpec::Tensor(tensor) => match options(tensor) {
                options if options.is_empty() => json!([tensor.shape(), tensor.dtype().short_name()]),
                options => json!([tensor.shape(), tensor.dtype().short_name(), options]),
            },
        }
    }
}

fn malformed(expected: &str, found: &Value) -> SpecError {
    let found: String = to_line(found).chars().take(80).collect();
    SpecError::Malformed(format!("{found} is not {expected}"))
}

fn list<T>(value: &Value, item: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    value.as_array()?.iter().map(item).collect()
}

/// The option `key`, converted; `null` counts as absent.
fn option<T>(
    options: &Map<String, Value>,
    key: &str,
    expected: &str,
    convert: impl Fn(&Value) -> Option<T>,
) -> Result<Option<T>, SpecError> {
    let value = options.get(key).filter(|value| !value.is_null());
    value.map(|value| convert(value).ok_or_else(|| malformed(expected, value))).transpose()
}

fn tensor(shape: &Value, dtype: &str, options: &Map<String, Value>) -> Result<TensorSpec, SpecError> {
    let shape = list(shape, to_integer).ok_or_else(|| malformed("a shape", shape))?;
    let dtype = DType::from_name(dtype).ok_or_else(|| malformed("a known dtype", &dtype.into()))?;
    let strides = match option(options, "st", "a list of strides", |value| list(value, to_integer))? {
        Some(strides) => strides,
        None => TensorSpec::contiguous(dtype, shape.clone())?.strides().to_vec(),
    };
    let offset = option(options, "off", "a storage offset", to_integer)?;
    let mut tensor = TensorSpec::strided(dtype, shape, strides, offset.unwrap_or(0))?;
    tensor.device = option(options, "dev", "a device", |value| value.as_str().map(Device::from_name))?
        .unwrap_or_default();
    tensor.alias_group = option(options, "alias", "an alias group", to_integer)?;
    let count = tensor.element_count();
    let data = option(options, "data", "one value for each element", |value| {
        list(value, to_scalar).filter(|values| values.len() as u64 == count)
    })?;
    tensor.generator = match data {
        Some(values) => Some(Generator::Data(values)),
        None => option(options, "gen", "a known generator", generator)?.flatten(),
    };
    // Someone who edits `gen` means what they wrote, so `real_gen` counts only while `gen` stands in for it.
    if let Some(real) = option(options, "real_gen", "a known generator", generator)?.flatten()
        && real.stand_in().is_some_and(|(low, high)| tensor.generator == Some(Generator::Index { low, high }))
    {
        tensor.generator = Some(real);
    }
    let known = ["st", "off", "dev", "alias", "gen", "real_gen", "data"];
    let others = options.iter().filter(|(key, _)| !known.contains(&key.as_str()));
    tensor.other_options.0 = others.map(|(key, value)| (key.clone(), value.clone())).collect();
    Ok(tensor)
}

/// The inner `None` is a generator that spells out the default.
fn generator(value: &Value) -> Option<Option<Generator>> {
    let (kind, arguments) = value.as_array()?.split_first()?;
    Some(Some(match (kind.as_str()?, arguments) {
        ("randn", []) => return Some(None),
        ("index", [low, high]) => Generator::Index { low: to_integer(low)?, high: to_integer(high)? },
        ("randint", [low, high]) => Generator::RandInt { low: to_integer(low)?, high: to_integer(high)? },
        ("perm", [] | [Value::Null]) => Generator::Perm { size: None },
        ("perm", [size]) => Generator::Perm { size: Some(to_integer(size)?) },
        ("offsets", [high]) => Generator::Offsets { high: to_integer(high)? },
        ("uniform", [low, high]) => Generator::Uniform { low: real(low)?, high: real(high)? },
        ("normal", [mean, deviation]) => Generator::normal(real(mean)?, real(deviation)?),
        ("normal", [mean, deviation, min, max]) => Generator::Normal {
            mean: real(mean)?,
            deviation: real(deviation)?,
            min: real(min)?,
            max: real(max)?,
        },
        ("const", [value]) => Generator::Const(to_scalar(value)?),
        _ => return None,
    }))
}

fn real(value: &Value) -> Option<f64> {
    to_scalar(value).map(Scalar::as_f64)
}

fn with_reals(kind: &str, reals: &[f64]) -> Value {
    std::iter::once(kind.into()).chain(reals.iter().map(|&real| from_scalar(Scalar::Float(real)))).collect()
}

fn options(tensor: &TensorSpec) -> Map<String, Value> {
    let generator = tensor.generator.as_ref().map(|generator| match generator {
        Generator::Index { low, high } => ("gen", json!(["index", low, high])),
        Generator::RandInt { low, high } => ("gen", json!(["randint", low, high])),
        Generator::Perm { size: None } => ("gen", json!(["perm"])),
        Generator::Perm { size: Some(size) } => ("gen", json!(["perm", size])),
        Generator::Offsets { high } => ("gen", json!(["offsets", high])),
        Generator::Uniform { low, high } => ("gen", with_reals("uniform", &[*low, *high])),
        Generator::Normal { mean, deviation, min: f64::NEG_INFINITY, max: f64::INFINITY } => {
            ("gen", with_reals("normal", &[*mean, *deviation]))
        }
        Generator::Normal { mean, deviation, min, max } => {
            ("gen", with_reals("normal", &[*mean, *deviation, *min, *max]))
        }
        Generator::Const(value) => ("gen", json!(["const", from_scalar(*value)])),
        Generator::Data(values) => ("data", values.iter().copied().map(from_scalar).collect()),
    });
    let stand_in = tensor.generator.as_ref().and_then(Generator::stand_in);
    let known = [
        (!tensor.has_default_strides()).then(|| ("st", json!(tensor.strides()))),
        (tensor.device != Device::Cuda).then(|| ("dev", json!(tensor.device.name()))),
        (tensor.offset() != 0).then(|| ("off", json!(tensor.offset()))),
        stand_in.map(|(low, high)| ("gen", json!(["index", low, high]))),
        generator.map(|(key, value)| (if stand_in.is_some() { "real_gen" } else { key }, value)),
        tensor.alias_group.map(|group| ("alias", json!(group))),
    ];
    let known = known.into_iter().flatten().map(|(key, value)| (key.to_owned(), value));
    known.chain(tensor.other_options.0.iter().cloned()).collect()
}
