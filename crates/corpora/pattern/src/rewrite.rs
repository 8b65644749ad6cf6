//! Rules that replace what a pattern matches, applied until none does.

use std::collections::HashSet;
use std::sync::Arc;

use recanon_ir::{Arg, Graph, Node, Op, OpClass, Value};

use crate::op_set::OpSet;
use crate::pattern::{Constant, Kind};
use crate::{Match, Matcher, Operand, Operands, Pattern, PatternError, Subject};

const MAX_PASSES: usize = 1000;
const MAX_ADDED_NODES: usize = 1 << 20;

type Replace = dyn Fn(&Match, &mut Builder) -> Option<Arg> + Send + Sync;

/// A pattern, and what takes the place of the node at its root.
#[derive(Clone)]
pub struct Rule {
    pattern: Pattern,
    replace: Arc<Replace>,
}

impl Rule {
    /// `replace` builds the new value, or declines with `None`; the next rule is then tried.
    pub fn new(
        pattern: Pattern,
        replace: impl Fn(&Match, &mut Builder) -> Option<Arg> + Send + Sync + 'static,
    ) -> Rule {
        Rule { pattern, replace: Arc::new(replace) }
    }

    pub(crate) fn from_template(pattern: Pattern, template: Pattern) -> Result<Rule, PatternError> {
        if !is_template(&template, &pattern) {
            return Err(PatternError::VagueReplacement);
        }
        Ok(Rule::new(pattern, move |found, builder| instantiate(&template, found, builder)))
    }
}

fn is_template(template: &Pattern, pattern: &Pattern) -> bool {
    let is_definite = match &*template.kind {
        Kind::Named(name, inner) => return matches!(*inner.kind, Kind::Any) && pattern.captures(name),
        Kind::Call(call) => matches!(&call.ops, OpSet::Listed(ops) if ops.len() == 1),
        Kind::Constant(Constant::Equal(_)) | Kind::List { open: false, .. } => true,
        _ => false,
    };
    is_definite && template.kind.children().into_iter().all(|child| is_template(child, pattern))
}

fn instantiate(template: &Pattern, found: &Match, builder: &mut Builder) -> Option<Arg> {
    let children = template.kind.children().into_iter();
    let mut parts = children.map(|child| instantiate(child, found, builder));
    match &*template.kind {
        Kind::Named(name, _) => Some(builder.arg(found.get(name)?)),
        Kind::Constant(Constant::Equal(constant)) => Some(constant.clone()),
        Kind::List { .. } => parts.collect::<Option<_>>().map(Arg::List),
        Kind::Call(call) if let OpSet::Listed(ops) = &call.ops => {
            let args = parts.by_ref().take(call.args.len()).collect::<Option<_>>()?;
            let keywords = call.keywords.iter().zip(parts).map(|((name, _), arg)| Some((&**name, arg?)));
            let keywords = keywords.collect::<Option<_>>()?;
            Some(builder.call(ops.first()?.clone(), args, keywords))
        }
        _ => None,
    }
}

/// The graph that a pass of rewriting is making.
pub struct Builder {
    nodes: Vec<Node>,
    /// What stands for each node of the old graph so far.
    placed: Vec<Arg>,
    names: HashSet<String>,
}

impl Builder {
    /// What stands for a capture in the new graph. A rule cannot use its root, which is what it replaces.
    pub fn arg(&self, operand: Operand) -> Arg {
        self.moved(&operand.to_arg())
    }

    /// Adds a call, whose arguments come from this builder, and gives its value.
    pub fn call(&mut self, op: Op, args: Vec<Arg>, keywords: Vec<(&str, Arg)>) -> Arg {
        let mut name = format!("{}_{}", op.short_name(), self.names.len());
        while !self.names.insert(name.clone()) {
            name.push('_');
        }
        let mut node = Node::new(&name, op, args);
        node.kwargs = keywords.into_iter().map(|(keyword, arg)| (keyword.into(), arg)).collect();
        self.push(node)
    }

    fn push(&mut self, node: Node) -> Arg {
        self.nodes.push(node);
        Arg::Value(Value::Node(self.nodes.len() - 1))
    }

    fn moved(&self, arg: &Arg) -> Arg {
        arg.map_values(&mut |value| match value {
            // An index that no graph has, so that the pass ends in an error.
            Value::Node(index) => {
                self.placed.get(index).cloned().unwrap_or(Arg::Value(Value::Node(usize::MAX)))
            }
            Value::Param(_) => Arg::Value(value),
        })
    }

    fn copy(&mut self, node: &Node) -> Arg {
        let mut copy = node.clone();
        copy.all_args_mut().for_each(|arg| *arg = self.moved(arg));
        self.push(copy)
    }

    fn for_graph(graph: &Graph) -> Builder {
        let names =
            graph.params().iter().map(|param| &param.name).chain(graph.nodes().iter().map(|node| &node.name));
        Builder { nodes: Vec::new(), placed: Vec::new(), names: names.map(|name| name.to_string()).collect() }
    }

    fn finish(self, old: &Graph) -> Result<Graph, PatternError> {
        let output = self.moved(old.output());
        let mut graph = Graph::new(old.params().to_vec(), self.nodes, output)
            .map_err(|_| PatternError::UndefinedValue)?;
        graph.imports.clone_from(&old.imports);
        Ok(graph)
    }
}

/// Rules compiled to share one pass. They match operands exactly, and earlier rules go first.
pub struct Rewriter {
    matcher: Matcher,
    rules: Vec<Rule>,
}

impl Rewriter {
    /// Compiles `rules`.
    pub fn new(rules: impl IntoIterator<Item = Rule>) -> Result<Rewriter, PatternError> {
        let rules: Vec<Rule> = rules.into_iter().collect();
        let matcher = Matcher::new(rules.iter().map(|rule| rule.pattern.clone()), Operands::Exact)?;
        Ok(Rewriter { matcher, rules })
    }

    /// Applies the rules until none matches. Once one has, nodes that nothing needs go, unless they have effects.
    ///
    /// That a replacement computes the same, also around in-place operators, is for its rule to ensure.
    pub fn rewrite(&self, graph: &Graph) -> Result<Graph, PatternError> {
        to_fixed_point(graph, |graph| {
            self.pass(&Subject::new(graph))?.map(|next| without_dead_code(&next)).transpose()
        })
    }

    /// As [`Rewriter::rewrite`], but nodes that nothing needs stay, since a call that fails makes the graph fail,
    /// whether or not its result is used.
    pub fn rewrite_keeping_unused(&self, graph: &Graph) -> Result<Graph, PatternError> {
        to_fixed_point(graph, |graph| self.pass(&Subject::new(graph)))
    }

    fn pass(&self, subject: &Subject) -> Result<Option<Graph>, PatternError> {
        let graph = subject.graph();
        let mut matches = self.matcher.find(subject).into_iter().peekable();
        let (mut builder, mut has_changed) = (Builder::for_graph(graph), false);
        for (index, node) in graph.nodes().iter().enumerate() {
            let (mut replacement, length) = (None, builder.nodes.len());
            while let Some(found) = matches.next_if(|found| found.node == index) {
                replacement = replacement.or_else(|| {
                    builder.nodes.truncate(length);
                    (self.rules[found.pattern].replace)(&found, &mut builder)
                });
            }
            has_changed |= replacement.is_some();
            let placed = replacement.unwrap_or_else(|| {
                builder.nodes.truncate(length);
                builder.copy(node)
            });
            builder.placed.push(placed);
        }
        has_changed.then(|| builder.finish(graph)).transpose()
    }
}

fn to_fixed_point(
    graph: &Graph,
    pass: impl Fn(&Graph) -> Result<Option<Graph>, PatternError>,
) -> Result<Graph, PatternError> {
    let (most_nodes, mut graph) = (graph.nodes().len() + MAX_ADDED_NODES, graph.clone());
    for _ in 0..MAX_PASSES {
        match pass(&graph)? {
            None => return Ok(graph),
            Some(next) if next.nodes().len() > most_nodes => break,
            Some(next) => graph = next,
        }
    }
    Err(PatternError::NoFixedPoint)
}

fn has_effect(node: &Node) -> bool {
    matches!(node.op.class(), OpClass::Effect | OpClass::Unknown)
        || node.op.slots().is_some_and(|slots| slots.iter().any(|slot| slot.is_written()))
}

fn without_dead_code(graph: &Graph) -> Result<Graph, PatternError> {
    let mut needed = HashSet::new();
    graph.output().for_each_value(&mut |value| _ = needed.insert(value));
    for (index, node) in graph.nodes().iter().enumerate().rev() {
        if has_effect(node) || needed.contains(&Value::Node(index)) {
            needed.insert(Value::Node(index));
            node.all_args().for_each(|arg| arg.for_each_value(&mut |value| _ = needed.insert(value)));
        }
    }
    let mut builder = Builder::for_graph(graph);
    for (index, node) in graph.nodes().iter().enumerate() {
        let placed = if needed.contains(&Value::Node(index)) { builder.copy(node) } else { Arg::None };
        builder.placed.push(placed);
    }
    builder.finish(graph)
}
