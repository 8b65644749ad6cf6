//! From the base's code to the head's.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use similar::{Algorithm, DiffOp, TextDiff, capture_diff_slices};

const CONTEXT_LINES: usize = 2;

/// The names that a worker has numbered in order, so that one more line renames all that follow.
static NUMBERED: LazyLock<Regex> = LazyLock::new(|| regex(r"(^|[^A-Za-z0-9])(tmp|buf|kernel)(\d+)"));
/// A call, a compiler's flag, or a setting with its value.
static MARKED: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?m)([A-Za-z_][\w.:]*)(?:<[\w:, ]*>)?\(|^ +(-[\w=+-]+)|(\w+)(?:=|': )([\w.']+)")
});

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns above are valid")
}

/// How two texts of code differ.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Diff {
    /// In the unified format. The head's variables have the names that they have in the base.
    pub text: String,
    /// As [`Pair::marks`](recanon_sweep::Pair::marks).
    pub marks: Vec<String>,
}

impl Diff {
    /// It is empty if the texts are equal.
    pub fn of(base: &str, head: &str) -> Diff {
        let renamed = with_names_of(base, head);
        let head = if renamed == base { head } else { &renamed };
        let text = TextDiff::from_lines(base, head).unified_diff().context_radius(CONTEXT_LINES).to_string();
        Diff { text, marks: marks(base, head) }
    }
}

/// No two names become one, so it still means the same.
fn with_names_of(base: &str, head: &str) -> String {
    let names = |line| {
        NUMBERED.captures_iter(line).map(|it| it.extract::<3>().1).map(|[_, stem, number]| (stem, number))
    };
    let lines = [base, head].map(|text| Vec::from_iter(text.lines()));
    let [old, new] =
        lines.each_ref().map(|lines| Vec::from_iter(lines.iter().map(|it| NUMBERED.replace_all(it, "$1$2"))));
    let (mut numbers, mut taken) = (HashMap::new(), HashSet::new());
    for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
        if let DiffOp::Equal { old_index, new_index, len } = step {
            let alike = lines[0][old_index..][..len].iter().zip(&lines[1][new_index..]);
            for (theirs, ours) in alike.flat_map(|(old, new)| names(old).zip(names(new))) {
                if !numbers.contains_key(&ours) && taken.insert(theirs) {
                    numbers.insert(ours, theirs.1.to_string());
                }
            }
        }
    }
    let mut unused =
        names(base).filter_map(|(_, number)| number.parse::<u32>().ok()).max().map_or(0, u64::from);
    for name in names(head) {
        numbers.entry(name).or_insert_with(|| {
            unused += 1;
            unused.to_string()
        });
    }
    let numbers: HashMap<_, _> =
        numbers.into_iter().map(|((stem, old), new)| (format!("{stem}{old}"), new)).collect();
    NUMBERED
        .replace_all(head, |it: &Captures| format!("{}{}{}", &it[1], &it[2], numbers[&it[0][it[1].len()..]]))
        .into()
}

fn marks(base: &str, head: &str) -> Vec<String> {
    let mut counts = BTreeMap::<(String, Option<String>), i64>::new();
    for (text, sign) in [(base, -1), (head, 1)] {
        for found in MARKED.captures_iter(&NUMBERED.replace_all(text, "$1$2")) {
            let name = found.iter().skip(1).flatten().next().map_or("", |it| it.as_str());
            *counts.entry((name.into(), found.get(4).map(|it| it.as_str().into()))).or_default() += sign;
        }
    }
    let changed = counts.into_iter().filter(|(_, more)| *more != 0);
    let marks = changed.map(|((name, value), more)| match (value, more > 0) {
        (Some(_), _) => format!("~{name}"),
        (None, true) => format!("+{name}"),
        (None, false) => format!("-{name}"),
    });
    Vec::from_iter(BTreeSet::from_iter(marks))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_less_does_not_change_the_lines_after_it() {
        let base =
            "tmp0 = load(x)\ntmp1 = sqrt(tmp0)\ntmp2 = 1 / tmp1\ntmp3 = tmp2 * tmp0\nstore(tmp3)\nXBLOCK=8\n";
        let head = "tmp0 = load(x)\ntmp1 = rsqrt(tmp0)\ntmp2 = tmp1 * tmp0\nstore(tmp2)\nXBLOCK=16\n";
        let diff = Diff::of(base, head);
        let changed = Vec::from_iter(diff.text.lines().filter(|line| line.starts_with(['+', '-'])));
        assert_eq!(
            changed,
            ["-tmp1 = sqrt(tmp0)", "-tmp2 = 1 / tmp1", "+tmp2 = rsqrt(tmp0)", "-XBLOCK=8", "+XBLOCK=16"]
        );
        assert_eq!(diff.marks, ["+rsqrt", "-sqrt", "~XBLOCK"]);
    }

    /// Each line joins two earlier values.
    fn program(chance: &mut fastrand::Rng) -> String {
        let line = |at| {
            format!(
                "tmp{at} = tmp{} {} tmp{}\n",
                chance.usize(..at),
                ["+", "*"][chance.usize(..2)],
                chance.usize(..at)
            )
        };
        (1..6).map(line).collect()
    }

    fn in_order_of_use(text: &str) -> String {
        let mut seen = HashMap::new();
        let number = |it: &Captures| {
            let next = seen.len();
            format!("{}v{}", &it[1], seen.entry(it[3].to_string()).or_insert(next))
        };
        NUMBERED.replace_all(text, number).into()
    }

    #[test]
    fn renaming_keeps_the_meaning_and_hides_no_change() {
        let mut chance = fastrand::Rng::with_seed(17);
        for _ in 0..100 {
            let (base, head) = (program(&mut chance), program(&mut chance));
            assert_eq!(in_order_of_use(&with_names_of(&base, &head)), in_order_of_use(&head));
            assert_eq!(Diff::of(&base, &head).text.is_empty(), base == head);
            assert!(Diff::of(&base, &base).text.is_empty());
        }
    }
}
