use std::slice::from_ref;

use crate::infer::call::Call;
use crate::infer::error::{InferError, Result, misfit};
use crate::infer::sizes::{Dim, Numbers, Sizes};
use crate::infer::types::Type;
use crate::infer::{layout, shapes};
use crate::{Arg, DType, Scalar, TensorSpec};

/// The most results that one call may have.
const MAX_PIECES: u64 = 1 << 16;

/// A layout that is being changed: each dimension's size and stride, and the offset.
#[derive(Clone)]
pub(super) struct View<D> {
    dtype: DType,
    dims: Vec<(D, u64)>,
    offset: u64,
}

impl<D: Dim> View<D> {
    fn of<S: Sizes<Dim = D>>(call: &Call, sizes: &S) -> Result<View<D>> {
        let (input, shape) = call.shaped_input(sizes)?;
        Ok(View::over(input, shape.iter().cloned(), input.strides()))
    }

    /// Starts where `input` does.
    fn over(input: &TensorSpec, shape: impl IntoIterator<Item = D>, strides: &[u64]) -> View<D> {
        let dims = shape.into_iter().zip(strides.iter().copied()).collect();
        View { dtype: input.dtype(), dims, offset: input.offset() }
    }

    pub(super) fn into_shape(self) -> Vec<D> {
        self.dims.into_iter().map(|(size, _)| size).collect()
    }

    fn narrow(mut self, dim: usize, start: u64, length: D) -> View<D> {
        self.offset = self.offset.saturating_add(start.saturating_mul(self.dims[dim].1));
        self.dims[dim].0 = length;
        self
    }

    fn select(self, dim: usize, index: u64) -> View<D> {
        let mut view = self.narrow(dim, index, D::ONE);
        view.dims.remove(dim);
        view
    }

    fn finish<S: Sizes<Dim = D>>(self) -> Result<S::Output> {
        // A huge step over one element is legal, and means nothing.
        let tame = |(dim, stride): (D, u64)| {
            let stride = if dim.size() <= 1 { stride.min(1 << 32) } else { stride };
            (dim, stride)
        };
        let (shape, strides): (Vec<D>, _) = self.dims.into_iter().map(tame).unzip();
        S::tensor(shape.into(), |shape| layout::strided(self.dtype, shape.into(), strides, self.offset))
    }
}

pub(super) fn same<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    View::of(call, sizes)?.finish::<S>()
}

fn reshaped<S: Sizes>(call: &Call, slot: &'static str, may_copy: bool, sizes: &mut S) -> Result<S::Output> {
    let ((input, old), wanted) = (call.shaped_input(sizes)?, call.ints(slot)?);
    let count = input.element_count();
    let known = wanted
        .iter()
        .filter(|&&size| size != -1)
        .try_fold(1_u64, |product, &size| product.checked_mul(size.try_into().ok()?));
    let missing = match (known, wanted.iter().filter(|&&size| size == -1).count()) {
        (Some(known), 0) if known == count => 1,
        (Some(known @ 1..), 1) if count % known == 0 => count / known,
        _ => {
            return misfit(format!(
                "the shape {wanted:?} does not suit a tensor of shape {:?}",
                input.shape()
            ));
        }
    };
    let shape: Vec<u64> = wanted.iter().map(|&size| size.try_into().unwrap_or(missing)).collect();
    match layout::view_strides(input, &shape) {
        Some(strides) => View::over(input, regrouped(&old, shape, slot, sizes), &strides).finish::<S>(),
        None if may_copy => shapes::contiguous::<S>(input.dtype(), regrouped(&old, shape, slot, sizes)),
        None => misfit(format!(
            "a tensor of shape {:?} and strides {:?} has no view of shape {shape:?}",
            input.shape(),
            input.strides()
        )),
    }
}

/// Runs of dimensions with the same number of elements are merged and split among themselves.
fn regrouped<S: Sizes>(old: &[S::Dim], new: Vec<u64>, slot: &'static str, sizes: &mut S) -> Vec<S::Dim> {
    if new.contains(&0) {
        old.iter().for_each(|dim| sizes.fix(dim));
        return new.into_iter().map(|size| sizes.fixed(size)).collect();
    }
    let new = sizes.spelled(slot, new);
    let (mut olds, mut run, mut new_run) = (old.iter(), S::Dim::ONE, S::Dim::ONE);
    for dim in &new {
        new_run = new_run.times(dim);
        while run.size() < new_run.size()
            && let Some(next) = olds.next()
        {
            run = run.times(next);
        }
        if run.size() == new_run.size() {
            sizes.unify(&run, &new_run);
            (run, new_run) = (S::Dim::ONE, S::Dim::ONE);
        }
    }
    new
}

pub(super) fn view<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    reshaped(call, "size", false, sizes)
}

pub(super) fn reshape<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    reshaped(call, "shape", true, sizes)
}

/// The same bytes as elements of `dtype`, which changes the last dimension if the sizes differ.
fn reinterpreted(mut view: View<u64>, dtype: DType) -> Result<View<u64>> {
    let (old, new) = (std::mem::replace(&mut view.dtype, dtype).size(), dtype.size());
    if old == new {
        return Ok(view);
    }
    let Some(((length, 1), outer)) = view.dims.split_last_mut() else {
        return misfit("the last dimension must have stride 1");
    };
    for count in outer.iter_mut().map(|(_, stride)| stride).chain([length, &mut view.offset]) {
        if *count * old % new != 0 {
            return misfit(format!("the layout does not divide into elements of {dtype}"));
        }
        *count = *count * old / new;
    }
    Ok(view)
}

pub(super) fn view_dtype<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let view = View::of(call, sizes)?;
    let dtype = call.dtype_or(view.dtype);
    if dtype.size() == view.dtype.size() {
        return View { dtype, ..view }.finish::<S>();
    }
    S::unchanging(reinterpreted(View::of(call, &Numbers)?, dtype)?.finish::<Numbers>()?)
}

pub(super) fn as_real(call: &Call) -> Result<Type> {
    let mut view = View::of(call, &Numbers)?;
    let (complex, part) = (view.dtype, view.dtype.real_part());
    view.dims.push((1, 1));
    if complex == part {
        misfit("it needs a complex tensor")
    } else {
        reinterpreted(view, part)?.finish::<Numbers>()
    }
}

pub(super) fn as_complex(call: &Call) -> Result<Type> {
    let view = View::of(call, &Numbers)?;
    let dtype = match (view.dtype, view.dims.last()) {
        (DType::F16, Some((2, _))) => DType::C32,
        (DType::BF16, Some((2, _))) => DType::BC32,
        (DType::F32, Some((2, _))) => DType::C64,
        (DType::F64, Some((2, _))) => DType::C128,
        _ => return misfit("it needs pairs of floats"),
    };
    let mut view = reinterpreted(view, dtype)?;
    view.dims.pop();
    view.finish::<Numbers>()
}

pub(super) fn strided(call: &Call) -> Result<TensorSpec> {
    let input = call.input()?;
    let offset = if call.has("storage_offset") { call.size("storage_offset")? } else { input.offset() };
    let view = TensorSpec::strided(input.dtype(), call.sizes("size")?, call.sizes("stride")?, offset)?;
    let available = call.input_storage_bytes() / input.dtype().size();
    if view.storage_len() > available {
        return misfit(format!(
            "the view needs {} elements of a storage that has {available}",
            view.storage_len()
        ));
    }
    Ok(view)
}

pub(super) fn as_strided(call: &Call) -> Result<Type> {
    strided(call).map(Type::Tensor)
}

pub(super) fn expand<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let ((input, own_shape), wanted) = (call.shaped_input(sizes)?, call.ints("size")?);
    let own = input.shape().iter().rev().copied().map(Some).chain(std::iter::repeat(None));
    let given =
        wanted.iter().rev().zip(own).map(|(&size, own)| if size == -1 { own } else { size.try_into().ok() });
    let Some(mut shape) = given.collect::<Option<Vec<u64>>>() else {
        return misfit(format!("{wanted:?} is not a shape to expand to"));
    };
    shape.reverse();
    let strides = layout::stretched_strides(input, &shape);
    let wanted: Vec<_> = shape.into_iter().map(|size| sizes.open(size)).collect();
    let shape = shapes::stretch(&own_shape, &wanted, sizes)?;
    sizes.spells("size", &shape);
    View::over(input, shape, &strides).finish::<S>()
}

pub(super) fn permute<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let view = View::of(call, sizes)?;
    let order = call.dims("dims", view.dims.len())?;
    if order.len() != view.dims.len() {
        return misfit(format!("it orders {} dimensions of {}", order.len(), view.dims.len()));
    }
    View { dims: order.iter().map(|&dim| view.dims[dim].clone()).collect(), ..view }.finish::<S>()
}

pub(super) fn transpose<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let mut view = View::of(call, sizes)?;
    let rank = view.dims.len();
    let (a, b) = (call.dim("dim0", rank.max(1))?, call.dim("dim1", rank.max(1))?);
    if a != b {
        view.dims.swap(a, b);
    }
    view.finish::<S>()
}

pub(super) fn transpose_matrix<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let mut view = View::of(call, sizes)?;
    view.dims.reverse();
    if view.dims.len() > 2 { misfit("it needs at most 2 dimensions") } else { view.finish::<S>() }
}

pub(super) fn squeeze<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let view = View::of(call, sizes)?;
    let chosen =
        if call.has("dim") { call.dims("dim", view.dims.len())? } else { (0..view.dims.len()).collect() };
    // What is not squeezed out now must not be at another size.
    for (dim, _) in chosen.iter().filter_map(|&dim| view.dims.get(dim)) {
        sizes.at_least(dim, dim.size().min(2));
    }
    let dims = view.dims.into_iter().enumerate();
    let kept = dims.filter(|(at, (dim, _))| dim.size() != 1 || !chosen.contains(at));
    View { dims: kept.map(|(_, dim)| dim).collect(), ..view }.finish::<S>()
}

pub(super) fn unsqueeze<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let mut view = View::of(call, sizes)?;
    let dim = call.dim("dim", view.dims.len() + 1)?;
    let stride = view.dims.get(dim).map_or(1, |(next, stride)| next.size() * stride);
    view.dims.insert(dim, (S::Dim::ONE, stride));
    view.finish::<S>()
}

pub(super) fn selected<S: Sizes>(call: &Call, sizes: &mut S) -> Result<View<S::Dim>> {
    let view = View::of(call, sizes)?;
    let (dim, index) = (call.dim("dim", view.dims.len())?, call.int("index")?);
    let whole = &view.dims[dim].0;
    let Some(place) = layout::wrap(index, whole.size()) else {
        return misfit(format!("the index {index} is outside a dimension of size {}", whole.size()));
    };
    sizes.at_least(whole, index.unsigned_abs() + u64::from(index >= 0));
    Ok(view.select(dim, place))
}

pub(super) fn select<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    selected(call, sizes)?.finish::<S>()
}

pub(super) fn sliced<S: Sizes>(call: &Call, sizes: &mut S) -> Result<View<S::Dim>> {
    let view = View::of(call, sizes)?;
    let (dim, step @ 1..) = (call.dim("dim", view.dims.len())?, call.size("step")?) else {
        return misfit("the step must be positive");
    };
    let whole = &view.dims[dim].0;
    let size = whole.size() as i64;
    let (start, end) = (call.int_or("start", 0)?, call.int_or("end", i64::MAX)?);
    let place = |bound: i64| if bound < 0 { bound + size } else { bound }.clamp(0, size) as u64;
    let length = place(end).saturating_sub(place(start)).div_ceil(step);
    // FX writes the greatest integer for a slice that runs to the end.
    let is_endless = end >= i64::from(i32::MAX).max(size + 1);
    let part = match (step, start, end) {
        (1, 0.., _) if length > 0 && (is_endless || end < 0) => {
            sizes.sum(from_ref(whole), end.min(0) - start)
        }
        (1, 0.., 0..) if length > 0 && end <= size => {
            let part = sizes.open(length);
            let end = sizes.sum(from_ref(&part), start);
            sizes.at_most(&end, whole);
            sizes.spells("end", &[end]);
            part
        }
        (2.., 0.., _) if is_endless && start.unsigned_abs() < step && whole.size().is_multiple_of(step) => {
            let (steps, step) = (sizes.open(length), sizes.fixed(step));
            sizes.unify(whole, &steps.clone().times(&step));
            steps
        }
        _ => {
            sizes.fix(whole);
            sizes.fixed(length)
        }
    };
    let mut view = view.narrow(dim, place(start), part);
    view.dims[dim].1 = view.dims[dim].1.saturating_mul(step);
    Ok(view)
}

pub(super) fn slice<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    sliced(call, sizes)?.finish::<S>()
}

fn piece_count(count: u64) -> Result<u64> {
    if count > MAX_PIECES { Err(InferError::NoRule) } else { Ok(count) }
}

/// `view` cut along `dim` into pieces of these lengths.
fn pieces<S: Sizes>(view: &View<S::Dim>, dim: usize, lengths: Vec<S::Dim>) -> Result<S::Output> {
    let mut end = 0;
    S::tuple(lengths.into_iter().map(|length| {
        let start = end;
        end += length.size();
        view.clone().narrow(dim, start, length).finish::<S>()
    }))
}

pub(super) fn split<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let view = View::of(call, sizes)?;
    let (dim, length) = (call.dim("dim", view.dims.len())?, call.size("split_size")?);
    let whole = &view.dims[dim].0;
    let size = whole.size();
    if length == 0 && size > 0 {
        return misfit("the pieces must not be empty");
    }
    let count = piece_count(size.div_ceil(length.max(1)).max(1))?;
    let lengths = if count == 1 || size.is_multiple_of(length) {
        let (times, length) = (sizes.fixed(count), sizes.open(length.min(size)));
        sizes.unify(whole, &times.times(&length));
        sizes.spells("split_size", from_ref(&length));
        vec![length; count as usize]
    } else {
        sizes.fix(whole);
        (0..count).map(|index| sizes.fixed(length.min(size - index * length))).collect()
    };
    pieces::<S>(&view, dim, lengths)
}

pub(super) fn split_with_sizes<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let view = View::of(call, sizes)?;
    let (dim, lengths) = (call.dim("dim", view.dims.len())?, call.sizes("split_sizes")?);
    let whole = &view.dims[dim].0;
    if lengths.iter().copied().fold(0, u64::saturating_add) != whole.size() {
        return misfit(format!("the pieces {lengths:?} do not add up to {}", whole.size()));
    }
    piece_count(lengths.len() as u64)?;
    let lengths = sizes.spelled("split_sizes", lengths);
    let total = sizes.sum(&lengths, 0);
    sizes.unify(whole, &total);
    pieces::<S>(&view, dim, lengths)
}

pub(super) fn unbind<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let view = View::of(call, sizes)?;
    let dim = call.dim("dim", view.dims.len())?;
    let whole = &view.dims[dim].0;
    sizes.fix(whole);
    S::tuple((0..piece_count(whole.size())?).map(|index| view.clone().select(dim, index).finish::<S>()))
}

pub(super) fn diagonal(call: &Call) -> Result<Type> {
    let view = View::of(call, &Numbers)?;
    let (rows, columns, shift) =
        (call.dim("dim1", view.dims.len())?, call.dim("dim2", view.dims.len())?, call.int("offset")?);
    if rows == columns {
        return misfit("the two dimensions must differ");
    }
    let shifted = if shift < 0 { rows } else { columns };
    let left = view.dims[shifted].0.saturating_sub(shift.unsigned_abs());
    let mut view = view.narrow(shifted, if left == 0 { 0 } else { shift.unsigned_abs() }, left);
    let (a, b) = (view.dims.remove(rows.max(columns)), view.dims.remove(rows.min(columns)));
    view.dims.push((a.0.min(b.0), a.1 + b.1));
    view.finish::<Numbers>()
}

pub(super) fn unfold(call: &Call) -> Result<Type> {
    let mut view = View::of(call, &Numbers)?;
    let (dim, window, step) =
        (call.dim("dimension", view.dims.len())?, call.size("size")?, call.size("step")?);
    let (size, stride) = view.dims[dim];
    let Some(steps) = size.checked_sub(window).and_then(|room| room.checked_div(step)) else {
        return misfit(format!("windows of {window} at steps of {step} do not fit in {size}"));
    };
    view.dims[dim] = (steps + 1, stride.saturating_mul(step));
    view.dims.push((window, stride));
    view.finish::<Numbers>()
}

fn measure(count: u64) -> Result<Type> {
    Ok(Type::Constant(Arg::Scalar(Scalar::Int(count as i64))))
}

pub(super) fn size_of(call: &Call) -> Result<Type> {
    let shape = call.input()?.shape();
    measure(shape[call.dim("dim", shape.len())?])
}

pub(super) fn stride_of(call: &Call) -> Result<Type> {
    let strides = call.input()?.strides();
    measure(strides[call.dim("dim", strides.len())?])
}

pub(super) fn count_of(call: &Call) -> Result<Type> {
    measure(call.input()?.element_count())
}
