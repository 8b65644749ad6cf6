//! The state of an evaluation, its limits, and what the rest of the crate asks of it.

use recanon_ir::limits::MAX_NESTING;
use recanon_ir::{Arg, Device, InputSpec, Inputs};
use rustc_hash::FxHashMap;

use super::call::Arguments;
use super::failure::Failure;
use super::object::{MAX_ITEMS, Object};
use super::{inputs, signature};
use crate::ParseError;
use crate::error::{Problem, Span};
use crate::syntax::ast::{self, Expr, ExprKind, Function, Stmt, StmtKind};

pub(super) type Result<T> = std::result::Result<T, Problem>;

/// A name whose value could not be read keeps the reason, which matters only if the name is used.
pub(super) type Scope<'a> = FxHashMap<&'a str, Result<Object>>;

/// Expressions evaluated, plus list items made, for one file.
const MAX_STEPS: usize = 1 << 22;

pub(crate) struct Evaluator<'a> {
    pub(super) text: &'a str,
    pub(super) globals: Scope<'a>,
    /// None at the top level.
    pub(super) locals: Option<Scope<'a>>,
    pub(super) functions: FxHashMap<&'a str, &'a Function<'a>>,
    /// The body of the module's `__init__`.
    pub(super) constructor: &'a [Stmt<'a>],
    pub(super) reader: Reader,
    /// By their text.
    pub(super) stated_sizes: FxHashMap<String, i64>,
    /// The size of each alias group that an [`Object::Spec`] names.
    pub(super) stated_groups: Vec<u64>,
    pub(super) default_device: Device,
    pub(super) in_signature: bool,
    pub(super) steps: usize,
    pub(super) depth: usize,
}

/// What `load_args` has asked its reader for.
#[derive(Default)]
pub(super) struct Reader {
    pub(super) inputs: Vec<Result<Object>>,
    /// Whether the graph is a backward one, whose sizes come in no known order.
    pub(super) is_backward: bool,
}

/// What a file says that its inputs are, and where it says so.
pub(crate) enum Declared {
    Objects(Vec<Result<Object>>, Span),
    Signature(String),
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(text: &'a str, module: &'a [Stmt<'a>], class: &'a [Stmt<'a>]) -> Result<Evaluator<'a>> {
        let mut evaluator = Evaluator {
            text,
            globals: Scope::default(),
            locals: None,
            functions: FxHashMap::default(),
            constructor: ast::function(class, "__init__").map_or(&[], |function| &function.body),
            reader: Reader::default(),
            stated_sizes: FxHashMap::default(),
            stated_groups: Vec::new(),
            default_device: Device::Cpu,
            in_signature: false,
            steps: 0,
            depth: 0,
        };
        evaluator.run_module(module)?;
        Ok(evaluator)
    }

    /// The inputs that a signature such as `(T([2], f32), S([2]))` lists.
    pub(crate) fn signature(text: &'a str, statements: &'a [Stmt<'a>]) -> Result<Inputs> {
        let [Stmt { kind: StmtKind::Expr(expr), span }] = statements else {
            return Err(Problem::new(&(0..text.len()), "a signature is one expression in parentheses"));
        };
        let mut evaluator = Evaluator { in_signature: true, ..Evaluator::new(text, &[], &[])? };
        let items = signature::items(&evaluator.eval(expr)?);
        evaluator.to_inputs(&items, span)
    }

    /// The inputs for `forward`, with the defaults of the parameters that they leave out.
    pub(crate) fn declared_inputs(
        &mut self,
        forward: &'a Function<'a>,
    ) -> std::result::Result<Result<Declared>, ParseError> {
        if let Some(config) = self.globals.get("_shapes_config") {
            return Ok(config
                .clone()
                .map(|config| Declared::Signature(config.as_str().unwrap_or_default().into())));
        }
        let names = ["_default_make_inputs", "make_inputs", "load_args", "get_inputs"];
        let missing =
            || ParseError::new("there is no make_inputs() or load_args(); the file may be cut short");
        let function = names.iter().find_map(|name| self.functions.get(name).copied()).ok_or_else(missing)?;
        let (mut args, span) = (Arguments::default(), &function.name_span);
        args.positional.extend((function.name == "load_args").then_some(Object::Reader));
        let mut params = forward.params.iter().filter_map(|param| param.target.name());
        self.reader.is_backward = params.any(|name| name.starts_with("tangents"));
        Ok(self.run(function, args, span).and_then(|returned| {
            let mut objects = match returned.as_items() {
                Some(items) => items.iter().cloned().map(Ok).collect(),
                None if function.name == "load_args" => std::mem::take(&mut self.reader.inputs),
                None => {
                    return Err(Problem::new(span, format!("{}() does not return a list", function.name)));
                }
            };
            let defaults =
                forward.params.iter().skip(1 + objects.len()).map_while(|param| param.default.as_ref());
            objects.extend(defaults.map(|default| self.eval(default)));
            Ok(Declared::Objects(objects, span.clone()))
        }))
    }

    /// As [`Evaluator::to_inputs`], but an object that is no input costs only itself.
    pub(crate) fn to_specs(&self, objects: Vec<Result<Object>>, span: &Span) -> Vec<Result<InputSpec>> {
        let (specs, _) = inputs::to_specs(&Vec::from_iter(objects.iter().flatten().cloned()), Vec::new());
        let mut specs = specs.into_iter();
        let no_input = || Problem::new(span, "it is not a tensor, a number or a list of integers");
        objects
            .into_iter()
            .map(|object| object.and_then(|_| specs.next().flatten().ok_or_else(no_input)))
            .collect()
    }

    pub(crate) fn to_inputs(&self, objects: &[Object], span: &Span) -> Result<Inputs> {
        inputs::to_inputs(objects, self.stated_groups.clone()).map_err(|failure| self.explain(span, failure))
    }

    /// A constant in `forward()`. It may use the module's names, unless `is_local` says that one is hidden.
    pub(crate) fn constant(&mut self, expr: &'a Expr<'a>, is_local: impl Fn(&str) -> bool) -> Result<Arg> {
        let text = self.text.get(expr.span.clone()).unwrap_or_default();
        let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        if !self.globals.is_empty() && words.any(|word| self.globals.contains_key(word) && is_local(word)) {
            return Err(self.cannot_read(&expr.span));
        }
        match self.eval(expr) {
            Err(problem) if self.text.get(problem.span.clone()).is_some_and(is_local) => {
                Err(self.cannot_read(&expr.span))
            }
            object => object?.to_arg().ok_or_else(|| self.cannot_read(&expr.span)),
        }
    }

    /// What `__init__` assigned to, or registered as, `self.<name>`.
    pub(crate) fn module_attribute(&mut self, name: &str, span: &Span) -> Result<Object> {
        self.spend(span, self.constructor.len())?;
        let value = self.constructor.iter().rev().find_map(|statement| match &statement.kind {
            StmtKind::Assign { targets, value, .. } => {
                targets.iter().any(|target| target.attribute_of_self() == Some(name)).then_some(value)
            }
            StmtKind::Expr(Expr { kind: ExprKind::Call(callee, arguments), .. })
                if let (Some("register_buffer" | "register_parameter"), [key, value, ..]) =
                    (callee.attribute_of_self(), &arguments[..]) =>
            {
                matches!(&key.value.kind, ExprKind::Str(key) if key == name).then_some(&value.value)
            }
            _ => None,
        });
        self.eval(value.ok_or_else(|| Problem::new(span, format!("`self.{name}` is not set in __init__()")))?)
    }

    pub(crate) fn cannot_read(&self, span: &Span) -> Problem {
        self.explain(span, Failure::Unsupported)
    }

    pub(super) fn explain(&self, span: &Span, failure: Failure) -> Problem {
        let code = self.text.get(span.clone()).unwrap_or_default();
        let shown = &code[..code.floor_char_boundary(60)];
        let shown = shown.lines().next().unwrap_or_default();
        let ellipsis = if shown.len() < code.len() { "..." } else { "" };
        match failure {
            Failure::Unsupported if code.starts_with(|c: char| c.is_ascii_digit()) && !code.contains(' ') => {
                Problem::new(span, format!("`{shown}` is not a 64-bit integer or a real number"))
            }
            Failure::Unsupported => {
                Problem::new(span, format!("`{shown}{ellipsis}` cannot be read without running it"))
            }
            Failure::Invalid(reason) => Problem::new(span, reason),
        }
    }

    /// Goes one level deeper; the caller lowers `depth` again if this succeeds.
    pub(super) fn enter(&mut self, span: &Span) -> Result<()> {
        self.spend(span, 1)?;
        if self.depth > MAX_NESTING + 2 {
            return Err(Problem::new(span, format!("calls are nested more than {MAX_NESTING} levels deep")));
        }
        self.depth += 1;
        Ok(())
    }

    pub(super) fn spend(&mut self, span: &Span, steps: usize) -> Result<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MAX_STEPS {
            return Err(Problem::new(
                span,
                format!("the inputs take more than {MAX_STEPS} steps to work out"),
            ));
        }
        Ok(())
    }

    /// Pays for the size of a value, which is what copying or walking it can cost.
    pub(super) fn charge(&mut self, span: &Span, object: Object) -> Result<Object> {
        let extent = object.extent();
        let exact_values = object.as_tensor().map_or(0, |tensor| tensor.exact_values());
        self.spend(span, extent.size.saturating_add(exact_values) - 1)?;
        if object.as_items().is_some_and(|items| items.len() > MAX_ITEMS) {
            return Err(Problem::new(span, format!("a list has more than {MAX_ITEMS} items")));
        }
        if extent.depth > MAX_NESTING {
            return Err(Problem::new(span, format!("lists are nested more than {MAX_NESTING} levels deep")));
        }
        Ok(object)
    }
}
