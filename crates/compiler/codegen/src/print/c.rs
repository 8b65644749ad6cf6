//! C11 with OpenMP.

use recanon_loops::Combiner;

use super::syntax::{Dialect, Source, combined, pointee};
use crate::kernel::{Address, Expr, Kernel, Parameter, Type};

pub(super) struct C;

impl Dialect for C {
    const MACROS: &str = "#include <math.h>\n#include <stdbool.h>\n#define HELPER static inline __attribute__((always_inline))\n#define UNROLL\n";
    const PRELUDE: &str = concat!(include_str!("cpu.h"), include_str!("functions.h"));
    const ARRAY: &str = "_Alignas(64)";

    fn entry(&self, kernel: &Kernel) -> String {
        let unpacked = |(at, parameter): (usize, &Parameter)| match *parameter {
            Parameter::Pointer { place, element, is_written, .. } => {
                let ty = pointee(element, is_written);
                format!("  {ty} *restrict const p{place} = ({ty} *)arguments[{at}];\n")
            }
            Parameter::Number(place, ty @ Type::Number(dtype)) if dtype.is_float() => {
                format!("  const {ty} n{place} = from_{ty}(arguments[{at}]);\n")
            }
            Parameter::Number(place, ty) => format!("  const {ty} n{place} = ({ty})arguments[{at}];\n"),
        };
        let parameters: String = kernel.parameters.iter().enumerate().map(unpacked).collect();
        format!("void kernel(const u64 *arguments) {{\n{parameters}")
    }

    fn accumulate(&self, combiner: Combiner, ty: Type, address: &Address, values: &[Expr]) -> String {
        let each = |(lane, value): (usize, &Expr)| {
            let (to, value) = (format!("(({ty} *){})[{lane}]", Source(address)), Source(value));
            format!("{{ const {ty} old = {to}, update = {value}; {to} = {}; }}", combined(combiner))
        };
        values.iter().enumerate().map(each).collect()
    }
}
