//! CUDA C++ without headers.

use recanon_ir::DType;
use recanon_loops::Combiner;

use super::syntax::{Dialect, Source, combined, pointee};
use crate::kernel::{Address, Expr, Kernel, Parameter, Type};

pub(super) struct Cuda;

impl Dialect for Cuda {
    const MACROS: &str =
        "#define HELPER static __device__ __forceinline__\n#define UNROLL _Pragma(\"unroll\")\n";
    const PRELUDE: &str = include_str!("cuda.h");
    const ARRAY: &str = "__shared__";

    fn entry(&self, kernel: &Kernel) -> String {
        let declared = |parameter: &Parameter| match *parameter {
            Parameter::Pointer { place, element, is_written, is_recent } => {
                // A load of what is restricted may be moved before the wait.
                let promise = if is_recent { "" } else { "__restrict__ " };
                format!("\n    {} *{promise}p{place}", pointee(element, is_written))
            }
            Parameter::Number(place, ty) => format!("\n    {ty} n{place}"),
        };
        let parameters = kernel.parameters.iter().map(declared).collect::<Vec<_>>().join(",");
        let Kernel { threads, least_blocks, cluster, .. } = *kernel;
        let least = if least_blocks > 1 { format!(", {least_blocks}") } else { String::new() };
        let cluster = if cluster > 1 { format!("__cluster_dims__({cluster}, 1, 1) ") } else { String::new() };
        let wait = if kernel.is_chained { "  take_turn();\n" } else { "" };
        format!(
            "extern \"C\" __global__ void {cluster}__launch_bounds__({threads}{least}) kernel({parameters}) {{\n{wait}"
        )
    }

    fn accumulate(&self, combiner: Combiner, ty: Type, address: &Address, values: &[Expr]) -> String {
        if let (false, Type::Number(dtype), [value]) = (combiner == Combiner::Sum, ty, values) {
            let bits = Type::element(dtype.size());
            let [decode, encode] = match dtype.is_float() {
                true => [format!("from_{ty}"), format!("to_{ty}")],
                false => [format!("({ty})"), format!("({bits})")],
            };
            return format!(
                "for ({bits} *const to = ({bits} *){}, seen = *to, tried = ~seen; seen != tried;) {{ tried = seen; \
                 const {ty} old = {decode}(seen), update = {}; seen = atomicCAS(to, tried, {encode}({})); }}",
                Source(address),
                Source(value),
                combined(combiner)
            );
        }
        // CUDA adds 64 bits only as unsigned.
        let ty = if ty == Type::Number(DType::I64) { Type::U64 } else { ty };
        match values {
            [value] => {
                format!("atomicAdd(({ty} *){}, {});", Source(address), Source(&value.clone().cast(ty)))
            }
            _ => format!("add_four(({ty} *){}, {});", Source(address), Source(values)),
        }
    }
}
