use recanon_ir::Scalar;

use super::call::Arguments;
use super::evaluator::{Evaluator, Result, Scope};
use super::object::Object;
use crate::error::{Problem, Span};
use crate::syntax::ast::{Expr, ExprKind, Function, Stmt, StmtKind};

impl<'a> Evaluator<'a> {
    /// Evaluates the top level. What cannot be read spoils the names that it mentions, and nothing else.
    pub(super) fn run_module(&mut self, statements: &'a [Stmt<'a>]) -> Result<()> {
        let mut equations = Vec::new();
        for statement in statements {
            if let StmtKind::Expr(Expr { kind: ExprKind::Binary(op, sides), .. }) = &statement.kind
                && let ("==", ExprKind::Scalar(Scalar::Int(value))) = (op.symbol(), &sides[1].kind)
            {
                equations.push((&sides[0], *value));
                continue;
            }
            let Err(problem) = self.statement(statement) else { continue };
            let spoiled = match &statement.kind {
                StmtKind::Assign { targets, .. } if let Some(last) = targets.last() => {
                    statement.span.start..last.span.end
                }
                StmtKind::Expr(Expr { kind: ExprKind::Call(callee, _), .. }) => callee.span.clone(),
                _ => statement.span.clone(),
            };
            let text = self.text.get(spoiled).unwrap_or_default();
            // A default that we cannot follow would change every tensor after it.
            if text.contains("torch.set_default_") {
                return Err(problem);
            }
            let assigns = matches!(statement.kind, StmtKind::Assign { .. });
            if assigns && text.trim_start().starts_with("torch.") {
                continue;
            }
            for word in text.split(|c: char| !c.is_alphanumeric() && c != '_') {
                if assigns || self.globals.contains_key(word) {
                    self.globals.insert(word, Err(problem.clone()));
                }
            }
        }
        equations.into_iter().for_each(|(size, value)| self.solve(size, value));
        Ok(())
    }

    pub(super) fn run(
        &mut self,
        function: &'a Function<'a>,
        mut args: Arguments,
        call: &Span,
    ) -> Result<Object> {
        if let Some(decorator) = &function.decorator {
            return Err(self.cannot_read(decorator));
        }
        let mut locals = Scope::default();
        for param in &function.params {
            let name = param.target.name().ok_or_else(|| self.cannot_read(&param.target.span))?;
            let by_name = args.keywords.iter().position(|(keyword, _)| keyword == name);
            let given = args.positional.pop_front().or_else(|| Some(args.keywords.remove(by_name?).1));
            let object = match (given, &param.default) {
                (Some(object), _) => object,
                (None, Some(default)) => self.eval(default)?,
                (None, None) => return Err(Problem::new(call, format!("the argument `{name}` is missing"))),
            };
            locals.insert(name, Ok(object));
        }
        args.finish().map_err(|failure| self.explain(call, failure))?;
        let caller = self.locals.replace(locals);
        let returned = self.block(&function.body);
        self.locals = caller;
        Ok(returned?.unwrap_or(Object::None))
    }

    /// Gives what a `return` returned, if one ran.
    fn block(&mut self, statements: &'a [Stmt<'a>]) -> Result<Option<Object>> {
        for statement in statements {
            self.enter(&statement.span)?;
            let returned = self.statement(statement);
            self.depth -= 1;
            if !matches!(returned, Ok(None)) {
                return returned;
            }
        }
        Ok(None)
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> Result<Option<Object>> {
        match &statement.kind {
            StmtKind::Return(value) => return self.eval(value).map(Some),
            StmtKind::Assign { targets, value, .. } => {
                let object = self.eval(value)?;
                targets.iter().try_for_each(|target| self.assign(target, object.clone()))?;
            }
            StmtKind::Expr(Expr { kind: ExprKind::Call(callee, arguments), span })
                if let (ExprKind::Attribute(list, method @ ("append" | "extend")), [argument]) =
                    (&callee.kind, &arguments[..]) =>
            {
                let mut items = self.iterate(list)?;
                items.extend(if *method == "append" {
                    vec![self.eval(&argument.value)?]
                } else {
                    self.iterate(&argument.value)?
                });
                let longer = self.charge(span, Object::list(items))?;
                self.assign(list, longer)?;
            }
            StmtKind::Expr(expr) => drop(self.eval(expr)?),
            StmtKind::If { condition, then, otherwise } => {
                let branch = if self.truth(condition)? { then } else { otherwise };
                return self.block(branch);
            }
            StmtKind::For { target, iterable, body } => {
                for item in self.iterate(iterable)? {
                    self.assign(target, item)?;
                    if let returned @ Some(_) = self.block(body)? {
                        return Ok(returned);
                    }
                }
            }
            StmtKind::Update { target, value } => match self.eval(value)? {
                // Other views of a tensor would have to change with it.
                Object::Tensor(_) => return Err(self.cannot_read(&statement.span)),
                object => self.assign(target, object)?,
            },
            StmtKind::With { context, body } => {
                let outer = self.default_device.clone();
                match self.eval(context)? {
                    Object::Device(device) => self.default_device = device,
                    Object::None => {}
                    _ => return Err(self.cannot_read(&context.span)),
                }
                let returned = self.block(body);
                self.default_device = outer;
                return returned;
            }
            StmtKind::Function(function) => drop(self.functions.insert(function.name, function)),
            StmtKind::Class { .. } | StmtKind::Declare(..) => {}
            StmtKind::Unsupported => return Err(self.cannot_read(&statement.span)),
        }
        Ok(None)
    }

    pub(super) fn assign(&mut self, target: &'a Expr<'a>, object: Object) -> Result<()> {
        match (&target.kind, object.as_items()) {
            (ExprKind::Name(name), _) if !name.contains('.') => {
                self.locals.as_mut().unwrap_or(&mut self.globals).insert(name, Ok(object));
                Ok(())
            }
            (ExprKind::List(targets), Some(items)) if targets.len() == items.len() => {
                targets.iter().zip(items).try_for_each(|(target, item)| self.assign(target, item.clone()))
            }
            _ => Err(self.cannot_read(&target.span)),
        }
    }
}
