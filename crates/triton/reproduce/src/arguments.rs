//! The Python statements that rebuild a launch's arguments.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use recanon_trace::{Argument, TensorArgument};
use serde_json::Value;

use crate::{ReproduceError, blob, python, tensor};

#[derive(Default)]
pub(crate) struct Arguments {
    /// Allocations that several tensors share.
    pub memories: Vec<String>,
    /// One `"name": value,` for each argument.
    pub entries: Vec<String>,
    pub imports: BTreeSet<String>,
    /// Triton functions that are passed as arguments.
    pub functions: BTreeSet<String>,
    /// Whether such a function was left out, since the TTIR has it inlined.
    pub only_fit_ttir: bool,
    /// From a path below the script's folder to the file to copy there.
    pub blobs: BTreeMap<PathBuf, PathBuf>,
    pub warnings: Vec<String>,
}

struct Builder<'a> {
    trace: &'a Path,
    /// Whether the kernel's body, and so the functions that it is passed, are in the script.
    has_source: bool,
    /// The variable for each device and address that several tensors have.
    shared: BTreeMap<(String, u64), String>,
    built: Arguments,
}

/// The tensor that an argument is or wraps.
fn tensor_in(argument: &Argument) -> Option<TensorArgument> {
    let wrapped = |outer: &Value| {
        ["/base", "/data", "/storage/data", "/storage"].iter().find_map(
            |path| match Argument::from_descriptor(outer.pointer(path)?) {
                Argument::Tensor(tensor) => Some(tensor),
                _ => None,
            },
        )
    };
    match argument {
        Argument::Tensor(tensor) => Some(tensor.clone()),
        Argument::Other(outer) => wrapped(outer),
        _ => None,
    }
}

fn storage(tensor: &TensorArgument) -> Option<(String, u64)> {
    Some((tensor.device.clone(), tensor.storage_address?))
}

fn sizes(value: &Value) -> Option<String> {
    let size =
        |size: &Value| if size.is_null() { Some("None".into()) } else { Some(size.as_u64()?.to_string()) };
    Some(format!("[{}]", value.as_array()?.iter().map(size).collect::<Option<Vec<String>>>()?.join(", ")))
}

fn torch_dtype(name: &str) -> Option<String> {
    name.strip_prefix("torch.").filter(|name| python::is_identifier(name)).map(|_| name.into())
}

impl Arguments {
    pub fn build(
        arguments: &[(String, Argument)],
        trace: &Path,
        has_source: bool,
    ) -> Result<Arguments, ReproduceError> {
        let mut builder = Builder { trace, has_source, shared: BTreeMap::new(), built: Arguments::default() };
        let mut storages = BTreeMap::<_, Vec<u64>>::new();
        let mut tensors = Vec::new();
        for (name, argument) in arguments {
            let tensor = tensor_in(argument);
            if let Some(tensor) = &tensor {
                let extent = tensor::extent(tensor).filter(|_| python::is_identifier(&tensor.dtype));
                let impossible = || format!("the dtype or layout of {} is impossible", python::string(name));
                let extent = extent.ok_or_else(|| ReproduceError::Incomplete(impossible()))?;
                storages.entry(storage(tensor)).or_default().push(extent);
            }
            tensors.push(tensor);
        }
        for (key, extents) in storages {
            if let (Some(key), Some(bytes), 2..) = (key, extents.iter().max(), extents.len()) {
                let name = format!("shared_{}", builder.shared.len());
                builder.built.memories.push(format!("{name} = make_tensor(torch.uint8, [{bytes}])"));
                builder.shared.insert(key, name);
            }
        }
        for ((name, argument), tensor) in arguments.iter().zip(tensors) {
            let name = python::string(name);
            let tensor = tensor.map(|tensor| builder.tensor(&name, &tensor)).transpose()?;
            let entry = match (builder.value(argument, tensor), argument) {
                (Some(value), _) => format!("{name}: {value},"),
                (None, argument) => builder.unknown(&name, argument),
            };
            builder.built.entries.push(entry);
        }
        Ok(builder.built)
    }
}

impl Builder<'_> {
    fn tensor(&mut self, name: &str, tensor: &TensorArgument) -> Result<String, ReproduceError> {
        let memory = storage(tensor).and_then(|key| self.shared.get(&key));
        let zeros = tensor::layout(tensor, memory.map(String::as_str));
        if let Some(blob) = &tensor.blob {
            if let Some(path) = blob.locate(self.trace) {
                self.built.blobs.insert(blob::verify(&path, &blob.hash)?, path);
                return Ok(format!("fill_saved({zeros}, \"{}\")", &blob.hash[..16]));
            }
            self.built.warnings.push(format!(
                "the saved values of {name} are not in `saved_tensors` beside the trace, so it gets made-up ones"
            ));
        }
        Ok(tensor::filled(tensor, zeros))
    }

    /// `tensor` is the expression for the tensor that the argument is or wraps.
    fn value(&mut self, argument: &Argument, tensor: Option<String>) -> Option<String> {
        match argument {
            Argument::Int(value) => Some(value.to_string()),
            Argument::Float(value) => Some(python::float(*value)),
            Argument::Bool(value) => Some(python::boolean(*value)),
            Argument::Other(descriptor) => self.object(descriptor, tensor),
            _ => tensor,
        }
    }

    fn object(&mut self, descriptor: &Value, tensor: Option<String>) -> Option<String> {
        let repr = descriptor["repr"].as_str().unwrap_or_default();
        let inside = |open: &str, close: &str| repr.strip_prefix(open)?.strip_suffix(close);
        match descriptor["type"].as_str()? {
            "NoneType" => Some("None".into()),
            "str" => descriptor["value"].as_str().map(python::string),
            "dtype" => torch_dtype(repr).or_else(|| python::triton_dtype(repr)),
            "tuple" | "list" => python::literal(repr),
            "Size" => Some(format!("torch.Size({})", python::literal(inside("torch.Size(", ")")?)?)),
            "constexpr" => Some(format!("tl.constexpr({})", python::literal(inside("constexpr[", "]")?)?)),
            "JITFunction" if !self.has_source => {
                self.built.only_fit_ttir = true;
                Some("None".into())
            }
            "JITFunction" => {
                let name = inside("JITFunction(", ")")?
                    .rsplit([':', '.'])
                    .next()
                    .filter(|name| python::is_identifier(name))?;
                self.built.functions.insert(name.into());
                Some(name.into())
            }
            "TensorDescriptor" => {
                let [shape, strides, block] =
                    ["shape", "strides", "block_shape"].map(|key| sizes(&descriptor[key]));
                let padding = descriptor["padding"].as_str().filter(|padding| *padding != "zero");
                let padding =
                    padding.map(|padding| format!(", {}", python::string(padding))).unwrap_or_default();
                let call =
                    format!("TensorDescriptor({}, {}, {}, {}{padding})", tensor?, shape?, strides?, block?);
                self.built
                    .imports
                    .insert("from triton.tools.tensor_descriptor import TensorDescriptor".into());
                Some(call)
            }
            "tensor" => tensor,
            "triton_kernels.tensor.Tensor" => {
                let mut parts = vec![self.object(&descriptor["storage"], tensor)?];
                let dtype = descriptor["dtype"].as_str().and_then(|dtype| match dtype {
                    _ if dtype.contains("bitwidth_exponent=2") => Some("tk.FP4".into()),
                    _ if dtype.contains("bitwidth=1") => Some("tk.BIT".into()),
                    _ => torch_dtype(dtype),
                });
                parts.push(format!("dtype={}", dtype?));
                parts.extend(
                    ["shape", "shape_max"]
                        .iter()
                        .filter_map(|key| Some(format!("{key}={}", sizes(&descriptor[key])?))),
                );
                self.built.imports.insert("import triton_kernels.tensor as tk".into());
                Some(format!("tk.Tensor({})", parts.join(", ")))
            }
            "triton_kernels.tensor.Storage" => {
                let layout = &descriptor["layout"];
                let layout = if layout.is_null() { "None".into() } else { self.object(layout, None)? };
                self.built.imports.insert("import triton_kernels.tensor as tk".into());
                Some(format!("tk.Storage({}, {layout})", tensor?))
            }
            class if class.ends_with("Layout") && python::is_identifier(class) => {
                let shape = sizes(&descriptor["initial_shape"])?;
                self.built
                    .imports
                    .insert("from triton_kernels.tensor_details import layout as tk_layout".into());
                Some(format!("tk_layout.{class}({shape})"))
            }
            _ => None,
        }
    }

    fn unknown(&mut self, name: &str, argument: &Argument) -> String {
        let recorded = |key: &str| match argument {
            Argument::Other(descriptor) => python::escaped(descriptor[key].as_str().unwrap_or("?")),
            _ => "?".into(),
        };
        let (class, repr) = (recorded("type"), recorded("repr"));
        self.built
            .warnings
            .push(format!("{name}, of type {class}, cannot be rebuilt: replace its None in the script"));
        format!("{name}: None,  # TODO: this was a {class}: {repr}")
    }
}
