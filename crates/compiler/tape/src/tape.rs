//! Recording steps, and replaying them for other inputs.

use std::any::TypeId;
use std::cell::RefCell;

use recanon_ir::Scalar;
use rustc_hash::FxHashMap;

thread_local! {
    /// Operators have no other way to reach it, and a number that held it could not be `Copy`.
    static RECORDER: RefCell<Option<Recorder>> = const { RefCell::new(None) };
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    Constant(Scalar),
    Step(u32),
}

enum Source {
    Input(usize),
    Call(Box<dyn Fn(Scalar, Scalar) -> Scalar + Send + Sync>, [Operand; 2]),
}

struct Step {
    source: Source,
    /// What it must give, since something was decided by that.
    guard: Option<Scalar>,
}

/// What was computed from some numbers, and on which conditions.
#[derive(Default)]
pub struct Tape {
    /// What each input is: equal ones are one step, and so must stay equal.
    inputs: Vec<Operand>,
    /// The inputs' come first.
    steps: Vec<Step>,
}

struct Recorder {
    tape: Tape,
    inputs: FxHashMap<Scalar, Operand>,
    calls: FxHashMap<(TypeId, [Operand; 2]), u32>,
}

/// An integer that a [`Replay`] of its tape can give.
#[derive(Clone, Copy)]
pub struct Blank(pub(crate) Operand);

/// The values of a tape's steps for some inputs. The default serves for what was made without a tape.
#[derive(Default)]
pub struct Replay(Vec<Scalar>);

/// Puts the earlier recorder back, also after a panic.
struct Recording(Option<Recorder>);

impl Drop for Recording {
    fn drop(&mut self) {
        RECORDER.set(self.0.take());
    }
}

impl Tape {
    /// Runs `work`, which gets at `inputs` by [`Traced::input`](crate::Traced::input). Those at the places that are not
    /// `open` cost no steps, and must stay as they are.
    ///
    /// Traced numbers must stay on this thread, and only their blanks may outlast `work`.
    pub fn record<T>(
        inputs: &[Scalar],
        open: impl IntoIterator<Item = usize>,
        work: impl FnOnce() -> T,
    ) -> (T, Tape) {
        let (mut tape, mut known) = (Tape::default(), FxHashMap::default());
        for place in open {
            known.entry(inputs[place]).or_insert_with(|| Operand::Step(tape.add(Source::Input(place))));
        }
        tape.inputs = inputs.iter().map(|&it| *known.entry(it).or_insert(Operand::Constant(it))).collect();
        let recorder = Recorder { tape, inputs: known, calls: FxHashMap::default() };
        let _recording = Recording(RECORDER.replace(Some(recorder)));
        let result = work();
        (result, RECORDER.take().map(|it| it.tape).unwrap_or_default())
    }

    /// `None` if the recorded work might decide otherwise for `inputs`.
    pub fn replay(&self, inputs: &[Scalar]) -> Option<Replay> {
        let first = |operand| match operand {
            Operand::Step(step) if let Source::Input(place) = self.steps[step as usize].source => {
                inputs.get(place)
            }
            _ => None,
        };
        let stays = |(operand, value): (&Operand, &Scalar)| {
            *operand == Operand::Constant(*value) || first(*operand) == Some(value)
        };
        if inputs.len() != self.inputs.len() || !self.inputs.iter().zip(inputs).all(stays) {
            return None;
        }
        // In their order, so that no step is computed which a guard before it rules out, such as a division by zero.
        let mut replay = Replay(Vec::with_capacity(self.steps.len()));
        for Step { source, guard } in &self.steps {
            let value = match source {
                Source::Input(place) => inputs[*place],
                Source::Call(function, [a, b]) => function(replay.value(*a), replay.value(*b)),
            };
            guard.is_none_or(|it| it == value).then(|| replay.0.push(value))?;
        }
        Some(replay)
    }

    fn add(&mut self, source: Source) -> u32 {
        self.steps.push(Step { source, guard: None });
        self.steps.len() as u32 - 1
    }
}

impl Replay {
    /// What the number would have been.
    pub fn fill(&self, blank: Blank) -> i64 {
        self.value(blank.0).as_i64().unwrap_or_default()
    }

    fn value(&self, operand: Operand) -> Scalar {
        match operand {
            Operand::Constant(value) => value,
            Operand::Step(step) => self.0[step as usize],
        }
    }
}

pub(crate) fn input(value: Scalar) -> Option<u32> {
    RECORDER.with_borrow(|recorder| match recorder.as_ref()?.inputs[&value] {
        Operand::Constant(_) => None,
        Operand::Step(step) => Some(step),
    })
}

/// The type of `function` names it, since it holds nothing. So the same call is one step.
pub(crate) fn call<F>(function: F, operands: [Operand; 2]) -> Option<u32>
where
    F: Fn(Scalar, Scalar) -> Scalar + Send + Sync + 'static,
{
    const { assert!(size_of::<F>() == 0, "what a step depends on must be among its operands") };
    RECORDER.with_borrow_mut(|recorder| {
        let Recorder { tape, calls, .. } = recorder.as_mut()?;
        let step = calls.entry((TypeId::of::<F>(), operands));
        Some(*step.or_insert_with(|| tape.add(Source::Call(Box::new(function), operands))))
    })
}

pub(crate) fn guard(step: u32, value: Scalar) {
    RECORDER
        .with_borrow_mut(|it| it.iter_mut().for_each(|it| it.tape.steps[step as usize].guard = Some(value)));
}
