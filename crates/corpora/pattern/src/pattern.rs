//! Patterns, and how to build them in Rust.

use std::fmt;
use std::sync::Arc;

use recanon_ir::{Arg, DType, Op};

use crate::limits::{MAX_DEPTH, MAX_PARTS};
use crate::op_set::{self, OpSet};
use crate::{Operand, PatternError, Subject};

/// What an argument, or a node, must look like. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub(crate) kind: Arc<Kind>,
    parts: usize,
    depth: usize,
}

/// Whether the first two arguments of a call may match the other way round.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// If the operator is commutative.
    #[default]
    OfOperator,
    /// Never.
    AsWritten,
    /// Always.
    Either,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Any,
    Constant(Constant),
    Call(Call),
    List { items: Vec<Pattern>, open: bool },
    Each(Pattern),
    Either(Vec<Pattern>),
    Named(Arc<str>, Pattern),
    Typed(Vec<DType>, Pattern),
    Guarded(Pattern, Guard),
}

#[derive(Clone, Debug)]
pub(crate) enum Constant {
    Equal(Arg),
    Near(f64),
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) ops: OpSet,
    pub(crate) args: Vec<Pattern>,
    pub(crate) keywords: Vec<(Box<str>, Pattern)>,
    pub(crate) exact_arity: bool,
    pub(crate) order: Order,
}

type Test = dyn Fn(&[Operand], &Subject) -> bool + Send + Sync;

#[derive(Clone)]
pub(crate) struct Guard {
    pub(crate) names: Vec<Arc<str>>,
    pub(crate) test: Arc<Test>,
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Guard").field(&self.names).finish()
    }
}

impl Constant {
    pub(crate) fn admits(&self, arg: &Arg) -> bool {
        match (self, arg) {
            (Constant::Equal(wanted), _) => equal(wanted, arg),
            (Constant::Near(wanted), Arg::Scalar(found)) => is_near(found.as_f64(), *wanted),
            (Constant::Near(_), _) => false,
        }
    }
}

/// Numbers go by value, so `2` is `2.0`. Bools are not numbers.
pub(crate) fn equal(a: &Arg, b: &Arg) -> bool {
    use recanon_ir::Scalar::{Float, Int};
    match (a, b) {
        (Arg::Scalar(Int(int)), Arg::Scalar(Float(float)))
        | (Arg::Scalar(Float(float)), Arg::Scalar(Int(int))) => *int as f64 == *float,
        (Arg::List(a), Arg::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b)),
        _ => a == b,
    }
}

pub(crate) fn is_near(found: f64, wanted: f64) -> bool {
    found == wanted || (wanted.is_finite() && (found - wanted).abs() <= 0.01 * wanted.abs())
}

impl Kind {
    pub(crate) fn children(&self) -> Vec<&Pattern> {
        match self {
            Kind::Any | Kind::Constant(_) => Vec::new(),
            Kind::Call(call) => call.args.iter().chain(call.keywords.iter().map(|(_, arg)| arg)).collect(),
            Kind::List { items, .. } | Kind::Either(items) => items.iter().collect(),
            Kind::Each(inner) | Kind::Named(_, inner) | Kind::Typed(_, inner) | Kind::Guarded(inner, _) => {
                vec![inner]
            }
        }
    }
}

impl Pattern {
    pub(crate) fn of(kind: Kind) -> Pattern {
        let children = kind.children();
        let parts = children.iter().fold(1_usize, |parts, child| parts.saturating_add(child.parts));
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        Pattern { kind: Arc::new(kind), parts, depth }
    }

    pub(crate) fn check_size(&self) -> Result<(), PatternError> {
        if self.parts > MAX_PARTS || self.depth > MAX_DEPTH { Err(PatternError::TooLarge) } else { Ok(()) }
    }

    /// Whether some part of the pattern captures under `name`.
    pub(crate) fn captures(&self, name: &str) -> bool {
        matches!(&*self.kind, Kind::Named(own, _) if **own == *name)
            || self.kind.children().into_iter().any(|child| child.captures(name))
    }

    /// Anything: `_`.
    pub fn any() -> Pattern {
        Pattern::of(Kind::Any)
    }

    /// This constant. Numbers go by value, so `2` matches `2.0`.
    pub fn constant(value: Arg) -> Pattern {
        Pattern::of(Kind::Constant(Constant::Equal(value)))
    }

    /// A number within 1% of `value`: `~0.707`.
    pub fn near(value: f64) -> Pattern {
        Pattern::of(Kind::Constant(Constant::Near(value)))
    }

    /// A call of an operator with this short or full name, whose arguments start with `args`.
    pub fn call(name: &str, args: impl IntoIterator<Item = Pattern>) -> Result<Pattern, PatternError> {
        match op_set::named(name, &[]) {
            ops if ops.is_empty() => Err(op_set::unknown(name, &[], &[])),
            ops => Ok(Pattern::call_of(ops, args)),
        }
    }

    /// A call of one of `ops`, whose arguments start with `args`: `{add, sub}(a, b)`.
    pub fn call_of(ops: impl IntoIterator<Item = Op>, args: impl IntoIterator<Item = Pattern>) -> Pattern {
        Pattern::of(Kind::Call(Call::new(OpSet::Listed(ops.into_iter().collect()), args)))
    }

    /// A call of any operator, whose arguments start with `args`: `_(a, b)`.
    pub fn any_call(args: impl IntoIterator<Item = Pattern>) -> Pattern {
        Pattern::of(Kind::Call(Call::new(OpSet::Any, args)))
    }

    /// A list of exactly these items: `[a, b]`.
    pub fn list(items: impl IntoIterator<Item = Pattern>) -> Pattern {
        Pattern::of(Kind::List { items: items.into_iter().collect(), open: false })
    }

    /// A list that starts with these items: `[a, b, ...]`.
    pub fn list_starting(items: impl IntoIterator<Item = Pattern>) -> Pattern {
        Pattern::of(Kind::List { items: items.into_iter().collect(), open: true })
    }

    /// A list in which every item matches `item`: `[a*]`. A name in it means one value for all of them.
    pub fn each(item: Pattern) -> Pattern {
        Pattern::of(Kind::Each(item))
    }

    /// The first of `alternatives` with which the whole pattern matches: `a | b`.
    pub fn either(alternatives: impl IntoIterator<Item = Pattern>) -> Pattern {
        Pattern::of(Kind::Either(alternatives.into_iter().collect()))
    }

    /// Captures what this matches: `$name@a`. Wherever a name is repeated, it must be the same value.
    #[must_use]
    pub fn named(self, name: &str) -> Pattern {
        Pattern::of(Kind::Named(name.into(), self))
    }

    /// Only a tensor of one of `dtypes`: `a:{bf16, f16}`.
    #[must_use]
    pub fn typed(self, dtypes: impl IntoIterator<Item = DType>) -> Pattern {
        Pattern::of(Kind::Typed(dtypes.into_iter().collect(), self))
    }

    /// Only where `test` accepts what `names` hold once this has matched. It fails if one holds nothing yet.
    #[must_use]
    pub fn guarded(
        self,
        names: &[&str],
        test: impl Fn(&[Operand], &Subject) -> bool + Send + Sync + 'static,
    ) -> Pattern {
        let names = names.iter().map(|&name| name.into()).collect();
        Pattern::of(Kind::Guarded(self, Guard { names, test: Arc::new(test) }))
    }

    /// Makes a call match only if its argument `name`, however given, matches `value`. Others stay as they are.
    #[must_use]
    pub fn with_keyword(self, name: &str, value: Pattern) -> Pattern {
        self.change_call(|call| call.keywords.push((name.into(), value)))
    }

    /// Makes a call match only if it has no more positional arguments: `f(a, b)!`. Others stay as they are.
    #[must_use]
    pub fn with_exact_arity(self) -> Pattern {
        self.change_call(|call| call.exact_arity = true)
    }

    /// Sets whether a call's first two arguments may change places. Others stay as they are.
    #[must_use]
    pub fn with_order(self, order: Order) -> Pattern {
        self.change_call(|call| call.order = order)
    }

    fn change_call(self, change: impl FnOnce(&mut Call)) -> Pattern {
        let mut kind = Arc::unwrap_or_clone(self.kind);
        if let Kind::Call(call) = &mut kind {
            change(call);
        }
        Pattern::of(kind)
    }
}

impl Call {
    pub(crate) fn new(ops: OpSet, args: impl IntoIterator<Item = Pattern>) -> Call {
        let args = args.into_iter().collect();
        Call { ops, args, keywords: Vec::new(), exact_arity: false, order: Order::default() }
    }
}
