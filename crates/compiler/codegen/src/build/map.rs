//! A nest without reductions.

use recanon_loops::Binary::{And, Less, Plus};
use recanon_loops::Index;
use recanon_schedule::{Fuser, MapShape, Nest, Store, Tile};
use recanon_tape::{Size, ceil_div};

use super::writer::Writer;

/// For the thread whose number is `item`.
pub(super) fn write(w: &mut Writer, item: &Index, nest: &Nest, shape: &MapShape, is_needed: &[bool]) {
    let MapShape { lanes, chunks, spacing, tile, combines, .. } = *shape;
    let elements = |w: &mut Writer, first: Index, chunk_step: Size| {
        let mut stores = Vec::new();
        for place in (0..chunks).flat_map(|chunk| (0..lanes).map(move |lane| chunk * chunk_step + lane)) {
            let needed = nest.tasks.iter().filter(|task| is_needed[task.home]);
            stores.extend(needed.map(|task| task.nth(&mut w.b, &first.clone().offset(place))));
        }
        if combines {
            combine(&mut w.b, &mut stores, lanes as usize);
        }
        w.store(&stores);
    };
    let Some(Tile { step, size, abreast, band }) = tile else {
        // Chunks far apart have the same place in every short dimension, so they share broadcast values.
        let spacing = spacing.unwrap_or(nest.count / chunks);
        let (within, above) = (item.modulo(spacing / lanes), item.divided(spacing / lanes));
        if above.as_constant().is_some() {
            return elements(w, item.times(lanes), spacing);
        }
        let values = [&within, &above].map(|it| w.index(it));
        let within = w.variable(spacing / lanes, values[0].clone());
        let above = w.variable(nest.count / (spacing * chunks), values[1].clone());
        return elements(w, within.times(lanes).plus(&above, spacing * chunks), spacing);
    };
    let (inner, turned) = (step / lanes, size / chunks);
    let (groups, width) = (ceil_div(turned, abreast), band.map_or(inner, Size::from));
    let (bands, above) = (ceil_div(inner, width), item.divided(abreast * width));
    let sizes = [inner, turned, nest.count / (step * size)];
    let places = [
        item.divided(abreast).modulo(width).plus(&above.divided(groups).modulo(bands), width),
        item.modulo(abreast).plus(&above.modulo(groups), abreast),
        above.divided(groups * bands),
    ];
    let values = places.map(|place| w.index(&place));
    let [inner, along, outer] = [0, 1, 2].map(|dim| w.variable(sizes[dim], values[dim].clone()));
    let mut is_inside = values[1].clone().with(Less, w.size(turned));
    if band.is_some() {
        is_inside = is_inside.with(And, values[0].clone().with(Less, w.size(sizes[0])));
    }
    w.when(is_inside, |w| {
        elements(w, inner.times(lanes).plus(&along, chunks * step).plus(&outer, step * size), step)
    });
}

/// Hands each update on to the next of its lane that has the same address, so that only the last needs an atomic.
fn combine(b: &mut Fuser, stores: &mut [Store], lanes: usize) {
    for early in 0..stores.len() {
        for late in (early..stores.len()).step_by(lanes).skip(1) {
            let Store { address, value, guard, .. } = stores[early].clone();
            let is_same = b.within(&address.plus(&stores[late].address, -1), 1);
            let both = b.and(guard, stores[late].guard);
            let (meets, sum) = (b.and(both, is_same), b.binary(Plus, value, stores[late].value));
            stores[late].value = b.select(meets, sum, stores[late].value);
            let stays = b.not(meets);
            stores[early].guard = b.and(guard, stays);
        }
    }
}
