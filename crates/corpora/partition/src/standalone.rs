//! A whole graph or a dynamic region, with all that is needed to compile and run it outside its program.

use std::collections::BTreeMap;

use recanon_ir::operator::External;
use recanon_ir::{Arg, Device, Generator, Graph, InputSpec, Inputs, OpClass, Param, Scalar, Type, Value};
use recanon_parse::OPAQUE;
use rustc_hash::FxHashMap;
use serde_json::{Map, Value as Json, json};

use crate::extract::{self, Cutter};
use crate::whole::{Whole, has_body, has_branches};
use crate::{annotation, bounds, groups};

/// With weights of the usual deviation of 1, a deep model's values overflow, and a GPU multiplies those at less power.
const WEIGHTS: Generator =
    Generator::Normal { mean: 0.0, deviation: 0.02, min: f64::NEG_INFINITY, max: f64::INFINITY };

/// A graph that can be compiled outside its program.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Standalone {
    /// With its arithmetic on sizes.
    pub graph: Graph,
    /// One for each parameter. What is neither a tensor nor a number is given as 0.
    pub inputs: Inputs,
    /// Null if it is static. Else `symbols`, each with its `value`, `hint` and `range`; and `inputs`, which has for each
    /// parameter that depends on them an expression, or the expressions of its sizes and of its strides.
    pub symbolic: Json,
    /// For each node whose call may be impossible, the parameter that can stand in for its value.
    pub stand_ins: BTreeMap<usize, usize>,
    /// For each such call, what to name it if it is not made. Those that take no time of their own have no name.
    pub names: BTreeMap<usize, String>,
    /// The subgraphs that are part of an operator's kernel, by the parameter that stands for each.
    pub inlined: BTreeMap<usize, Graph>,
    /// The sidecar's `phase`, `visible_outputs`, `settings`, `options`, `imports` and `triton_kernels`.
    pub context: Json,
}

pub(crate) fn of_region(whole: &Whole, members: &[usize]) -> Option<Standalone> {
    let mut found = Cutter::of(whole).extract(whole.symbolic.as_ref()?, members).ok()?;
    bounds::bound(&found.graph, &mut found.inputs, &found.observed);
    let symbolic = symbolic(whole, &found.outside)?;
    let (stand_ins, names, inlined, context) = Default::default();
    Some(Standalone {
        graph: found.graph,
        inputs: found.inputs,
        symbolic,
        stand_ins,
        names,
        inlined,
        context,
    })
}

pub(crate) fn of_graph(
    whole: &Whole,
    regions: &[Vec<usize>],
    has_subgraphs: bool,
) -> Result<Standalone, String> {
    let graph = whole.symbolic.as_ref().unwrap_or(&whole.graph);
    let mut given = Vec::from_iter((0..graph.params().len()).map(Value::Param));
    let (mut params, mut stand_ins) = (graph.params().to_vec(), BTreeMap::new());
    for node in doubtful_values(whole, graph) {
        stand_ins.insert(node, params.len());
        params.push(Param::new(&format!("stand_in_{node}")));
        given.push(Value::Node(node));
    }
    let mut inputs = inputs(whole, &given)?;
    fit_generators(whole, regions, &given, &mut inputs);
    seeds_on_the_host(graph).for_each(|position| inputs.set_device(position, Device::Cpu));

    let has_own_time = |node: &recanon_ir::Node| {
        !(node.op.name() == OPAQUE
            || node.op.is(External::Wait)
            || (has_subgraphs && has_body(&node) && !has_branches(&node)))
    };
    let named = graph.nodes().iter().enumerate().filter(|(_, node)| is_doubtful(node) && has_own_time(node));
    let inlined = params.iter().enumerate().filter_map(|(position, param)| {
        let text = whole.sidecar.get("inlined")[param.name.as_str()].as_str()?;
        let read = recanon_parse::parse_whole_graph(text.as_bytes()).ok()?;
        read.unread.is_empty().then_some((position, read.graph))
    });
    let keys = ["visible_outputs", "settings", "imports", "triton_kernels", "options"];
    let mut context: Json = keys.into_iter().map(|key| (key, whole.sidecar.get(key).clone())).collect();
    context["phase"] = phase(whole).into();
    Ok(Standalone {
        inputs,
        symbolic: symbolic(whole, &given).unwrap_or_default(),
        stand_ins,
        names: named
            .map(|(index, node)| (index, node.op.name().trim_end_matches(".default").into()))
            .collect(),
        inlined: inlined.collect(),
        context,
        graph: Graph::new(params, graph.nodes().into(), graph.output().clone())
            .map_err(|it| it.to_string())?,
    })
}

pub(crate) fn phase(whole: &Whole) -> &str {
    whole.sidecar.get("phase").as_str().unwrap_or_else(|| phase_by_names(&whole.graph))
}

/// As AOTAutograd names the inputs.
pub(crate) fn phase_by_names(graph: &Graph) -> &'static str {
    let has = |start: &str| graph.params().iter().any(|param| param.name.starts_with(start));
    [("tangents_", "backward"), ("primals_", "forward")]
        .into_iter()
        .find(|it| has(it.0))
        .map_or("inference", |it| it.1)
}

/// A graph says that these are on the GPU, but outside a CUDA graph the kernel's launcher reads them on the host.
fn seeds_on_the_host(graph: &Graph) -> impl Iterator<Item = usize> {
    let calls = graph.nodes().iter().filter(|it| it.op.name().contains("_efficient_attention_backward."));
    calls.flat_map(|it| ["philox_seed", "philox_offset"].map(|name| it.named_slot(name))).filter_map(|it| {
        let Some(&Arg::Value(Value::Param(position))) = it else { return None };
        Some(position)
    })
}

fn is_doubtful(node: &recanon_ir::Node) -> bool {
    node.op.class() == OpClass::Unknown || node.op.is_collective() || node.op.is_higher_order()
}

/// The tensors that come of calls which may be impossible, and that something other than a collective needs.
fn doubtful_values(whole: &Whole, graph: &Graph) -> Vec<usize> {
    let (nodes, users, mut is_from_one) = (graph.nodes(), groups::users(graph), Vec::new());
    for node in nodes {
        is_from_one.push(match (node.op.class(), node.args.first()) {
            (OpClass::GetItem, Some(Arg::Value(Value::Node(base)))) => is_from_one[*base],
            _ => is_doubtful(node),
        });
    }
    let is_needed = |&node: &usize| {
        is_from_one[node]
            && whole.values.get(Value::Node(node)).inferred.as_tensor().is_some()
            && users[node].iter().any(|&user| !nodes[user].op.is_collective())
    };
    (0..nodes.len()).filter(is_needed).collect()
}

fn inputs(whole: &Whole, given: &[Value]) -> Result<Inputs, String> {
    let is_typed = |value: &Value| {
        let is_annotated =
            annotation::text_of(&whole.graph, *value).is_some_and(|it| it.contains(['[', '(']));
        is_annotated || whole.values.get(*value).inferred != Type::Unknown
    };
    let typed = extract::inputs(whole, &Vec::from_iter(given.iter().copied().filter(is_typed)))?;
    let mut specs = typed.specs().iter().cloned();
    let all = given.iter().map(|it| is_typed(it).then(|| specs.next()).flatten());
    let all = all.map(|spec| spec.unwrap_or(InputSpec::Scalar(Scalar::Int(0)))).collect();
    Inputs::new(all, typed.alias_group_bytes().into()).map_err(|error| error.to_string())
}

/// An input gets the values that suit the regions which read it, since only those have all their types.
fn fit_generators(whole: &Whole, regions: &[Vec<usize>], given: &[Value], inputs: &mut Inputs) {
    let (cutter, mut wanted) = (Cutter::of(whole), FxHashMap::<usize, Generator>::default());
    for mut region in regions.iter().filter_map(|members| cutter.extract(&whole.graph, members).ok()) {
        bounds::bound(&region.graph, &mut region.inputs, &region.observed);
        for (position, tensor) in region.inputs.tensors() {
            let Some(generator) = &tensor.generator else { continue };
            let storage = whole.values.get(region.outside[position]).storage;
            if let (Generator::Index { low, high }, Generator::Index { low: least, high: most }) =
                (wanted.entry(storage).or_insert_with(|| generator.clone()), generator)
                && (*low).max(*least) < (*high).min(*most)
            {
                (*low, *high) = ((*low).max(*least), (*high).min(*most));
            }
        }
    }
    for (position, tensor) in inputs.clone().tensors() {
        let facts = whole.values.get(given[position]);
        let seen =
            facts.observed.map(|(least, most)| Generator::Index { low: least, high: most.saturating_add(1) });
        let is_matrix = tensor.shape().len() > 1 && tensor.dtype().is_float() && tensor.dtype().size() > 1;
        let recorded = tensor.generator.clone();
        let constant = recorded.clone().filter(|it| matches!(it, Generator::Data(_)));
        let chosen = constant.or(wanted.get(&facts.storage).cloned()).or(recorded).or(seen);
        chosen.or(is_matrix.then_some(WEIGHTS)).into_iter().for_each(|it| inputs.set_generator(position, it));
    }
}

/// None if no value depends on a symbol, or if an expression has no value, so that only arithmetic is passed on.
fn symbolic(whole: &Whole, given: &[Value]) -> Option<Json> {
    let mut symbols = whole.symbols.clone();
    symbols.retain(|name, _| annotation::is_symbol(name));
    let (mut used, mut inputs) = (Map::new(), Map::new());
    for (position, &value) in given.iter().enumerate() {
        let text = annotation::text_of(&whole.graph, value).unwrap_or_default();
        for symbol in annotation::symbols(text) {
            let (size, recorded) = (symbols.get(symbol)?, &whole.sidecar.get("symbols")[symbol]);
            let hint = recorded["hint"].as_i64().unwrap_or(*size);
            used.insert(symbol.into(), json!({"value": size, "hint": hint, "range": recorded["range"]}));
        }
        if annotation::symbols(text).next().is_some() {
            annotation::read(text, &symbols).ok()?;
            inputs.insert(position.to_string(), annotation::expressions(text)?);
        }
    }
    (!used.is_empty()).then(|| json!({"symbols": used, "inputs": inputs}))
}
