//! Which points a search looks at.

use recanon_corpus::Point;
use recanon_ir::{DType, OpClass, Type, Value};
use recanon_pattern::Subject;

use crate::flags;

#[derive(clap::Args)]
pub(super) struct Filter {
    #[command(flatten)]
    pub(super) models: flags::Models,
    /// Only points with an input of one of these dtypes, such as bf16,f16
    #[arg(long = "dtype", value_name = "DTYPE", value_delimiter = ',', value_parser = dtype)]
    dtypes: Vec<DType>,
    /// Only points that move at least this much, such as 10MB
    #[arg(long, value_name = "SIZE", value_parser = flags::size)]
    min_bytes: Option<u64>,
    /// Only points that move at most this much
    #[arg(long, value_name = "SIZE", value_parser = flags::size)]
    max_bytes: Option<u64>,
    /// Only points with a reduction of at least N elements to each result
    #[arg(long, value_name = "N")]
    min_reduced: Option<u64>,
    /// Only points with a reduction of at most N elements to each result
    #[arg(long, value_name = "N")]
    max_reduced: Option<u64>,
}

fn dtype(name: &str) -> Result<DType, String> {
    let names = || Vec::from_iter(DType::ALL.iter().map(|dtype| dtype.short_name())).join(", ");
    DType::from_name(name).ok_or_else(|| format!("expected one of {}", names()))
}

/// Whether there are no bounds, or one of `values` lies within them.
fn within<I: IntoIterator<Item = u64>>(
    least: Option<u64>,
    most: Option<u64>,
    values: impl FnOnce() -> I,
) -> bool {
    let range = least.unwrap_or(0)..=most.unwrap_or(u64::MAX);
    least.or(most).is_none() || values().into_iter().any(|value| range.contains(&value))
}

impl Filter {
    pub(super) fn admits(&self, point: &Point) -> bool {
        let has_dtype = || point.inputs.tensors().any(|(_, tensor)| self.dtypes.contains(&tensor.dtype()));
        (self.models.is_all() || point.usages.iter().any(|usage| self.models.includes(&usage.model)))
            && (self.dtypes.is_empty() || has_dtype())
            && within(self.min_bytes, self.max_bytes, || point.bytes)
    }

    /// Apart from the others, since it needs the type of every node.
    pub(super) fn admits_reductions(&self, subject: &Subject) -> bool {
        within(self.min_reduced, self.max_reduced, || {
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
