//! Pooling.

use recanon_ir::Scalar;
use recanon_ir::operator::Pooling;

use super::lowering::{Result, unsupported};
use super::site::{Made, Site};
use crate::body::{Bounds, Host};
use crate::builder::Builder;
use crate::combiner::{Combiner, lowest};
use crate::extent::Extent;
use crate::id::Id;
use crate::index::{Index, flatten, gcd, unflatten};
use crate::layout::{Layout, signed};
use crate::scalar::Binary::{Greater, Minus, Or, Over, Plus, Times, Unequal};
use crate::scalar::{Primitive, Ty};
use crate::tensor::View;

/// Up to so many elements are added in the order in which eager adds them, so the sum has the same bits.
const MOST_IN_ORDER: i64 = 25;
const LARGEST_MAX_WINDOW: i64 = 256;
const LARGEST_STEP: u64 = 1 << 30;

/// How windows lie along the last dimensions of an image.
struct Windows {
    image: Vec<i64>,
    kernel: Vec<i64>,
    stride: Vec<i64>,
    padding: Vec<i64>,
    dilation: Vec<i64>,
}

impl Windows {
    fn new(site: &Site, image: &[i64]) -> Result<Windows> {
        let count = site.ints("kernel_size")?.len().max(2);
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
        let (mut known, mut product) = (1_i64, None);
        for (dim, start) in self.place(at, &vec![Index::default(); self.image.len()]).into_iter().enumerate()
        {
            let margin = if counts_padding { self.padding[dim] } else { 0 };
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
    Given(i64),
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

fn each_within(window: &[i64]) -> impl Iterator<Item = Vec<Index>> {
    let order = Vec::from_iter(0..window.len());
    (0..window.iter().product()).map(move |place: i64| unflatten(&place.into(), window, &order))
}

/// For each element of the result, the sum over a window of `term(at, within)`.
fn window_sum(
    site: &mut Site,
    window: Vec<i64>,
    term: impl Fn(&mut Builder, &[Index], &[Index]) -> Id,
) -> Result<View> {
    let (ty, layout) = (Ty::of(site.dtype()), site.result(0));
    let (rank, count) =
        (layout.shape.len(), window.iter().fold(1_i64, |count, &size| count.saturating_mul(size)));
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
        .map(|stride| 2 * stride)
        .chain(window.iter().map(|_| 2 * layout.strides[rank - 1] - 1));
    let both = Layout { shape: [&layout.shape[..], &window].concat(), strides: strides.collect(), offset: 0 };
    let extent = Extent { folded: (0..both.shape.len()).map(|dim| dim >= rank).collect(), layout: both };
    let sums = site.fold(Combiner::Sum, &extent, |b, at| term(b, &at[..rank], &at[rank..]));
    Ok(View { layout, ..sums })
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
    let overlaps =
        windows.kernel.iter().zip(&windows.stride).map(|(kernel, stride)| (kernel + stride - 1) / stride);
    let sums = window_sum(site, overlaps.collect(), |b, at, back| {
        let (mut covering, mut covers) = (Vec::new(), b.truth(true));
        for (dim, index) in windows.spatial(at).iter().enumerate() {
            let (padded, stride) = (index.clone().offset(windows.padding[dim]), windows.stride[dim]);
            covering.push(padded.divided(stride).plus(&back[dim], -1));
            let reaches = b.within(&padded.modulo(stride).plus(&back[dim], stride), windows.kernel[dim]);
            covers = b.and(covers, reaches);
        }
        let zero = b.constant(Ty::of(shares.dtype), Scalar::Int(0));
        b.when(covers, |b| sample(b, &shares, at, &covering, Scalar::Int(0)).0, zero)
    })?;
    site.define(|b, at| {
        let sum = sums.read(b, at);
        common.map_or(sum, |divisor| b.with_number(Times, sum, divisor.as_f64().recip()))
    })
}

pub(super) fn adaptive_average(site: &mut Site) -> Made {
    let (input, shape) = (site.input()?, site.result(0).shape);
    let sizes = [2, 1].map(|back| (input.shape()[shape.len() - back], shape[shape.len() - back].max(1)));
    // The start and the length of a window along each dimension.
    let spans = |at: &[Index]| {
        [0, 1].map(|dim| {
            let (index, (from, to)) = (&at[at.len() - 2 + dim], sizes[dim]);
            let start = index.times(from).divided(to);
            (index.times(from).offset(from + to - 1).divided(to).plus(&start, -1), start)
        })
    };
    let longest = sizes.map(|(from, to)| (from + 2 * to - 1 - gcd(from, to)) / to);
    let sums = window_sum(site, longest.into(), |b, at, within| {
        let spans = spans(at);
        let [rows, columns] =
            [0, 1].map(|dim| b.not_negative(spans[dim].0.clone().plus(&within[dim], -1).offset(-1)));
        let place = [0, 1].map(|dim| spans[dim].1.clone().plus(&within[dim], 1));
        let (is_inside, zero) = (b.and(rows, columns), b.constant(Ty::of(input.dtype), Scalar::Int(0)));
        b.when(is_inside, |b| sample(b, &input, at, &place, Scalar::Int(0)).0, zero)
    })?;
    site.define(|b, at| {
        let [height, width] = spans(at).map(|(length, _)| b.position(length));
        let (sum, area) = (sums.read(b, at), b.binary(Times, height, width));
        divide(b, sum, area)
    })
}

pub(super) fn maximum(site: &mut Site) -> Made {
    let input = site.input()?;
    let (windows, gives_offsets) = (Windows::new(site, input.shape())?, site.is(Pooling::MaxPoolWithOffsets));
    if windows.kernel.iter().fold(1_i64, |count, &size| count.saturating_mul(size)) > LARGEST_MAX_WINDOW {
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
        let (offset, reach) = (offsets.read(b, at), 1 << (8 * offsets.dtype.size()).min(29));
        let offset = b.cast(offset, Ty::I64);
        let raised = b.with_number(Plus, offset, reach as f64);
        let (mut rest, mut within) = (b.index(raised, 2 * reach, Bounds::Clamped).offset(-reach), Vec::new());
        for &size in windows.kernel[1..].iter().rev() {
            within.insert(0, rest.modulo(size));
            rest = rest.divided(size);
        }
        within.insert(0, rest);
        b.position(flatten(&windows.place(at, &within), &windows.image))
    })
}
