//! What a loop nest does with memory, as far as that decides its launch shape.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use recanon_loops::{Atom, Combiner, Expression, Fold, Index, Recipe, Tensor, TensorId};
use recanon_tape::{Real, Size, gcd};

use crate::cuts::Role;
use crate::fused::Fused;
use crate::fuser::Fuser;
use crate::nest::Nest;

/// A shorter loop costs more to enter than its even addresses save.
const LEAST_RUN: i64 = 3;

pub(crate) struct Access {
    /// In terms of the nest's variables.
    address: Index,
    pub(crate) size: i64,
    /// The bytes for each element of the nest, if nothing is fetched twice.
    pub(crate) bytes: Real,
    pub(crate) is_load: bool,
}

pub(crate) struct Survey {
    pub(crate) accesses: Vec<Access>,
    pub(crate) cost: i64,
    /// The tensors of which each element of the nest loads another.
    pub(crate) read_once: BTreeSet<TensorId>,
    /// What the threads of a row have to exchange.
    pub(crate) exchanged_bytes: i64,
    /// How many reductions keep the columns, and among how many blocks they are split.
    pub(crate) crossings: i64,
    pub(crate) walkers: Option<Size>,
    /// How often it must run over each row, if that is not held.
    pub(crate) passes: usize,
    pub(crate) is_scatter: bool,
    /// Whether it can meet a fault.
    pub(crate) has_checks: bool,
    /// For a scatter that adds: how many updates there are for each element.
    pub(crate) crowding: Size,
    /// The indices whose signs it tests, as a `cat` does.
    tested: Vec<Index>,
    count: Size,
    variables: [Index; 2],
}

/// An access whose neighbours in memory are `step` apart in the nest's order, in runs of `size`.
pub(crate) struct Transposition {
    pub(crate) step: Size,
    pub(crate) size: Size,
    /// The length of the run that is fastest in the nest's order.
    pub(crate) inner_size: Size,
    pub(crate) element_size: i64,
}

impl Survey {
    pub(crate) fn new(tensors: &[Tensor], roles: &[Role], is_needed: &[bool], nest: &Nest) -> Survey {
        let (mut b, [row, column]) = (Fuser::new(tensors, |id| nest.loads(roles, id)), nest.variables());
        let (mut touched, mut exchanged_bytes) = (Vec::new(), 0);
        for task in nest.tasks.iter().filter(|task| !task.is_per_row) {
            if task.has_tuples(tensors) {
                let members = task.tuple(&mut b, &row, &column);
                let bytes: i64 = members.iter().map(|&it| b.ty(it).dtype().size().max(4) as i64).sum();
                exchanged_bytes += match task.reduction(tensors).map(|it| it.fold) {
                    _ if task.is_crossing => 0,
                    Some(Fold::Moments) => 3 * bytes,
                    // An online sum also exchanges its maximum.
                    _ if task.phase > 0 => 2 * bytes,
                    _ => bytes,
                };
            } else {
                let store = nest.element(&mut b, task, &row, &column);
                touched.extend(is_needed[task.home].then_some((task.home, store.address, false)));
            }
        }
        touched.extend(b.loads().map(|(tensor, address)| (tensor, address.clone(), true)));
        let (cost, tested) = (b.cost(), b.iter().filter_map(|it| tested_by(it.2)).collect());
        nest.tasks
            .iter()
            .filter(|it| it.is_per_row)
            .for_each(|it| _ = nest.element(&mut b, it, &row, &column));
        let access = |(id, address, is_load): &(usize, Index, bool)| {
            let (tensor, times) = (&tensors[*id], touched.iter().filter(|it| it.0 == *id).count());
            let share = (tensor.layout.count().real() / nest.count.real() / times as f64).min(1.0);
            let size = tensor.dtype.size() as i64;
            Access { address: address.clone(), size, bytes: share * size as f64, is_load: *is_load }
        };
        let is_read_once = |(id, address, is_load): &&(usize, Index, bool)| {
            *is_load
                && tensors[*id].layout.count() >= nest.count
                && !address.depends_on(|it| matches!(it, Atom::Data { .. }))
                && touched.iter().filter(|it| it.0 == *id).count() == 1
        };
        let is_scatter = nest.tasks[0].is_scatter(tensors);
        let first = &tensors[nest.tasks[0].source];
        let adds = matches!(&first.recipe, Recipe::Scatter(it) if it.combiner == Some(Combiner::Sum));
        Survey {
            crowding: if adds { nest.count / first.layout.count().max(1) } else { Size::ZERO },
            accesses: touched.iter().map(access).collect(),
            cost,
            read_once: touched.iter().filter(is_read_once).map(|it| it.0).collect(),
            exchanged_bytes,
            crossings: nest.tasks.iter().filter(|task| task.is_crossing).count() as i64,
            walkers: nest.walkers(tensors),
            passes: BTreeSet::from_iter(
                nest.online(tensors, roles).tasks.iter().filter(|it| !it.is_per_row).map(|it| it.phase),
            )
            .len(),
            is_scatter,
            has_checks: !b.checks.is_empty(),
            tested,
            count: nest.count,
            variables: [row, column],
        }
    }

    pub(crate) fn bytes(&self, counts: impl Fn(&Access) -> bool) -> Real {
        self.accesses.iter().filter(|access| counts(access)).map(|access| access.bytes).sum()
    }

    /// Those of which each element of the nest has one of its own.
    pub(crate) fn large_loads(&self) -> i64 {
        self.accesses.iter().filter(|it| it.is_load && 2.0 * it.bytes >= it.size as f64).count() as i64
    }

    /// For a nest with rows: how far from a row's start most of its accesses are aligned, as [`FoldShape::peel`] has it.
    ///
    /// [`FoldShape::peel`]: crate::FoldShape::peel
    pub(crate) fn head(&self, lanes: i64) -> Option<Index> {
        let is_column = |atom: &Atom| matches!(atom, Atom::Variable { number: 1, .. });
        let head = |address: &Index| {
            let (own, start): (Vec<_>, Vec<_>) =
                address.terms.iter().cloned().partition(|it| is_column(&it.0));
            let terms = start.into_iter().map(|(atom, factor)| (atom, (-factor).rem_euclid(lanes)));
            let terms = terms.filter(|(_, factor)| *factor != 0).collect();
            let head = Index { terms, constant: (-address.constant).rem_euclid(lanes) };
            let is_of_the_row = !head.depends_on(|it| is_column(it) || matches!(it, Atom::Data { .. }));
            (matches!(own[..], [(_, factor)] if factor == 1) && is_of_the_row).then_some(head)
        };
        let moving = self.accesses.iter().filter(|it| it.address.depends_on(is_column));
        let heads = Vec::from_iter(moving.map(|it| head(&it.address)));
        let is_of_most =
            |head: &&Option<Index>| 2 * heads.iter().filter(|it| it == head).count() > heads.len();
        heads.iter().find(is_of_most)?.clone()
    }

    /// The longest run of the nest's variable `number`, dividing `within`, in which the fewest indices jump.
    pub(crate) fn even_run(&self, number: usize, within: Size) -> Size {
        let mut runs = BTreeSet::from([within]);
        let indices = || self.accesses.iter().map(|it| &it.address).chain(&self.tested);
        indices().for_each(|it| it.for_each_period(&mut |period| _ = runs.insert(gcd(period, within))));
        let jumps = |run: Size| {
            let (mut at, inner) = (self.variables.clone(), Index::variable(2, run));
            at[number] = inner.clone().plus(&Index::variable(number, (at[number].range().1 + 1) / run), run);
            let is_inner = |atom: &Atom| inner.terms.iter().any(|(own, _)| own == atom);
            let jumps =
                |(atom, _): &(Atom, Size)| matches!(atom, Atom::Digit(it) if it.of.depends_on(is_inner));
            indices().filter(|it| it.at(&at).terms.iter().any(jumps)).count()
        };
        runs.into_iter()
            .rev()
            .filter(|&run| run >= within.min(LEAST_RUN))
            .min_by_key(|&run| jumps(run))
            .unwrap_or(within)
    }

    /// As many lanes as make the accesses that matter 16 bytes wide.
    pub(crate) fn natural_lanes(&self) -> i64 {
        let matters = |size| 3.0 * self.bytes(|access| access.size >= size) > self.bytes(|_| true);
        [8, 4].into_iter().find(|&size| matters(size)).map_or(8, |size| 16 / size)
    }

    /// For a nest without reductions: whether the first of `lanes` is aligned, if they are all equal or neighbours.
    pub(crate) fn alignment(&self, access: &Access, lanes: i64) -> Option<bool> {
        let first = Index::variable(0, self.count / lanes).times(lanes);
        let [first, last] =
            [0, lanes - 1].map(|lane| access.address.at(&[first.clone().offset(lane)]).joined());
        match last.plus(&first, -1).as_constant()? {
            // An index that was computed may differ from lane to lane.
            span if span == 0 => {
                (!first.terms.iter().any(|(atom, _)| matches!(atom, Atom::Data { .. }))).then_some(true)
            }
            span if span == lanes - 1 => Some(first.step() % lanes == 0 && first.constant % lanes == 0),
            _ => None,
        }
    }

    /// How many small loads change from lane to lane, as the weights of channels-last images do.
    pub(crate) fn weights(&self) -> usize {
        let changes = |access: &&Access| fastest_digit(&access.address).is_some();
        self.accesses.iter().filter(|access| access.is_load && access.bytes < 0.1).filter(changes).count()
    }

    /// For a nest without reductions: the largest access that is transposed, if it matters.
    pub(crate) fn transposition(&self) -> Option<Transposition> {
        let large = self.accesses.iter().filter(|it| 6.0 * it.bytes >= self.bytes(|_| true));
        let transposed = large.filter_map(|access| {
            let (inner_size, factor) = fastest_digit(&access.address)?;
            let (step, size) =
                digits(&access.address, self.count).find(|it| it.2 == 1).map(|it| (it.0, it.1))?;
            let is_apart = factor.abs() * access.size >= 16 && step > 1 && self.count % (step * size) == 0;
            is_apart.then_some((
                access.bytes,
                Transposition { step, size, inner_size, element_size: access.size },
            ))
        });
        transposed
            .max_by(|a, b| if a.0 > b.0 { Ordering::Greater } else { Ordering::Less })
            .map(|(_, transposition)| transposition)
    }
}

fn tested_by(expression: &Expression<Fused>) -> Option<Index> {
    if let Expression::NotNegative(index) = expression { Some(index.clone()) } else { None }
}

/// The step, size and factor of each term that is a plain digit of the nest's variable.
fn digits(address: &Index, count: Size) -> impl Iterator<Item = (Size, Size, Size)> {
    address.terms.iter().filter_map(move |(atom, factor)| match atom {
        Atom::Digit(digit) if matches!(digit.of.terms[..], [(Atom::Variable { .. }, it)] if it == 1) => {
            Some((digit.divisor, digit.modulus.unwrap_or(count / digit.divisor).max(1), *factor))
        }
        _ => None,
    })
}

fn fastest_digit(address: &Index) -> Option<(Size, Size)> {
    digits(address, Size::ZERO).find(|digit| digit.0 == 1).map(|(_, size, factor)| (size, factor))
}
