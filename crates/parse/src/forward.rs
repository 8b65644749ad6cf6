//! The body of `forward()` as a graph.

use compact_str::{CompactString, format_compact};
use recanon_ir::{Annotation, Arg, Device, Graph, Node, NumberFunction, Op, Param, Scalar, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::Problem;
use crate::eval::{Evaluator, Object};
use crate::syntax::ast::{Argument, Expr, ExprKind, Function, Stmt, StmtKind};

type Result<T> = std::result::Result<T, Problem>;

/// Names that the written `repro.py` needs for itself.
const RESERVED: [&str; 9] = ["self", "torch", "math", "operator", "device", "inf", "nan", "max", "min"];

/// Items in all the lists of one graph. Naming a list lets a short file describe a vast one.
const MAX_LIST_ITEMS: usize = 1 << 24;

/// The operator that stands for a statement of a whole graph that is no call which can be read.
pub const OPAQUE: &str = "recanon.opaque.default";

/// What kind of file is read.
#[derive(Clone, Copy)]
pub(crate) enum Kind<'a> {
    /// With the positions of the inputs that were written as `torch.tensor(1)`.
    Region(&'a [usize]),
    /// It may hold any statement. This is its text.
    Whole(&'a str),
}

/// The node of a call that was not understood, its operator, and the cause.
type Unread = (usize, Option<Op>, Problem);

pub(crate) struct Forward {
    pub(crate) graph: Graph,
    /// The module's own tensors that the graph reads. They are its last parameters.
    pub(crate) attributes: Vec<Result<Object>>,
    /// The parameters that a node overwrote and a later line stood in for; see [`Builder::overwritten_param`].
    pub(crate) overwritten: Vec<usize>,
    pub(crate) unread: Vec<Unread>,
}

pub(crate) fn read<'a>(
    function: &'a Function<'a>,
    mut comments: &[(usize, &'a str)],
    kind: Kind,
    evaluator: &mut Evaluator<'a>,
) -> Result<Forward> {
    let mut builder = Builder {
        evaluator,
        kind,
        scope: FxHashMap::default(),
        scope_of_self: FxHashMap::default(),
        taken: RESERVED.into_iter().map(CompactString::from).collect(),
        params: Vec::new(),
        nodes: Vec::with_capacity(function.body.len()),
        attributes: Vec::new(),
        overwritten: Vec::new(),
        unread: Vec::new(),
        source: None,
        list_items: 0,
    };
    let (inputs, body) = function.inputs();
    for (input, annotation) in inputs {
        let name = input.name().ok_or_else(|| Problem::new(&input.span, "parameters must be plain names"))?;
        let value = builder.param(name, annotation);
        builder.scope.insert(name, value);
    }
    let mut has_sources = false;
    for statement in body {
        while let Some((&(_, comment), rest)) =
            comments.split_first().filter(|((at, _), _)| *at <= statement.span.start)
        {
            has_sources |= comment.contains("File: ");
            if has_sources && (comment.contains("File: ") || comment.starts_with("No stacktrace")) {
                builder.source = Some(comment);
            }
            comments = rest;
        }
        if let StmtKind::Return(value) = &statement.kind {
            let output = match &value.kind {
                ExprKind::Call(_, arguments)
                    if let (Some("tree_unflatten"), [flat, _]) = (value.called_method(), &arguments[..]) =>
                {
                    builder.operand(&flat.value)?
                }
                _ => builder.operand(value)?,
            };
            let graph = Graph::new(builder.params, builder.nodes, output)
                .map_err(|error| Problem::new(&value.span, error))?;
            let Builder { attributes, overwritten, unread, .. } = builder;
            return Ok(Forward { graph, attributes, overwritten, unread });
        }
        builder.statement(statement)?;
    }
    Err(Problem::new(&function.name_span, "forward() has no return statement; the file may be cut short"))
}

struct Builder<'a, 'b> {
    evaluator: &'b mut Evaluator<'a>,
    kind: Kind<'b>,
    scope: FxHashMap<&'a str, Arg>,
    /// The attributes that have been read.
    scope_of_self: FxHashMap<&'a str, Arg>,
    taken: FxHashSet<CompactString>,
    params: Vec<Param>,
    nodes: Vec<Node>,
    attributes: Vec<Result<Object>>,
    overwritten: Vec<usize>,
    unread: Vec<Unread>,
    /// The comment that the next node gets.
    source: Option<&'a str>,
    list_items: usize,
}

impl<'a> Builder<'a, '_> {
    fn unique(&mut self, wanted: &str) -> CompactString {
        let mut name = CompactString::from(wanted);
        let mut suffix = self.taken.len();
        while !self.taken.insert(name.clone()) {
            name = format_compact!("{wanted}_{suffix}");
            suffix += 1;
        }
        name
    }

    fn param(&mut self, name: &str, annotation: Option<&str>) -> Arg {
        let mut param = Param::new(&self.unique(name));
        param.annotation = annotation.map(Annotation::new);
        self.params.push(param);
        Arg::Value(Value::Param(self.params.len() - 1))
    }

    fn node(&mut self, name: Option<&str>, op: Op, args: Vec<Arg>, kwargs: Vec<(CompactString, Arg)>) -> Arg {
        let mut node = Node::new(&self.unique(name.unwrap_or("value")), op, args);
        node.kwargs = kwargs;
        node.source = self.source.take().map(Box::from);
        self.nodes.push(node);
        Arg::Value(Value::Node(self.nodes.len() - 1))
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> Result<()> {
        match &statement.kind {
            StmtKind::Assign { targets, annotation, value } => {
                let (name, first_new) = (targets.first().and_then(Expr::name), self.nodes.len());
                let arg = match self.overwritten_param(name, value) {
                    Some(param) => param,
                    None => self.value(value, name)?,
                };
                if let Arg::Value(Value::Node(index)) = arg
                    && index >= first_new
                {
                    self.nodes[index].annotation = annotation.as_deref().map(Annotation::new);
                }
                if let (Kind::Whole(_), Arg::Value(Value::Param(index))) = (self.kind, &arg) {
                    self.params[*index]
                        .annotation
                        .get_or_insert_with(|| Annotation::new(annotation.as_deref().unwrap_or_default()));
                }
                targets.iter().try_for_each(|target| self.bind(target, arg.clone()))?;
            }
            StmtKind::Expr(expr) => drop(self.value(expr, None)?),
            _ => {
                return Err(Problem::new(
                    &statement.span,
                    "forward() must be a straight line of operator calls",
                ));
            }
        }
        Ok(())
    }

    /// The right side of a statement.
    fn value(&mut self, expr: &'a Expr<'a>, name: Option<&str>) -> Result<Arg> {
        match (self.arg(expr, name), self.kind) {
            (Err(cause), Kind::Whole(text)) => {
                if let ExprKind::Call(callee, _) = &expr.kind {
                    self.unread.push((self.nodes.len(), callee.name().and_then(operator), cause));
                }
                Ok(self.node(name, Op::torch(OPAQUE), self.named_in(text, expr), Vec::new()))
            }
            (read, _) => read,
        }
    }

    /// What a whole graph returns, or gives a higher-order operator, which may be anything. An operator becomes its
    /// name, a dict a list of pairs, and what cannot be read the list of the values that it names.
    fn operand(&mut self, expr: &'a Expr<'a>) -> Result<Arg> {
        let Kind::Whole(text) = self.kind else { return self.arg(expr, None) };
        Ok(match &expr.kind {
            ExprKind::Name(name) if let Some(op) = name.strip_prefix("torch.ops.") => Arg::Str(op.into()),
            ExprKind::Dict(entries) => {
                let pair = |(key, value): &'a (Expr, Expr)| {
                    Ok(Arg::List(vec![self.operand(key)?, self.operand(value)?]))
                };
                Arg::List(entries.iter().map(pair).collect::<Result<_>>()?)
            }
            _ => self.arg(expr, None).unwrap_or_else(|_| Arg::List(self.named_in(text, expr))),
        })
    }

    fn named_in(&self, text: &str, expr: &Expr) -> Vec<Arg> {
        let words =
            text.get(expr.span.clone()).unwrap_or_default().split(|c: char| !c.is_alphanumeric() && c != '_');
        words
            .filter_map(|word| self.scope.get(word).filter(|arg| arg.as_value().is_some()).cloned())
            .collect()
    }

    /// Old captures can give a node the name of a parameter `x`. A line `x_1 = x` then means the parameter,
    /// and its input is written as a placeholder.
    fn overwritten_param(&mut self, target: Option<&str>, value: &Expr) -> Option<Arg> {
        let (name, Kind::Region(placeholders)) = (value.name()?, self.kind) else { return None };
        target?.strip_prefix(name)?.strip_prefix('_')?.parse::<u32>().ok()?;
        let named = |index: &usize| self.params.get(*index).is_some_and(|param| param.name == name);
        let index = placeholders.iter().copied().find(named)?;
        self.overwritten.push(index);
        Some(Arg::Value(Value::Param(index)))
    }

    fn bind(&mut self, target: &'a Expr<'a>, arg: Arg) -> Result<()> {
        match &target.kind {
            ExprKind::Name(name) => drop(self.scope.insert(name, arg)),
            ExprKind::List(targets) => {
                for (index, target) in targets.iter().enumerate() {
                    let item = self.item(
                        target,
                        arg.clone(),
                        Arg::Scalar(Scalar::Int(index as i64)),
                        target.name(),
                    )?;
                    self.bind(target, item)?;
                }
            }
            _ => return Err(Problem::new(&target.span, "forward() can assign only to names")),
        }
        Ok(())
    }

    fn item(&mut self, place: &Expr, base: Arg, index: Arg, name: Option<&str>) -> Result<Arg> {
        match (&base, index.as_int()) {
            (Arg::Value(_), Some(_)) => Some(self.node(name, Op::GET_ITEM, vec![base, index], Vec::new())),
            // A Triton kernel's results are found by name.
            (Arg::Value(_), None) if matches!((self.kind, &index), (Kind::Whole(_), Arg::Str(_))) => {
                Some(self.node(name, Op::GET_ITEM, vec![base, index], Vec::new()))
            }
            (Arg::List(items), Some(index)) => {
                usize::try_from(index).ok().and_then(|index| items.get(index).cloned())
            }
            _ => None,
        }
        .ok_or_else(|| Problem::new(&place.span, "only a result or a list can be indexed, by a constant"))
    }

    /// Lowers `expr`, adding a node for each call in it; the outermost is called `name`.
    fn arg(&mut self, expr: &'a Expr<'a>, name: Option<&str>) -> Result<Arg> {
        let arg = match &expr.kind {
            ExprKind::Scalar(value) => Arg::Scalar(*value),
            ExprKind::None => Arg::None,
            ExprKind::Name(local) if let Some(arg) = self.scope.get(local.as_ref()) => arg.clone(),
            ExprKind::List(items) => {
                Arg::List(items.iter().map(|item| self.arg(item, None)).collect::<Result<_>>()?)
            }
            ExprKind::Call(callee, arguments) if let Some(op) = callee.name().and_then(operator) => {
                self.call(op, arguments, name)?
            }
            ExprKind::Subscript(base, indexes) if let [index] = &indexes[..] => {
                let (base, index) = (self.arg(base, None)?, self.arg(index, None)?);
                self.item(expr, base, index, name)?
            }
            ExprKind::Negate(operand) => match self.arg(operand, None)? {
                operand @ Arg::Value(_) => {
                    self.node(name, Op::python("operator.neg"), vec![operand], Vec::new())
                }
                Arg::Scalar(value) if let Some(negated) = crate::eval::negate(value) => Arg::Scalar(negated),
                _ => return Err(self.evaluator.cannot_read(&expr.span)),
            },
            ExprKind::Binary(op, operands) => {
                match (self.arg(&operands[0], None)?, self.arg(&operands[1], None)?) {
                    (Arg::Scalar(left), Arg::Scalar(right)) if let Some(result) = op.apply(left, right) => {
                        Arg::Scalar(result)
                    }
                    (left, right) => {
                        self.node(name, Op::python(op.function()), vec![left, right], Vec::new())
                    }
                }
            }
            _ if let Some(attribute) = expr.attribute_of_self() => self.attribute(expr, attribute)?,
            _ => self.evaluator.constant(expr, |name| self.scope.contains_key(name))?,
        };
        if matches!(arg, Arg::List(_)) && !self.charge(&arg, 0) {
            return Err(Problem::new(&expr.span, "lists are too long or nested too deep"));
        }
        Ok(arg)
    }

    fn charge(&mut self, arg: &Arg, depth: usize) -> bool {
        let Arg::List(items) = arg else { return true };
        self.list_items += items.len();
        self.list_items <= MAX_LIST_ITEMS
            && depth < recanon_ir::limits::MAX_NESTING
            && items.iter().all(|item| self.charge(item, depth + 1))
    }

    fn call(&mut self, op: Op, arguments: &'a [Argument<'a>], name: Option<&str>) -> Result<Arg> {
        let (mut args, mut kwargs) = (Vec::with_capacity(arguments.len()), Vec::new());
        let lower =
            if op.is_higher_order() { Self::operand } else { |this: &mut Self, value| this.arg(value, None) };
        for Argument { keyword, value } in arguments {
            match keyword {
                Some("device") if let ExprKind::Str(name) = &value.kind => {
                    kwargs.push(("device".into(), Arg::Device(Device::from_name(name))));
                }
                Some(keyword) => kwargs.push(((*keyword).into(), lower(self, value)?)),
                None => args.push(lower(self, value)?),
            }
        }
        Ok(self.node(name, op, args, kwargs))
    }

    /// A tensor of the module becomes one more input.
    fn attribute(&mut self, expr: &Expr, name: &'a str) -> Result<Arg> {
        if let Some(arg) = self.scope_of_self.get(name) {
            return Ok(arg.clone());
        }
        let object = self.evaluator.module_attribute(name, &expr.span);
        match (&object, self.kind) {
            (Err(problem), Kind::Region(_)) => return Err(problem.clone()),
            (Ok(object), _) if let Some(constant) = object.to_arg() => return Ok(constant),
            _ => self.attributes.push(object),
        }
        let arg = self.param(name, None);
        self.scope_of_self.insert(name, arg.clone());
        Ok(arg)
    }
}

fn operator(callee: &str) -> Option<Op> {
    match callee.strip_prefix("torch.ops.") {
        Some(name) => Some(Op::torch(name)),
        None if callee.starts_with("aten.") || callee.starts_with("prims.") => Some(Op::torch(callee)),
        // FX calls `math.ceil` by a global of its own making.
        None => {
            let function = callee.replacen("math_", "math.", 1);
            let is_defined = ["math.", "torch."].iter().any(|module| function.starts_with(module))
                || ["abs", "max", "min", "round"].contains(&callee);
            NumberFunction::from_name(&function).filter(|_| is_defined).map(|_| Op::python(&function))
        }
    }
}
