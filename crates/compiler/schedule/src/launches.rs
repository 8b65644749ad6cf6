//! Groups loop nests into launches. Nests that do not depend on each other share one, each with its own blocks.

use std::collections::BTreeSet;

use recanon_loops::{Tensor, TensorId};
use recanon_tape::Size;

use crate::fusion::Fusion;
use crate::geometry::Machine;
use crate::nest::Nest;
use crate::options::Target;
use crate::shape::{BLOCK, FoldShape, MOST_SHARED_BYTES, Shape};
use crate::survey::Survey;

const MOST_NESTS: usize = 16;
const MOST_ACCESSES: usize = 128;
/// A nest without reductions shares the launch of one with them only if it is so many times smaller.
const RIDER: i64 = 16;
/// Two nests of more elements lose more by having the same registers than a launch costs.
const LARGE: i64 = 1 << 23;

/// What one kernel does. On a GPU its parts run side by side, and on the CPU in order.
#[derive(Clone, Debug)]
pub struct Group {
    /// There is at least one.
    pub parts: Vec<Part>,
}

/// A nest, and how its work is dealt out.
#[derive(Clone, Debug)]
pub struct Part {
    /// What is computed.
    pub nest: Nest,
    /// By which threads.
    pub shape: Shape,
    /// Whether two of its elements may write to one place.
    pub is_scatter: bool,
    /// Each tensor that it reads and then each that it writes, with which of the two and about how many elements.
    pub touched: Vec<(TensorId, bool, Size)>,
    /// Those of which it reads each element for the last time, so that the caches need not keep it.
    pub streamed: BTreeSet<TensorId>,
    accesses: usize,
}

impl Part {
    fn new(tensors: &[Tensor], fusion: &Fusion, machine: &Machine, nest: &Nest) -> Part {
        let survey = Survey::new(tensors, &fusion.roles, &fusion.is_needed, nest);
        let shape = match &nest.domain {
            Some(domain) if nest.tasks[0].is_scan(tensors) => {
                Shape::Scan(domain.clone(), machine.scan(&survey, domain))
            }
            _ if machine.is_cpu() => Shape::Strips(machine.strips(&survey, nest)),
            Some(domain) => Shape::Fold(domain.clone(), machine.fold(&survey, domain)),
            None => Shape::Map(machine.map(&survey, nest.count)),
        };
        let accesses = survey.accesses.len() + nest.tasks.len();
        let is_looping = matches!(&shape, Shape::Fold(_, it) if !it.is_resident);
        let nest = if is_looping { nest.online(tensors, &fusion.roles) } else { nest.clone() };
        let read =
            nest.reads.iter().filter(|&&id| nest.loads(&fusion.roles, id)).map(|&id| (id, false, nest.count));
        let written =
            nest.tasks.iter().filter(|it| fusion.is_needed[it.home]).map(|it| (it.home, true, it.count()));
        let touched = read
            .chain(written)
            .map(|(id, is_write, most)| (id, is_write, most.min(tensors[id].layout.count())));
        let (is_scatter, streamed) = (survey.is_scatter, survey.read_once.clone());
        Part { touched: touched.collect(), nest, shape, is_scatter, streamed, accesses }
    }

    pub(crate) fn fold(&self) -> Option<&FoldShape> {
        if let Shape::Fold(_, shape) | Shape::Scan(_, shape) = &self.shape { Some(shape) } else { None }
    }

    pub(crate) fn threads(&self) -> i64 {
        self.fold().map_or(BLOCK, |shape| shape.row_threads * shape.column_threads)
    }

    /// The threads of a nest without reductions, or the blocks of one with them. On the CPU, what cores share out.
    pub fn items(&self) -> Size {
        match &self.shape {
            Shape::Fold(domain, shape) | Shape::Scan(domain, shape) => shape.blocks(domain),
            Shape::Map(shape) => shape.threads(self.nest.count),
            Shape::Strips(strips) => match &self.nest.domain {
                Some(domain) if domain.is_across() => strips.among(domain.rows) * domain.splits,
                Some(domain) => domain.rows * domain.splits,
                None => strips.among(self.nest.count),
            },
        }
    }
}

impl Group {
    /// The size of a CUDA block.
    pub fn threads(&self) -> i64 {
        self.parts[0].threads()
    }

    /// The blocks in each of its clusters.
    pub fn cluster(&self) -> i64 {
        self.parts[0].fold().map_or(1, |it| it.cluster)
    }

    /// A multiprocessor must have the registers for so many blocks.
    pub fn least_blocks(&self) -> i64 {
        self.parts.iter().filter_map(Part::fold).map(|it| it.least_blocks).max().unwrap_or(1)
    }

    pub(crate) fn shared_bytes(&self) -> i64 {
        self.parts.iter().filter_map(Part::fold).map(|it| it.shared_bytes).sum()
    }

    fn suits(&self, part: &Part) -> bool {
        let host = &self.parts[0];
        let suits = match (part.fold(), host.fold()) {
            (Some(own), _) if own.cluster != self.cluster() => false,
            _ if part.nest.count > LARGE && self.parts.iter().any(|it| it.nest.count > LARGE) => false,
            (None, Some(_)) => part.nest.count.saturating_mul(RIDER) <= host.nest.count.max(1 << 20),
            _ => part.threads() == host.threads(),
        };
        suits && self.shared_bytes() + part.fold().map_or(0, |it| it.shared_bytes) <= MOST_SHARED_BYTES
    }

    fn has_room_for(&self, part: &Part) -> bool {
        self.parts.len() < MOST_NESTS
            && self.parts.iter().chain([part]).map(|it| it.accesses).sum::<usize>() <= MOST_ACCESSES
    }
}

pub(crate) fn group(tensors: &[Tensor], fusion: &Fusion, machine: &Machine) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for level in &fusion.levels {
        let start = groups.len();
        let mut parts = Vec::from_iter(level.iter().map(|nest| Part::new(tensors, fusion, machine, nest)));
        parts.sort_by_key(|part| part.fold().is_none());
        for part in parts {
            let group = match machine.options.target {
                Target::Cuda => {
                    groups[start..].iter_mut().find(|it| it.suits(&part) && it.has_room_for(&part))
                }
                // Its nests run one after the other anyway.
                Target::Cpu => groups.last_mut().filter(|group| group.has_room_for(&part)),
            };
            match group {
                Some(group) => group.parts.push(part),
                None => groups.push(Group { parts: vec![part] }),
            }
        }
    }
    groups
}
