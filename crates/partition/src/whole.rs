//! One whole graph, read with all that is known of its values.

use recanon_ir::{Arg, Diagnostic, Graph, InputSpec, Scalar, Type};
use recanon_parse::ParseError;
use recanon_scan::SavedGraph;

use crate::sidecar::{Recorded, Sidecar};
use crate::values::Values;
use crate::{annotation, fusible};

pub(crate) struct Whole {
    pub(crate) graph: Graph,
    pub(crate) values: Values,
    /// For each node.
    pub(crate) is_fusible: Vec<bool>,
    /// For each node, the one that carries the comment with its source line.
    pub(crate) commented: Vec<Option<usize>>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Whole {
    pub(crate) fn read(saved: &SavedGraph) -> Result<Whole, Diagnostic> {
        let unparsed = |error: ParseError| Diagnostic::error(&saved.path, error.message).at(error.excerpt);
        let unfit = |cause: String| Diagnostic::error(saved.sidecar_path(), cause);
        let (text, sidecar) = (saved.read()?, Sidecar::new(saved.read_sidecar()?).map_err(unfit)?);
        let (graph, recorded, shared) = if saved.is_runnable() {
            let region = recanon_parse::parse_region(&text).map_err(unparsed)?;
            let groups = region.inputs.specs().iter().map(|spec| spec.as_tensor()?.alias_group).collect();
            (region.graph, region.inputs.specs().iter().map(declared).collect(), groups)
        } else {
            let graph = recanon_parse::parse_whole_graph(&text).map_err(unparsed)?;
            let (recorded, groups) =
                (from_sidecar(&graph, &sidecar).map_err(unfit)?, storage_groups(&graph, &sidecar));
            (graph, recorded, groups)
        };

        let (mut symbols, mut guessed) = (sidecar.hints(), Vec::new());
        for (param, recorded) in graph.params().iter().zip(&recorded) {
            param
                .annotation
                .iter()
                .for_each(|text| annotation::bind(text.text(), &recorded.inferred, &mut symbols));
        }
        let texts = graph
            .params()
            .iter()
            .map(|param| &param.annotation)
            .chain(graph.nodes().iter().map(|node| &node.annotation));
        texts.flatten().for_each(|text| annotation::guess(text.text(), &mut symbols, &mut guessed));
        let taken = guessed.iter().map(|name| {
            let size = sidecar.within_range(name, annotation::UNKNOWN_SIZE);
            symbols.insert(name.clone(), size);
            format!("{name} = {size}")
        });
        let warning =
            format!("no size is recorded for some symbols; taking {}", Vec::from_iter(taken).join(", "));

        let commented = graph.nodes().iter().enumerate().scan(None, |latest, (index, node)| {
            *latest = node.source.as_ref().map(|_| index).or(*latest);
            Some(*latest)
        });
        let values = Values::of(&graph, recorded, &shared, &symbols);
        Ok(Whole {
            is_fusible: graph
                .nodes()
                .iter()
                .map(|node| fusible::is_fusible(node, &sidecar, &values))
                .collect(),
            commented: commented.collect(),
            warnings: Vec::from_iter(
                (!guessed.is_empty()).then(|| Diagnostic::warning(&saved.path, warning)),
            ),
            graph,
            values,
        })
    }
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
