//! The dimensions of a family, as text and at other sizes.

use std::collections::HashMap;

use recanon_ir::{Graph, Inputs, Type, Types, Value};

use super::solver::{Shape, Solution};
use super::symbols::Polynomial;

/// The dimensions of every tensor of a graph, as symbols that can change while the graph stays valid.
///
/// Two dimensions share a symbol only where an operator ties them. The sizes that views, factories and slices
/// spell out change with the symbols. Sizes of 0 and 1 are fixed, and so is all that an operator without a rule
/// touches.
#[derive(Clone, Debug)]
pub struct ShapeFamily {
    pub(super) solution: Solution,
    pub(super) types: Types,
    /// For each open factor, the number of its symbol.
    numbers: HashMap<usize, usize>,
    pub(super) sizes: Vec<u64>,
}

/// Finds the family of shapes that `inputs` is one member of.
pub fn shape_family(graph: &Graph, inputs: &Inputs) -> ShapeFamily {
    let types = Types::infer(graph, inputs);
    let solution = Solution::new(graph, &types);
    let (symbols, mut numbers, mut sizes) = (&solution.symbols, HashMap::new(), Vec::new());
    let dims = solution.params.iter().chain(&solution.nodes).flatten().flatten();
    let spelled = solution.spellings.iter().flat_map(|spelling| &spelling.dims);
    for leaf in dims.chain(spelled).flat_map(|dim| symbols.leaves(dim)) {
        let terms = symbols.polynomial(leaf).into_iter().flat_map(Polynomial::into_keys).flatten();
        for factor in terms.chain([leaf]).filter(|&factor| symbols.is_open(factor)) {
            numbers.entry(factor).or_insert_with(|| {
                sizes.push(symbols.size(&[factor]));
                sizes.len() - 1
            });
        }
    }
    ShapeFamily { solution, types, numbers, sizes }
}

impl ShapeFamily {
    /// The size of `s0`, `s1` and so on at this point. Symbols are numbered as they first appear, inputs first.
    pub fn sizes(&self) -> &[u64] {
        &self.sizes
    }

    /// The dimensions of `value` as Python expressions, such as `s0*s1`, `s2 + 1` or `3`.
    /// `None` unless it is a tensor whose shape can be inferred.
    pub fn dims(&self, value: Value) -> Option<Vec<String>> {
        Some(self.shape(value)?.iter().map(|dim| self.text(dim)).collect())
    }

    /// The shape of `value` when the symbols have `sizes`. `None` also if a dimension would vanish or overflow.
    pub fn shape_at(&self, value: Value, sizes: &[u64]) -> Option<Vec<u64>> {
        self.shape(value)?.iter().map(|dim| self.size_at(dim, sizes)).collect()
    }

    fn shape(&self, value: Value) -> Option<&Shape> {
        self.solution.shapes(value).first().filter(|_| matches!(self.types.of(value), Type::Tensor(_)))
    }

    pub(super) fn size_at(&self, dim: &[usize], sizes: &[u64]) -> Option<u64> {
        let symbols = &self.solution.symbols;
        symbols.leaves(dim).into_iter().try_fold(1_u64, |product, leaf| {
            let size = match symbols.polynomial(leaf) {
                Some(sum) => {
                    let total = sum.iter().try_fold(0_i64, |total, (term, times)| {
                        total.checked_add(times.checked_mul(self.size_at(term, sizes)?.try_into().ok()?)?)
                    });
                    total.filter(|&total| total > 0)?.unsigned_abs()
                }
                None if symbols.is_open(leaf) => {
                    *sizes.get(*self.numbers.get(&leaf)?).filter(|&&size| size > 0)?
                }
                None => symbols.size(&[leaf]),
            };
            product.checked_mul(size)
        })
    }

    fn text(&self, dim: &[usize]) -> String {
        let symbols = &self.solution.symbols;
        let (mut times, mut open, mut sums) = (1_u64, Vec::new(), Vec::new());
        for leaf in symbols.leaves(dim) {
            match symbols.polynomial(leaf).filter(|sum| sum.keys().any(|term| !term.is_empty())) {
                Some(sum) => sums.push(self.sum_text(&sum)),
                None if symbols.is_open(leaf) => open.push(leaf),
                None => times = times.saturating_mul(symbols.size(&[leaf])),
            }
        }
        match (&sums[..], times, &open[..]) {
            ([only], 1, []) => only.clone(),
            _ => {
                let sums =
                    sums.iter().map(|sum| if sum.contains(' ') { format!("({sum})") } else { sum.clone() });
                product_text(times, &self.numbered(&open), sums)
            }
        }
    }

    fn sum_text(&self, sum: &Polynomial) -> String {
        let mut terms: Vec<_> =
            sum.iter().map(|(term, &times)| (term.is_empty(), self.numbered(term), times)).collect();
        terms.sort();
        let terms = terms.iter().map(|(_, numbers, times)| {
            format!(
                " {} {}",
                if *times < 0 { '-' } else { '+' },
                product_text(times.unsigned_abs(), numbers, [])
            )
        });
        terms.collect::<String>().trim_start_matches(" + ").into()
    }

    fn numbered(&self, factors: &[usize]) -> Vec<usize> {
        let mut numbers: Vec<usize> =
            factors.iter().filter_map(|factor| self.numbers.get(factor).copied()).collect();
        numbers.sort_unstable();
        numbers
    }
}

fn product_text(times: u64, numbers: &[usize], sums: impl IntoIterator<Item = String>) -> String {
    let mut factors: Vec<String> = numbers.iter().map(|number| format!("s{number}")).chain(sums).collect();
    if times != 1 || factors.is_empty() {
        factors.insert(0, times.to_string());
    }
    factors.join("*")
}
