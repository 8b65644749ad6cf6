//! The checks of one pattern's folder that need no other.

use recanon_ir::{Arg, Type};
use recanon_scan::{Manifests, PatternFolder};

use crate::finding::Findings;
use crate::pattern::Pattern;
use crate::{program, records};

/// What a graph returns at one point.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outputs {
    /// The pattern's folder.
    pub dir: String,
    /// The point.
    pub point: String,
    /// One type for each output.
    pub types: Vec<Type>,
}

pub(crate) struct Checked {
    pub(crate) folder: PatternFolder,
    pub(crate) structure_hash: Option<String>,
    pub(crate) findings: Findings,
    pub(crate) outputs: Vec<Outputs>,
}

pub(crate) fn check_folder(folder: PatternFolder, manifests: Option<&Manifests>) -> Checked {
    let mut findings = Findings { dir: Some(folder.name.clone()), list: Vec::new() };
    let (mut structure_hash, mut outputs) = (None, Vec::new());
    if let Some(pattern) = Pattern::read(&folder, &mut findings) {
        program::check(&pattern, &mut findings);
        records::check_hashes(&folder, &pattern, &mut findings);
        structure_hash = pattern
            .points
            .first()
            .and_then(|first| recanon_group::structure_hash(&pattern.graph, &first.inputs));
        outputs.extend(pattern.points.iter().map(|point| {
            let type_of = |output: &Arg| {
                output
                    .as_value()
                    .map_or_else(|| Type::Constant(output.clone()), |value| point.types.of(value).clone())
            };
            Outputs {
                dir: folder.name.clone(),
                point: point.name.clone(),
                types: pattern.graph.outputs().iter().map(type_of).collect(),
            }
        }));
    }
    records::check_meta(&folder, structure_hash.as_deref(), &mut findings);
    manifests.into_iter().for_each(|manifests| records::check_points(&folder, manifests, &mut findings));
    Checked { folder, structure_hash, findings, outputs }
}
