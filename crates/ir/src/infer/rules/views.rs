use crate::infer::{Call, InferError, Result, Type, layout, misfit};
use crate::{Arg, DType, Scalar, TensorSpec};

/// The most results that one call may have.
const MAX_PIECES: u64 = 1 << 16;

/// A layout that is being changed: each dimension's size and stride, and the offset.
#[derive(Clone)]
pub(super) struct View {
    dtype: DType,
    pub(super) dims: Vec<(u64, u64)>,
    offset: u64,
}

impl View {
    fn of(call: &Call) -> Result<View> {
        let input = call.input()?;
        let dims = input.shape().iter().copied().zip(input.strides().iter().copied()).collect();
        Ok(View { dtype: input.dtype(), dims, offset: input.offset() })
    }

    fn narrow(mut self, dim: usize, start: u64, length: u64) -> View {
        self.offset = self.offset.saturating_add(start.saturating_mul(self.dims[dim].1));
        self.dims[dim].0 = length;
        self
    }

    fn select(self, dim: usize, index: u64) -> View {
        let mut view = self.narrow(dim, index, 1);
        view.dims.remove(dim);
        view
    }

    fn finish(self) -> Result {
        // A huge step over one element is legal, and means nothing.
        let tame = |(size, stride): (u64, u64)| (size, if size <= 1 { stride.min(1 << 32) } else { stride });
        let (shape, strides) = self.dims.into_iter().map(tame).unzip();
        Ok(Type::Tensor(TensorSpec::strided(self.dtype, shape, strides, self.offset)?))
    }
}

pub(crate) fn same(call: &Call) -> Result {
    View::of(call)?.finish()
}

fn reshaped(call: &Call, slot: &str, may_copy: bool) -> Result {
    let (input, wanted) = (call.input()?, call.ints(slot)?);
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
        Some(strides) => View { dims: shape.into_iter().zip(strides).collect(), ..View::of(call)? }.finish(),
        None if may_copy => layout::contiguous(input.dtype(), shape),
        None => misfit(format!(
            "a tensor of shape {:?} and strides {:?} has no view of shape {shape:?}",
            input.shape(),
            input.strides()
        )),
    }
}

pub(crate) fn view(call: &Call) -> Result {
    reshaped(call, "size", false)
}

pub(crate) fn reshape(call: &Call) -> Result {
    reshaped(call, "shape", true)
}

/// The same bytes as elements of `dtype`, which changes the last dimension if the sizes differ.
fn reinterpreted(mut view: View, dtype: DType) -> Result<View> {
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

pub(crate) fn view_dtype(call: &Call) -> Result {
    let view = View::of(call)?;
    let dtype = call.dtype_or(view.dtype);
    reinterpreted(view, dtype)?.finish()
}

pub(crate) fn as_real(call: &Call) -> Result {
    let mut view = View::of(call)?;
    let (complex, part) = (view.dtype, view.dtype.real_part());
    view.dims.push((1, 1));
    if complex == part { misfit("it needs a complex tensor") } else { reinterpreted(view, part)?.finish() }
}

pub(crate) fn as_complex(call: &Call) -> Result {
    let view = View::of(call)?;
    let dtype = match (view.dtype, view.dims.last()) {
        (DType::F16, Some((2, _))) => DType::C32,
        (DType::BF16, Some((2, _))) => DType::BC32,
        (DType::F32, Some((2, _))) => DType::C64,
        (DType::F64, Some((2, _))) => DType::C128,
        _ => return misfit("it needs pairs of floats"),
    };
    let mut view = reinterpreted(view, dtype)?;
    view.dims.pop();
    view.finish()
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

pub(crate) fn as_strided(call: &Call) -> Result {
    strided(call).map(Type::Tensor)
}

pub(crate) fn expand(call: &Call) -> Result {
    let (input, wanted) = (call.input()?, call.ints("size")?);
    let own = input.shape().iter().rev().copied().map(Some).chain(std::iter::repeat(None));
    let sizes =
        wanted.iter().rev().zip(own).map(|(&size, own)| if size == -1 { own } else { size.try_into().ok() });
    let Some(mut shape) = sizes.collect::<Option<Vec<u64>>>() else {
        return misfit(format!("{wanted:?} is not a shape to expand to"));
    };
    shape.reverse();
    layout::stretch(input.shape(), &shape)?;
    let strides = layout::stretched_strides(input, &shape);
    View { dims: shape.into_iter().zip(strides).collect(), ..View::of(call)? }.finish()
}

pub(crate) fn permute(call: &Call) -> Result {
    let view = View::of(call)?;
    let order = call.dims("dims", view.dims.len())?;
    if order.len() != view.dims.len() {
        return misfit(format!("it orders {} dimensions of {}", order.len(), view.dims.len()));
    }
    View { dims: order.iter().map(|&dim| view.dims[dim]).collect(), ..view }.finish()
}

pub(crate) fn transpose(call: &Call) -> Result {
    let mut view = View::of(call)?;
    let rank = view.dims.len();
    let (a, b) = (call.dim("dim0", rank.max(1))?, call.dim("dim1", rank.max(1))?);
    if a != b {
        view.dims.swap(a, b);
    }
    view.finish()
}

pub(crate) fn transpose_matrix(call: &Call) -> Result {
    let mut view = View::of(call)?;
    view.dims.reverse();
    if view.dims.len() > 2 { misfit("it needs at most 2 dimensions") } else { view.finish() }
}

pub(crate) fn squeeze(call: &Call) -> Result {
    let view = View::of(call)?;
    let chosen =
        if call.has("dim") { call.dims("dim", view.dims.len())? } else { (0..view.dims.len()).collect() };
    let kept = view.dims.iter().enumerate().filter(|(dim, (size, _))| *size != 1 || !chosen.contains(dim));
    View { dims: kept.map(|(_, dim)| *dim).collect(), ..view }.finish()
}

pub(crate) fn unsqueeze(call: &Call) -> Result {
    let mut view = View::of(call)?;
    let dim = call.dim("dim", view.dims.len() + 1)?;
    view.dims.insert(dim, (1, view.dims.get(dim).map_or(1, |(size, stride)| size * stride)));
    view.finish()
}

pub(super) fn selected(call: &Call) -> Result<View> {
    let view = View::of(call)?;
    let (dim, index) = (call.dim("dim", view.dims.len())?, call.int("index")?);
    match layout::wrap(index, view.dims[dim].0) {
        Some(index) => Ok(view.select(dim, index)),
        None => misfit(format!("the index {index} is outside a dimension of size {}", view.dims[dim].0)),
    }
}

pub(crate) fn select(call: &Call) -> Result {
    selected(call)?.finish()
}

pub(super) fn sliced(call: &Call) -> Result<View> {
    let view = View::of(call)?;
    let (dim, step @ 1..) = (call.dim("dim", view.dims.len())?, call.size("step")?) else {
        return misfit("the step must be positive");
    };
    let size = view.dims[dim].0 as i64;
    let bound = |bound: i64| if bound < 0 { bound + size } else { bound }.clamp(0, size) as u64;
    let (start, end) = (bound(call.int_or("start", 0)?), bound(call.int_or("end", size)?));
    let mut view = view.narrow(dim, start, end.saturating_sub(start).div_ceil(step));
    view.dims[dim].1 = view.dims[dim].1.saturating_mul(step);
    Ok(view)
}

pub(crate) fn slice(call: &Call) -> Result {
    sliced(call)?.finish()
}

fn pieces(count: u64, piece: impl FnMut(u64) -> View) -> Result {
    if count > MAX_PIECES {
        return Err(InferError::NoRule);
    }
    (0..count).map(piece).map(View::finish).collect::<Result<_>>().map(Type::Tuple)
}

pub(crate) fn split(call: &Call) -> Result {
    let view = View::of(call)?;
    let (dim, length) = (call.dim("dim", view.dims.len())?, call.size("split_size")?);
    let size = view.dims[dim].0;
    if length == 0 && size > 0 {
        return misfit("the pieces must not be empty");
    }
    pieces(size.div_ceil(length.max(1)).max(1), |index| {
        view.clone().narrow(dim, index * length, length.min(size - index * length))
    })
}

pub(crate) fn split_with_sizes(call: &Call) -> Result {
    let view = View::of(call)?;
    let (dim, lengths) = (call.dim("dim", view.dims.len())?, call.sizes("split_sizes")?);
    if lengths.iter().copied().fold(0, u64::saturating_add) != view.dims[dim].0 {
        return misfit(format!("the pieces {lengths:?} do not add up to {}", view.dims[dim].0));
    }
    let mut end = 0;
    pieces(lengths.len() as u64, |index| {
        let length = lengths[index as usize];
        end += length;
        view.clone().narrow(dim, end - length, length)
    })
}

pub(crate) fn unbind(call: &Call) -> Result {
    let view = View::of(call)?;
    let dim = call.dim("dim", view.dims.len())?;
    pieces(view.dims[dim].0, |index| view.clone().select(dim, index))
}

pub(crate) fn diagonal(call: &Call) -> Result {
    let view = View::of(call)?;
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
    view.finish()
}

pub(crate) fn unfold(call: &Call) -> Result {
    let mut view = View::of(call)?;
    let (dim, window, step) =
        (call.dim("dimension", view.dims.len())?, call.size("size")?, call.size("step")?);
    let (size, stride) = view.dims[dim];
    let Some(steps) = size.checked_sub(window).and_then(|room| room.checked_div(step)) else {
        return misfit(format!("windows of {window} at steps of {step} do not fit in {size}"));
    };
    view.dims[dim] = (steps + 1, stride.saturating_mul(step));
    view.dims.push((window, stride));
    view.finish()
}

fn measure(count: u64) -> Result {
    Ok(Type::Constant(Arg::Scalar(Scalar::Int(count as i64))))
}

pub(crate) fn size_of(call: &Call) -> Result {
    let shape = call.input()?.shape();
    measure(shape[call.dim("dim", shape.len())?])
}

pub(crate) fn stride_of(call: &Call) -> Result {
    let strides = call.input()?.strides();
    measure(strides[call.dim("dim", strides.len())?])
}

pub(crate) fn count_of(call: &Call) -> Result {
    measure(call.input()?.element_count())
}
