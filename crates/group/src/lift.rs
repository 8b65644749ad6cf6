//! One graph for many calls: constants that differ between them become parameters.

use recanon_ir::stage::Comments;
use recanon_ir::{Arg, Graph, InputSpec, Inputs, Node, Param, Value};

use crate::form::pieces::{self, Hole, Openness, Piece, Place, Role};
use crate::form::{Call, Form};
use recanon_ir::ValueNames;

/// Where each call holds the value of a parameter of the new graph.
#[derive(Clone, Copy)]
enum Supply {
    Input(usize),
    Unused(usize),
    Hole(usize),
}

/// What becomes of the parameters that an earlier run lifted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Params {
    /// They are decided anew, so that the result does not depend on the order in which calls were added.
    Anew,
    Kept,
}

/// Rewrites `graph` without its dead code so that it computes each of `calls`, and gives the inputs of each.
///
/// The graph keeps its order and the parameters that its capture had.
pub(crate) fn lift(
    graph: &Graph,
    form: &Form,
    calls: &[&Call],
    comments: &Comments,
    params: Params,
) -> (Graph, Vec<Inputs>) {
    let mut lifter = Lifter::new(graph, form, calls, params);
    let mut nodes = Vec::new();
    let mut comments = comments.iter().peekable();
    for (index, node) in graph.nodes().iter().enumerate() {
        if let Some(first_hole) = form.first_holes[index] {
            let mut node = lifter.node(node, first_hole);
            node.source =
                comments.next_if(|(start, _)| *start == nodes.len()).map(|(_, text)| text.as_str().into());
            lifter.node_indexes[index] = nodes.len();
            nodes.push(node);
        }
    }
    let output_holes = form.first_holes[graph.nodes().len()..].iter().flatten().copied();
    let outputs = graph.outputs().iter().zip(output_holes);
    let mut outputs: Vec<_> =
        outputs.map(|(output, mut hole)| lifter.arg(output, Openness::Numbers, "", &mut hole)).collect();
    let output = if matches!(graph.output(), Arg::List(_)) { Arg::List(outputs) } else { outputs.remove(0) };

    let inputs = calls.iter().map(|call| {
        let specs = lifter.supplies.iter().flatten().map(|supply| match *supply {
            Supply::Input(index) => call.inputs[index].clone(),
            Supply::Unused(index) => call.unused[index].clone(),
            Supply::Hole(index) => call.constants[index].clone(),
        });
        call.to_inputs(specs.collect())
    });
    let inputs = inputs.collect();
    let mut lifted = Graph::new(lifter.params, nodes, output)
        .expect("live nodes use only live values, in their old order");
    lifted.imports.clone_from(&graph.imports);
    (lifted, inputs)
}

struct Lifter<'a> {
    graph: &'a Graph,
    form: &'a Form,
    calls: &'a [&'a Call],
    params: Vec<Param>,
    /// One for each of `params`. A kept shape parameter gets its own at its first use.
    supplies: Vec<Option<Supply>>,
    /// For each old parameter that is kept, its new index.
    param_indexes: Vec<Option<usize>>,
    node_indexes: Vec<usize>,
    names: ValueNames,
    lifted: usize,
}

impl<'a> Lifter<'a> {
    fn new(graph: &'a Graph, form: &'a Form, calls: &'a [&'a Call], params: Params) -> Lifter<'a> {
        let mut supplies = vec![None; form.roles.len()];
        form.inputs
            .iter()
            .enumerate()
            .for_each(|(index, &param)| supplies[param] = Some(Supply::Input(index)));
        form.unused
            .iter()
            .enumerate()
            .for_each(|(index, &param)| supplies[param] = Some(Supply::Unused(index)));
        let keeps_unused = calls.iter().all(|call| call.unused.len() == form.unused.len());
        let mut lifter = Lifter {
            graph,
            form,
            calls,
            params: Vec::new(),
            supplies: Vec::new(),
            param_indexes: vec![None; form.roles.len()],
            node_indexes: vec![0; graph.nodes().len()],
            names: ValueNames::default(),
            lifted: 0,
        };
        for (index, (param, supply)) in graph.params().iter().zip(supplies).enumerate() {
            let kept = match supply {
                Some(Supply::Unused(_)) => keeps_unused,
                _ => {
                    params == Params::Kept || form.roles[index] != Role::Constant || !pieces::is_lifted(param)
                }
            };
            if kept {
                lifter.param_indexes[index] = Some(lifter.params.len());
                let mut param = param.clone();
                param.name = if params == Params::Kept && pieces::is_lifted(&param) {
                    param.name.to_string()
                } else if form.roles[index] == Role::Constant {
                    lifter.names.shape()
                } else {
                    lifter.names.input()
                }
                .into();
                lifter.params.push(param);
                lifter.supplies.push(supply);
            }
        }
        lifter
    }

    fn node(&mut self, old: &Node, mut hole: usize) -> Node {
        let mut node = old.clone();
        node.name = self.names.node(&node.op).into();
        let mut lifts_keyword = false;
        for argument in pieces::arguments(old, pieces::commutes(old, self.graph.nodes(), &self.form.roles)) {
            let lifted_before = self.lifted;
            let arg = self.arg(argument.arg, argument.openness, argument.name, &mut hole);
            lifts_keyword |= self.lifted > lifted_before && !matches!(argument.place, Place::Position(_));
            match argument.place {
                Place::Position(index) => node.args[index] = arg,
                Place::Keyword(index) => node.kwargs[index].1 = arg,
                Place::Default if arg != *argument.arg => node.kwargs.push((argument.name.into(), arg)),
                Place::Default => {}
            }
        }
        // A keyword that an earlier run added, only to pass a parameter, goes when its default is back.
        let was_lifted = |arg: &Arg| matches!(arg, Arg::Value(Value::Param(index)) if self.param_indexes[*index].is_none());
        for (name, _) in old.kwargs.iter().filter(|(_, arg)| was_lifted(arg)) {
            let default = old
                .op
                .frozen()
                .slots
                .and_then(|slots| slots.iter().find(|slot| slot.name() == name)?.default());
            node.kwargs.retain(|(other, arg)| other != name || Some(arg) != default);
        }
        if let Some(slots) = node.op.frozen().slots.filter(|_| lifts_keyword) {
            node.kwargs.sort_by_key(|(name, _)| slots.iter().position(|slot| slot.name() == name));
        }
        node
    }

    fn arg(&mut self, arg: &Arg, openness: Openness, slot: &str, next_hole: &mut usize) -> Arg {
        match pieces::piece(arg, openness, &self.form.roles) {
            Piece::Operand(Value::Node(index)) => Arg::Value(Value::Node(self.node_indexes[index])),
            Piece::Operand(Value::Param(index)) => {
                Arg::Value(Value::Param(self.param_indexes[index].unwrap_or_default()))
            }
            Piece::List(items) => {
                Arg::List(items.iter().map(|item| self.arg(item, openness, slot, next_hole)).collect())
            }
            Piece::Literal(literal) => literal.clone(),
            Piece::Hole(filling) => {
                *next_hole += 1;
                self.hole(*next_hole - 1, &filling, openness, slot)
            }
        }
    }

    fn hole(&mut self, hole: usize, filling: &Hole, openness: Openness, slot: &str) -> Arg {
        let calls = self.calls;
        if let Hole::Param(old) = *filling
            && let Some(param) = self.param_indexes[old]
            && let Supply::Hole(first) = *self.supplies[param].get_or_insert(Supply::Hole(hole))
            && calls.iter().all(|call| call.constants[first] == call.constants[hole])
        {
            return Arg::Value(Value::Param(param));
        }
        let first: Option<&InputSpec> = calls.first().map(|call| &call.constants[hole]);
        // A constant is written in only where it would be read back as a hole, which keeps the structure.
        if let Some(literal) = first.and_then(pieces::literal)
            && calls.iter().all(|call| Some(&call.constants[hole]) == first)
            && matches!(pieces::piece(&literal, openness, &[]), Piece::Hole(_))
        {
            return literal;
        }
        let name = self.names.lifted(slot);
        self.lifted += 1;
        self.params.push(Param::new(&name));
        self.supplies.push(Some(Supply::Hole(hole)));
        Arg::Value(Value::Param(self.params.len() - 1))
    }
}
