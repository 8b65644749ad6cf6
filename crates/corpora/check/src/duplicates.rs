//! Folders that grouping by structure would join.

use std::collections::BTreeMap;

use rayon::prelude::*;
use recanon_ir::{Graph, Inputs};

use crate::finding::Findings;
use crate::folder::Checked;
use crate::pattern::Pattern;

/// For each folder, the first before it that holds its program.
pub(crate) fn originals(checked: &[Checked]) -> Vec<Option<String>> {
    let mut alike = BTreeMap::<&String, Vec<usize>>::new();
    for (index, it) in checked.iter().enumerate() {
        it.structure_hash.iter().for_each(|hash| alike.entry(hash).or_default().push(index));
    }
    let of_structure = |(_, indexes): (_, Vec<usize>)| {
        let mut originals = Vec::<(usize, Program)>::new();
        let mut found = Vec::new();
        for (index, own) in indexes.into_iter().filter_map(|index| Some((index, program(&checked[index])?))) {
            let is_alike = |(graph, calls): &Program| {
                recanon_group::are_interchangeable([(graph, calls), (&own.0, &own.1)])
            };
            match originals.iter().find(|(_, program)| is_alike(program)) {
                Some((original, _)) => found.push((index, *original)),
                None => originals.push((index, own)),
            }
        }
        found
    };
    alike.retain(|_, indexes| indexes.len() > 1);
    let found: BTreeMap<usize, usize> = alike.into_par_iter().flat_map_iter(of_structure).collect();
    (0..checked.len()).map(|index| Some(checked[*found.get(&index)?].folder.name.clone())).collect()
}

type Program = (Graph, Vec<Inputs>);

/// Few folders have a twin, so those are read again rather than all being kept.
fn program(checked: &Checked) -> Option<Program> {
    let Pattern { graph, points } = Pattern::read(&checked.folder, &mut Findings::default())?;
    Some((graph, points.into_iter().map(|point| point.inputs).collect()))
}
