//! What `recanon explain --json` has printed, as far as the page shows it.

use recanon_scrub::Scrubber;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::packed;

/// The answer for one point, or for many.
#[derive(Clone, Debug)]
pub struct Explanations(Vec<Explanation>);

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Explanation {
    dir: String,
    point: String,
    device: String,
    occurrences: u64,
    bytes: Option<u64>,
    copy_us: Option<f64>,
    causes: Vec<Finding>,
    inductor: Program,
    native: Program,
    ladder: Vec<Rung>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Finding {
    cause: String,
    time_us: f64,
    kernels: Vec<usize>,
    evidence: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Program {
    time_us: Option<f64>,
    failure: Option<String>,
    kernels: Vec<Kernel>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Kernel {
    name: String,
    time_us: f64,
    nodes: Vec<String>,
    source_lines: Vec<String>,
    configuration: String,
    blocks: Option<u64>,
    registers: Option<u64>,
    spilled_bytes: Option<u64>,
    occupancy: Option<f64>,
    read_bytes: u64,
    written_bytes: u64,
    least_bytes: u64,
    // A member called `code` counts as packed, and would not be scrubbed.
    #[serde(rename(serialize = "text"))]
    code: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Rung {
    name: String,
    option: String,
    time_us: Option<f64>,
    failure: Option<String>,
}

impl Explanations {
    /// # Errors
    /// If `file` is not such an answer.
    pub fn parse(file: &[u8]) -> serde_json::Result<Explanations> {
        let mut answer: Value = recanon_ir::json::from_str(&encoding_rs::UTF_8.decode(file).0)?;
        let points = answer.get_mut("points").map(Value::take).unwrap_or_else(|| vec![answer].into());
        let all: Vec<_> = serde_json::from_value(points)?;
        if all.is_empty() { Err(serde::de::Error::custom("it has no point")) } else { Ok(Explanations(all)) }
    }

    pub(super) fn learn_names(&self, scrubber: &mut Scrubber) {
        let kernels = self.0.iter().flat_map(|it| &it.inductor.kernels);
        kernels.flat_map(|it| it.source_lines.iter().chain([&it.code])).for_each(|text| scrubber.learn(text));
    }

    pub(super) fn listing(&self, scrubber: &Scrubber) -> serde_json::Result<Vec<Value>> {
        let row = |it: &Explanation| {
            Ok(json!({
                "name": format!("{}@{}", it.dir, it.point),
                "runs": it.occurrences,
                "bytes": it.bytes,
                "time": it.inductor.time_us,
                "copy": it.copy_us,
                "native": it.native.time_us,
                "causes": it.causes,
                "code": packed::pack(it, scrubber)?,
            }))
        };
        self.0.iter().map(row).collect()
    }
}
