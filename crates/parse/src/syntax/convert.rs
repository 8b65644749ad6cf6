//! From tree-sitter's tree to our own, which is bounded in depth.

use std::borrow::Cow;
use std::sync::LazyLock;

use recanon_ir::limits::MAX_NESTING;
use recanon_ir::{BinaryOp, Scalar};
use tree_sitter::{Language, Node, TreeCursor};

use super::ast::{Argument, Expr, ExprKind, Function, Parameter, Stmt, StmtKind};
use super::literal;
use crate::error::{Problem, too_deep};

type Result<T> = std::result::Result<T, Problem>;

/// Modules whose attributes are read as one dotted name.
const MODULES: [&str; 5] = ["torch", "math", "operator", "aten", "prims"];

/// Kind names by id, since `Node::kind` measures and validates a C string on every call.
static KINDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let language = Language::from(tree_sitter_python::LANGUAGE);
    (0..language.node_kind_count() as u16)
        .map(|id| language.node_kind_for_id(id).unwrap_or_default().into())
        .collect()
});

fn kind(node: Node) -> &'static str {
    KINDS.get(usize::from(node.kind_id())).map_or("", String::as_str)
}

pub(super) fn module<'a>(root: Node, text: &'a str) -> Result<Vec<Stmt<'a>>> {
    Converter { text, cursor: root.walk(), depth: 0 }.block(root)
}

struct Converter<'a, 't> {
    text: &'a str,
    cursor: TreeCursor<'t>,
    depth: usize,
}

impl<'a, 't> Converter<'a, 't> {
    fn text(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// The operator between two operands.
    fn text_between(&self, left: Node, right: Node) -> &'a str {
        let between = self.text.get(left.end_byte()..right.start_byte()).unwrap_or_default();
        between.trim_matches(|c: char| c.is_whitespace() || c == '\\')
    }

    fn children(&mut self, node: Node<'t>) -> Vec<Node<'t>> {
        node.children(&mut self.cursor).filter(|child| child.is_named() && !child.is_extra()).collect()
    }

    fn nested<T>(&mut self, node: Node, convert: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(Problem::new(&node.byte_range(), too_deep()));
        }
        self.depth += 1;
        let converted = convert(self);
        self.depth -= 1;
        converted
    }

    fn block(&mut self, node: Node<'t>) -> Result<Vec<Stmt<'a>>> {
        let without_effect =
            ["pass_statement", "import_statement", "import_from_statement", "delete_statement"];
        let statements =
            self.children(node).into_iter().filter(|child| !without_effect.contains(&kind(*child)));
        self.nested(node, |this| {
            statements
                .map(|child| Ok(Stmt { span: child.byte_range(), kind: this.statement(child)? }))
                .collect()
        })
    }

    fn statement(&mut self, node: Node<'t>) -> Result<StmtKind<'a>> {
        Ok(match (kind(node), &self.children(node)[..]) {
            ("expression_statement", &[inner]) if kind(inner) == "assignment" => self.assignment(inner)?,
            ("expression_statement", &[inner]) if kind(inner) != "augmented_assignment" => {
                StmtKind::Expr(self.expr(inner)?)
            }
            ("return_statement", &[value]) => StmtKind::Return(self.expr(value)?),
            ("return_statement", []) => {
                StmtKind::Return(Expr { span: node.byte_range(), kind: ExprKind::None })
            }
            ("if_statement", &[condition, then, ref rest @ ..]) => {
                let otherwise = match *rest {
                    [] => Vec::new(),
                    [clause] if kind(clause) == "else_clause" => match self.children(clause)[..] {
                        [body] => self.block(body)?,
                        _ => return Ok(StmtKind::Unsupported),
                    },
                    _ => return Ok(StmtKind::Unsupported),
                };
                StmtKind::If { condition: self.expr(condition)?, then: self.block(then)?, otherwise }
            }
            ("for_statement", &[target, iterable, body]) => StmtKind::For {
                target: self.expr(target)?,
                iterable: self.expr(iterable)?,
                body: self.block(body)?,
            },
            ("function_definition", &[name, params, .., body]) => StmtKind::Function(Function {
                name: self.text(name),
                name_span: name.byte_range(),
                decorator: None,
                params: self
                    .children(params)
                    .into_iter()
                    .map(|param| self.parameter(param))
                    .collect::<Result<_>>()?,
                body: self.block(body)?,
            }),
            ("class_definition", &[name, .., body]) => {
                StmtKind::Class { name: self.text(name), body: self.block(body)? }
            }
            ("decorated_definition", &[ref decorators @ .., definition]) => {
                let harmless = ["@torch.no_grad", "@torch.inference_mode", "@torch.compile"];
                let decorator = decorators
                    .iter()
                    .find(|&&node| !harmless.iter().any(|start| self.text(node).starts_with(start)));
                match self.statement(definition)? {
                    StmtKind::Function(function) => StmtKind::Function(Function {
                        decorator: decorator.map(Node::byte_range),
                        ..function
                    }),
                    other => other,
                }
            }
            ("expression_statement", &[update]) => self.update(update)?,
            ("with_statement", &[clause, body])
                if let [item] = self.children(clause)[..]
                    && let [context] = self.children(item)[..] =>
            {
                StmtKind::With { context: self.expr(context)?, body: self.block(body)? }
            }
            _ => StmtKind::Unsupported,
        })
    }

    fn assignment(&mut self, mut node: Node<'t>) -> Result<StmtKind<'a>> {
        let (mut targets, mut annotation) = (Vec::new(), None);
        while kind(node) == "assignment" {
            let (target, value) = match self.children(node)[..] {
                [target, value] if kind(value) != "type" => (target, value),
                [target, declared] if let Some(annotation) = self.annotation(declared) => {
                    return Ok(StmtKind::Declare(self.text(target), annotation));
                }
                [target, declared, value] => {
                    annotation = self.annotation(declared);
                    (target, value)
                }
                _ => return Ok(StmtKind::Unsupported),
            };
            annotation = annotation.or_else(|| self.attached_annotation(target));
            targets.push(self.expr(target)?);
            node = value;
        }
        Ok(StmtKind::Assign { targets, annotation, value: self.expr(node)? })
    }

    /// `a *= b`, as `a = a * b`.
    fn update(&mut self, node: Node<'t>) -> Result<StmtKind<'a>> {
        let [target, operand] = self.children(node)[..] else { return Ok(StmtKind::Unsupported) };
        let Some(op) = BinaryOp::from_name(self.text_between(target, operand).trim_end_matches('=')) else {
            return Ok(StmtKind::Unsupported);
        };
        let kind = ExprKind::Binary(op, [self.expr(target)?, self.expr(operand)?].into());
        Ok(StmtKind::Update { target: self.expr(target)?, value: Expr { span: node.byte_range(), kind } })
    }

    fn annotation(&self, node: Node) -> Option<Cow<'a, str>> {
        // A formatter may wrap a long annotation in parentheses.
        literal::string(self.text(node).trim_matches(|c: char| c.is_whitespace() || c == '(' || c == ')'))
    }

    /// The annotation that slimming made part of an identifier.
    fn attached_annotation(&self, node: Node) -> Option<Cow<'a, str>> {
        literal::string(self.text(node).split_once(": ").filter(|_| kind(node) == "identifier")?.1)
    }

    /// A name, or what slimming disguised as one.
    fn identifier(&self, node: Node) -> ExprKind<'a> {
        let text = self.text(node);
        let Some(items) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else {
            return ExprKind::Name(text.split_once(':').map_or(text, |(name, _)| name).into());
        };
        let integers = items.split(", ").filter_map(literal::integer);
        let item = |value| Expr { span: node.byte_range(), kind: ExprKind::Scalar(Scalar::Int(value)) };
        ExprKind::List(integers.map(item).collect())
    }

    fn parameter(&mut self, node: Node<'t>) -> Result<Parameter<'a>> {
        let (target, declared, default) = match (kind(node), &self.children(node)[..]) {
            ("typed_parameter", &[target, declared]) => (target, Some(declared), None),
            ("default_parameter", &[target, default]) => (target, None, Some(default)),
            ("typed_default_parameter", &[target, declared, default]) => {
                (target, Some(declared), Some(default))
            }
            _ => (node, None, None),
        };
        Ok(Parameter {
            target: self.expr(target)?,
            annotation: declared
                .map_or_else(|| self.attached_annotation(target), |declared| self.annotation(declared)),
            default: default.map(|default| self.expr(default)).transpose()?,
        })
    }

    fn expr(&mut self, node: Node<'t>) -> Result<Expr<'a>> {
        let scalar = |value: Option<Scalar>| value.map_or(ExprKind::Unsupported, ExprKind::Scalar);
        let kind = match kind(node) {
            "identifier" => self.identifier(node),
            "integer" => scalar(literal::integer(self.text(node)).map(Scalar::Int)),
            "float" => scalar(literal::float(self.text(node)).map(Scalar::Float)),
            "string" => literal::string(self.text(node)).map_or(ExprKind::Unsupported, ExprKind::Str),
            "true" => ExprKind::Scalar(Scalar::Bool(true)),
            "false" => ExprKind::Scalar(Scalar::Bool(false)),
            "none" => ExprKind::None,
            "ellipsis" => ExprKind::Ellipsis,
            _ => self.nested(node, |this| this.compound(node))?,
        };
        Ok(Expr { span: node.byte_range(), kind })
    }

    fn exprs(&mut self, nodes: &[Node<'t>]) -> Result<Vec<Expr<'a>>> {
        nodes.iter().map(|&node| self.expr(node)).collect()
    }

    fn compound(&mut self, node: Node<'t>) -> Result<ExprKind<'a>> {
        Ok(match (kind(node), &self.children(node)[..]) {
            ("call", &[callee, arguments]) => {
                ExprKind::Call(self.expr(callee)?.into(), self.arguments(arguments)?)
            }
            (
                "list" | "tuple" | "expression_list" | "pattern_list" | "tuple_pattern" | "list_pattern",
                items,
            ) => ExprKind::List(self.exprs(items)?),
            ("attribute", &[base, name]) => match self.expr(base)? {
                Expr { kind: ExprKind::Name(path), .. }
                    if path.split('.').next().is_some_and(|root| MODULES.contains(&root)) =>
                {
                    ExprKind::Name(format!("{path}.{}", self.text(name)).into())
                }
                base => ExprKind::Attribute(base.into(), self.text(name)),
            },
            ("subscript", &[base, ref indexes @ ..]) => {
                ExprKind::Subscript(self.expr(base)?.into(), self.exprs(indexes)?)
            }
            ("slice", _) => self.slice(node)?,
            ("parenthesized_expression", &[inner]) => self.expr(inner)?.kind,
            ("unary_operator", &[operand]) => self.unary(node, operand)?,
            ("binary_operator" | "comparison_operator", &[left, right]) => {
                let symbol = self.text_between(left, right);
                match BinaryOp::from_name(symbol) {
                    Some(op) => ExprKind::Binary(op, [self.expr(left)?, self.expr(right)?].into()),
                    None if symbol.starts_with("is") && kind(right) == "none" => {
                        ExprKind::IsNone(self.expr(left)?.into(), symbol == "is")
                    }
                    None => ExprKind::Unsupported,
                }
            }
            ("conditional_expression", &[then, condition, otherwise]) => {
                ExprKind::Conditional([self.expr(then)?, self.expr(condition)?, self.expr(otherwise)?].into())
            }
            ("list_comprehension" | "generator_expression", &[element, clause]) => {
                match self.children(clause)[..] {
                    [target, iterable] => ExprKind::Comprehension(
                        [self.expr(element)?, self.expr(target)?, self.expr(iterable)?].into(),
                    ),
                    _ => ExprKind::Unsupported,
                }
            }
            ("list_splat", &[inner]) => ExprKind::Starred(self.expr(inner)?.into()),
            ("dictionary_splat", &[inner]) => ExprKind::DoubleStarred(self.expr(inner)?.into()),
            ("dictionary", pairs) => self.dictionary(pairs)?,
            ("concatenated_string", parts) => {
                let joined: Option<String> =
                    parts.iter().map(|&part| literal::string(self.text(part))).collect();
                joined.map_or(ExprKind::Unsupported, |text| ExprKind::Str(text.into()))
            }
            _ => ExprKind::Unsupported,
        })
    }

    fn unary(&mut self, node: Node<'t>, operand: Node<'t>) -> Result<ExprKind<'a>> {
        let text = self.text(node);
        // The least 64-bit integer can only be read together with its sign.
        if let Some(value) = (kind(operand) == "integer").then(|| literal::integer(text)).flatten() {
            return Ok(ExprKind::Scalar(Scalar::Int(value)));
        }
        Ok(match text.chars().next() {
            Some('-') => ExprKind::Negate(self.expr(operand)?.into()),
            Some('+') => self.expr(operand)?.kind,
            _ => ExprKind::Unsupported,
        })
    }

    fn arguments(&mut self, node: Node<'t>) -> Result<Vec<Argument<'a>>> {
        let arguments = if kind(node) == "argument_list" { self.children(node) } else { vec![node] };
        let argument = |node: Node<'t>| {
            if kind(node) == "keyword_argument"
                && let [keyword, value] = self.children(node)[..]
            {
                return Ok(Argument { keyword: Some(self.text(keyword)), value: self.expr(value)? });
            }
            Ok(Argument { keyword: None, value: self.expr(node)? })
        };
        arguments.into_iter().map(argument).collect()
    }

    fn slice(&mut self, node: Node<'t>) -> Result<ExprKind<'a>> {
        let mut parts = std::array::from_fn(|_| Expr { span: node.byte_range(), kind: ExprKind::None });
        let mut colons = 0;
        for child in node.children(&mut self.cursor).filter(|child| !child.is_extra()).collect::<Vec<_>>() {
            match parts.get_mut(colons) {
                Some(part) if child.is_named() => *part = self.expr(child)?,
                _ => colons += 1,
            }
        }
        Ok(ExprKind::Slice(parts.into()))
    }

    fn dictionary(&mut self, pairs: &[Node<'t>]) -> Result<ExprKind<'a>> {
        let mut entries = Vec::new();
        for &pair in pairs {
            let ("pair", &[key, value]) = (kind(pair), &self.children(pair)[..]) else {
                return Ok(ExprKind::Unsupported);
            };
            entries.push((self.expr(key)?, self.expr(value)?));
        }
        Ok(ExprKind::Dict(entries))
    }
}
