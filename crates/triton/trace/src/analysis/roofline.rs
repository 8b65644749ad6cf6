//! The bytes and flops of a launch, estimated from the TTIR and the arguments.

use jiter::JsonValue;
use serde_json::{Value, json};

use crate::json::{Json, Style, built, key};

const MAX_NOTES: usize = 20;

/// What one block does, counting each operation once whatever the loops.
pub(crate) struct Roofline {
    is_gemm: bool,
    loads_and_stores: Option<[u64; 2]>,
    flops: Option<u64>,
    notes: Vec<String>,
}

impl Roofline {
    pub(crate) fn new(ttir: &str) -> Roofline {
        let (mut sums, mut notes) = (Some([0_u64; 2]), Vec::new());
        for line in ttir.lines().filter(|line| line.contains("tt.load") || line.contains("tt.store")) {
            let bytes = tile_bytes(line);
            if bytes.is_none() && notes.len() < MAX_NOTES {
                notes.push(format!("the size of this access is unknown: {:.160}", line.trim()));
            }
            sums = sums.zip(bytes).and_then(|(mut sums, bytes)| {
                let sum = &mut sums[usize::from(line.contains("tt.store"))];
                *sum = sum.checked_add(bytes)?;
                Some(sums)
            });
        }
        let dots = ttir.matches("tt.dot").count();
        let flops = ttir.lines().find_map(dot_flops);
        let remarks = [
            (ttir.contains("tt.atomic"), "the bytes leave out atomics"),
            (sums == Some([0, 0]), "the kernel has no loads or stores"),
            (dots > 0 && flops.is_none(), "the shape of the dot is unknown"),
            (dots > 1 && flops.is_some(), "the flops leave out all dots but the first"),
            (flops.is_some(), "the flops are a lower bound: a loop counts as one pass"),
        ];
        notes.extend(remarks.into_iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark.into()));
        Roofline { is_gemm: dots > 0, loads_and_stores: sums, flops, notes }
    }

    fn bytes(&self) -> Option<u64> {
        self.loads_and_stores.and_then(|[loads, stores]| loads.checked_add(stores))
    }

    /// Adds all but `per_launch` to the open object.
    pub(crate) fn write_kernel(&self, out: &mut Vec<u8>) {
        let mut add = |name, value: Value| built(key(out, name), &value);
        add("is_gemm", self.is_gemm.into());
        add("estimation_method", "ttir_static_x_launch".into());
        add("bytes_moved_per_cta", self.bytes().into());
        add("flops_per_cta", self.flops.into());
        if let Some([load, store]) = self.loads_and_stores {
            add("bytes_breakdown_per_cta", json!({"load": load, "store": store}));
        }
        if !self.notes.is_empty() {
            add("notes", self.notes.clone().into());
        }
    }

    /// Writes one item of `per_launch`.
    pub(crate) fn write_launch(
        &self,
        out: &mut Vec<u8>,
        launch: &JsonValue,
        index: usize,
        occurrence: usize,
    ) {
        let grid = launch.get("grid");
        let mut sizes = grid.items().iter().map(count);
        let blocks =
            sizes.next().and_then(|first| sizes.try_fold(first?, |product, size| product.checked_mul(size?)));
        let from_ir = blocks.and_then(|blocks| self.bytes()?.checked_mul(blocks));
        let tensors = launch.get("extracted_args").members().iter().filter_map(|(name, argument)| {
            let bytes = count(argument.get("numel"))?.saturating_mul(count(argument.get("element_size"))?);
            Some(bytes.saturating_mul(if name.starts_with("in_out_ptr") { 2 } else { 1 }))
        });
        let from_arguments = tensors.reduce(u64::saturating_add);
        let moved = from_ir.into_iter().chain(from_arguments).min();
        let flops = blocks.and_then(|blocks| self.flops?.checked_mul(blocks));
        let intensity =
            flops.zip(moved.filter(|&moved| moved > 0)).map(|(flops, moved)| flops as f64 / moved as f64);

        out.push(b'{');
        Style::LAUNCH
            .write(key(out, "grid"), if let JsonValue::Array(_) = grid { grid } else { &JsonValue::Null });
        let mut add = |name, value: Value| built(key(out, name), &value);
        add("launch_index", index.into());
        add("occurrence_id", occurrence.into());
        add("num_ctas", blocks.into());
        add("bytes_moved", moved.into());
        add("bytes_from_ir_x_grid", from_ir.into());
        add("bytes_from_args", from_arguments.into());
        add("flops", flops.into());
        add("arithmetic_intensity", intensity.into());
        out.push(b'}');
    }
}

fn count(value: &JsonValue) -> Option<u64> {
    value.int()?.try_into().ok()
}

/// `... : tensor<64x32x!tt.ptr<f16>> loc(...)`
fn tile_bytes(line: &str) -> Option<u64> {
    let kind = line.rsplit(" : ").next()?.split(" loc").next()?.trim();
    let (shape, element) = kind.strip_prefix("tensor<")?.strip_suffix(">>")?.split_once("x!tt.ptr<")?;
    let size = match element {
        "f64" | "i64" => 8,
        "f32" | "i32" => 4,
        "f16" | "bf16" | "i16" => 2,
        _ if element == "i8" || element.starts_with("f8") => 1,
        _ => return None,
    };
    shape.split('x').try_fold(size, |bytes: u64, size| bytes.checked_mul(size.parse().ok()?))
}

/// `tt.dot ... : tensor<MxKxf16> * tensor<KxNxf16> -> tensor<MxNxf32>`
fn dot_flops(line: &str) -> Option<u64> {
    let matrix = |kind: &str| {
        let mut sizes = kind.split_once("tensor<")?.1.split('x').map(|size| size.parse::<u64>().ok());
        sizes.next()?.zip(sizes.next()?).filter(|_| sizes.next().flatten().is_none())
    };
    let (operands, result) = line.split_once("tt.dot")?.1.split_once("->")?;
    let ((_, k), (m, n)) = (matrix(operands)?, matrix(result)?);
    [m, n, k].into_iter().try_fold(2, u64::checked_mul)
}
