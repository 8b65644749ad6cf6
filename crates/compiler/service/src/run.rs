//! What is said of one point that has run.

use std::fmt;

use recanon_jit::{Build, Loaded, ResultTensor};
use recanon_text::count;
use serde::{Serialize, Serializer};
use serde_json::json;

use crate::Point;

/// Where a point ran, and what it gave. It displays as a sentence, and a line for each result.
#[derive(Serialize)]
pub struct RunReport<'a> {
    dir: &'a str,
    point: &'a str,
    device: &'a str,
    device_name: &'a str,
    kernels: usize,
    cached: bool,
    #[serde(serialize_with = "described")]
    results: Vec<ResultTensor<'a>>,
}

impl<'a> RunReport<'a> {
    /// `device` is `cuda` or `cpu`, and `device_name` the product.
    pub fn new(
        point: Point<'a>,
        device: &'a str,
        device_name: &'a str,
        build: &Build,
        loaded: &'a Loaded,
    ) -> RunReport<'a> {
        let (kernels, cached, results) =
            (loaded.program().launches.len(), build.is_cached(), loaded.results());
        RunReport { dir: point.dir, point: point.id, device, device_name, kernels, cached, results }
    }
}

fn described<S: Serializer>(results: &[ResultTensor], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(results.iter().map(|ResultTensor { name, layout, .. }| {
        json!({"name": name, "dtype": layout.dtype().torch_name(), "shape": layout.shape()})
    }))
}

impl fmt::Display for RunReport<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let RunReport { dir, point, device_name, .. } = self;
        write!(f, "Ran {dir}@{point} on {device_name} with {}.", count(self.kernels, "kernel"))?;
        self.results.iter().try_for_each(|ResultTensor { name, layout, .. }| {
            write!(f, "\n{name}: {}{:?}", layout.dtype(), layout.shape())
        })
    }
}
