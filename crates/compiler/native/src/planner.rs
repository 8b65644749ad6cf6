//! Plans a graph once for all the sizes and scalars at which the compiler would decide alike.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use recanon_codegen::{Draft, Output, Program, generate};
use recanon_ir::{Graph, Inputs, Scalar, TensorSpec};
use recanon_loops::{Form, Inferred, Refusal, lower, rewrite};
use recanon_schedule::{Options, Schedule, Tuning};
use recanon_tape::{Replay, Tape};

/// The one that has been unused for longest is dropped.
const MOST_PLANS: usize = 256;

/// A graph and its plans. Threads may share it.
///
/// A plan is made with a [`Tape`] of all that the passes compute from the sizes and scalars that have changed before.
/// Other inputs that pass its guards take only shape inference and a replay.
pub struct Planner {
    graph: Graph,
    options: Options,
    spare: Vec<usize>,
    is_dynamic: bool,
    /// The latest used first.
    plans: Mutex<VecDeque<Arc<Plan>>>,
}

/// What a plan depends on.
struct Point {
    form: Form,
    /// The spare inputs that fill their memory alone.
    consumed: Vec<usize>,
    numbers: Vec<Scalar>,
}

struct Plan {
    point: Point,
    tape: Tape,
    draft: Draft,
}

impl Point {
    fn is_like(&self, other: &Point) -> bool {
        (self.numbers.len(), &self.consumed, &self.form)
            == (other.numbers.len(), &other.consumed, &other.form)
    }
}

impl Planner {
    /// Its programs may write over the inputs at the positions `spare`, and outputs may then lie in their memory.
    /// If it `is_dynamic`, even its first plan is for other sizes too, and takes a few times as long.
    ///
    /// # Errors
    /// If the graph is beyond the limits of rewriting.
    pub fn new(
        graph: &Graph,
        options: Options,
        spare: Vec<usize>,
        is_dynamic: bool,
    ) -> Result<Planner, Refusal> {
        Ok(Planner { graph: rewrite(graph)?, options, spare, is_dynamic, plans: Mutex::default() })
    }

    /// What [`plan`](crate::plan) gives, without its [`shapes`](crate::Launch::shapes). But two numbers that are equal
    /// only at these inputs may stay two arguments, and so need no other kernel.
    ///
    /// # Errors
    /// As [`plan`](crate::plan).
    pub fn program(&self, inputs: &Inputs) -> Result<Program, Refusal> {
        let inferred = Inferred::new(&self.graph, inputs)?;
        let (form, numbers) = inferred.taken_apart(&self.graph);
        let point = Point { form, consumed: self.consumed(inputs), numbers };
        let (plan, replay) = self.known(&point).map_or_else(|| self.planned(point, &inferred), Ok)?;
        Ok(self.filled(&plan.draft, &replay, &inferred))
    }

    /// How many it holds.
    pub fn plan_count(&self) -> usize {
        self.plans().len()
    }

    fn consumed(&self, inputs: &Inputs) -> Vec<usize> {
        let fills_its_memory = |it: &TensorSpec| {
            it.offset() == 0 && it.element_count() == it.storage_len() && it.alias_group.is_none()
        };
        let spare = inputs.tensors().filter(|(at, it)| self.spare.contains(at) && fills_its_memory(it));
        spare.map(|(at, _)| at).collect()
    }

    fn known(&self, point: &Point) -> Option<(Arc<Plan>, Replay)> {
        let mut plans = self.plans();
        let mut alike = plans.iter().enumerate().filter(|(_, it)| it.point.is_like(point));
        let (at, replay) = alike.find_map(|(at, it)| Some((at, it.tape.replay(&point.numbers)?)))?;
        let plan = plans.remove(at)?;
        plans.push_front(plan.clone());
        Some((plan, replay))
    }

    fn planned(&self, point: Point, inferred: &Inferred) -> Result<(Arc<Plan>, Replay), Refusal> {
        let earlier = Vec::from_iter(self.plans().iter().filter(|it| it.point.is_like(&point)).cloned());
        let may_change = |&place: &usize| match point.numbers[place] {
            // Nearly every pass treats these apart.
            Scalar::Int(0 | 1) => false,
            _ if earlier.is_empty() => self.is_dynamic,
            number => earlier.iter().any(|it| it.point.numbers[place] != number),
        };
        let open = (0..point.numbers.len()).filter(may_change);
        let (draft, tape) = Tape::record(&point.numbers, open, || self.draft(inferred, &point.consumed));
        let defect = || Refusal::Defect { made: "a plan", problem: "it fails its own guards".into() };
        let (draft, replay) = (draft?, tape.replay(&point.numbers).ok_or_else(defect)?);
        let (plan, mut plans) = (Arc::new(Plan { point, tape, draft }), self.plans());
        plans.push_front(plan.clone());
        plans.truncate(MOST_PLANS);
        Ok((plan, replay))
    }

    fn draft(&self, inferred: &Inferred, consumed: &[usize]) -> Result<Draft, Refusal> {
        let loops = lower(&self.graph, inferred, self.options.target.into())?;
        let mut schedule = Schedule::new(&loops, self.options, Tuning::default())?;
        // A new schedule has consumed its temporaries already.
        if !consumed.is_empty() {
            schedule.consume(consumed);
        }
        Ok(generate(&schedule)?.0)
    }

    fn filled(&self, draft: &Draft, replay: &Replay, inferred: &Inferred) -> Program {
        let mut program = draft.filled(replay);
        program.launches.iter_mut().for_each(|it| it.shapes.clear());
        for (output, arg) in program.outputs.iter_mut().zip(self.graph.outputs()) {
            match output {
                Output::Tensor { layout, .. } if let Some(own) = inferred.returned_tensor(arg) => {
                    *layout = own
                }
                Output::Constant(value) if let Some(own) = inferred.returned_constant(arg) => *value = own,
                _ => unreachable!("the form says what is returned"),
            }
        }
        program
    }

    fn plans(&self) -> MutexGuard<'_, VecDeque<Arc<Plan>>> {
        self.plans.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
