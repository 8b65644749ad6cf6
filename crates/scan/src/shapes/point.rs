use recanon_ir::stage::InputSource;

/// One point of a shapes file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ListedPoint {
    /// Its `shape_hash`, which the older forms lack.
    pub id: Option<String>,
    /// Its inputs, with every symbol bound.
    pub inputs: InputSource,
    /// The models that use it, with their occurrences. The older forms do not say.
    pub models: Option<Vec<(String, Option<u64>)>>,
    /// Whether recanon added it to a folder whose program was frozen.
    pub added: bool,
    pub(crate) label: String,
}

impl ListedPoint {
    pub(crate) fn new(id: Option<String>, inputs: InputSource) -> ListedPoint {
        ListedPoint { id, inputs, models: None, label: String::new(), added: false }
    }

    /// The label that the file gives it. A list of `points` has none.
    pub fn written_label(&self) -> Option<&str> {
        Some(self.label.as_str()).filter(|label| !label.is_empty())
    }

    /// A label usually ends in the point's shape hash.
    pub(super) fn labelled(label: &str, inputs: InputSource) -> ListedPoint {
        let id = label
            .rsplit('_')
            .next()
            .filter(|id| id.len() == 8 && id.bytes().all(|byte| byte.is_ascii_hexdigit()));
        ListedPoint { label: label.into(), ..ListedPoint::new(id.map(String::from), inputs) }
    }
}
