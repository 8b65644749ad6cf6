//! Sizes whose values a script states, though it does not assign their symbols: `4*s5 = 28`, `symint(6, expr='s1')`.

use super::evaluator::Evaluator;
use super::object::Object;
use crate::syntax::ast::Expr;

/// The greatest value that a symbol is solved to.
const LARGEST: i64 = 1 << 40;

/// The longest text of a size that is looked up.
const LONGEST: usize = 1 << 10;

/// PyTorch has several printers, which differ in spaces and outer brackets.
fn key(size: &str) -> String {
    size.trim_matches(['(', ')', ' ']).replace(' ', "")
}

impl<'a> Evaluator<'a> {
    pub(super) fn record_size(&mut self, size: &str, value: i64) {
        self.stated_sizes.entry(key(size)).or_insert(value);
    }

    /// The value stated for the text of `expr`.
    pub(super) fn stated_size(&self, expr: &Expr) -> Option<Object> {
        let text = self
            .text
            .get(expr.span.clone())
            .filter(|text| text.len() <= LONGEST && !self.stated_sizes.is_empty())?;
        self.stated_sizes.get(&key(text)).copied().map(Object::int)
    }

    /// Takes note that `size` is `value`. If it has one unknown symbol, and only one value of that fits, that too.
    pub(super) fn solve(&mut self, size: &'a Expr<'a>, value: i64) {
        let text = self.text.get(size.span.clone()).unwrap_or_default();
        let mut unknown = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| {
            word.strip_prefix(['s', 'u']).is_some_and(|number| number.parse::<u32>().is_ok())
                && !self.globals.contains_key(word)
        });
        if let Some(symbol) = unknown.next()
            && unknown.all(|other| other == symbol)
        {
            let mut at = |trial: i64| {
                self.globals.insert(symbol, Ok(Object::int(trial)));
                let found = self.eval(size).ok().and_then(|found| found.as_int());
                self.globals.remove(symbol);
                found
            };
            // Sizes grow with their symbols, and one that overflows is too large.
            let (mut low, mut high) = (1, LARGEST);
            while low < high {
                let middle = low + (high - low) / 2;
                (low, high) = if at(middle).is_some_and(|found| found < value) {
                    (middle + 1, high)
                } else {
                    (low, middle)
                };
            }
            if at(low) == Some(value) && at(low + 1) != Some(value) {
                self.globals.insert(symbol, Ok(Object::int(low)));
            }
        }
        self.record_size(text, value);
    }
}
