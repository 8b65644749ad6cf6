//! How often a model runs a point, where a person has overruled the capture.
//!
//! The count is in `shapes.json` and, in our layout, in the manifest too. `meta.json` says what was written to them,
//! which tells an edit of either.

use std::collections::BTreeMap;

use recanon_ir::json::to_integer;
use serde_json::Value;

use crate::keys::COUNTS;
use crate::render::shapes_json::stored_points;
use crate::stored::Object;

/// The counts of a stored folder, by point and model.
#[derive(Default)]
pub(crate) struct Counts(BTreeMap<(String, String), Count>);

#[derive(Clone, Copy)]
pub(crate) struct Count {
    pub captured: Option<u64>,
    pub written: Option<u64>,
    /// What `shapes.json` has now.
    pub listed: Option<u64>,
}

impl Counts {
    /// None of a folder that does not say what was written.
    pub(crate) fn read(meta: &Object, shapes: &Object) -> Counts {
        let mut counts = Counts::default();
        let Some(records) = meta.get(COUNTS) else { return counts };
        for (id, point) in stored_points(shapes) {
            for (model, usage) in point.get("models").and_then(Value::as_object).into_iter().flatten() {
                let record = &records[id][model];
                let [captured, written] =
                    ["captured", "edited"].map(|key| to_integer(record.get(key).unwrap_or(record)));
                let listed = to_integer(&usage["occurrences"]);
                counts.0.insert((id.into(), model.clone()), Count { captured, written, listed });
            }
        }
        counts
    }

    pub(crate) fn get(&self, point: &str, model: &str) -> Option<Count> {
        self.0.get(&(point.into(), model.into())).copied()
    }
}
