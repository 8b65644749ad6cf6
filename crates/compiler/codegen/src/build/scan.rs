//! A nest that begins with a scan: its crew goes along the row a batch at a time, and carries the total.

use recanon_loops::{Combiner, Id, Index, Ty};
use recanon_schedule::{Domain, FoldShape, Nest, Store};

use super::crew::Registers;
use super::share::Share;
use super::writer::Writer;
use crate::kernel::{Expr, Pace};

/// For the block whose number is `block`.
pub(super) fn write(
    w: &mut Writer,
    block: &Index,
    nest: &Nest,
    domain: &Domain,
    shape: &FoldShape,
    is_needed: &[bool],
) {
    let (task, tensors, mut share) = (&nest.tasks[0], w.b.tensors, Share::new(w, block, domain, shape));
    let (tensor, rows) = (&tensors[task.source], share.enter(w, &share.row_block.clone()));
    let Some((scan, _)) = tensor.as_scan() else { return };
    let (row, identity) = (&rows.each[0], scan.combiner.identity(&mut w.b, &scan.body.tys()));
    let (carried, vectors, batch) =
        (Registers::new(w, &identity), share.vectors(), shape.chunks * shape.crew());

    let bounds = [Expr::word(0), w.size(vectors), w.size(batch)];
    let pace = if w.parameters.is_cuda() { Pace::Rolled } else { Pace::Free };
    w.repeat(vectors, bounds, pace, |w, start| {
        let chunks = share.chunks(w, &share.column_thread.clone().plus(start, 1), vectors % batch == 0);
        let tuples = |(columns, _): &(Vec<Index>, Id)| {
            columns.iter().map(|it| task.tuple(&mut w.b, row, it)).collect()
        };
        let runs: Vec<Vec<Vec<Id>>> = chunks.iter().map(tuples).collect();
        w.prepare(&runs.concat().concat());
        let results = scanned(w, &share, scan.combiner, &carried, runs);

        let columns =
            chunks.iter().flat_map(|(columns, is_inside)| columns.iter().map(move |it| (it, *is_inside)));
        let mut stores = Vec::new();
        for (lane, ((column, is_inside), members)) in (0..).zip(columns.zip(results)) {
            let (guard, place) = (w.b.and(rows.are_own, is_inside), task.scanned_place(tensors, row, column));
            for (member, value) in (0..).zip(members) {
                let value = w.b.cast(value, Ty::of(tensor.dtype));
                w.results.insert((task.source, member, lane), value);
                let address =
                    place.clone().filter(|_| is_needed[task.home]).map(|it| it.offset(member * nest.count));
                stores.extend(address.map(|address| Store {
                    home: task.home,
                    address,
                    value,
                    guard,
                    combiner: None,
                }));
            }
            w.b.own_lane = Some(lane);
            let maps = nest.tasks[1..].iter().filter(|it| is_needed[it.home]);
            stores.extend(maps.map(|it| Store { guard, ..nest.element(&mut w.b, it, row, column) }));
        }
        w.store(&stores);
        share.crew().before_sharing_again(w);
    });
}

/// Each tuple joined with all before it. Those beyond the row come last, so they spoil only each other.
fn scanned(
    w: &mut Writer,
    share: &Share,
    combiner: Combiner,
    carried: &Registers,
    mut runs: Vec<Vec<Vec<Id>>>,
) -> Vec<Vec<Id>> {
    for run in &mut runs {
        for lane in 1..run.len() {
            run[lane] = combiner.combine(&mut w.b, &run[lane - 1], &run[lane]);
        }
    }
    let totals = Vec::from_iter(runs.iter().filter_map(|run| run.last().cloned()));
    let (mut running, mut results) = (carried.get(w), Vec::new());
    for (run, (earlier, total)) in runs.iter().zip(share.crew().scan(w, combiner, totals)) {
        let before = earlier.map_or(running.clone(), |it| combiner.combine(&mut w.b, &running, &it));
        results.extend(run.iter().map(|own| combiner.combine(&mut w.b, &before, own)));
        running = combiner.combine(&mut w.b, &running, &total);
    }
    carried.set(w, &running);
    results
}
