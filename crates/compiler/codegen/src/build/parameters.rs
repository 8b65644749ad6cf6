//! A kernel's parameters, gathered while its statements are written.

use indexmap::{IndexMap, IndexSet};
use recanon_ir::DType;
use recanon_loops::{TensorId, Ty};
use recanon_schedule::{Options, Schedule, Target};
use recanon_tape::{Number, Size};

use crate::kernel::{Expr, Operator, Parameter, Type};
use crate::program::Argument;

/// CUDA allows 4 KiB of parameters. Further numbers are written into the source.
const MOST_NUMBERS: usize = 160;
const PARAMETER_BYTES: usize = 4096;

/// The tensor under each of a program's buffers; `None` is the fault word.
pub(crate) type Buffers = IndexSet<Option<TensorId>>;

pub(super) struct Parameters<'a> {
    pub(super) options: Options,
    /// Whether indices have 64 bits, and whether one was seen that needs them.
    pub(super) is_wide: bool,
    pub(super) needs_width: bool,
    schedule: &'a Schedule,
    /// Whether each is written.
    pointers: IndexMap<Option<TensorId>, bool>,
    /// The bits of each, or `None` for the seed.
    numbers: IndexSet<(DType, Option<Size>)>,
}

impl<'a> Parameters<'a> {
    pub(super) fn new(schedule: &'a Schedule, is_wide: bool) -> Parameters<'a> {
        let (pointers, numbers) = Default::default();
        Parameters { options: schedule.options, is_wide, needs_width: false, schedule, pointers, numbers }
    }

    pub(super) fn is_cuda(&self) -> bool {
        self.options.target == Target::Cuda
    }

    pub(super) fn pointer(&mut self, tensor: Option<TensorId>, is_written: bool) -> usize {
        let entry = self.pointers.entry(tensor.map(|it| self.schedule.owner(it)));
        let place = entry.index();
        *entry.or_default() |= is_written;
        place
    }

    pub(super) fn seed(&mut self) -> Expr {
        Expr::Number(self.numbers.insert_full((DType::I64, None)).0)
    }

    /// Equal numbers are one parameter. It is a literal if there is no room for it, or the kernel is specialized.
    fn number(&mut self, dtype: DType, value: Number) -> Expr {
        let (real, whole) = (value.as_f64(), value.as_i64().unwrap_or_default());
        let bits = Some(match dtype {
            DType::F32 => real.map(|it| (it as f32).to_bits().into()),
            DType::F64 => real.map(|it| it.to_bits().cast_signed()),
            DType::I32 | DType::U32 => whole.map(|it| (it as u32).into()),
            _ => whole,
        });
        let has_room = self.numbers.len() < MOST_NUMBERS || self.numbers.contains(&(dtype, bits));
        match has_room && !self.options.specialize {
            true => Expr::Number(self.numbers.insert_full((dtype, bits)).0),
            false => Expr::Literal(dtype, value.fixed()),
        }
    }

    /// The multiplier and the shift that stand for a divisor. They are one parameter, so that only equal
    /// divisors share it.
    pub(super) fn inverse(&mut self, multiplier: Size, shift: Size) -> [Expr; 2] {
        let both = self.number(DType::U64, (shift * (1 << 32) + multiplier).into());
        [both.clone(), both.with(Operator::ShiftRight, Expr::word(32))].map(|half| half.cast(Type::U32))
    }

    /// The magnitude of `value`, as an index.
    pub(super) fn size(&mut self, value: Size) -> Expr {
        self.needs_width |= value.is(|it| it.unsigned_abs() > i32::MAX as u64);
        match value.abs() {
            size if size.is(|it| matches!(it, 0 | 1)) => Expr::word(size.fixed()),
            size => self.number(if self.is_wide { DType::U64 } else { DType::U32 }, size.into()),
        }
    }

    pub(super) fn constant(&mut self, ty: Ty, value: Number) -> Expr {
        match value.as_f64().is(|it| it == 0.0 || it.abs() == 1.0 || !it.is_finite()) {
            true => Expr::Literal(ty.dtype(), value.fixed()),
            false => self.number(ty.dtype(), value),
        }
    }

    /// The parameters and what is passed for them, unless there are too many. Numbers are left to `leave`, by their places.
    pub(super) fn finish(
        self,
        buffers: &mut Buffers,
        is_recent: impl Fn(TensorId) -> bool,
        mut leave: impl FnMut(usize, Size),
    ) -> Option<(Vec<Parameter>, Vec<Argument>)> {
        let pointers = self.pointers.iter().enumerate().map(|(place, (&tensor, &is_written))| {
            let element =
                Type::element(tensor.map_or(4, |tensor| self.schedule.loops.tensors[tensor].dtype.size()));
            (
                Parameter::Pointer { place, element, is_written, is_recent: tensor.is_some_and(&is_recent) },
                Argument::Buffer(buffers.insert_full(tensor).0),
            )
        });
        let number = |(place, &(dtype, bits)): (usize, &(DType, Option<Size>))| {
            let zero = if dtype.size() == 4 { Argument::Bits32(0) } else { Argument::Bits64(0) };
            (Parameter::Number(place, Type::Number(dtype)), bits.map_or(Argument::Seed, |_| zero))
        };
        let mut all: Vec<_> = pointers.chain(self.numbers.iter().enumerate().map(number)).collect();
        // So that none needs padding.
        all.sort_by_key(|(_, argument)| matches!(argument, Argument::Bits32(_)));
        for (at, (parameter, _)) in all.iter().enumerate() {
            if let Parameter::Number(place, _) = parameter {
                self.numbers[*place].1.into_iter().for_each(|bits| leave(at, bits));
            }
        }
        let bytes: usize = all.iter().map(|it| if matches!(it.1, Argument::Bits32(_)) { 4 } else { 8 }).sum();
        (!self.is_cuda() || bytes <= PARAMETER_BYTES).then(|| all.into_iter().unzip())
    }
}
