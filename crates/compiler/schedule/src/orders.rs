//! Has long reductions run in the order in which most of their bytes lie, which need not be that of their operand.

use std::borrow::Cow;
use std::collections::BTreeMap;

use recanon_loops::{Atom, Index, Layout, Loops, Recipe, Reduction, TensorId};

use crate::cuts::{Cuts, Role};
use crate::domain::Domain;
use crate::fuser::Fuser;
use crate::geometry::Machine;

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
    let cuts = Cuts::of(loops);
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

/// If `address` has a plain stride for each dimension of `shape` that has several elements.
pub(crate) fn layout_of(address: &Index, shape: &[i64]) -> Option<Layout> {
    let mut strides = vec![0; shape.len()];
    for (atom, factor) in &address.terms {
        let Atom::Variable { number, .. } = atom else { return None };
        strides[*number] = factor.abs();
    }
    let layout = Layout { shape: shape.to_vec(), strides, offset: 0 };
    Some(layout).filter(|it| it.order().iter().all(|&dim| it.strides[dim] > 0))
}
