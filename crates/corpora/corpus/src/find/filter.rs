//! Which points a search looks at.

use recanon_ir::{DType, OpClass, Type, Value};
use recanon_pattern::Subject;

use crate::{Models, Point};

/// Which points a search looks at. By default, all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Those that these models run.
    pub models: Models,
    /// Unless it is empty, those with an input of one of these.
    pub dtypes: Vec<DType>,
    /// The least and the most that they move.
    pub bytes: (Option<u64>, Option<u64>),
    /// The least and the most elements that some reduction of theirs takes to each result.
    pub reduced: (Option<u64>, Option<u64>),
}

/// Whether there are no bounds, or one of `values` lies within them.
fn within<I: IntoIterator<Item = u64>>(
    (least, most): (Option<u64>, Option<u64>),
    values: impl FnOnce() -> I,
) -> bool {
    let range = least.unwrap_or(0)..=most.unwrap_or(u64::MAX);
    least.or(most).is_none() || values().into_iter().any(|value| range.contains(&value))
}

impl Filter {
    pub(super) fn admits(&self, point: &Point) -> bool {
        let has_dtype = || point.inputs.tensors().any(|(_, tensor)| self.dtypes.contains(&tensor.dtype()));
        self.models.admit(point)
            && (self.dtypes.is_empty() || has_dtype())
            && within(self.bytes, || point.bytes)
    }

    /// Apart from the others, since it needs the type of every node.
    pub(super) fn admits_reductions(&self, subject: &Subject) -> bool {
        within(self.reduced, || {
            let nodes = 0..subject.graph().nodes().len();
            nodes.filter_map(|node| reduced_size(subject, node))
        })
    }
}

/// How many elements go into each result of a node, if it is a reduction.
fn reduced_size(subject: &Subject, index: usize) -> Option<u64> {
    let node = Some(&subject.graph().nodes()[index]).filter(|node| node.op.class() == OpClass::Reduction)?;
    let types = subject.types()?;
    let result = match types.of(Value::Node(index)) {
        Type::Tuple(results) => results.first()?,
        single => single,
    };
    types.tensor(node.slot(0)?)?.element_count().checked_div(result.as_tensor()?.element_count())
}
