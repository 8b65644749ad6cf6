//! What a launch was given.

use std::path::{Path, PathBuf};

use recanon_ir::{Generator, Scalar};
use serde_json::Value;

/// One argument of a launch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Argument {
    /// An `int`.
    Int(i128),
    /// A `float`.
    Float(f64),
    /// A `bool`.
    Bool(bool),
    /// A `torch.Tensor`.
    Tensor(TensorArgument),
    /// Any other type, or a descriptor that lacks a part.
    Other(Value),
}

/// A tensor as a launch records it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TensorArgument {
    /// PyTorch's name without `torch.`.
    pub dtype: String,
    /// Bytes for each element.
    pub element_size: Option<u64>,
    /// The size of each dimension.
    pub shape: Vec<u64>,
    /// In elements; none if they were not recorded.
    pub strides: Option<Vec<u64>>,
    /// In elements.
    pub offset: u64,
    /// As PyTorch spells it, such as `cuda:0`.
    pub device: String,
    /// Where its storage began. Tensors that have the same one, on the same device, shared memory.
    pub storage_address: Option<u64>,
    /// Its recorded statistics, as a constant or a clamped normal distribution.
    pub statistics: Option<Generator>,
    /// Its saved values.
    pub blob: Option<Blob>,
}

/// A file that `torch.save` wrote of a tensor.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Blob {
    /// BLAKE2b-512 of the file when uncompressed, as 128 hex digits.
    pub hash: String,
    /// Where it was on the recording machine.
    pub recorded_path: Option<PathBuf>,
}

/// A number, or one of the strings that stand for those that are not finite.
fn real(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

impl Argument {
    /// Reads one value of `extracted_args`.
    pub fn from_descriptor(descriptor: &Value) -> Argument {
        let value = &descriptor["value"];
        let read = match descriptor["type"].as_str() {
            Some("int") => {
                let digits = || value.as_str()?.parse().ok();
                value.as_number().and_then(|number| number.as_i128()).or_else(digits).map(Argument::Int)
            }
            Some("float") => real(value).map(Argument::Float),
            Some("bool") => value.as_bool().map(Argument::Bool),
            Some("tensor") => TensorArgument::read(descriptor).map(Argument::Tensor),
            _ => None,
        };
        read.unwrap_or_else(|| Argument::Other(descriptor.clone()))
    }
}

impl TensorArgument {
    fn read(descriptor: &Value) -> Option<TensorArgument> {
        let sizes =
            |key: &str| descriptor[key].as_array()?.iter().map(Value::as_u64).collect::<Option<Vec<_>>>();
        let dtype = descriptor["dtype"].as_str()?.trim_start_matches("torch.");
        let element_size = descriptor["element_size"]
            .as_u64()
            .or(recanon_ir::DType::from_name(dtype).map(|known| known.size()));
        // One that is there but unreadable must not be taken for the default.
        let offset =
            if descriptor["storage_offset"].is_null() { 0 } else { descriptor["storage_offset"].as_u64()? };
        let strides = if descriptor["stride"].is_null() { None } else { Some(sizes("stride")?) };
        let storage_address = || {
            let first =
                u64::from_str_radix(descriptor["data_ptr"].as_str()?.trim_start_matches("0x"), 16).ok()?;
            first.checked_sub(offset.checked_mul(element_size?)?).filter(|&address| address != 0)
        };
        let is_hash = |hash: &&str| hash.len() == 128 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        let blob = |hash: &str| Blob {
            hash: hash.into(),
            recorded_path: descriptor["blob_path"].as_str().map(Into::into),
        };
        Some(TensorArgument {
            dtype: dtype.into(),
            element_size,
            shape: sizes("shape")?,
            strides,
            offset,
            device: descriptor["device"].as_str().unwrap_or("cuda").into(),
            storage_address: storage_address(),
            statistics: statistics(descriptor),
            blob: descriptor["tensor_hash"].as_str().filter(is_hash).map(blob),
        })
    }
}

fn statistics(descriptor: &Value) -> Option<Generator> {
    let [mean, deviation, min, max] = ["mean", "std", "min", "max"].map(|key| real(&descriptor[key]));
    let (mean, deviation, min, max) = (mean?, deviation?, min?, max?);
    Some(if min == max {
        Generator::Const(Scalar::Float(min))
    } else {
        Generator::Normal { mean, deviation, min, max }
    })
}

impl Blob {
    /// The file: under `saved_tensors` beside `trace` or in one of the two folders above, else where it was recorded.
    pub fn locate(&self, trace: &Path) -> Option<PathBuf> {
        let folder = std::path::absolute(trace).ok()?.parent()?.to_owned();
        let folder = folder.canonicalize().unwrap_or(folder);
        let below = |folder: &Path| folder.join("saved_tensors").join(self.hash.get(..2).unwrap_or_default());
        let folders = folder.ancestors().take(3).map(below);
        let beside = folders.flat_map(|folder| {
            ["bin", "bin.gz"].map(|ending| folder.join(format!("{}.{ending}", self.hash)))
        });
        beside.chain(self.recorded_path.clone()).find(|path| path.is_file())
    }
}
