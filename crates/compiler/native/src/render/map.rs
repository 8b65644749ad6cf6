//! A nest without reductions.

use super::writer::Writer;
use crate::geometry::{MapShape, Tile, ceil_div};
use crate::index::Index;
use crate::schedule::Nest;

pub(super) fn threads(nest: &Nest, shape: &MapShape) -> i64 {
    match shape.tile {
        None => nest.count / (shape.lanes * shape.chunks),
        Some(Tile { size, abreast, .. }) => {
            nest.count / (size * shape.lanes) * ceil_div(size / shape.chunks, abreast) * abreast
        }
    }
}

/// For the thread whose number is `item`.
pub(super) fn write(w: &mut Writer, nest: &Nest, shape: &MapShape, is_needed: &[bool]) {
    let MapShape { lanes, chunks, tile } = *shape;
    let elements = |w: &mut Writer, first: Index, chunk_step: i64| {
        let mut stores = Vec::new();
        for place in (0..chunks).flat_map(|chunk| (0..lanes).map(move |lane| chunk * chunk_step + lane)) {
            let needed = nest.tasks.iter().filter(|task| is_needed[task.home]);
            stores.extend(needed.map(|task| task.nth(&mut w.b, &first.clone().offset(place))));
        }
        w.store(&stores);
    };
    let item = w.variable(threads(nest, shape), "item");
    let Some(Tile { step, size, abreast }) = tile else {
        // Chunks far apart have the same place in every short dimension, so they share broadcast values.
        return elements(w, item.times(lanes), nest.count / chunks);
    };
    let (inner, turned) = (step / lanes, size / chunks);
    let (groups, above) = (ceil_div(turned, abreast), item.divided(abreast * inner));
    let sizes = [inner, turned, nest.count / (step * size)];
    let places = [
        item.divided(abreast).modulo(inner),
        item.modulo(abreast).plus(&above.modulo(groups), abreast),
        above.divided(groups),
    ];
    let texts = places.map(|place| w.index(&place));
    let [inner, along, outer] = [0, 1, 2].map(|dim| w.variable(sizes[dim], &texts[dim]));
    let head = format!("if ({} < {})", texts[1], w.size(turned));
    w.block(&head, |w| {
        elements(w, inner.times(lanes).plus(&along, chunks * step).plus(&outer, step * size), step)
    });
}
