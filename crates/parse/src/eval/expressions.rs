use recanon_ir::{BinaryOp, DType, Scalar};

use super::builtins::negate;
use super::call::Arguments;
use super::evaluator::{Evaluator, Result};
use super::failure::Failure;
use super::object::Object;
use super::{builtins, entries, methods, signature, views};
use crate::error::Problem;
use crate::syntax::ast::{Argument, Expr, ExprKind};

impl<'a> Evaluator<'a> {
    pub(super) fn eval(&mut self, expr: &'a Expr<'a>) -> Result<Object> {
        self.enter(&expr.span)?;
        let object = self.eval_kind(expr).or_else(|problem| self.stated_size(expr).ok_or(problem));
        self.depth -= 1;
        self.charge(&expr.span, object?)
    }

    fn eval_kind(&mut self, expr: &'a Expr<'a>) -> Result<Object> {
        let outcome = match &expr.kind {
            ExprKind::None => Ok(Object::None),
            ExprKind::Ellipsis => Ok(Object::Ellipsis),
            ExprKind::Scalar(value) => Ok(Object::Scalar(*value)),
            ExprKind::Str(text) => Ok(Object::Str(text.as_ref().into())),
            ExprKind::Name(name) => return self.lookup(name, expr),
            ExprKind::List(items) => Ok(Object::list(self.items(items)?)),
            ExprKind::Dict(entries) => {
                let entries = entries.iter().map(|(key, value)| match self.eval(key)? {
                    Object::Str(key) => Ok((key, self.eval(value)?)),
                    _ => Err(self.cannot_read(&key.span)),
                });
                Ok(Object::Dict(entries.collect::<Result<Vec<_>>>()?.into()))
            }
            ExprKind::Call(callee, arguments) => return self.call(expr, callee, arguments),
            ExprKind::Attribute(base, name) => match self.eval(base)? {
                Object::Tensor(tensor) => methods::attribute(&tensor, name),
                _ => Err(Failure::Unsupported),
            },
            ExprKind::Subscript(base, indexes) => match (self.eval(base)?, &self.items(indexes)?[..]) {
                (Object::Tensor(tensor), indexes) => views::subscript(&tensor.layout, indexes)
                    .and_then(|view| Object::tensor_over(tensor.storage.clone(), view)),
                (container, [index]) => container.item(index),
                _ => Err(Failure::Unsupported),
            },
            ExprKind::Slice(parts) => {
                let mut bounds = [None; 3];
                for (bound, part) in bounds.iter_mut().zip(parts.iter()) {
                    *bound = match self.eval(part)? {
                        Object::None => None,
                        other => Some(other.as_int().ok_or_else(|| self.cannot_read(&part.span))?),
                    };
                }
                Ok(Object::Slice(bounds))
            }
            ExprKind::Negate(operand) => match (self.eval(operand)?, BinaryOp::from_name("*")) {
                (Object::Scalar(value), _) => negate(value).map(Object::Scalar).ok_or(Failure::Unsupported),
                (Object::Tensor(tensor), Some(times)) => {
                    methods::arithmetic(&tensor, times, Scalar::Int(-1), false)
                }
                _ => Err(Failure::Unsupported),
            },
            ExprKind::Binary(op, operands) => {
                builtins::binary(*op, &self.eval(&operands[0])?, &self.eval(&operands[1])?)
            }
            ExprKind::IsNone(value, wanted) => {
                Ok(Object::Scalar(Scalar::Bool(matches!(self.eval(value)?, Object::None) == *wanted)))
            }
            ExprKind::Conditional(parts) => {
                let [then, condition, otherwise] = parts.as_ref();
                let branch = if self.truth(condition)? { then } else { otherwise };
                return self.eval(branch);
            }
            ExprKind::Comprehension(parts) => return self.comprehension(parts),
            ExprKind::Starred(_) | ExprKind::DoubleStarred(_) | ExprKind::Unsupported => {
                Err(Failure::Unsupported)
            }
        };
        outcome.map_err(|failure| self.explain(&expr.span, failure))
    }

    pub(super) fn truth(&mut self, condition: &'a Expr<'a>) -> Result<bool> {
        self.eval(condition)?.truth().ok_or_else(|| self.cannot_read(&condition.span))
    }

    pub(super) fn iterate(&mut self, iterable: &'a Expr<'a>) -> Result<Vec<Object>> {
        self.eval(iterable)?
            .as_items()
            .map(<[Object]>::to_vec)
            .ok_or_else(|| self.cannot_read(&iterable.span))
    }

    fn lookup(&self, name: &str, expr: &Expr) -> Result<Object> {
        if let Some(known) =
            self.locals.as_ref().and_then(|locals| locals.get(name)).or_else(|| self.globals.get(name))
        {
            return known.clone();
        }
        let short_dtype = || DType::from_name(name).filter(|_| self.in_signature).map(Object::DType);
        builtins::constant(name).or_else(short_dtype).ok_or_else(|| {
            if name.contains('.') {
                self.cannot_read(&expr.span)
            } else {
                Problem::new(&expr.span, format!("`{name}` is not defined"))
            }
        })
    }

    fn items(&mut self, items: &'a [Expr<'a>]) -> Result<Vec<Object>> {
        let mut objects = Vec::with_capacity(items.len());
        for item in items {
            match &item.kind {
                ExprKind::Starred(inner) => objects.extend(self.iterate(inner)?),
                _ => objects.push(self.eval(item)?),
            }
        }
        Ok(objects)
    }

    fn comprehension(&mut self, [element, target, iterable]: &'a [Expr<'a>; 3]) -> Result<Object> {
        let items = self.iterate(iterable)?;
        // The loop's variable must not outlive it.
        let outer = self.locals.clone();
        self.spend(&target.span, outer.as_ref().map_or(0, |locals| locals.len()))?;
        self.locals.get_or_insert_default();
        let objects = items.into_iter().map(|item| {
            self.assign(target, item)?;
            self.eval(element)
        });
        let objects = objects.collect::<Result<_>>();
        self.locals = outer;
        Ok(Object::list(objects?))
    }

    pub(super) fn arguments(&mut self, arguments: &'a [Argument<'a>]) -> Result<Arguments<'a>> {
        let mut evaluated = Arguments { default_device: self.default_device.clone(), ..Arguments::default() };
        for Argument { keyword, value } in arguments {
            match (keyword, &value.kind) {
                (Some(keyword), _) => evaluated.keywords.push(((*keyword).into(), self.eval(value)?)),
                (None, ExprKind::Starred(inner)) => evaluated.positional.extend(self.iterate(inner)?),
                (None, ExprKind::DoubleStarred(inner)) => {
                    let Object::Dict(entries) = self.eval(inner)? else {
                        return Err(self.cannot_read(&value.span));
                    };
                    evaluated
                        .keywords
                        .extend(entries.iter().map(|(key, value)| (key.to_string().into(), value.clone())));
                }
                (None, _) => evaluated.positional.push_back(self.eval(value)?),
            }
        }
        Ok(evaluated)
    }

    fn call(
        &mut self,
        expr: &'a Expr<'a>,
        callee: &'a Expr<'a>,
        arguments: &'a [Argument<'a>],
    ) -> Result<Object> {
        let receiver = match &callee.kind {
            ExprKind::Attribute(base, name) => Some((self.eval(base)?, *name)),
            _ => None,
        };
        if let Some((Object::Reader, method)) = receiver {
            return self.read_input(expr, method, arguments);
        }
        let mut args = self.arguments(arguments)?;
        let outcome = match (receiver, callee.name()) {
            (Some((Object::Tensor(tensor), name)), _) => methods::call(&tensor, name, &mut args),
            (Some((Object::None, "manual_seed")), _) => builtins::call("torch.manual_seed", &mut args),
            (_, Some(name)) if self.in_signature => signature::call(name, &mut args),
            (_, Some("make_inputs_from_entries")) => entries::call(&mut args, &mut self.stated_groups),
            (_, Some(name)) if let Some(function) = self.functions.get(name) => {
                return self.run(function, args, &expr.span);
            }
            (_, Some("load_shape_configs" | "make_inputs_from_config")) => Err(Failure::Invalid(
                "the inputs of this file belong in its index.json or shapes.json, and none were found there"
                    .into(),
            )),
            (_, Some("torch.set_default_device")) => {
                args.required("device", Object::as_device).map(|device| {
                    self.default_device = device;
                    Object::None
                })
            }
            (_, Some(name)) => builtins::call(name, &mut args),
            _ => Err(Failure::Unsupported),
        };
        let outcome = outcome.and_then(|object| args.finish().map(|()| object));
        outcome.map_err(|failure| self.explain(&expr.span, failure))
    }
}
