//! Pooling.

use recanon_ir::Scalar;
use recanon_ir::operator::Pooling;
use recanon_tape::{Size, gcd};

use super::indexing;
use super::lowering::{Result, unsupported};
use super::site::{Made, Site};
use crate::body::{Bounds, Element, Host};
use crate::builder::Builder;
use crate::combiner::{Combiner, lowest};
use crate::extent::Extent;
use crate::id::Id;
use crate::index::{Index, flatten, unflatten};
use crate::layout::{Layout, signed};
use crate::scalar::Binary::{Equal, Greater, Minus, Or, Over, Plus, Times, Unequal};
use crate::scalar::{Primitive, Ty};
use crate::tensor::View;

/// Up to so many elements are added in the order in which eager adds them, so the sum has the same bits.
const MOST_IN_ORDER: i64 = 25;
const LARGEST_MAX_WINDOW: i64 = 256;
const LARGEST_STEP: u64 = 1 << 30;

/// How windows lie along the last dimensions of an image.
struct Windows {
    image: Vec<Size>,
    kernel: Vec<Size>,
    stride: Vec<Size>,
    padding: Vec<Size>,
    dilation: Vec<Size>,
}

impl Windows {
    fn new(site: &Site, image: &[Size]) -> Result<Windows> {
        let count = site.sides();
        let kernel = site.per_dimension("kernel_size", count, &[])?;
        let (stride, padding) =
            (site.per_dimension("stride", count, &kernel)?, site.per_dimension("padding", count, &[0])?);
        let all = [kernel, stride, padding, site.per_dimension("dilation", count, &[1])?];
        if image.len() < count || all[0].contains(&0) || all.iter().flatten().any(|&it| it > LARGEST_STEP) {
            return unsupported("this window");
        }
        let [kernel, stride, padding, dilation] = all.map(|sizes| signed(&sizes));
        Ok(Windows { image: image[image.len() - count..].to_vec(), kernel, stride, padding, dilation })
    }

    fn spatial<'a>(&self, at: &'a [Index]) -> &'a [Index] {
        &at[at.len() - self.image.len()..]
    }

    /// The place in the image of the element `within` the window at `at`.
    fn place(&self, at: &[Index], within: &[Index]) -> Vec<Index> {
        let place = |(dim, at): (usize, &Index)| {
            at.times(self.stride[dim]).plus(&within[dim], self.dilation[dim]).offset(-self.padding[dim])
        };
        self.spatial(at).iter().enumerate().map(place).collect()
    }

    /// What the sum of the window at `at` is divided by.
    fn divisor(&self, b: &mut Builder, at: &[Index], rule: Divisor) -> Id {
        let counts_padding = match rule {
            Divisor::Given(divisor) => return b.integer(divisor),
            Divisor::Counted { with_padding } => with_padding,
        };
        let (mut known, mut product) = (Size::ONE, None);
        for (dim, start) in self.place(at, &vec![Index::default(); self.image.len()]).into_iter().enumerate()
        {
            let margin = if counts_padding { self.padding[dim] } else { Size::ZERO };
            let (start, size) = (start.offset(margin), self.image[dim] + 2 * margin);
            if start.is_within(size - self.kernel[dim] + 1) {
                known = known.saturating_mul(self.kernel[dim]);
                continue;
            }
            let (end, start) = (b.position(start.clone().offset(self.kernel[dim])), b.position(start));
            let (zero, size) = (b.integer(0), b.integer(size));
            let (start, end) = (
                b.primitive(Primitive::Maximum, &[start, zero]),
                b.primitive(Primitive::Minimum, &[end, size]),
            );
            let length = b.binary(Minus, end, start);
            product = Some(product.map_or(length, |product| b.binary(Times, product, length)));
        }
        let known = b.integer(known);
        product.map_or(known, |product| b.binary(Times, product, known))
    }
}

#[derive(Clone, Copy)]
enum Divisor {
    Given(Size),
    Counted { with_padding: bool },
}

impl Divisor {
    fn new(site: &Site) -> Result<Divisor> {
        Ok(match site.has("divisor_override") {
            true => Divisor::Given(site.int("divisor_override")?),
            false => Divisor::Counted { with_padding: site.flag("count_include_pad") },
        })
    }
}

fn divide(b: &mut Builder, value: Id, divisor: Id) -> Id {
    let ty = b.ty(value);
    let divisor = b.cast(divisor, ty);
    if ty.is_float() {
        b.binary(Over, value, divisor)
    } else {
        b.primitive(Primitive::Quotient, &[value, divisor])
    }
}

/// `image` at `place` in the last dimensions and `at` in the others, or `otherwise` outside it.
fn sample(b: &mut Builder, image: &View, at: &[Index], place: &[Index], otherwise: Scalar) -> (Id, Id) {
    let leading = at.len() - place.len();
    let is_inside = b.all_within(place.iter().zip(image.shape()[leading..].iter().copied()));
    let otherwise = b.constant(Ty::of(image.dtype), otherwise);
    (b.when(is_inside, |b| image.read(b, &[&at[..leading], place].concat()), otherwise), is_inside)
}

fn each_within(window: &[Size]) -> impl Iterator<Item = Vec<Index>> {
    let order = Vec::from_iter(0..window.len());
    (0..window.iter().product::<Size>().fixed()).map(move |place| unflatten(&place.into(), window, &order))
}

/// For each element of the result, the sum over a window of `term(at, within)`.
fn window_sum(
    site: &mut Site,
    window: Vec<Size>,
    term: impl Fn(&mut Builder, &[Index], &[Index]) -> Id,
) -> Result<View> {
    let (ty, layout) = (Ty::of(site.dtype()), site.result(0));
    let (rank, count) =
        (layout.shape.len(), window.iter().fold(Size::ONE, |count, &size| count.saturating_mul(size)));
    if count.saturating_mul(layout.count()) >= 1 << 48 {
        return unsupported("so large a window");
    }
    if count <= MOST_IN_ORDER {
        return Ok(site.lowering.loops.map(ty.dtype(), layout, |b, at| {
            each_within(&window).fold(b.constant(ty, Scalar::Int(0)), |sum, within| {
                let term = term(b, at, &within);
                b.binary(Plus, sum, term)
            })
        }));
    }
    // The window lies in memory where the last dimension does.
    let strides = layout
        .strides
        .iter()
        .map(|stride| stride * 2)
        .chain(window.iter().map(|_| 2 * layout.strides[rank - 1] - 1));
    let both = Layout {
        shape: [&layout.shape[..], &window].concat(),
        strides: strides.collect(),
        offset: Size::ZERO,
    };
    let extent = Extent { folded: (0..both.shape.len()).map(|dim| dim >= rank).collect(), layout: both };
    let sums = site.fold(Combiner::Sum, &extent, |b, at| term(b, &at[..rank], &at[rank..]));
    Ok(View { layout, ..sums })
}

/// For each element of the result, the sum of `term(at, window)` over the windows that span it, of which some may not exist.
fn sum_of_covering(
    site: &mut Site,
    windows: &Windows,
    term: impl Fn(&mut Builder, &[Index], &[Index]) -> Id,
) -> Result<View> {
    let spans = Vec::from_iter(
        windows.kernel.iter().zip(&windows.dilation).map(|(kernel, step)| (kernel - 1) * step + 1),
    );
    let overlaps =
        Vec::from_iter(spans.iter().zip(&windows.stride).map(|(span, stride)| (span + stride - 1) / stride));
    let ty = Ty::of(site.dtype());
    window_sum(site, overlaps.clone(), |b, at, within| {
        // From the first window on, as eager adds them.
        let back =
            Vec::from_iter(within.iter().zip(&overlaps).map(|(it, count)| it.times(-1).offset(count - 1)));
        let (mut covering, mut covers) = (Vec::new(), b.truth(true));
        for (dim, index) in windows.spatial(at).iter().enumerate() {
            let (padded, stride) = (index.clone().offset(windows.padding[dim]), windows.stride[dim]);
            covering.push(padded.divided(stride).plus(&back[dim], -1));
            let reaches = b.within(&padded.modulo(stride).plus(&back[dim], stride), spans[dim]);
            covers = b.and(covers, reaches);
        }
        let zero = b.constant(ty, Scalar::Int(0));
        b.when(covers, |b| term(b, at, &covering), zero)
    })
}

pub(super) fn average(site: &mut Site) -> Made {
    let (input, rule) = (site.input()?, Divisor::new(site)?);
    let windows = Windows::new(site, input.shape())?;
    let sums = window_sum(site, windows.kernel.clone(), |b, at, within| {
        sample(b, &input, at, &windows.place(at, within), Scalar::Int(0)).0
    })?;
    site.define(|b, at| {
        let (sum, divisor) = (sums.read(b, at), windows.divisor(b, at, rule));
        divide(b, sum, divisor)
    })
}

pub(super) fn average_backward(site: &mut Site) -> Made {
    let (gradient, rule) = (site.view("grad_output")?, Divisor::new(site)?);
    let windows = Windows::new(site, &site.result(0).shape)?;
    // If all windows have one divisor, their sum is divided once.
    let common = {
        let mut b = Builder::default();
        let divisor = windows.divisor(&mut b, &Index::variables(gradient.shape()), rule);
        b.as_constant(divisor).filter(|_| gradient.dtype.is_float())
    };
    let shares = site.lowering.loops.map(Ty::of(gradient.dtype).dtype(), gradient.layout.dense(), |b, at| {
        let (value, divisor) = (gradient.read(b, at), windows.divisor(b, at, rule));
        if common.is_some() { value } else { divide(b, value, divisor) }
    });
    let sums = sum_of_covering(site, &windows, |b, at, covering| {
        sample(b, &shares, at, covering, Scalar::Int(0)).0
    })?;
    site.define(|b, at| {
        let sum = sums.read(b, at);
        common.map_or(sum, |divisor| b.with_number(Times, sum, 1.0 / divisor.as_f64()))
    })
}

/// Windows that share an image among the elements of another: for each of the last dimensions, the two sizes.
struct Shares(Vec<(Size, Size)>);

impl Shares {
    fn new(sides: usize, image: &[Size], other: &[Size]) -> Shares {
        Shares(
            (1..=sides)
                .rev()
                .map(|back| (image[image.len() - back], other[other.len() - back].max(1)))
                .collect(),
        )
    }

    /// The start and the length of the window of `at` along each dimension.
    fn spans(&self, at: &[Index]) -> Vec<(Index, Index)> {
        let span = |(index, &(from, to)): (&Index, &(Size, Size))| {
            let start = index.times(from).divided(to);
            (start.clone(), index.times(from).offset(from + to - 1).divided(to).plus(&start, -1))
        };
        at[at.len() - self.0.len()..].iter().zip(&self.0).map(span).collect()
    }

    fn mean(&self, b: &mut Builder, sums: &View, at: &[Index]) -> Id {
        let lengths = Vec::from_iter(self.spans(at).into_iter().map(|(_, length)| b.position(length)));
        let size = lengths[1..].iter().fold(lengths[0], |size, &length| b.binary(Times, size, length));
        let sum = sums.read(b, at);
        divide(b, sum, size)
    }

    fn sums(&self, site: &mut Site, image: &View) -> Result<View> {
        let longest = self.0.iter().map(|&(from, to)| (from + 2 * to - 1 - gcd(from, to)) / to);
        window_sum(site, longest.collect(), |b, at, within| {
            let (mut place, mut is_inside) = (Vec::new(), b.truth(true));
            for ((start, length), within) in self.spans(at).into_iter().zip(within) {
                let fits = b.not_negative(length.plus(within, -1).offset(-1));
                is_inside = b.and(is_inside, fits);
                place.push(start.plus(within, 1));
            }
            let zero = b.constant(Ty::of(image.dtype), Scalar::Int(0));
            b.when(is_inside, |b| sample(b, image, at, &place, Scalar::Int(0)).0, zero)
        })
    }
}

pub(super) fn adaptive_average(site: &mut Site) -> Made {
    let input = site.input()?;
    let shares = Shares::new(site.sides(), input.shape(), &site.result(0).shape);
    let sums = shares.sums(site, &input)?;
    site.define(|b, at| shares.mean(b, &sums, at))
}

/// An element is in the window of another exactly if that is in its own window.
pub(super) fn adaptive_average_backward(site: &mut Site) -> Made {
    let (gradient, shape) = (site.view("grad_output")?, site.result(0).shape);
    let leading = |shape: &[Size]| shape.len().checked_sub(site.sides()).map(|count| shape[..count].to_vec());
    if leading(&shape).is_none_or(|own| Some(own) != leading(gradient.shape())) {
        return unsupported("a gradient of other images");
    }
    let forward = Shares::new(site.sides(), &shape, gradient.shape());
    let dtype = Ty::of(gradient.dtype).dtype();
    let divided =
        site.lowering.loops.map(dtype, gradient.layout.dense(), |b, at| forward.mean(b, &gradient, at));
    let sums = Shares::new(site.sides(), gradient.shape(), &shape).sums(site, &divided)?;
    site.define(|b, at| sums.read(b, at))
}

pub(super) fn maximum_backward(site: &mut Site) -> Made {
    let (gradient, indices, layout) = (site.view("grad_output")?, site.view("indices")?, site.result(0));
    let windows = Windows::new(site, &layout.shape)?;
    if indices.shape() != gradient.shape() {
        return unsupported("a tensor of indices of another shape");
    }
    // As in eager, an index outside its own window then counts for nothing.
    if site.is_cuda() && site.sides() == 2 {
        let sums = sum_of_covering(site, &windows, |b, at, covering| {
            let (chosen, own) = (
                sample(b, &indices, at, covering, Scalar::Int(-1)).0,
                flatten(windows.spatial(at), &windows.image),
            );
            let (chosen, own) = (b.cast(chosen, Ty::I64), b.position(own));
            let (is_chosen, share) =
                (b.binary(Equal, chosen, own), sample(b, &gradient, at, covering, Scalar::Int(0)).0);
            let zero = b.number(share, 0.0);
            b.select(is_chosen, share, zero)
        })?;
        return site.define(|b, at| sums.read(b, at));
    }
    let zeros = site.lowering.loops.map(gradient.dtype, Layout::contiguous(&[]), |b, _| b.integer(0));
    let made = indexing::scattered(site, &zeros, gradient.layout.dense(), Some(Combiner::Sum), |b, at| {
        let chosen = indices.read(b, at);
        let chosen = b.index(chosen, windows.image.iter().product(), Bounds::Positive);
        let place = unflatten(&chosen, &windows.image, &Vec::from_iter(0..windows.image.len()));
        Element {
            place: [&at[..at.len() - place.len()], &place].concat(),
            values: vec![gradient.read(b, at), b.truth(true)],
        }
    });
    Ok(vec![made?])
}

pub(super) fn maximum(site: &mut Site) -> Made {
    let input = site.input()?;
    let (windows, gives_offsets) = (Windows::new(site, input.shape())?, site.is(Pooling::MaxPoolWithOffsets));
    if windows.kernel.iter().fold(Size::ONE, |count, &size| count.saturating_mul(size)) > LARGEST_MAX_WINDOW {
        return unsupported(&format!("a window of more than {LARGEST_MAX_WINDOW} elements"));
    }
    // The first of the greatest, or the last NaN.
    let search = |b: &mut Builder, at: &[Index]| {
        let lowest = lowest(Ty::of(input.dtype));
        let (mut best, mut found, mut is_first) =
            (b.constant(Ty::of(input.dtype), lowest), b.integer(0), b.truth(true));
        for within in each_within(&windows.kernel) {
            let place = windows.place(at, &within);
            let (value, is_inside) = sample(b, &input, at, &place, lowest);
            let (is_greater, is_nan, starts) =
                (b.binary(Greater, value, best), b.binary(Unequal, value, value), b.and(is_first, is_inside));
            let wins = b.binary(Or, is_greater, is_nan);
            let (wins, is_outside) = (b.binary(Or, wins, starts), b.not(is_inside));
            let own = b.position(if gives_offsets {
                flatten(&within, &windows.kernel)
            } else {
                flatten(&place, &windows.image)
            });
            (best, found, is_first) =
                (b.select(wins, value, best), b.select(wins, own, found), b.and(is_first, is_outside));
        }
        [best, found]
    };
    Ok([0, 1].map(|which| site.define_result(which, |b, at| search(b, at)[which])).into())
}

pub(super) fn offsets_to_indices(site: &mut Site) -> Made {
    let (offsets, windows) = (site.input()?, Windows::new(site, &site.ints("input_size")?)?);
    site.define(|b, at| {
        // As an index, it is divided by a multiplication.
        let (offset, reach) = (offsets.read(b, at), 1_i64 << (8 * offsets.dtype.size()).min(29));
        let offset = b.cast(offset, Ty::I64);
        let raised = b.with_number(Plus, offset, reach as f64);
        let (mut rest, mut within) =
            (b.index(raised, (2 * reach).into(), Bounds::Clamped).offset(-reach), Vec::new());
        for &size in windows.kernel[1..].iter().rev() {
            within.insert(0, rest.modulo(size));
            rest = rest.divided(size);
        }
        within.insert(0, rest);
        b.position(flatten(&windows.place(at, &within), &windows.image))
    })
}
