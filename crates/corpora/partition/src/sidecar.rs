//! `full_graph_NNN.meta.json`: what the text of a whole graph does not say.

use recanon_ir::json::to_integer;
use recanon_ir::{Arg, DType, InputSpec, Scalar, Type};
use recanon_scan::Bindings;
use serde_json::{Value, json};

const NEWEST_SCHEMA: u64 = 2;

#[derive(Default)]
pub(crate) struct Sidecar(Value);

/// An input or a constant.
pub(crate) struct Recorded {
    pub(crate) inferred: Type,
    /// The least and the greatest value that an integer tensor was seen to hold.
    pub(crate) observed: Option<(i64, i64)>,
}

impl Sidecar {
    pub(crate) fn new(value: Value) -> Result<Sidecar, String> {
        match to_integer::<u64>(&value["schema_version"]) {
            Some(version) if version > NEWEST_SCHEMA => {
                Err(format!("has schema version {version}, which needs a newer recanon"))
            }
            _ if value.is_null() || value["inputs"].is_array() => Ok(Sidecar(value)),
            _ => Err("there is no `inputs` list".into()),
        }
    }

    pub(crate) fn get(&self, key: &str) -> &Value {
        &self.0[key]
    }

    /// One for each parameter of `forward()`; none without a sidecar.
    pub(crate) fn inputs(&self) -> Result<Vec<Recorded>, String> {
        let entries = self.0["inputs"].as_array().into_iter().flatten().enumerate();
        entries.map(|(at, entry)| recorded(entry).map_err(|cause| format!("input {at}: {cause}"))).collect()
    }

    pub(crate) fn attribute(&self, name: &str) -> Result<Option<Recorded>, String> {
        let entry = self.0["tensor_attrs"].get(name);
        entry.map(|entry| recorded(entry).map_err(|cause| format!("`{name}`: {cause}"))).transpose()
    }

    /// The sizes that the symbols had when the graph was compiled.
    pub(crate) fn hints(&self) -> Bindings {
        let symbols = self.0["symbols"].as_object().into_iter().flatten();
        symbols.filter_map(|(name, symbol)| Some((name.clone(), to_integer(&symbol["hint"])?))).collect()
    }

    /// The value nearest to `size` that the symbol can have.
    pub(crate) fn within_range(&self, symbol: &str, size: i64) -> i64 {
        let range = &self.0["symbols"][symbol]["range"];
        size.max(to_integer(&range[0]).unwrap_or(size)).min(to_integer(&range[1]).unwrap_or(i64::MAX))
    }

    /// The names of inputs that share a storage, for each that several do.
    pub(crate) fn storage_groups(&self) -> impl Iterator<Item = Vec<&str>> {
        self.0["storage_groups"].as_array().into_iter().flatten().map(strings)
    }

    /// The rank that compiled the graph, in a distributed run.
    pub(crate) fn rank(&self) -> Option<String> {
        let rank = &self.0["source"]["rank"];
        to_integer::<u64>(rank).map(|rank| rank.to_string()).or_else(|| rank.as_str().map(String::from))
    }

    /// For a subgraph: the file of the whole graph that it is part of, and how often a run of that calls it.
    pub(crate) fn owner(&self) -> Option<(&str, u64)> {
        self.0["owner"]["graph"].as_str().zip(to_integer(&self.0["owner"]["calls"]))
    }

    /// Whether the PyTorch that compiled the graph could fuse the operator, if that was recorded.
    pub(crate) fn fuses(&self, op: &str) -> Option<bool> {
        let buckets = self.0["node_accounting"]["ops"].as_object()?;
        buckets
            .iter()
            .filter(|(_, ops)| ops.get(op).is_some())
            .map(|(bucket, _)| bucket != "non_fusible")
            .max()
    }
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn recorded(entry: &Value) -> Result<Recorded, String> {
    let mut entry = if entry.is_object() { compact(entry) } else { entry.clone() };
    // The annotation has the same dtype, and names it to the regions that need this input.
    let is_of_unknown_dtype =
        entry[0].is_array() && entry[1].as_str().is_some_and(|it| DType::from_name(it).is_none());
    if entry.is_null() || is_of_unknown_dtype {
        return Ok(Recorded { inferred: Type::Unknown, observed: None });
    }
    let (mut observed, mut is_guess) = (None, false);
    if let Some(options) = entry.get_mut(2).and_then(Value::as_object_mut) {
        let notes = options.shift_remove("x").unwrap_or_default();
        observed = to_integer(&notes["observed"]["min"]).zip(to_integer(&notes["observed"]["max"]));
        is_guess = notes["constraint_source"].as_str().is_some_and(|source| source.contains("default"));
        options.shift_remove("n");
    }
    let inferred = match InputSpec::from_json(&entry).map_err(|error| error.to_string())? {
        InputSpec::Tensor(mut tensor) => {
            tensor.alias_group = None;
            tensor
                .generator
                .take_if(|generator| is_guess && !matches!(generator, recanon_ir::Generator::Data(_)));
            Type::Tensor(tensor)
        }
        InputSpec::SymInt(value) => Type::Constant(Arg::Scalar(Scalar::Int(value))),
        InputSpec::Scalar(value) => Type::Constant(Arg::Scalar(value)),
        _ => Type::Unknown,
    };
    Ok(Recorded { inferred, observed })
}

/// An entry of schema 1 as schema 2 has it. Its generator is left to the bounds that are inferred.
fn compact(entry: &Value) -> Value {
    match entry["kind"].as_str() {
        Some("symint") => json!(["sym", entry["value"]]),
        Some("scalar") => json!(["sc", entry["value"]]),
        _ => {
            let strides =
                entry.get("stride").filter(|strides| strides.as_array().is_some_and(|all| !all.is_empty()));
            json!([entry["shape"], entry["dtype"], {"st": strides, "dev": entry["device"], "off": entry["storage_offset"]}])
        }
    }
}
