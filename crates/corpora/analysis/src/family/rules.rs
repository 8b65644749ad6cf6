//! How each operator's dimensions follow from those of its arguments. `None` means that there is no rule.

use recanon_ir::{Arg, OpClass};

use super::solver::{Call, Shape};
use super::symbols::Dim;

impl Call<'_> {
    pub(super) fn by_rule(&mut self) -> Option<Vec<Shape>> {
        let shape = match self.node.op.short_name() {
            _ if self.node.op.class() == OpClass::GetItem => {
                let results = self.solution.shapes(self.node.args.first()?.as_value()?);
                let index = self.node.args.get(1)?.as_int()?.checked_rem_euclid(results.len() as i64)?;
                results[index as usize].clone()
            }
            "split" => return self.split(),
            "split_with_sizes" => return self.split_with_sizes(),
            "view" if self.node.op.name() == "aten.view.dtype" => self.input()?,
            "view" | "_unsafe_view" => self.reshape("size")?,
            "reshape" => self.reshape("shape")?,
            "expand" => self.expand()?,
            "permute" | "transpose" | "t" => self.permute()?,
            "squeeze" | "unsqueeze" => self.with_ones(self.input()?)?,
            "slice" => self.slice()?,
            "select" | "unbind" => self.select()?,
            "slice_scatter" | "select_scatter" => {
                let is_slice = self.node.op.short_name() == "slice_scatter";
                let part = if is_slice { self.slice()? } else { self.select()? };
                self.unify_all(&part, &self.shape("src")?);
                self.input()?
            }
            "cat" => self.cat()?,
            "constant_pad_nd" => self.pad()?,
            "repeat" => self.repeat()?,
            "full" | "empty" | "inductor_random" | "inductor_randint" => self.factory("size"),
            "iota" => self.factory("length"),
            "embedding" => [self.shape("indices")?, self.input()?.get(1..)?.to_vec()].concat(),
            "gather" => self.gather()?,
            "scatter" | "scatter_add" | "scatter_reduce" => self.scatter()?,
            "index_select" => {
                let mut shape = self.input()?;
                let axis = self.axis("dim", shape.len())?;
                shape[axis] = self.shape("index")?.concat();
                shape
            }
            "index" | "_unsafe_index" | "_unsafe_masked_index" => self.indexed()?,
            "index_put" | "index_put_" | "_unsafe_index_put" | "_unsafe_masked_index_put_accumulate" => {
                let part = self.indexed()?;
                self.broadcast([part, self.shape("values")?]);
                self.input()?
            }
            "mm" | "bmm" => self.product("self")?,
            "addmm" => {
                let product = self.product("mat1")?;
                self.broadcast([product, self.input()?])
            }
            "convolution" => self.convolution()?,
            name if name.contains("_pool") => self.pool()?,
            "topk" => self.top()?,
            "alias"
            | "detach"
            | "device_put"
            | "clone"
            | "_to_copy"
            | "convert_element_type"
            | "full_like"
            | "lift_fresh_copy"
            | "flip"
            | "rev"
            | "tril"
            | "triu"
            | "cumsum"
            | "cumprod"
            | "sort"
            | "_softmax"
            | "_log_softmax" => self.input()?,
            "copy" | "copy_" | "masked_fill" | "where" | "__lshift__" | "__rshift__" => self.pointwise(),
            "prepare_softmax_online" => self.reduce()?,
            _ if self.node.op.class() == OpClass::Reduction => self.reduce()?,
            _ if self.node.op.class() == OpClass::Pointwise => self.pointwise(),
            _ => return None,
        };
        Some(vec![shape; self.results.len()])
    }

    fn pointwise(&mut self) -> Shape {
        let shapes: Vec<Shape> = self.node.all_args().filter_map(|arg| self.shape_of(arg)).collect();
        self.broadcast(shapes)
    }

    fn reduce(&mut self) -> Option<Shape> {
        let shape = self.input()?;
        let axes = self.axes("dim", shape.len()).unwrap_or_default();
        let keeps = self.results[0].len() == shape.len();
        let kept = shape.into_iter().enumerate().filter_map(|(axis, dim)| {
            if axes.is_empty() || axes.contains(&axis) { keeps.then(Dim::new) } else { Some(dim) }
        });
        Some(kept.collect())
    }

    fn factory(&mut self, slot: &'static str) -> Shape {
        let shape: Shape = self.results[0].iter().map(|&size| self.open(size)).collect();
        self.spells(slot, &shape);
        shape
    }

    fn top(&mut self) -> Option<Shape> {
        let mut shape = self.input()?;
        let axis = self.axis("dim", shape.len())?;
        let count = self.open(self.results[0][axis]);
        self.at_most(&count, &shape[axis]);
        self.spells("k", std::slice::from_ref(&count));
        shape[axis] = count;
        Some(shape)
    }

    fn cat(&mut self) -> Option<Shape> {
        let Arg::List(items) = self.node.slot(0)? else { return None };
        let mut parts: Vec<Shape> = items.iter().map(|item| self.shape_of(item)).collect::<Option<_>>()?;
        // An empty vector fits anything.
        parts.retain(|part| !matches!(&part[..], [only] if self.size(only) == 0));
        let axis = self.axis("dim", parts.first()?.len())?;
        let lengths: Shape = parts.iter_mut().map(|part| part.remove(axis)).collect();
        let mut shape = self.broadcast(parts);
        shape.insert(axis, self.sum(&lengths, 0));
        Some(shape)
    }

    fn pad(&mut self) -> Option<Shape> {
        let mut shape = self.input()?;
        for (dim, &[before, after]) in shape.iter_mut().rev().zip(self.ints("pad")?.as_chunks().0) {
            self.at_least(dim, before.min(0).saturating_add(after.min(0)).unsigned_abs());
            *dim = self.sum(std::slice::from_ref(dim), before.saturating_add(after));
        }
        Some(shape)
    }

    fn repeat(&mut self) -> Option<Shape> {
        let times = self.ints("repeats")?.into_iter().map(|times| self.open(times.unsigned_abs()));
        let mut shape: Shape = times.collect();
        self.spells("repeats", &shape);
        shape.iter_mut().rev().zip(self.input()?.into_iter().rev()).for_each(|(dim, own)| dim.extend(own));
        Some(shape)
    }

    /// An index runs along the dimensions of `other`, or along the start of them.
    fn index_within(&mut self, other: &Shape, skipped: Option<usize>) -> Option<Shape> {
        let index = self.shape("index")?;
        for (_, (own, other)) in
            index.iter().zip(other).enumerate().filter(|(axis, _)| Some(*axis) != skipped)
        {
            if self.size(own) == self.size(other) { self.unify(own, other) } else { self.at_most(own, other) }
        }
        Some(index)
    }

    fn gather(&mut self) -> Option<Shape> {
        let input = self.input()?;
        self.index_within(&input, self.axis("dim", input.len()))
    }

    fn scatter(&mut self) -> Option<Shape> {
        self.gather()?;
        if let Some(source) = self.shape("src") {
            self.index_within(&source, None)?;
        }
        self.input()
    }

    /// The shape that advanced indexing gives.
    fn indexed(&mut self) -> Option<Shape> {
        let Arg::List(indices) = self.node.named_slot("indices")? else { return None };
        if indices.iter().any(|index| self.types.tensor(index).is_some_and(|mask| mask.dtype().size() == 1)) {
            return None;
        }
        let axes: Vec<usize> = (0..indices.len()).filter(|&axis| indices[axis] != Arg::None).collect();
        let shapes: Vec<Shape> = indices.iter().filter_map(|index| self.shape_of(index)).collect();
        let kept = self.input()?.into_iter().enumerate().filter(|(axis, _)| !axes.contains(axis));
        let mut shape: Shape = kept.map(|(_, dim)| dim).collect();
        let place = if axes.last()? - axes[0] + 1 == axes.len() { axes[0] } else { 0 };
        shape.splice(place..place, self.broadcast(shapes));
        Some(self.broadcast([shape].into_iter().chain(self.shape("mask"))))
    }

    fn product(&mut self, left: &str) -> Option<Shape> {
        let (mut shape, mut right) = (self.shape(left)?, self.shape("mat2")?);
        let (inner, columns) = (shape.pop()?, right.pop()?);
        self.unify(&inner, &right.pop()?);
        self.unify_all(&shape, &right);
        shape.push(columns);
        Some(shape)
    }

    fn convolution(&mut self) -> Option<Shape> {
        let (input, weight) = (self.shape("input")?, self.shape("weight")?);
        let ([batch, channels, image @ ..], [filters, group_channels, window @ ..]) =
            (&input[..], &weight[..])
        else {
            return None;
        };
        let groups = self.open(self.int("groups")?.unsigned_abs());
        let all_filters = [groups.clone(), self.open(self.size(filters).checked_div(self.size(&groups))?)];
        self.spells("groups", std::slice::from_ref(&groups));
        self.unify(filters, &all_filters.concat());
        self.unify(channels, &[groups, group_channels.clone()].concat());
        self.unify_all(&self.shape("bias").unwrap_or_default(), &weight);
        self.fix(&[image, window].concat().concat());
        Some(self.then_fixed(vec![batch.clone(), filters.clone()]))
    }

    /// The windows tie the image to its size; batches and channels pass through.
    fn pool(&mut self) -> Option<Shape> {
        let sides = self.ints("kernel_size").map_or(2, |kernel| kernel.len().max(2));
        let mut leading = Vec::new();
        for mut shape in self.node.all_args().filter_map(|arg| self.shape_of(arg)).collect::<Vec<_>>() {
            self.fix(&shape.split_off(shape.len().checked_sub(sides)?).concat());
            leading.push(shape);
        }
        let leading = self.broadcast(leading);
        Some(self.then_fixed(leading))
    }

    /// `leading`, and then the rest of the result's dimensions as they are.
    fn then_fixed(&mut self, mut leading: Shape) -> Shape {
        let rest = self.results[0].iter().skip(leading.len());
        leading.extend(rest.map(|&size| self.fixed(size)));
        leading
    }
}
