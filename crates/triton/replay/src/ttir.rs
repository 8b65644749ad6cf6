//! What a kernel does with each of its parameters, from its TTIR.

use std::collections::{BTreeSet, HashMap};

/// Operations whose result points into whatever their operands point into.
const DERIVING: &str = "tt.addptr tt.splat tt.broadcast tt.expand_dims tt.reshape tt.trans tt.bitcast arith.select \
                        tt.make_tensor_ptr tt.advance";

/// As many elements as there may be.
pub(crate) const ALL: u64 = u64::MAX;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Use {
    /// Such as `i32` or `!tt.ptr<f16>`.
    pub(crate) type_name: String,
    /// The most elements that one program reads through it.
    pub(crate) reads: u64,
    pub(crate) writes: u64,
}

/// One entry for each parameter of the public function; none if a pointer cannot be traced to its parameter.
pub(crate) fn uses(ttir: &str) -> Option<Vec<Use>> {
    let mut lines = ttir.lines().map(str::trim).skip_while(|line| !line.starts_with("tt.func public"));
    let mut tracer = Tracer::default();
    for declaration in lines.next()?.split('%').skip(1) {
        let (name, rest) = declaration.split_once(": ")?;
        let type_name = rest.split([' ', ',', ')']).next()?;
        if type_name.starts_with("!tt.ptr") {
            tracer.origins.insert(name, BTreeSet::from([tracer.uses.len()]));
        }
        tracer.uses.push(Use { type_name: type_name.into(), ..Use::default() });
    }
    lines.take_while(|line| !line.starts_with("tt.func")).try_for_each(|line| tracer.follow(line))?;
    Some(tracer.uses)
}

#[derive(Default)]
struct Tracer<'a> {
    uses: Vec<Use>,
    /// The parameters that each pointer may point into.
    origins: HashMap<&'a str, BTreeSet<usize>>,
    /// For each open region, whether it is a loop or inside one.
    regions: Vec<bool>,
}

/// The names of the values in `text`.
fn values(text: &str) -> impl Iterator<Item = &str> {
    let is_end = |c: char| !c.is_alphanumeric() && !"_$.-#".contains(c);
    text.split('%').skip(1).filter_map(move |rest| rest.split(is_end).next())
}

/// The elements of the first tensor type in `text`; 1 if there is none.
fn tile_elements(text: &str) -> u64 {
    let sizes = text.split_once("tensor<").map_or("", |(_, rest)| rest).split('x');
    sizes.map_while(|size| size.parse::<u64>().ok()).fold(1, u64::saturating_mul)
}

impl<'a> Tracer<'a> {
    fn follow(&mut self, line: &'a str) -> Option<()> {
        let (results, call) = line.split_once(" = ").filter(|_| line.starts_with('%')).unwrap_or(("", line));
        let (op, operands) = call.split_once([' ', '(']).unwrap_or((call, ""));
        let op = op.trim_matches('"');
        let (reads, writes) = match op {
            "tt.load" => (true, false),
            "tt.store" => (false, true),
            _ => (op.starts_with("tt.atomic_"), op.starts_with("tt.atomic_")),
        };
        let in_loop = self.regions.last() == Some(&true);
        let touched = BTreeSet::from_iter(
            values(operands).filter_map(|name| self.origins.get(name)).flatten().copied(),
        );
        // Another region may have used these names.
        values(results).for_each(|name| _ = self.origins.remove(name));
        if reads || writes {
            let elements = if in_loop { ALL } else { tile_elements(operands) };
            let targets = self.origins.get(values(operands).next()?)?.clone();
            self.add(&targets, if reads { elements } else { 0 }, if writes { elements } else { 0 });
        } else if DERIVING.split_whitespace().any(|deriving| deriving == op) {
            self.origins
                .extend(values(results).next().filter(|_| !touched.is_empty()).map(|name| (name, touched)));
        } else if op == "scf.for" {
            self.carry(operands);
        } else if op != "scf.yield" {
            self.add(&touched, ALL, ALL);
        }

        let code = line.split(" loc(").next().unwrap_or_default();
        let outer = if line.starts_with('}') { self.regions.pop() } else { None };
        if code.ends_with('{') {
            self.regions.push(outer.unwrap_or(in_loop || ["scf.for", "scf.while"].contains(&op)));
        }
        Some(())
    }

    /// A pointer that a loop carries keeps the origin that it starts with.
    fn carry(&mut self, operands: &'a str) {
        let carried = operands.split_once("iter_args(").and_then(|(_, rest)| rest.split(')').next());
        for pair in carried.unwrap_or_default().split(',') {
            let mut names = values(pair);
            if let (Some(inner), Some(start)) = (names.next(), names.next()) {
                match self.origins.get(start).cloned() {
                    Some(origins) => self.origins.insert(inner, origins),
                    None => self.origins.remove(inner),
                };
            }
        }
    }

    fn add(&mut self, targets: &BTreeSet<usize>, reads: u64, writes: u64) {
        for &target in targets {
            let found = &mut self.uses[target];
            (found.reads, found.writes) =
                (found.reads.saturating_add(reads), found.writes.saturating_add(writes));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn traffic(body: &str) -> Option<Vec<(u64, u64)>> {
        let head = "tt.func public @k(%a: !tt.ptr<f32> {tt.divisibility = 16 : i32} loc(\"a\"(#loc)), \
                    %b: !tt.ptr<f32>, %n: i32) attributes {noinline = false} {";
        let uses = uses(&format!("module {{\n{head}\n{}\n}}\n}}", body.replace("; ", "\n")))?;
        assert_eq!(uses[2].type_name, "i32");
        Some(uses[..2].iter().map(|found| (found.reads, found.writes)).collect())
    }

    #[test]
    fn loads_and_stores_count_their_tiles() {
        let body = "%p = tt.splat %a : !tt.ptr<f32> -> tensor<4x8x!tt.ptr<f32>>; \
                    %v = tt.load %p, %mask : tensor<4x8x!tt.ptr<f32>> loc(#loc1); \
                    %q = tt.addptr %b, %n : !tt.ptr<f32>, i32; tt.store %q, %v : !tt.ptr<f32>; \
                    %r = tt.atomic_rmw fadd, relaxed, gpu, %q, %v : (!tt.ptr<f32>, f32) -> f32";
        assert_eq!(traffic(body), Some(vec![(32, 0), (1, 2)]));
    }

    #[test]
    fn a_loop_may_touch_everything_but_what_follows_it_does_not() {
        let body = "%r = scf.for %i = %z to %n step %s iter_args(%p = %a) -> (!tt.ptr<f32>)  : i32 {; \
                    scf.if %c {; } else {; }; %v = tt.load %p : !tt.ptr<f32>; scf.yield %p : !tt.ptr<f32>; \
                    } loc(#loc2); tt.store %b, %v : !tt.ptr<f32>";
        assert_eq!(traffic(body), Some(vec![(ALL, 0), (0, 1)]));
    }

    #[test]
    fn what_cannot_be_followed_is_not_guessed() {
        assert_eq!(traffic("tt.call @helper(%b) : (!tt.ptr<f32>) -> ()"), Some(vec![(0, 0), (ALL, ALL)]));
        assert_eq!(
            traffic("%p = tt.int_to_ptr %n : i64 -> !tt.ptr<f32>; tt.store %p, %v : !tt.ptr<f32>"),
            None
        );
    }
}
