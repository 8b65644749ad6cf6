//! What the order of commutative operands changes. A pointwise result takes its strides from its first operand.

use recanon_ir::{Graph, Inputs, Type, Types, Value};

use crate::form::{Alignment, Call, Form};
use crate::lift::{Params, lift};
use crate::template::Template;

/// What of a call's result depends on strides.
#[derive(PartialEq)]
pub(crate) struct Layouts {
    /// A view can fail on other strides.
    failures: usize,
    /// Of each result and of what each `as_strided` looks at, by the node's place in the program.
    strides: Vec<(usize, Vec<Vec<u64>>)>,
}

impl Layouts {
    pub(crate) fn of(template: &Template, call: &Call) -> Layouts {
        let Template { graph, form, .. } = template;
        let (graph, inputs) = lift(graph, form, &[call], &Vec::new(), Params::Anew);
        let types = Types::infer(&graph, &inputs[0]);
        let mut seen = Vec::new();
        graph.output().for_each_value(&mut |value| seen.push(value));
        let raw_views = graph.nodes().iter().filter(|node| node.op.reads_storage());
        seen.extend(raw_views.filter_map(|node| node.slot(0)?.as_value()));
        // The lifted graph has the live nodes, in their order.
        let places: Vec<usize> = form.node_places.iter().flatten().copied().collect();
        let of_node = |value| match value {
            Value::Node(index) => Some((places[index], strides(types.of(value)))),
            Value::Param(_) => None,
        };
        let mut strides: Vec<_> = seen.into_iter().filter_map(of_node).collect();
        strides.sort();
        Layouts { failures: types.failures().len(), strides }
    }
}

/// Without those of dimensions that are never stepped along.
fn strides(value: &Type) -> Vec<Vec<u64>> {
    match value {
        Type::Tensor(tensor) if tensor.element_count() > 0 => {
            let dimensions = tensor.shape().iter().zip(tensor.strides());
            vec![dimensions.filter(|(size, _)| **size > 1).map(|(_, stride)| *stride).collect()]
        }
        Type::Tuple(results) => results.iter().flat_map(strides).collect(),
        _ => Vec::new(),
    }
}

/// Whether two graphs of one structure, each with its calls, can stand for each other: at none of the calls does the
/// order of their operands give a result other strides.
pub fn are_interchangeable(programs: [(&Graph, &[Inputs]); 2]) -> bool {
    let template = |(graph, calls): (&Graph, &[Inputs])| {
        let form = Form::of(graph, calls.first()?, Alignment::ByContent);
        let calls: Vec<Call> = calls.iter().map(|inputs| form.call(inputs)).collect();
        Some((Template { graph: graph.clone().into(), form, description: None }, calls))
    };
    let fits = |(graph, calls): &(&Graph, &[Inputs])| {
        calls.iter().all(|it| it.specs().len() == graph.params().len())
    };
    let [Some((a, of_a)), Some((b, of_b))] = programs.map(|it| Some(it).filter(fits).and_then(template))
    else {
        return false;
    };
    a.form.structure == b.form.structure
        && (a.form.swaps == b.form.swaps
            || of_a.iter().chain(&of_b).all(|call| Layouts::of(&a, call) == Layouts::of(&b, call)))
}
