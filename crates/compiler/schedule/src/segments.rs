//! Scans too few rows in segments: their totals, a scan of those, and a scan within each.

use recanon_loops::{Builder, Extent, Fold, Host, Id, Index, Layout, Loops, Scan, Ty, View};
use recanon_tape::ceil_div;

use crate::domain::Domain;
use crate::geometry::Machine;

/// Adds `scan` to `loops`, and gives each member of its result.
pub(crate) fn segmented(loops: &mut Loops, scan: &Scan, extent: &Extent, machine: &Machine) -> Vec<View> {
    let (&Scan { combiner, axis, ref body }, layout, tys) = (scan, &extent.layout, scan.body.tys());
    let Some(length) = machine.segment(&Domain::of(extent)).filter(|_| layout.count() > 0) else {
        return loops.scan(combiner, layout, axis, body.clone());
    };
    let or_identity = |b: &mut Builder, holds: Id, tuple: &dyn Fn(&mut Builder) -> Vec<Id>| {
        let (tuple, identity) = (b.guarded(&[holds], tuple), combiner.identity(b, &tys));
        Vec::from_iter(tuple.into_iter().zip(identity).map(|(own, none)| b.select(holds, own, none)))
    };
    // The axis becomes two: the segment, and the place in it.
    let (size, step, mut cut) = (layout.shape[axis], layout.strides[axis], layout.clone());
    cut.strides.iter_mut().filter(|it| **it > step).for_each(|it| *it *= 2);
    cut.shape.splice(axis..=axis, [ceil_div(size, length), length]);
    cut.strides.insert(axis, step * length);
    let cut = cut.dense();
    let padded = |b: &mut Builder, at: &[Index]| {
        let mut whole = at.to_vec();
        whole.splice(axis..axis + 2, [at[axis + 1].clone().plus(&at[axis], length)]);
        let is_inside = b.within(&whole[axis], size);
        or_identity(b, is_inside, &|b| body.apply(b, &whole).values)
    };
    let along = |layout: Layout, folded| Extent {
        folded: (0..layout.shape.len()).map(|it| it == folded).collect(),
        layout,
    };

    let within = along(cut.clone(), axis + 1);
    let totals = loops.fold(Fold::By(combiner), &within, padded);
    let of_totals = Builder::body(&within.kept().shape, |b, at| read_tuple(b, &totals, &tys, at));
    let carried =
        segmented(loops, &Scan { combiner, axis, body: of_totals }, &along(within.kept(), axis), machine);
    let inner = loops.scan(combiner, &cut, axis + 1, Builder::body(&cut.shape, padded));

    let joined = |b: &mut Builder, whole: &[Index]| {
        let mut at = whole.to_vec();
        at.splice(axis..=axis, [whole[axis].divided(length), whole[axis].modulo(length)]);
        let own = read_tuple(b, &inner, &tys, &at);
        at[axis].constant -= 1;
        let has_earlier = b.not_negative(at[axis].clone());
        let earlier = or_identity(b, has_earlier, &|b| read_tuple(b, &carried, &tys, &at));
        combiner.combine(b, &earlier, &own)
    };
    let member = |member: usize| loops.map(inner[0].dtype, layout.clone(), |b, at| joined(b, at)[member]);
    (0..tys.len()).map(member).collect()
}

pub(crate) fn read_tuple(b: &mut Builder, members: &[View], tys: &[Ty], at: &[Index]) -> Vec<Id> {
    let read = |(member, &ty): (&View, &Ty)| {
        let value = member.read(b, at);
        b.cast(value, ty)
    };
    members.iter().zip(tys).map(read).collect()
}
