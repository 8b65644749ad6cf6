//! `load_args(reader)`, in which each call but `storage` gives the next input. One that cannot be read costs no other.

use std::rc::Rc;

use recanon_ir::{DType, Device, Scalar, TensorSpec};

use super::call::{Arguments, Outcome};
use super::evaluator::{Evaluator, Result};
use super::failure::Failure;
use super::object::Object;
use super::tensor::Storage;
use crate::syntax::ast::{Argument, Expr, ExprKind};

impl<'a> Evaluator<'a> {
    pub(super) fn read_input(
        &mut self,
        call: &'a Expr<'a>,
        method: &str,
        arguments: &'a [Argument<'a>],
    ) -> Result<Object> {
        if method == "storage" {
            return self.storage(arguments);
        }
        if let ("tensor", [_, shape, layout @ ..]) = (method, arguments) {
            self.name_sizes(&shape.value, layout);
        }
        let input = self.arguments(arguments).and_then(|mut args| {
            let input = match method {
                "tensor" => tensor(&mut args),
                "symint" => self.size(&mut args),
                "const" if let Some(Object::Scalar(_)) = args.positional.front() => self.size(&mut args),
                _ => Err(Failure::Invalid("this input is neither a tensor nor a number".into())),
            };
            input
                .and_then(|input| args.finish().map(|()| input))
                .map_err(|failure| self.explain(&call.span, failure))
        });
        self.reader.inputs.push(input.clone());
        Ok(input.unwrap_or(Object::None))
    }

    /// Its size may have symbols that no tensor has, and that the file gives no value.
    fn storage(&mut self, arguments: &'a [Argument<'a>]) -> Result<Object> {
        let named = |name| arguments.iter().find(|argument| argument.keyword == Some(name));
        let bytes =
            named("nbytes").or(arguments.get(1)).and_then(|bytes| self.eval(&bytes.value).ok()?.as_size());
        let device = match named("device") {
            Some(Argument { value, .. }) => {
                self.eval(value)?.as_device().ok_or_else(|| self.cannot_read(&value.span))?
            }
            None => Device::Cpu,
        };
        let bytes = bytes.unwrap_or(Storage::UNKNOWN_BYTES);
        Ok(Object::Storage(Rc::new(Storage { bytes, device, generator: None.into() })))
    }

    fn size(&mut self, args: &mut Arguments) -> Outcome {
        let value = args.optional("val", Object::as_scalar)?;
        let value = value
            .ok_or_else(|| Failure::Invalid("this size depends on data, and has no recorded value".into()))?;
        if let Some(size) = args.keyword("expr", |text| text.as_str().map(String::from))?
            && let Some(value) = value.as_i64()
        {
            self.record_size(&size, value);
        }
        Ok(Object::Scalar(value))
    }

    /// PyTorch 2.8 gives symbols no values. But in a forward graph, the sizes just before a tensor are those of the
    /// symbols that it is the first to have, in order: in its shape, its strides and its offset.
    fn name_sizes(&mut self, shape: &'a Expr<'a>, layout: &'a [Argument<'a>]) {
        let ExprKind::List(dims) = &shape.kind else { return };
        let mut symbols = Vec::new();
        for dim in dims.iter().take(recanon_ir::limits::MAX_RANK) {
            match (dim.name(), self.eval(dim)) {
                (Some(symbol), Err(_)) if !symbols.contains(&symbol) => symbols.push(symbol),
                (None, Err(_)) => return,
                _ => {}
            }
        }
        let placing = layout.iter().flat_map(|argument| match (&argument.value.kind, argument.keyword) {
            (ExprKind::List(strides), None | Some("stride")) => &strides[..],
            (_, Some("storage_offset")) => std::slice::from_ref(&argument.value),
            _ => &[],
        });
        for step in placing.take(recanon_ir::limits::MAX_RANK + 1) {
            symbols
                .extend(step.name().filter(|symbol| !symbols.contains(symbol) && self.eval(step).is_err()));
        }
        let before = self.reader.inputs.iter().rev().map_while(|input| match input {
            Ok(Object::Scalar(Scalar::Int(size))) => Some(*size),
            _ => None,
        });
        let sizes: Vec<i64> = before.take(symbols.len() + 1).collect();
        if sizes.len() == symbols.len()
            && !self.reader.is_backward
            && symbols.iter().all(|it| it.starts_with('s'))
        {
            symbols
                .into_iter()
                .zip(sizes.into_iter().rev())
                .for_each(|(symbol, size)| self.record_size(symbol, size));
        }
    }
}

fn tensor(args: &mut Arguments) -> Outcome {
    let storage = args.required("storage", |object| match object {
        Object::Storage(storage) => Some(storage.clone()),
        _ => None,
    })?;
    let (shape, strides) =
        (args.required("shape", Object::as_sizes)?, args.optional("stride", Object::as_sizes)?);
    let offset = args.keyword("storage_offset", Object::as_size)?.unwrap_or(0);
    let dtype = args.keyword("dtype", Object::as_dtype)?.unwrap_or(DType::F32);
    args.ignore(&["requires_grad", "is_leaf"]);
    let strides = match strides {
        Some(strides) => strides,
        None => TensorSpec::contiguous(dtype, shape.clone())?.strides().to_vec(),
    };
    Object::tensor_over(storage, TensorSpec::strided(dtype, shape, strides, offset)?)
}
