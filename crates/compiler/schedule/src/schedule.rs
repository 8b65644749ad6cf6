//! The passes, and what they make.

use recanon_loops::{Loops, Refusal};

use crate::cuts::Role;
use crate::fuser::Fuser;
use crate::geometry::Machine;
use crate::launches::{self, Group};
use crate::nest::Nest;
use crate::options::{Options, Tuning};
use crate::{fusion, splitting};

/// How loops run on a device: every choice that tuning could change. It prints as text.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// What it is for.
    pub options: Options,
    /// The loops that it was given, with their reductions split or unrolled, and without scans.
    pub loops: Loops,
    /// For each tensor, whether something reads its buffer.
    pub is_needed: Vec<bool>,
    /// One for each launch, in order.
    pub groups: Vec<Group>,
    pub(crate) roles: Vec<Role>,
}

impl Schedule {
    /// Splits, cuts, fuses and groups `loops`.
    ///
    /// # Errors
    /// [`Refusal::Defect`], if a pass breaks a rule.
    pub fn new(loops: &Loops, options: Options, tuning: Tuning) -> Result<Schedule, Refusal> {
        let machine = Machine { options, tuning };
        let loops = splitting::split(loops, &machine);
        loops.verify()?;
        let fusion = fusion::fuse(&loops);
        let groups = launches::group(&loops.tensors, &fusion, &machine);
        let schedule = Schedule { options, loops, is_needed: fusion.is_needed, groups, roles: fusion.roles };
        schedule.verify()?;
        Ok(schedule)
    }

    /// An empty computation in which the tasks of `nest` load what they do not compute.
    pub fn fuser<'a>(&'a self, nest: &'a Nest) -> Fuser<'a> {
        Fuser::new(&self.loops.tensors, |id| nest.loads(&self.roles, id))
    }
}
