//! Loads and stores. Those of neighbours become one, of up to 16 bytes, where the address is known to be aligned.

use indexmap::IndexMap;
use recanon_ir::DType;

use super::type_name;
use super::writer::Writer;
use crate::index::Index;
use crate::scalar::{Expression, Id, Ty};
use crate::schedule::Store;
use crate::tensor::TensorId;

const WIDEST: i64 = 16;
/// An access this few elements after another is written as a fixed distance from it.
const NEAR: i64 = 16;
const WORDS: [&str; 4] = ["x", "y", "z", "w"];

/// One access to `width` elements, `distance` after `base`.
#[derive(Clone)]
pub(super) struct Vector {
    tensor: TensorId,
    guard: Id,
    base: Index,
    distance: i64,
    width: usize,
}

fn vector_type(bytes: u64) -> &'static str {
    match bytes {
        2 => "u16",
        4 => "u32",
        8 => "Bytes8",
        _ => "Bytes16",
    }
}

fn decoded(dtype: DType, bits: &str) -> String {
    match dtype {
        DType::Bool => format!("(u8)({bits}) != 0"),
        _ if dtype.is_float() => format!("from_{dtype}({bits})"),
        _ => format!("({dtype})({bits})"),
    }
}

impl Writer<'_, '_> {
    fn dtype(&self, tensor: TensorId) -> DType {
        self.b.tensors[tensor].dtype
    }

    /// Sorts accesses, given by tensor, guard and address, into vectors, each with its members in order.
    fn vectors<T: Copy>(
        &self,
        accesses: impl Iterator<Item = (TensorId, Id, Index, T)>,
        allows: impl Fn(TensorId, i64) -> bool,
    ) -> Vec<(Vector, Vec<T>)> {
        let mut groups = IndexMap::<_, Vec<(i64, T)>>::new();
        for (tensor, guard, mut address, member) in accesses {
            let place = std::mem::take(&mut address.constant);
            groups.entry((tensor, guard, address)).or_default().push((place, member));
        }
        let mut vectors = Vec::new();
        for ((tensor, guard, start), mut members) in groups {
            members.sort_by_key(|(place, _)| *place);
            let widest = if self.kernel.is_cuda() { WIDEST / self.dtype(tensor).size() as i64 } else { 1 };
            let (mut left, mut base) = (&members[..], members[0].0);
            while let [(first, _), ..] = *left {
                let fits = |&width: &i64| {
                    let is_run =
                        (0..width).all(|lane| left.get(lane as usize).is_some_and(|it| it.0 == first + lane));
                    width <= widest
                        && start.step() % width == 0
                        && first % width == 0
                        && is_run
                        && allows(tensor, width)
                };
                let (run, rest) = left.split_at([16, 8, 4, 2].into_iter().find(fits).unwrap_or(1) as usize);
                base = if first - base < NEAR { base } else { first };
                let vector = Vector {
                    tensor,
                    guard,
                    base: start.clone().offset(base),
                    distance: first - base,
                    width: run.len(),
                };
                vectors.push((vector, run.iter().map(|(_, member)| *member).collect()));
                left = rest;
            }
        }
        vectors
    }

    fn address(&mut self, vector: &Vector, is_written: bool) -> String {
        let (pointer, base) =
            (self.kernel.pointer(Some(vector.tensor), is_written), self.index(&vector.base));
        if vector.distance == 0 {
            format!("({pointer} + {base})")
        } else {
            format!("({pointer} + {base} + {})", vector.distance)
        }
    }

    pub(super) fn plan_loads(&mut self, loads: &[Id]) {
        let accesses = loads.iter().filter_map(|&id| match self.b.expression(id) {
            Expression::Load { tensor, address, guard, .. } => Some((*tensor, *guard, address.clone(), id)),
            _ => None,
        });
        for (vector, members) in self.vectors(accesses, |_, _| true) {
            self.vectors
                .extend(members.into_iter().enumerate().map(|(place, id)| (id, (vector.clone(), place))));
        }
    }

    /// Reads the vector that a load is part of, and gives the load's bits.
    fn bits(&mut self, load: Id) -> (DType, String) {
        if !self.vectors.contains_key(&load) {
            self.plan_loads(&[load]);
        }
        let (vector, place) = self.vectors[&load].clone();
        let (dtype, address) = (self.dtype(vector.tensor), self.address(&vector, false));
        let (size, bytes) = (dtype.size(), dtype.size() * vector.width as u64);
        let (ty, read, zero) = match vector.width {
            1 => (format!("u{}", 8 * size), format!("*{address}"), "0".into()),
            _ => (
                vector_type(bytes).into(),
                format!("*(const {} *){address}", vector_type(bytes)),
                format!("{}()", vector_type(bytes)),
            ),
        };
        let read = match self.b.as_truth(vector.guard) {
            Some(true) => read,
            _ => format!("{} ? ({ty})({read}) : {zero}", self.value(vector.guard)),
        };
        let (name, start) = (self.bind(&ty, read), place * size as usize);
        let word = |byte: usize| if bytes > 4 { format!("{name}.{}", WORDS[byte / 4]) } else { name.clone() };
        let bits = match (size, start % 4) {
            _ if vector.width == 1 => name.clone(),
            (8, _) => format!("(u64){} << 32 | {}", word(start + 4), word(start)),
            (_, 0) => word(start),
            (_, within) => format!("{} >> {}", word(start), 8 * within),
        };
        (dtype, bits)
    }

    /// Starts a load, and leaves unpacking it for later.
    pub(super) fn fetch(&mut self, load: Id) {
        self.bits(load);
    }

    pub(super) fn load(&mut self, load: Id) -> String {
        let (dtype, bits) = self.bits(load);
        decoded(dtype, &bits)
    }

    /// `value` before it was rounded to `dtype`, since storing it does that too.
    fn unrounded(&mut self, dtype: DType, value: Id) -> String {
        match *self.b.expression(value) {
            Expression::Round(own, exact) if own == dtype => self.value(exact),
            _ => self.value(value),
        }
    }

    fn encoded(&mut self, dtype: DType, value: Id) -> String {
        let value = self.unrounded(dtype, value);
        if dtype.is_float() {
            format!("to_{dtype}({value})")
        } else {
            format!("(u{}){value}", 8 * dtype.size())
        }
    }

    fn packed(&mut self, dtype: DType, values: &[Id]) -> Vec<String> {
        let size = dtype.size() as usize;
        let word = |values: &[Id]| match (dtype, values) {
            (DType::F16 | DType::BF16, &[low, high]) => {
                vec![format!("pair_{dtype}({}, {})", self.unrounded(dtype, low), self.unrounded(dtype, high))]
            }
            _ if size == 8 => {
                let bits = self.encoded(dtype, values[0]);
                vec![format!("(u32){bits}"), format!("(u32)({bits} >> 32)")]
            }
            _ => {
                let shifted =
                    |(place, &value)| format!("(u32){} << {}", self.encoded(dtype, value), 8 * size * place);
                vec![values.iter().enumerate().map(shifted).collect::<Vec<_>>().join(" | ")]
            }
        };
        values.chunks((4 / size).max(1)).flat_map(word).collect()
    }

    /// What has to be computed for `stores`.
    pub(super) fn needs_of(stores: &[Store]) -> Vec<Id> {
        let mut needs = Vec::new();
        for store in stores {
            needs.extend([store.value, store.guard]);
            store.address.for_each_value(&mut |value| needs.push(value));
        }
        needs
    }

    pub(super) fn store(&mut self, stores: &[Store]) {
        self.prepare(&Self::needs_of(stores));
        let accumulates = stores.iter().any(|store| store.accumulates);
        let allows = |tensor, width| !accumulates || (self.dtype(tensor), width) == (DType::F32, 4);
        let accesses = stores.iter().map(|it| (it.home, it.guard, it.address.clone(), it.value));
        for (vector, values) in self.vectors(accesses, allows) {
            let (dtype, address) = (self.dtype(vector.tensor), self.address(&vector, true));
            let ty = type_name(Ty::of(dtype));
            let statement = match values[..] {
                [value] if accumulates && !self.kernel.is_cuda() => {
                    format!("*({ty} *){address} += {};", self.value(value))
                }
                [value] if accumulates => {
                    let ty = if dtype == DType::I64 { "u64" } else { ty };
                    format!("atomicAdd(({ty} *){address}, ({ty}){});", self.value(value))
                }
                [value] => format!("*{address} = {};", self.encoded(dtype, value)),
                _ if accumulates => {
                    format!(
                        "add_four((f32 *){address}, {});",
                        Vec::from_iter(values.iter().map(|&it| self.value(it))).join(", ")
                    )
                }
                _ => {
                    let (ty, words) =
                        (vector_type(dtype.size() * values.len() as u64), self.packed(dtype, &values));
                    let value = if let [word] = &words[..] {
                        word.clone()
                    } else {
                        format!("{ty}{{{}}}", words.join(", "))
                    };
                    format!("*({ty} *){address} = {value};")
                }
            };
            match self.b.as_truth(vector.guard) {
                Some(true) => self.line(&statement),
                _ => {
                    let guard = self.value(vector.guard);
                    self.line(&format!("if ({guard}) {statement}"));
                }
            }
        }
    }
}
