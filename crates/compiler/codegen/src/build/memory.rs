//! Loads and stores, of up to 16 bytes each.

use recanon_ir::DType;
use recanon_loops::Binary::{And, Minus, Or, Plus, Times, Unequal};
use recanon_loops::{Atom, Combiner, Expression, Id, Index, TensorId, Ty};
use recanon_schedule::{Load, Store};
use recanon_tape::Size;

use super::vectors::{self, Vector};
use super::writer::Writer;
use crate::kernel::Operator::{ShiftLeft, ShiftRight};
use crate::kernel::{Address, Expr, Function, Statement, Type};

const WIDEST: u64 = 16;
/// What memory is fetched in, in bytes.
const SECTOR: i64 = 32;

/// What has to be computed for `stores`.
pub(super) fn needs_of(stores: &[Store]) -> Vec<Id> {
    let mut needs = Vec::new();
    for store in stores {
        needs.extend([store.value, store.guard]);
        store.address.for_each_value(&mut |value| needs.push(value));
    }
    needs
}

pub(super) fn decoded(dtype: DType, bits: Expr) -> Expr {
    match dtype {
        DType::Bool => bits.cast(Type::element(1)).with(Unequal, Expr::word(0)),
        _ if dtype.is_float() => Function::Decode(dtype).of([bits]),
        _ => bits.cast(Type::Number(dtype)),
    }
}

impl Writer<'_, '_> {
    fn dtype(&self, tensor: TensorId) -> DType {
        self.b.tensors[tensor].dtype
    }

    fn has_vectors_of(&self, tensor: TensorId, width: i64) -> bool {
        self.parameters.is_cuda() && self.dtype(tensor).size() * width as u64 <= WIDEST
    }

    fn address(&mut self, vector: &Vector, is_written: bool) -> Address {
        let pointer = self.parameters.pointer(Some(vector.tensor), is_written);
        Address { pointer, base: self.index(&vector.base), distance: vector.distance }
    }

    fn plan_loads(&mut self, loads: &[Id]) {
        let always = self.b.truth(true);
        let access = |&id: &Id| {
            let (load, safe) = (self.b.as_load(id)?, self.unguarded.get(&id));
            Some((
                load.tensor,
                safe.map_or(load.guard, |_| always),
                safe.unwrap_or(&load.address).clone(),
                id,
            ))
        };
        let allows = |tensor, width| self.has_vectors_of(tensor, width);
        for (vector, members) in vectors::joined(loads.iter().filter_map(access), self.head.as_ref(), allows)
        {
            self.vectors
                .extend(members.into_iter().enumerate().map(|(place, id)| (id, (vector.clone(), place))));
        }
    }

    /// Starts `loads`, and leaves unpacking them for later.
    pub(super) fn fetch(&mut self, loads: &[Id]) {
        self.plan_loads(loads);
        loads.iter().for_each(|&load| _ = self.bits(load));
    }

    /// Reads the vector that a load is part of, and gives the load's bits.
    pub(super) fn bits(&mut self, load: Id) -> (DType, Expr) {
        if !self.vectors.contains_key(&load) {
            self.plan_loads(&[load]);
        }
        let (vector, place) = self.vectors[&load].clone();
        let dtype = self.dtype(vector.tensor);
        let ty = Type::vector(dtype, vector.width);
        let (address, has_words) = (self.address(&vector, false).into(), !matches!(ty, Type::Number(_)));
        let is_streamed = has_words && !self.will_reread && self.streamed.contains(&vector.tensor);
        let mut read = if is_streamed { Expr::Stream(ty, address) } else { Expr::Load(ty, address) };
        if self.b.as_truth(vector.guard) != Some(true) {
            let zero = if has_words { Expr::Vector(ty, Vec::new()) } else { Expr::word(0).cast(ty) };
            read = self.value(vector.guard).select(read, zero);
        }
        let is_new = !self.scope.bound.contains_key(&read);
        let (whole, start) = (self.bind(ty, read), place * dtype.size() as usize);
        if is_new && self.b.as_truth(vector.guard) == Some(true) {
            self.prefetch(&vector);
        }
        let word =
            |byte: usize| if has_words { Expr::Word(whole.clone().into(), byte / 4) } else { whole.clone() };
        let bits = match (dtype.size(), start % 4) {
            (8, _) if has_words => {
                word(start + 4).cast(Type::U64).with(ShiftLeft, Expr::word(32)).with(Or, word(start))
            }
            (_, 0) => word(start),
            (_, within) => word(start).with(ShiftRight, Expr::word(8 * within as i64)),
        };
        let guard = self.b.as_load(load).map(|it| it.guard).filter(|_| self.unguarded.contains_key(&load));
        let mask = guard.map(|it| Expr::word(0).cast(ty).with(Minus, self.value(it).cast(ty)));
        (dtype, mask.into_iter().fold(bits, |bits, mask| bits.with(And, mask)))
    }

    /// A loop with a guarded load does not vectorize. So where the guard fails for all of a run, in which `within`
    /// counts, the load reads the start of its tensor.
    pub(super) fn lift_guard(&mut self, load: Id, within: Index) {
        let Some(Load { tensor, address, guard, .. }) = self.b.as_load(load).cloned() else { return };
        let (start, length) = (address.plus(&within, -1), self.b.tensors[tensor].layout.storage_len());
        let varies = |atom: &Atom| matches!(atom, Atom::Data { .. }) || within.depends_on(|own| own == atom);
        if self.b.as_truth(guard).is_none() && !start.depends_on(varies) && within.is_within(length) {
            let start = self.value(guard).select(self.index(&start), Expr::word(0));
            let address = self.variable(length - within.range().1, start).plus(&within, 1);
            self.unguarded.insert(load, address);
        }
    }

    /// From here on, each load also has L2 fetch what it would load `ahead` rows later, where there are such.
    pub(super) fn look_ahead(&mut self, row: &Index, ahead: Size, are_there: Expr) {
        let step = are_there.select(self.size(ahead), Expr::word(0));
        self.scope.ahead = row.terms.first().map(|(row, _)| (row.clone(), self.bind(Type::Index, step)));
    }

    fn prefetch(&mut self, vector: &Vector) {
        let Some((row, step)) = self.scope.ahead.clone() else { return };
        let Some(&(_, pitch)) = vector.base.terms.iter().find(|(atom, _)| *atom == row) else { return };
        let rest = vector.base.clone().plus(&row.clone().into(), -pitch);
        let is_plain = !rest.depends_on(|it| *it == row || matches!(it, Atom::Data { .. }));
        if is_plain && pitch * self.dtype(vector.tensor).size() as i64 > SECTOR {
            let mut address = self.address(vector, false);
            let further = step.with(Times, self.size(pitch));
            address.base = address.base.with(Plus, self.bind(Type::Index, further));
            self.push(Statement::Prefetch(address));
        }
    }

    pub(super) fn load(&mut self, load: Id) -> Expr {
        let (dtype, bits) = self.bits(load);
        decoded(dtype, bits)
    }

    /// `value` before it was rounded to `dtype`, since storing it does that too.
    fn unrounded(&mut self, dtype: DType, value: Id) -> Expr {
        match *self.b.expression(value) {
            Expression::Round(own, exact) if own == dtype => self.value(exact),
            _ => self.value(value),
        }
    }

    pub(super) fn encoded(&mut self, dtype: DType, value: Id) -> Expr {
        // Bits that are only moved keep the payload of a NaN.
        if let Expression::OfBits(own, bits) = *self.b.expression(value)
            && own == dtype
        {
            return self.value(bits).cast(Type::element(dtype.size()));
        }
        let value = self.unrounded(dtype, value);
        if dtype.is_float() {
            Function::Encode(dtype).of([value])
        } else {
            value.cast(Type::element(dtype.size()))
        }
    }

    /// Several neighbours as one value.
    fn packed(&mut self, dtype: DType, values: &[Id]) -> Expr {
        let size = dtype.size() as usize;
        let word = |values: &[Id]| match (dtype, values) {
            (DType::F16 | DType::BF16, &[low, high])
                if !matches!(self.b.expression(low), Expression::OfBits(..)) =>
            {
                vec![Function::EncodePair(dtype).of([low, high].map(|it| self.unrounded(dtype, it)))]
            }
            _ if size == 8 => {
                let bits = self.encoded(dtype, values[0]);
                [bits.clone(), bits.with(ShiftRight, Expr::word(32))].map(|half| half.cast(Type::U32)).into()
            }
            _ => {
                let shifted = |(place, &value): (usize, &Id)| {
                    let bits = self.encoded(dtype, value).cast(Type::U32);
                    if place == 0 {
                        bits
                    } else {
                        bits.with(ShiftLeft, Expr::word((8 * size * place) as i64))
                    }
                };
                Vec::from_iter(values.iter().enumerate().map(shifted).reduce(|low, high| low.with(Or, high)))
            }
        };
        let mut words: Vec<Expr> = values.chunks((4 / size).max(1)).flat_map(word).collect();
        if words.len() == 1 {
            words.remove(0)
        } else {
            Expr::Vector(Type::vector(dtype, values.len()), words)
        }
    }

    pub(super) fn store(&mut self, stores: &[Store]) {
        self.prepare(&needs_of(stores));
        let combiner = stores.iter().find_map(|store| store.combiner);
        let allows = |tensor, width| {
            self.has_vectors_of(tensor, width)
                && combiner.is_none_or(|it| (it, self.dtype(tensor), width) == (Combiner::Sum, DType::F32, 4))
        };
        let accesses = stores.iter().map(|it| (it.home, it.guard, it.address.clone(), it.value));
        for (vector, values) in vectors::joined(accesses, self.head.as_ref(), allows) {
            let (dtype, address) = (self.dtype(vector.tensor), self.address(&vector, true));
            let ty = Type::vector(dtype, values.len());
            let statement = match values[..] {
                _ if let Some(combiner) = combiner => {
                    let values = values.iter().map(|&it| self.value(it)).collect();
                    Statement::Accumulate(combiner, Ty::of(dtype).into(), address, values)
                }
                [value] => Statement::Store(ty, address, self.encoded(dtype, value)),
                _ => Statement::Store(ty, address, self.packed(dtype, &values)),
            };
            let statement = match self.b.as_truth(vector.guard) {
                Some(true) => statement,
                _ => Statement::If(self.value(vector.guard), vec![statement]),
            };
            self.push(statement);
        }
    }
}
