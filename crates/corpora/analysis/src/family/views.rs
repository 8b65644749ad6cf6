//! The rules of operators that show their argument in another shape.

use super::solver::{Call, Shape};
use super::symbols::Dim;

impl Call<'_> {
    /// Runs of dimensions with the same number of elements are merged and split among themselves.
    pub(super) fn reshape(&mut self, slot: &'static str) -> Option<Shape> {
        let old = self.input().filter(|_| !self.results[0].contains(&0))?;
        let new: Shape = self.results[0].iter().map(|&size| self.open(size)).collect();
        let (mut olds, mut run, mut new_run) = (old.into_iter(), Dim::new(), Dim::new());
        for dim in &new {
            new_run.extend(dim);
            while self.size(&run) < self.size(&new_run) {
                run.extend(olds.next()?);
            }
            if self.size(&run) == self.size(&new_run) {
                self.unify(&std::mem::take(&mut run), &std::mem::take(&mut new_run));
            }
        }
        self.spells(slot, &new);
        Some(new)
    }

    pub(super) fn expand(&mut self) -> Option<Shape> {
        let wanted = self.results[0].iter().map(|&size| self.open(size)).collect();
        let shape = self.broadcast([wanted, self.input()?]);
        self.spells("size", &shape);
        Some(shape)
    }

    pub(super) fn permute(&mut self) -> Option<Shape> {
        let mut shape = self.input()?;
        let rank = shape.len();
        match self.node.op.short_name() {
            "t" => shape.reverse(),
            "transpose" => shape.swap(self.axis("dim0", rank)?, self.axis("dim1", rank)?),
            _ => shape = self.axes("dims", rank)?.into_iter().map(|axis| shape[axis].clone()).collect(),
        }
        Some(shape)
    }

    /// `shape` with its dimensions of size 1 where the result has them.
    pub(super) fn with_ones(&mut self, shape: Shape) -> Option<Shape> {
        if self.node.op.short_name() == "squeeze" {
            // What is not squeezed out now must not be at another size.
            for axis in self.axes("dim", shape.len()).unwrap_or_else(|| (0..shape.len()).collect()) {
                self.at_least(&shape[axis], self.size(&shape[axis]).min(2));
            }
        }
        let mut others = shape.into_iter().filter(|dim| !dim.is_empty());
        self.results[0].iter().map(|&size| if size == 1 { Some(Dim::new()) } else { others.next() }).collect()
    }

    pub(super) fn select(&mut self) -> Option<Shape> {
        let mut shape = self.input()?;
        let dim = shape.remove(self.axis("dim", shape.len())?);
        match self.int("index") {
            Some(index) => self.at_least(&dim, index.unsigned_abs() + u64::from(index >= 0)),
            None => self.fix(&dim),
        }
        Some(shape)
    }

    pub(super) fn slice(&mut self) -> Option<Shape> {
        let mut shape = self.input()?;
        let axis = self.axis("dim", shape.len())?;
        let (whole, step) = (shape[axis].clone(), self.int("step")?.unsigned_abs());
        let size = self.size(&whole) as i64;
        let (start, end) = (self.int("start").unwrap_or(0), self.int("end").unwrap_or(i64::MAX));
        let place = |bound: i64| if bound < 0 { bound + size } else { bound }.clamp(0, size);
        let length = (place(end) - place(start)).max(0).unsigned_abs().div_ceil(step);
        // FX writes the greatest integer for a slice that runs to the end.
        let is_endless = end >= i64::from(i32::MAX).max(size + 1);
        shape[axis] = match (step, start, end) {
            (1, 0.., _) if length > 0 && (is_endless || end < 0) => self.sum(&[whole], end.min(0) - start),
            (1, 0.., 0..) if length > 0 && end <= size => {
                let part = self.open(length);
                let end = self.sum(std::slice::from_ref(&part), start);
                self.at_most(&end, &whole);
                self.spells("end", &[end]);
                part
            }
            (2.., 0.., _)
                if is_endless && start.unsigned_abs() < step && self.size(&whole).is_multiple_of(step) =>
            {
                let steps = [self.open(length), self.fixed(step)];
                self.unify(&whole, &steps.concat());
                steps[0].clone()
            }
            _ => {
                self.fix(&whole);
                self.fixed(length)
            }
        };
        Some(shape)
    }

    pub(super) fn split(&mut self) -> Option<Vec<Shape>> {
        let mut shape = self.input()?;
        let axis = self.axis("dim", shape.len())?;
        let lengths: Vec<u64> = self.results.iter().map(|result| result[axis]).collect();
        if lengths.iter().any(|&length| length != lengths[0]) {
            self.fix(&shape[axis]);
            let lengths = lengths.into_iter().map(|length| self.fixed(length)).collect();
            return Some(pieces(&shape, axis, lengths));
        }
        let (count, length) = (self.fixed(lengths.len() as u64), self.open(lengths[0]));
        self.unify(&shape[axis], &[count, length.clone()].concat());
        self.spells("split_size", std::slice::from_ref(&length));
        shape[axis] = length;
        Some(vec![shape; lengths.len()])
    }

    pub(super) fn split_with_sizes(&mut self) -> Option<Vec<Shape>> {
        let shape = self.input()?;
        let axis = self.axis("dim", shape.len())?;
        let lengths: Shape = self.results.clone().iter().map(|result| self.open(result[axis])).collect();
        let total = self.sum(&lengths, 0);
        self.unify(&shape[axis], &total);
        self.spells("split_sizes", &lengths);
        Some(pieces(&shape, axis, lengths))
    }
}

fn pieces(shape: &[Dim], axis: usize, lengths: Vec<Dim>) -> Vec<Shape> {
    lengths.into_iter().map(|length| [&shape[..axis], &[length], &shape[axis + 1..]].concat()).collect()
}
