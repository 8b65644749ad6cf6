//! One whole graph, read with all that is known of its values.

use std::collections::BTreeMap;

use recanon_ir::operator::External;
use recanon_ir::{Arg, Diagnostic, Graph, InputSpec, Node, OpClass, Operator, Scalar, Type, Value};
use recanon_parse::{OPAQUE, ParseError, Unread, WholeGraph};
use recanon_scan::{Bindings, SavedGraph};

use crate::sidecar::{Recorded, Sidecar};
use crate::specialize::specialized;
use crate::values::{Values, with_offset};
use crate::{annotation, fusible, locality};

/// Whether `node` calls a higher-order operator whose subgraphs have kernels of their own.
pub(crate) fn has_body(node: &&Node) -> bool {
    use External::{Cond, InvokeSubgraph, Map, Scan, WhileLoop};
    matches!(node.op.operator(), Some(Operator::External(Cond | InvokeSubgraph | Map | Scan | WhileLoop)))
}

/// Whether the data decide how often those run.
pub(crate) fn has_branches(node: &&Node) -> bool {
    node.op.is(External::Cond) || node.op.is(External::WhileLoop)
}

pub(crate) struct Whole {
    /// With its sizes written into the calls.
    pub(crate) graph: Graph,
    /// As it was saved, if that is otherwise.
    pub(crate) symbolic: Option<Graph>,
    pub(crate) symbols: Bindings,
    pub(crate) values: Values,
    pub(crate) sidecar: Sidecar,
    /// For each node.
    pub(crate) is_fusible: Vec<bool>,
    /// For each node, the one that carries the comment with its source line.
    pub(crate) commented: Vec<Option<usize>>,
    /// Also the errors that did not cost the graph.
    pub(crate) warnings: Vec<Diagnostic>,
    /// The sizes taken for the symbols that have none.
    guesses: Bindings,
}

impl Whole {
    /// At the sizes that it was compiled with, but for `sizes`.
    pub(crate) fn read(saved: &SavedGraph, sizes: &Bindings) -> Result<Whole, Diagnostic> {
        let unparsed = |error: ParseError| Diagnostic::error(&saved.path, error.message).at(error.excerpt);
        let unfit = |cause: String| Diagnostic::error(saved.sidecar_path(), cause);
        let (text, sidecar) = (saved.read()?, Sidecar::new(saved.read_sidecar()?).map_err(unfit)?);
        let is_script = saved.is_runnable() || recanon_parse::is_script(&text);
        let parse = if is_script { recanon_parse::parse_script } else { recanon_parse::parse_whole_graph };
        let WholeGraph { graph, inputs, unread, subgraphs, .. } = parse(&text).map_err(unparsed)?;
        let (mut recorded, shared): (Vec<_>, Vec<_>) = if is_script {
            let group = |input: &Result<InputSpec, _>| input.as_ref().ok()?.as_tensor()?.alias_group;
            inputs
                .iter()
                .map(|input| (input.as_ref().map(declared).map_err(ToString::to_string), group(input)))
                .unzip()
        } else {
            (
                from_sidecar(&graph, &sidecar).map_err(unfit)?.into_iter().map(Ok).collect(),
                storage_groups(&graph, &sidecar),
            )
        };
        let mut warnings = left_out(saved, &graph, unread, &sidecar)?;
        warnings.extend(graph.nodes().iter().find(has_body).filter(|_| is_script).map(|node| {
            let message = format!(
                "subgraphs, such as that of `{}`, are not cut from a script; `recanon capture` cuts them",
                node.name
            );
            Diagnostic::warning(&saved.path, message)
        }));

        let is_to_reorder = sidecar.get("is_before_passes") == true && sidecar.get("phase") == "inference";
        let graph = is_to_reorder.then(|| locality::reordered(&graph)).flatten().unwrap_or(graph);

        let mut symbols = sidecar.hints();
        if sizes.iter().any(|(symbol, size)| symbols.get(symbol) != Some(size)) {
            symbols.extend(sizes.clone());
            resize(&graph, &mut recorded, &symbols);
        }
        for (param, recorded) in graph.params().iter().zip(&recorded) {
            if let (Some(text), Ok(recorded)) = (&param.annotation, recorded) {
                annotation::bind(text.text(), &recorded.inferred, &mut symbols);
            }
        }
        let texts = graph
            .params()
            .iter()
            .map(|param| &param.annotation)
            .chain(graph.nodes().iter().map(|node| &node.annotation));
        let guesses: Bindings = (texts.flatten().flat_map(|text| annotation::symbols(text.text())))
            .filter(|symbol| !symbols.contains_key(*symbol))
            .map(|symbol| (symbol.into(), sidecar.within_range(symbol, annotation::UNKNOWN_SIZE)))
            .collect();
        symbols.extend(guesses.clone());
        if !guesses.is_empty() {
            let taken =
                Vec::from_iter(guesses.iter().map(|(symbol, size)| format!("{symbol} = {size}"))).join(", ");
            warnings.push(Diagnostic::warning(
                &saved.path,
                format!("no size is recorded for some symbols; guessing {taken}"),
            ));
        }

        let commented = graph.nodes().iter().enumerate().scan(None, |latest, (index, node)| {
            *latest = node.source.as_ref().map(|_| index).or(*latest);
            Some(*latest)
        });
        let commented = commented.collect();
        let values = Values::of(&graph, recorded, &shared, symbols.clone(), &subgraphs.into_iter().collect());
        let is_fusible =
            graph.nodes().iter().map(|node| fusible::is_fusible(node, &sidecar, &values)).collect();
        let (graph, symbolic) = match specialized(&graph, &values, &guesses) {
            Some(fixed) => (fixed, Some(graph)),
            None => (graph, None),
        };
        Ok(Whole { is_fusible, commented, symbolic, symbols, warnings, guesses, graph, values, sidecar })
    }

    /// The guesses that the types of `values` depend on.
    pub(crate) fn guesses_in(&self, values: impl Iterator<Item = Value>) -> BTreeMap<&str, i64> {
        let texts =
            values.filter(|_| !self.guesses.is_empty()).filter_map(|it| annotation::text_of(&self.graph, it));
        let symbols = texts.flat_map(annotation::symbols);
        symbols.filter_map(|symbol| Some((symbol, *self.guesses.get(symbol)?))).collect()
    }
}

/// Gives the inputs that depend on symbols the types that they have at these.
fn resize(graph: &Graph, recorded: &mut [Result<Recorded, String>], symbols: &Bindings) {
    for (position, recorded) in recorded.iter_mut().enumerate() {
        let text = annotation::text_of(graph, Value::Param(position)).unwrap_or_default();
        if let Ok(Recorded { inferred, .. }) = recorded
            && annotation::symbols(text).next().is_some()
        {
            *inferred = match (annotation::read(text, symbols), inferred.as_tensor()) {
                (Ok(Type::Tensor(new)), Some(old)) => Type::Tensor(with_offset(&new, old.offset())),
                (new, _) => new.unwrap_or(Type::Unknown),
            };
        }
    }
}

/// Names each call that would be in a region if it could be read. A graph with none that can is not one of ATen's.
fn left_out(
    saved: &SavedGraph,
    graph: &Graph,
    unread: Vec<Unread>,
    sidecar: &Sidecar,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let is_operator = |node: &Node| {
        node.op.slots().is_some() || (node.op.class() == OpClass::Unknown && node.op.name() != OPAQUE)
    };
    let is_aten = graph.nodes().iter().any(is_operator) || unread.iter().any(|call| call.op.is_some());
    if let Some(first) = unread.first().filter(|_| !is_aten) {
        let message = "the graph calls no ATen operator; one from Dynamo must first pass through AOTAutograd";
        return Err(Diagnostic::error(&saved.path, message).at(first.cause.excerpt.clone()));
    }
    let lost =
        unread.into_iter().filter(|call| call.op.as_ref().is_some_and(|op| fusible::fuses(op, sidecar)));
    let named = lost.map(|Unread { node, cause, .. }| {
        let message = format!("left `{}` out of its region: {}", graph.nodes()[node].name, cause.message);
        Diagnostic::error(&saved.path, message).at(cause.excerpt)
    });
    Ok(named.collect())
}

fn declared(spec: &InputSpec) -> Recorded {
    let inferred = match spec {
        InputSpec::Tensor(tensor) => Type::Tensor(tensor.clone()),
        InputSpec::SymInt(value) => Type::Constant(Arg::Scalar(Scalar::Int(*value))),
        InputSpec::Scalar(value) => Type::Constant(Arg::Scalar(*value)),
        // A script gives a symbolic size as a bare integer, which reads as a shape.
        InputSpec::Shape(sizes) if let [size] = sizes[..] => Type::Constant(Arg::Scalar(Scalar::Int(size))),
        _ => Type::Unknown,
    };
    Recorded { inferred, observed: None }
}

/// One for each parameter. Those past the sidecar's inputs are the module's constants.
fn from_sidecar(graph: &Graph, sidecar: &Sidecar) -> Result<Vec<Recorded>, String> {
    let mut recorded = sidecar.inputs()?;
    if recorded.len() > graph.params().len() {
        return Err(format!("it has {} inputs, but the graph only {}", recorded.len(), graph.params().len()));
    }
    for param in &graph.params()[recorded.len()..] {
        recorded.push(
            sidecar.attribute(&param.name)?.unwrap_or(Recorded { inferred: Type::Unknown, observed: None }),
        );
    }
    for (param, recorded) in graph.params().iter().zip(&recorded) {
        let annotated = param.annotation.as_ref().and_then(|annotation| annotation.tensor());
        if let (Some((dtype, shape)), Type::Tensor(tensor)) = (annotated, &recorded.inferred)
            && (dtype, &shape[..]) != (tensor.dtype(), tensor.shape())
        {
            return Err(format!("it does not fit the graph, in which `{}` is {dtype}{shape:?}", param.name));
        }
    }
    Ok(recorded)
}

/// For each parameter, the number of the storage that it shares with others.
fn storage_groups(graph: &Graph, sidecar: &Sidecar) -> Vec<Option<usize>> {
    let members = sidecar
        .storage_groups()
        .enumerate()
        .flat_map(|(group, names)| names.into_iter().map(move |name| (name, group)));
    let groups: rustc_hash::FxHashMap<_, _> = members.collect();
    graph.params().iter().map(|param| groups.get(param.name.as_str()).copied()).collect()
}
