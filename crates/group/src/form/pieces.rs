//! Which parts of a call are the program, and which are constants that a point may hold.

use recanon_ir::{Arg, InputSpec, Node, OpClass, Param, Scalar, Value};

/// Which numbers in an argument may differ between the members of one pattern.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Openness {
    Numbers,
    /// Without a schema, an integer could be a dimension.
    Floats,
    Nothing,
}

/// Where a call gives an argument.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Position(usize),
    Keyword(usize),
    /// Left out, for the schema's default.
    Default,
}

pub(crate) struct Argument<'a> {
    /// Empty for a positional argument without a schema.
    pub(crate) name: &'a str,
    pub(crate) arg: &'a Arg,
    pub(crate) place: Place,
    pub(crate) openness: Openness,
}

pub(crate) enum Piece<'a> {
    Operand(Value),
    Hole(Hole),
    List(&'a [Arg]),
    Literal(&'a Arg),
}

/// How a graph fills a place where points may differ.
#[derive(Clone, Debug)]
pub(crate) enum Hole {
    Literal(InputSpec),
    Param(usize),
}

/// What a parameter is to the program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Tensor,
    Number,
    /// It only stands for a constant, and the program is the same with that constant written in.
    Constant,
}

impl Role {
    pub(crate) fn of(param: &Param, spec: &InputSpec) -> Role {
        match spec {
            InputSpec::Tensor(_) => Role::Tensor,
            InputSpec::Shape(_) => Role::Constant,
            _ if is_lifted(param) || param.name.starts_with("_shape_param_") => Role::Constant,
            _ => Role::Number,
        }
    }
}

pub(crate) fn is_lifted(param: &Param) -> bool {
    param.name.starts_with(Param::LIFTED_PREFIX)
}

pub(crate) fn piece<'a>(arg: &'a Arg, openness: Openness, roles: &[Role]) -> Piece<'a> {
    match (arg, openness) {
        (Arg::Value(Value::Param(index)), _) if roles[*index] == Role::Constant => {
            Piece::Hole(Hole::Param(*index))
        }
        (Arg::Value(value), _) => Piece::Operand(*value),
        (Arg::Scalar(value @ Scalar::Int(_)), Openness::Numbers)
        | (Arg::Scalar(value @ Scalar::Float(_)), Openness::Numbers | Openness::Floats) => {
            Piece::Hole(Hole::Literal(InputSpec::Scalar(*value)))
        }
        (Arg::List(_), Openness::Numbers) if let Some(ints) = arg.as_ints() => {
            Piece::Hole(Hole::Literal(InputSpec::Shape(ints)))
        }
        (Arg::List(items), _) => Piece::List(items),
        _ => Piece::Literal(arg),
    }
}

/// The constant `spec` as an argument.
pub(crate) fn literal(spec: &InputSpec) -> Option<Arg> {
    match spec {
        InputSpec::Shape(ints) => Some(Arg::ints(ints)),
        InputSpec::SymInt(value) => Some(Arg::Scalar(Scalar::Int(*value))),
        InputSpec::Scalar(value) => Some(Arg::Scalar(*value)),
        _ => None,
    }
}

/// Whether the first two arguments of `node` can change places.
pub(crate) fn commutes(node: &Node, nodes: &[Node], roles: &[Role]) -> bool {
    let is_tensor = |slot| match node.slot(slot).and_then(Arg::as_value) {
        Some(Value::Param(index)) => roles[index] == Role::Tensor,
        Some(Value::Node(index)) => !nodes[index].op.is_on_numbers(),
        None => false,
    };
    let is_one = |alpha: &Arg| matches!(alpha, Arg::Scalar(alpha) if alpha.as_f64() == 1.0);
    node.op.frozen().commutes
        && node.fits_schema()
        && is_tensor(0)
        && is_tensor(1)
        && node.named_slot("alpha").is_none_or(is_one)
}

/// The arguments of a call in an order that does not depend on how it was spelled.
pub(crate) fn arguments(node: &Node, commutes: bool) -> Vec<Argument<'_>> {
    if let Some(slots) = node.op.frozen().slots.filter(|_| node.fits_schema()) {
        let argument = |(index, slot): (usize, &'static recanon_ir::Slot)| {
            let keyword = || node.kwargs.iter().position(|(name, _)| name == slot.name());
            let place = if index < node.args.len() {
                Place::Position(index)
            } else {
                keyword().map_or(Place::Default, Place::Keyword)
            };
            let openness =
                if commutes || !slot.holds_quantities() { Openness::Nothing } else { Openness::Numbers };
            Some(Argument { name: slot.name(), arg: node.slot(index)?, place, openness })
        };
        return slots.iter().enumerate().filter_map(argument).collect();
    }
    let openness = if node.op.class() == OpClass::Python { Openness::Numbers } else { Openness::Floats };
    let positional = node.args.iter().enumerate().map(|(index, arg)| ("", arg, Place::Position(index)));
    let keywords = node
        .kwargs
        .iter()
        .enumerate()
        .map(|(index, (name, arg))| (name.as_str(), arg, Place::Keyword(index)));
    let mut all: Vec<_> = positional
        .chain(keywords)
        .map(|(name, arg, place)| Argument { name, arg, place, openness })
        .collect();
    all.sort_by_key(|argument| argument.name);
    all
}
