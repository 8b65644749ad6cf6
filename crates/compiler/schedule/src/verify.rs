//! The rules that a schedule keeps.

use recanon_loops::{Recipe, Refusal, Returned, TensorId};

use crate::launches::{Group, Part};
use crate::options::Target;
use crate::schedule::Schedule;
use crate::shape::{LARGEST_BLOCK, MOST_SHARED_BYTES, Shape};

impl Schedule {
    /// Checks that each buffer is complete before it is read, and that launch shapes fit their nests and the device.
    pub(crate) fn verify(&self) -> Result<(), Refusal> {
        let defect = |problem| Refusal::Defect { made: "a schedule", problem };
        let tensors = &self.loops.tensors;
        let is_given =
            |id: TensorId| matches!(tensors[id].recipe, Recipe::Input(_)) || tensors[id].layout.count() == 0;
        let mut finished = vec![None; tensors.len()];
        for (turn, nest) in self.nests() {
            let homes = nest.tasks.iter().map(|task| task.home).filter(|&home| self.is_needed[home]);
            homes.for_each(|home| finished[home] = Some(turn));
        }
        for (launch, group) in self.groups.iter().enumerate() {
            let at_launch = |problem: &str| defect(format!("launch {launch} {problem}"));
            if self.options.target == Target::Cuda {
                fits_a_block(group).map_err(at_launch)?;
            }
            group.parts.iter().try_for_each(covers_its_nest).map_err(at_launch)?;
        }
        for (turn, nest) in self.nests() {
            let mut loaded = nest.reads.iter().filter(|&&id| nest.loads(&self.roles, id) && !is_given(id));
            if let Some(id) = loaded.find(|&&id| finished[id].is_none_or(|it| it >= turn)) {
                return Err(defect(format!("launch {} reads t{id} before it is written", turn.0)));
            }
        }
        self.loops.outputs.iter().try_for_each(|output| match *output {
            Returned::Tensor(id, _) if !is_given(id) && finished[id].is_none() => {
                Err(defect(format!("t{id} is never written")))
            }
            _ => Ok(()),
        })
    }
}

fn fits_a_block(group: &Group) -> Result<(), &'static str> {
    if group.threads() > LARGEST_BLOCK || group.shared_bytes() > MOST_SHARED_BYTES {
        return Err("needs too large a block");
    }
    let agrees = group.parts.iter().all(|part| part.fold().is_none() || part.threads() == group.threads());
    if agrees { Ok(()) } else { Err("has reductions with different blocks") }
}

fn covers_its_nest(part: &Part) -> Result<(), &'static str> {
    let covers = match &part.shape {
        Shape::Strips(strips) => {
            part.nest.domain.as_ref().map_or(part.nest.count, |it| it.fastest_size()) % strips.run == 0
        }
        Shape::Map(shape) => part.nest.count % (shape.lanes * shape.chunks) == 0,
        Shape::Fold(domain, shape) | Shape::Scan(domain, shape) => {
            domain.rows % shape.row_lanes == 0
                && (shape.peel.is_some() || domain.columns % shape.column_lanes == 0)
                && (!shape.is_resident || shape.vectors(domain) <= shape.chunks * shape.crew())
                && (shape.walkers.is_none() || shape.is_resident)
        }
    };
    if covers { Ok(()) } else { Err("leaves elements out") }
}

#[cfg(test)]
mod tests {
    use recanon_ir::{DType, TensorSpec};
    use recanon_loops::{Combiner, Extent, Fold, Layout, Loops};

    use super::*;
    use crate::options::{Options, Tuning};

    /// It takes two launches.
    fn long_sum() -> Schedule {
        let (mut loops, layout) = (Loops::default(), Layout::contiguous(&[(1 << 22).into()]));
        let x = loops.add(DType::F32, layout.clone(), Recipe::Input(0));
        let extent = Extent { layout, folded: vec![true] };
        let sum = loops.fold(Fold::By(Combiner::Sum), &extent, |b, at| vec![x.read(b, at)]).remove(0);
        let result = loops.map(DType::F32, Layout::contiguous(&[]), |b, at| sum.read(b, at)).tensor;
        loops.outputs.push(Returned::Tensor(result, TensorSpec::contiguous(DType::F32, vec![]).unwrap()));
        Schedule::new(&loops, Options::new(Target::Cuda), Tuning::default()).unwrap()
    }

    #[test]
    fn each_broken_rule_is_named() {
        let problem = |spoil: fn(&mut Schedule)| {
            let mut schedule = long_sum();
            spoil(&mut schedule);
            schedule.verify().unwrap_err().to_string().split_once(": ").unwrap().1.to_owned()
        };
        assert_eq!(problem(|it| it.groups.swap(0, 1)), "launch 0 reads t1 before it is written");
        assert_eq!(problem(|it| it.groups.truncate(1)), "t3 is never written");
        let resident = problem(|it| {
            let Shape::Fold(_, shape) = &mut it.groups[0].parts[0].shape else { panic!("it is a reduction") };
            shape.is_resident = true;
        });
        assert_eq!(resident, "launch 0 leaves elements out");
    }
}
