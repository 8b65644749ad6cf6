//! A kernel's parameters, and the text around its loop nests.

use indexmap::{IndexMap, IndexSet};
use recanon_ir::Scalar;

use super::type_name;
use crate::scalar::Ty;
use crate::tensor::{Tensor, TensorId};
use crate::{Argument, Buffer, Options, Target};

/// CUDA allows 4 KiB of parameters. Further numbers are written into the source.
const MOST_NUMBERS: usize = 160;
const PARAMETER_BYTES: usize = 4096;

/// The tensor under each of a program's buffers; `None` is the fault word.
pub(crate) type Buffers = IndexSet<Option<TensorId>>;

pub(super) struct Kernel<'a> {
    pub(super) options: Options,
    /// Whether indices have 64 bits, and whether one was seen that needs them.
    pub(super) is_wide: bool,
    pub(super) needs_width: bool,
    tensors: &'a [Tensor],
    /// Whether each is written.
    pointers: IndexMap<Option<TensorId>, bool>,
    numbers: IndexSet<(&'static str, Argument)>,
}

impl<'a> Kernel<'a> {
    pub(super) fn new(tensors: &'a [Tensor], options: Options, is_wide: bool) -> Kernel<'a> {
        Kernel {
            options,
            is_wide,
            needs_width: false,
            tensors,
            pointers: IndexMap::new(),
            numbers: IndexSet::new(),
        }
    }

    pub(super) fn is_cuda(&self) -> bool {
        self.options.target == Target::Cuda
    }

    pub(super) fn pointer(&mut self, tensor: Option<TensorId>, is_written: bool) -> String {
        let entry = self.pointers.entry(tensor);
        let name = format!("p{}", entry.index());
        *entry.or_default() |= is_written;
        name
    }

    pub(super) fn seed(&mut self) -> String {
        format!("n{}", self.numbers.insert_full(("i64", Argument::Seed)).0)
    }

    /// Equal numbers are one parameter.
    fn parameter(&mut self, ty: &'static str, argument: Argument) -> Option<String> {
        let has_room = self.numbers.len() < MOST_NUMBERS || self.numbers.contains(&(ty, argument));
        (has_room && !self.options.specialize)
            .then(|| format!("n{}", self.numbers.insert_full((ty, argument)).0))
    }

    /// The multiplier and the shift that stand for a divisor. They are one parameter, so that only equal
    /// divisors share it.
    pub(super) fn inverse(&mut self, multiplier: u32, shift: u32) -> (String, String) {
        let both = self.parameter("u64", Argument::Bits64(u64::from(shift) << 32 | u64::from(multiplier)));
        both.map_or_else(
            || (format!("{multiplier}u"), shift.to_string()),
            |it| (format!("(u32){it}"), format!("(u32)({it} >> 32)")),
        )
    }

    fn word(&mut self, value: u32) -> String {
        self.parameter("u32", Argument::Bits32(value)).unwrap_or_else(|| format!("{value}u"))
    }

    pub(super) fn size(&mut self, value: u64) -> String {
        self.needs_width |= value > i32::MAX as u64;
        match value {
            0 | 1 => format!("{value}u"),
            _ if self.is_wide => {
                self.parameter("u64", Argument::Bits64(value)).unwrap_or_else(|| format!("{value}ull"))
            }
            _ => self.word(value as u32),
        }
    }

    pub(super) fn constant(&mut self, ty: Ty, value: Scalar) -> String {
        let (real, whole) = (value.as_f64(), value.as_i64().unwrap_or_default());
        let (argument, literal) = match ty {
            Ty::F32 if real.is_finite() => {
                (Argument::Bits32((real as f32).to_bits()), format!("({:e}f)", real as f32))
            }
            Ty::F64 if real.is_finite() => (Argument::Bits64(real.to_bits()), format!("({real:e})")),
            Ty::F32 => return format!("from_f32({:#x}u)", (real as f32).to_bits()),
            Ty::F64 => return format!("from_f64({:#x}ull)", real.to_bits()),
            Ty::I32 => (Argument::Bits32(whole as u32), format!("(i32){}u", whole as u32)),
            Ty::I64 => (Argument::Bits64(whole as u64), format!("(i64){}ull", whole as u64)),
            Ty::U64 => (Argument::Bits64(whole as u64), format!("{}ull", whole as u64)),
            Ty::Bool | Ty::Words => return (real != 0.0).to_string(),
        };
        if real == 0.0 || real.abs() == 1.0 {
            literal
        } else {
            self.parameter(type_name(ty), argument).unwrap_or(literal)
        }
    }

    /// The source and the arguments, unless there are too many of those.
    pub(super) fn finish(
        self,
        body: &str,
        threads: i64,
        buffers: &mut Buffers,
    ) -> Option<(String, Vec<Argument>)> {
        let pointers = self.pointers.iter().enumerate().map(|(place, (&tensor, &is_written))| {
            let bits = tensor.map_or(32, |tensor| 8 * self.tensors[tensor].dtype.size());
            let ty = format!("{}u{bits} *", if is_written { "" } else { "const " });
            (ty, format!("p{place}"), Argument::Buffer(buffers.insert_full(tensor).0))
        });
        let numbers = self
            .numbers
            .iter()
            .enumerate()
            .map(|(place, &(ty, it))| (ty.to_owned(), format!("n{place}"), it));
        let mut all: Vec<_> = pointers.chain(numbers).collect();
        // So that none needs padding.
        all.sort_by_key(|(_, _, argument)| matches!(argument, Argument::Bits32(_)));
        let bytes: usize = all.iter().map(|it| if matches!(it.2, Argument::Bits32(_)) { 4 } else { 8 }).sum();

        let mut source = prelude(self.is_cuda(), body);
        let bits = if self.is_wide { 64 } else { 32 };
        source += &format!("\ntypedef u{bits} idx;\ntypedef i{bits} signed_idx;\n\n");
        if self.is_cuda() {
            let declared = |(ty, name, _): &(String, String, _)| {
                format!("\n    {ty}{} {name}", if ty.ends_with('*') { "__restrict__" } else { "" })
            };
            let parameters = all.iter().map(declared).collect::<Vec<_>>().join(",");
            source += &format!(
                "extern \"C\" __global__ void __launch_bounds__({threads}) kernel({parameters}) {{\n"
            );
        } else {
            source += "void kernel(const u64 *arguments) {\n";
            for (place, (ty, name, _)) in all.iter().enumerate() {
                let read = if ty.starts_with('f') { format!("from_{ty}") } else { format!("({ty})") };
                let qualifier = if ty.ends_with('*') { "restrict const" } else { " const" };
                source += &format!("  {ty}{qualifier} {name} = {read}(arguments[{place}]);\n");
            }
        }
        let fits = !self.is_cuda() || bytes <= PARAMETER_BYTES;
        fits.then(|| (source + body + "}\n", all.into_iter().map(|it| it.2).collect()))
    }
}

fn prelude(is_cuda: bool, body: &str) -> String {
    let (head, own) = if is_cuda {
        (
            "#define HELPER static __device__ __forceinline__\n#define UNROLL _Pragma(\"unroll\")\n",
            include_str!("cuda.h"),
        )
    } else {
        (
            "#include <math.h>\n#include <stdbool.h>\n#define HELPER static inline\n#define UNROLL\n",
            include_str!("cpu.h"),
        )
    };
    let optional = [
        (&["_i32(", "_i64(", "_u64("][..], include_str!("integers.h")),
        (&["philox(", "wide_words("], include_str!("random.h")),
    ];
    let used = optional.into_iter().filter(|(calls, _)| calls.iter().any(|call| body.contains(call)));
    [head, include_str!("common.h"), own].into_iter().chain(used.map(|(_, text)| text)).collect()
}

pub(crate) fn buffer(tensors: &[Tensor], tensor: Option<TensorId>) -> Buffer {
    match tensor.map(|id| &tensors[id]) {
        None => Buffer::Fault,
        Some(Tensor { recipe: crate::tensor::Recipe::Input(position), .. }) => Buffer::Input(*position),
        Some(Tensor { dtype, layout, .. }) => Buffer::Fresh(layout.storage_len() as u64 * dtype.size()),
    }
}
