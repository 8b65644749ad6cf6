use recanon_ir::stage::Record;

/// A model's use of a point.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The model's name.
    pub model: String,
    /// How often it runs the point, if that was recorded for each of its captures.
    pub occurrences: Option<u64>,
    /// The same, with 1 for each capture whose count was not recorded.
    pub weight: u64,
}

impl Usage {
    /// One usage for each model of `entries`, sorted.
    pub(crate) fn sum(mut entries: Vec<(String, Option<u64>)>) -> Vec<Usage> {
        entries.sort();
        let of_model = |entries: &[(String, Option<u64>)]| {
            let weight = entries.iter().map(|(_, count)| count.unwrap_or(1)).fold(0, u64::saturating_add);
            let is_recorded = entries.iter().all(|(_, count)| count.is_some());
            Usage { model: entries[0].0.clone(), occurrences: is_recorded.then_some(weight), weight }
        };
        entries.chunk_by(|a, b| a.0 == b.0).map(of_model).collect()
    }

    pub(crate) fn of_records<'a>(records: impl IntoIterator<Item = &'a Record>) -> Vec<Usage> {
        let origins = records.into_iter().filter_map(|record| record.origin.as_ref());
        Usage::sum(origins.map(|origin| (origin.model.clone(), origin.occurrences)).collect())
    }
}
