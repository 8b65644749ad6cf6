//! Whether each point suits the graph.

use std::collections::BTreeMap;

use recanon_analysis::{baked_counts, repeated_indices, unsafe_indices};
use recanon_ir::{Annotation, Graph, InferError, Op, OpClass, Severity, Value};

use crate::finding::{Code, Findings};
use crate::pattern::{Pattern, Point};

pub(crate) fn check(pattern: &Pattern, findings: &mut Findings) {
    let Pattern { graph, points } = pattern;
    let mut unknown = BTreeMap::new();
    for point in points {
        for (index, failure) in point.types.failures() {
            let node = &graph.nodes()[*index];
            match failure {
                InferError::NoRule => _ = unknown.insert(node.op.name(), &node.op),
                cause => findings.error(
                    Code::InputMismatch,
                    Some(&point.name),
                    format!("`{}` ({}): {cause}", node.name, node.op.name()),
                ),
            }
        }
        indices(graph, point, findings);
        if let Some(guesses) = point.inputs.guesses_text() {
            findings.warning(
                Code::GuessedSize,
                Some(&point.name),
                format!("these sizes are guesses: {guesses}"),
            );
        }
    }
    unknown.into_values().for_each(|op| unknown_operator(op, findings));
    points.iter().filter(|point| point.position == 0).for_each(|first| annotations(graph, first, findings));
    counts(pattern, findings);
}

fn unknown_operator(op: &Op, findings: &mut Findings) {
    let (severity, reason) = match op.class() {
        OpClass::Unknown if op.is_core_overload() => {
            (Severity::Error, "is not a functional operator of PyTorch 2.11")
        }
        _ => (Severity::Warning, "has no shape rule, so what follows it is not checked"),
    };
    findings.add(severity, Code::UnknownOperator, None, format!("{} {reason}", op.name()));
}

fn indices(graph: &Graph, point: &Point, findings: &mut Findings) {
    let param = |index: &usize| format!("`{}`", graph.name_of(Value::Param(*index)));
    for found in unsafe_indices(graph, &point.inputs, &point.types) {
        let (inputs, (low, high)) =
            (found.inputs.iter().map(param).collect::<Vec<_>>().join(", "), found.reach);
        let node = &graph.nodes()[found.node].name;
        let message =
            format!("{inputs} can give `{node}` indices from {low} to {high}, for a size of {}", found.size);
        findings.error(Code::IndexOutOfRange, Some(&point.name), message);
    }
    for found in repeated_indices(graph, &point.inputs, &point.types) {
        let (input, node) = (param(&found.input), &graph.nodes()[found.node].name);
        let message = format!(
            "{input} can repeat an index in `{node}`, which then has no one result; [\"perm\",{}] cannot",
            found.run
        );
        findings.warning(Code::RepeatedIndex, Some(&point.name), message);
    }
}

fn annotations(graph: &Graph, first: &Point, findings: &mut Findings) {
    let params =
        graph.params().iter().enumerate().map(|(index, param)| (Value::Param(index), &param.annotation));
    let nodes = graph.nodes().iter().enumerate().map(|(index, node)| (Value::Node(index), &node.annotation));
    let mismatch = params.chain(nodes).find_map(|(value, annotation)| {
        let (written, tensor) = (annotation.as_ref()?, first.types.of(value).as_tensor()?);
        let (dtype, shape) = written.tensor()?;
        (dtype != tensor.dtype() || shape != tensor.shape()).then(|| {
            let inferred = Annotation::of_tensor(tensor.dtype(), tensor.shape());
            format!("`{}` is annotated {} but is {}", graph.name_of(value), written.text(), inferred.text())
        })
    });
    mismatch
        .into_iter()
        .for_each(|message| findings.warning(Code::AnnotationMismatch, Some(&first.name), message));
}

/// One finding for each point that a baked count does not suit.
fn counts(Pattern { graph, points }: &Pattern, findings: &mut Findings) {
    let mut messages = BTreeMap::new();
    for baked in baked_counts(graph, &points.iter().map(|point| &point.types).collect::<Vec<_>>()) {
        let node = &graph.nodes()[baked.node].name;
        for (point, count) in baked.misfits {
            let message = || {
                format!(
                    "`{node}` uses {}, which stands for {} elements, but here there are {count}",
                    baked.literal, baked.count
                )
            };
            messages.entry(point).or_insert_with(message);
        }
    }
    messages
        .into_iter()
        .for_each(|(point, message)| findings.error(Code::BakedConstant, Some(&points[point].name), message));
}
