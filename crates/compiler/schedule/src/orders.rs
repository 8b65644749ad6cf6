//! Has long reductions and scatters run in the order in which most of their bytes lie, which need not be eager's.

use std::borrow::Cow;
use std::collections::BTreeMap;

use recanon_loops::{Atom, Index, Layout, Loops, Recipe, Reduction, Tensor, TensorId};
use recanon_tape::Size;

use crate::cuts::{Cuts, Role, wanted};
use crate::domain::Domain;
use crate::fuser::Fuser;
use crate::geometry::Machine;
use crate::shape::WARP;

pub(crate) fn by_traffic<'a>(loops: &'a Loops, machine: &Machine) -> Cow<'a, Loops> {
    // Those that could share a nest go the same way.
    let mut alike = BTreeMap::<_, Vec<(TensorId, &Reduction)>>::new();
    for (id, tensor) in loops.tensors.iter().enumerate() {
        if let Recipe::Reduce(it) = &tensor.recipe
            && it.extent.layout.count() > 0
            && it.extent.layout.order().len() > 2
            && machine.splits(&Domain::new(it)) > 1
        {
            alike.entry((&it.extent.layout.shape, &it.extent.folded)).or_default().push((id, it));
        }
    }
    let mut ordered = Cow::Borrowed(loops);
    if alike.is_empty() {
        return ordered;
    }
    let cuts = Cuts::of(loops, &machine.tuning);
    for ((shape, _), members) in &alike {
        let mut b = Fuser::new(&loops.tensors, |id| cuts.roles[id] != Role::Inlined);
        members.iter().for_each(|(_, it)| _ = it.body.apply(&mut b, &Index::variables(shape)));
        let loads =
            Vec::from_iter(b.loads().filter_map(|(id, address)| Some((id, layout_of(address, shape)?))));
        let bytes_along = |layout: &Layout| -> u64 {
            let agreeing = loads.iter().filter(|(_, it)| it.order().last() == layout.order().last());
            agreeing.map(|(id, _)| loops.tensors[*id].dtype.size()).sum()
        };
        let Some((_, best)) = loads.iter().max_by_key(|(_, it)| bytes_along(it)) else { continue };
        for &(id, _) in members.iter().filter(|(_, it)| bytes_along(&it.extent.layout) < bytes_along(best)) {
            if let Recipe::Reduce(it) = &mut ordered.to_mut().tensors[id].recipe {
                it.extent.layout = best.dense();
            }
        }
    }
    ordered
}

/// A scatter that is not returned can lie in any order. It gets the one in which neighbouring updates are read from
/// neighbours and go to neighbours, whatever the indices are.
pub(crate) fn lay_out_scatters(loops: &mut Cow<Loops>, machine: &Machine) {
    if !loops.tensors.iter().any(|it| matches!(it.recipe, Recipe::Scatter(_))) {
        return;
    }
    let (cuts, returned) = (Cuts::of(loops, &machine.tuning), wanted(loops));
    for id in (0..loops.tensors.len()).filter(|id| !returned.contains(id)) {
        if let Some((dim, axis)) = fastest_of_scatter(&loops.tensors, &cuts, id)
            && let Tensor { layout, recipe: Recipe::Scatter(scatter), .. } = &mut loops.to_mut().tensors[id]
        {
            (*layout, scatter.updates) = (with_fastest(layout, dim), with_fastest(&scatter.updates, axis));
        }
    }
}

/// A dimension of the tensor, and the axis of its updates that goes there as it is.
fn fastest_of_scatter(tensors: &[Tensor], cuts: &Cuts, id: TensorId) -> Option<(usize, usize)> {
    let Recipe::Scatter(scatter) = &tensors[id].recipe else { return None };
    let (shape, mut b) = (&scatter.updates.shape, Fuser::new(tensors, |id| cuts.roles[id] != Role::Inlined));
    let variables = Index::variables(shape);
    let place = (scatter.updates.count() > 0).then(|| scatter.body.apply(&mut b, &variables).place)?;
    let bytes_along = |axis: usize| -> Size {
        let at = |step: i64| {
            Vec::from_iter((0..shape.len()).map(|it| Index::from(if it == axis { step } else { 0 })))
        };
        let is_along = |it: &Index| it.at(&at(1)).plus(&it.at(&at(0)), -1).as_constant() == Some(Size::ONE);
        let along = b.loads().filter(|it| is_along(it.1)).map(|it| &tensors[it.0]);
        along.map(|it| it.layout.count() * it.dtype.size() as i64).sum()
    };
    let passed =
        (0..place.len()).filter_map(|dim| Some((dim, variables.iter().position(|it| *it == place[dim])?)));
    let (dim, axis) = passed.filter(|it| shape[it.1] >= WARP).max_by_key(|it| bytes_along(it.1))?;
    let present = *scatter.updates.order().last()?;
    (bytes_along(axis) > bytes_along(present)).then_some((dim, axis))
}

fn with_fastest(layout: &Layout, dim: usize) -> Layout {
    let mut moved = layout.dense();
    moved.strides.iter_mut().for_each(|it| *it *= 2);
    moved.strides[dim] = Size::ONE;
    moved.dense()
}

/// If `address` has a plain stride for each dimension of `shape` that has several elements.
pub(crate) fn layout_of(address: &Index, shape: &[Size]) -> Option<Layout> {
    let mut strides = vec![Size::ZERO; shape.len()];
    for (atom, factor) in &address.terms {
        let Atom::Variable { number, .. } = atom else { return None };
        strides[*number] = factor.abs();
    }
    let layout = Layout { shape: shape.to_vec(), strides, offset: Size::ZERO };
    Some(layout).filter(|it| it.order().iter().all(|&dim| it.strides[dim] > 0))
}
