//! The passes, and what they make.

use std::collections::{BTreeMap, BTreeSet};

use recanon_loops::{Loops, Refusal, TensorId};

use crate::cuts::Role;
use crate::fuser::Fuser;
use crate::fusion::Fusion;
use crate::geometry::Machine;
use crate::launches::{self, Group};
use crate::nest::Nest;
use crate::options::{Options, Target, Tuning};
use crate::splitting::Split;
use crate::{fusion, orders, splitting};

/// How loops run on a device: every choice that tuning could change. It prints as text.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// What it is for.
    pub options: Options,
    /// The loops that it was given, with their reductions split or unrolled, and their long scans in segments.
    pub loops: Loops,
    /// For each tensor, whether something reads its buffer.
    pub is_needed: Vec<bool>,
    /// One for each launch, in order.
    pub groups: Vec<Group>,
    pub(crate) roles: Vec<Role>,
    /// The tensor whose memory each takes.
    pub(crate) heirs: BTreeMap<TensorId, TensorId>,
}

impl Schedule {
    /// Splits, cuts, fuses and groups `loops`.
    ///
    /// # Errors
    /// [`Refusal::Defect`], if a pass breaks a rule.
    pub fn new(loops: &Loops, options: Options, tuning: Tuning) -> Result<Schedule, Refusal> {
        let machine = Machine { options, tuning };
        let mut loops = orders::by_traffic(loops, &machine);
        if !machine.is_cpu() && !tuning.without_relaying {
            orders::lay_out_scatters(&mut loops, &machine);
        }
        let loops = &*loops;
        // Whether a sum of columns finds a nest to join is known only after it has been split for one.
        let mut loners = BTreeSet::new();
        let (loops, fusion) = loop {
            let Split { loops, crossings } = splitting::split(loops, &machine, &loners);
            loops.verify()?;
            let fusion = fusion::fuse(&loops, &crossings.keys().copied().collect(), &machine);
            let idle = fusion.levels.iter().flatten().flat_map(|nest| nest.idle_crossings(&loops.tensors));
            let known = loners.len();
            loners.extend(idle.map(|id| crossings[&id]));
            if loners.len() == known {
                break (loops, fusion);
            }
        };
        let mut groups = launches::group(&loops.tensors, &fusion, &machine);
        if !machine.is_cpu() && !machine.tuning.without_reversing {
            crate::directions::alternate(&loops.tensors, &mut groups);
        }
        crate::directions::choose_streams(&mut groups, &machine);
        let Fusion { is_needed, roles, .. } = fusion;
        let mut schedule = Schedule { options, loops, is_needed, groups, roles, heirs: BTreeMap::new() };
        schedule.consume(&[]);
        schedule.verify()?;
        Ok(schedule)
    }

    /// Equal for two schedules of the same loops whose launches can stand in for each other.
    pub fn outline(&self) -> impl PartialEq + use<> {
        let tasks = |group: &Group| -> BTreeSet<(TensorId, TensorId)> {
            group.parts.iter().flat_map(|part| &part.nest.tasks).map(|it| (it.source, it.home)).collect()
        };
        let layouts = self.loops.tensors.iter().map(|it| it.layout.clone());
        (
            Vec::from_iter(layouts),
            self.is_needed.clone(),
            self.heirs.clone(),
            Vec::from_iter(self.groups.iter().map(tasks)),
        )
    }

    /// Each with its turn. Those of one turn run at the same time.
    pub(crate) fn nests(&self) -> impl Iterator<Item = ((usize, usize), &Nest)> {
        // The parts of a group on the CPU follow each other.
        let step = usize::from(self.options.target == Target::Cpu);
        self.groups.iter().enumerate().flat_map(move |(launch, group)| {
            group.parts.iter().enumerate().map(move |(place, part)| ((launch, place * step), &part.nest))
        })
    }

    /// An empty computation in which the tasks of `nest` load what they do not compute.
    pub fn fuser<'a>(&'a self, nest: &'a Nest) -> Fuser<'a> {
        Fuser::new(&self.loops.tensors, |id| nest.loads(&self.roles, id))
    }
}
