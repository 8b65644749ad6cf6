//! The part of Python that captures use. Anything else is kept as `Unsupported`, an error only if needed.

use std::borrow::Cow;

use recanon_ir::{BinaryOp, Scalar};
use rustc_hash::FxHashMap;

use crate::error::Span;

#[derive(Debug)]
pub(crate) struct Expr<'a> {
    pub(crate) span: Span,
    pub(crate) kind: ExprKind<'a>,
}

#[derive(Debug)]
pub(crate) enum ExprKind<'a> {
    None,
    Scalar(Scalar),
    Str(Cow<'a, str>),
    /// An identifier, or a dotted path that starts at a module that we know, such as `torch.float32`.
    Name(Cow<'a, str>),
    Attribute(Box<Expr<'a>>, &'a str),
    Call(Box<Expr<'a>>, Vec<Argument<'a>>),
    Subscript(Box<Expr<'a>>, Vec<Expr<'a>>),
    /// `start:stop:step`, with `None` for the parts left out.
    Slice(Box<[Expr<'a>; 3]>),
    Ellipsis,
    /// A list or a tuple.
    List(Vec<Expr<'a>>),
    Dict(Vec<(Expr<'a>, Expr<'a>)>),
    Starred(Box<Expr<'a>>),
    DoubleStarred(Box<Expr<'a>>),
    Negate(Box<Expr<'a>>),
    Binary(BinaryOp, Box<[Expr<'a>; 2]>),
    /// `value is None`, or `value is not None` if the flag is false.
    IsNone(Box<Expr<'a>>, bool),
    /// `[then, condition, otherwise]`
    Conditional(Box<[Expr<'a>; 3]>),
    /// `[element, target, iterable]`
    Comprehension(Box<[Expr<'a>; 3]>),
    Unsupported,
}

impl Expr<'_> {
    pub(crate) fn name(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Name(name) => Some(name),
            _ => None,
        }
    }

    /// The `name` of `anything.name(..)`.
    pub(crate) fn called_method(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Call(callee, _) if let ExprKind::Attribute(_, name) = callee.kind => Some(name),
            _ => None,
        }
    }

    /// The `name` of `self.name`.
    pub(crate) fn attribute_of_self(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Attribute(base, name) if base.name() == Some("self") => Some(name),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Argument<'a> {
    pub(crate) keyword: Option<&'a str>,
    pub(crate) value: Expr<'a>,
}

#[derive(Debug)]
pub(crate) struct Stmt<'a> {
    pub(crate) span: Span,
    pub(crate) kind: StmtKind<'a>,
}

#[derive(Debug)]
pub(crate) enum StmtKind<'a> {
    /// `a = b = value`. An annotation is kept only if it is a string.
    Assign {
        targets: Vec<Expr<'a>>,
        annotation: Option<Cow<'a, str>>,
        value: Expr<'a>,
    },
    /// `name: "annotation"`, with no value.
    Declare(&'a str, Cow<'a, str>),
    /// `target += ...`, with the whole right side as `value`.
    Update {
        target: Expr<'a>,
        value: Expr<'a>,
    },
    Expr(Expr<'a>),
    Return(Expr<'a>),
    If {
        condition: Expr<'a>,
        then: Vec<Stmt<'a>>,
        otherwise: Vec<Stmt<'a>>,
    },
    For {
        target: Expr<'a>,
        iterable: Expr<'a>,
        body: Vec<Stmt<'a>>,
    },
    With {
        context: Expr<'a>,
        body: Vec<Stmt<'a>>,
    },
    Function(Function<'a>),
    Class {
        name: &'a str,
        body: Vec<Stmt<'a>>,
    },
    Unsupported,
}

#[derive(Debug)]
pub(crate) struct Function<'a> {
    pub(crate) name: &'a str,
    pub(crate) name_span: Span,
    /// A decorator that may change what the function computes.
    pub(crate) decorator: Option<Span>,
    pub(crate) params: Vec<Parameter<'a>>,
    pub(crate) body: Vec<Stmt<'a>>,
}

/// A name that `forward()` is given a value for, and its annotation.
pub(crate) type Input<'s, 'a> = (&'s Expr<'a>, Option<&'s str>);

impl<'a> Function<'a> {
    /// The inputs of a `forward()`, and the rest of its body. An exported graph first unpacks them from its
    /// parameters, with `tree_flatten_spec`.
    pub(crate) fn inputs(&self) -> (Vec<Input<'_, 'a>>, &[Stmt<'a>]) {
        let mut declared = FxHashMap::default();
        for (position, statement) in self.body.iter().enumerate() {
            match &statement.kind {
                StmtKind::Declare(name, annotation) => _ = declared.insert(*name, annotation.as_ref()),
                StmtKind::Assign { targets, value, .. }
                    if value.called_method() == Some("tree_flatten_spec")
                        && let [Expr { kind: ExprKind::List(names), .. }] = &targets[..] =>
                {
                    let annotation = |input: &Expr| declared.get(input.name()?).copied();
                    let inputs = names.iter().map(|input| (input, annotation(input)));
                    return (inputs.collect(), &self.body[position + 1..]);
                }
                _ => break,
            }
        }
        let params = self.params.iter().skip(1);
        (params.map(|param| (&param.target, param.annotation.as_deref())).collect(), &self.body)
    }
}

#[derive(Debug)]
pub(crate) struct Parameter<'a> {
    /// An expression of any other kind than `Name` stands for `*args` and the like.
    pub(crate) target: Expr<'a>,
    pub(crate) annotation: Option<Cow<'a, str>>,
    pub(crate) default: Option<Expr<'a>>,
}

/// The last definition of `name` among `statements`.
pub(crate) fn function<'s, 'a>(statements: &'s [Stmt<'a>], name: &str) -> Option<&'s Function<'a>> {
    statements.iter().rev().find_map(|statement| match &statement.kind {
        StmtKind::Function(function) if function.name == name => Some(function),
        _ => None,
    })
}
