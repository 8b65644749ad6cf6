//! `structure_hash` against a search through every way of matching two graphs.

use recanon_group::{pattern_hash, shape_hash, structure_hash};

const OPS: [(&str, usize, bool); 4] =
    [("add.Tensor", 2, true), ("mul.Tensor", 2, true), ("sub.Tensor", 2, false), ("neg.default", 1, false)];

/// Values are numbered inputs first.
#[derive(Clone, Debug)]
struct Toy {
    inputs: usize,
    nodes: Vec<(usize, Vec<usize>)>,
    outputs: Vec<usize>,
}

impl Toy {
    fn random(rng: &mut fastrand::Rng, inputs: usize, nodes: usize) -> Toy {
        let mut node = |at: usize| {
            let op = rng.usize(..OPS.len());
            (op, (0..OPS[op].1).map(|_| rng.usize(..inputs + at)).collect())
        };
        let nodes: Vec<_> = (0..nodes).map(&mut node).collect();
        let outputs = (inputs..inputs + nodes.len())
            .filter(|value| *value == inputs + nodes.len() - 1 || rng.u8(..3) == 0)
            .collect();
        Toy { inputs, nodes, outputs }
    }

    /// `copies` of the graph side by side, which makes it symmetric.
    fn repeated(&self, copies: usize) -> Toy {
        let moved = |copy: usize, value: usize| match value.checked_sub(self.inputs) {
            None if value == 0 => 0,
            None => copy * self.inputs + value,
            Some(node) => copies * self.inputs + copy * self.nodes.len() + node,
        };
        let node = |copy, (op, operands): &(usize, Vec<usize>)| {
            (*op, operands.iter().map(|&value| moved(copy, value)).collect())
        };
        Toy {
            inputs: copies * self.inputs,
            nodes: (0..copies).flat_map(|copy| self.nodes.iter().map(move |each| node(copy, each))).collect(),
            outputs: (0..copies)
                .flat_map(|copy| self.outputs.iter().map(move |&value| moved(copy, value)))
                .collect(),
        }
    }

    /// The same program, with everything that may be reordered in a random order.
    fn text(&self, rng: &mut fastrand::Rng) -> String {
        let mut defined: Vec<usize> = (0..self.inputs).collect();
        rng.shuffle(&mut defined);
        let names =
            |values: &[usize]| values.iter().map(|value| format!("v{value}")).collect::<Vec<_>>().join(", ");
        let mut text = format!("class Repro:\n def forward(self, {}):\n", names(&defined));
        while defined.len() < self.inputs + self.nodes.len() {
            let index = rng.usize(..self.nodes.len());
            let (op, mut operands) = self.nodes[index].clone();
            if !defined.contains(&(self.inputs + index))
                && operands.iter().all(|value| defined.contains(value))
            {
                if OPS[op].2 {
                    rng.shuffle(&mut operands);
                }
                text += &format!(
                    "  v{} = torch.ops.aten.{}({})\n",
                    self.inputs + index,
                    OPS[op].0,
                    names(&operands)
                );
                defined.push(self.inputs + index);
            }
        }
        let mut outputs = self.outputs.clone();
        rng.shuffle(&mut outputs);
        text + &format!(
            "  return ({},)\ndef make_inputs():\n return [torch.randn(2) for _ in range({})]",
            names(&outputs),
            self.inputs
        )
    }

    /// Whether the pairs `todo` can be added to the one-to-one matching `matched`.
    fn matches(&self, other: &Toy, matched: &[(usize, usize)], todo: &[(usize, usize)]) -> bool {
        let Some((&(a, b), rest)) = todo.split_first() else { return true };
        if let Some(&known) = matched.iter().find(|(x, y)| *x == a || *y == b) {
            return known == (a, b) && self.matches(other, matched, rest);
        }
        let matched = [matched, &[(a, b)]].concat();
        match (a.checked_sub(self.inputs), b.checked_sub(other.inputs)) {
            (None, None) => self.matches(other, &matched, rest),
            (Some(a), Some(b)) if self.nodes[a].0 == other.nodes[b].0 => {
                let ((op, own), mut theirs) = (&self.nodes[a], other.nodes[b].1.clone());
                (0..=usize::from(OPS[*op].2)).any(|_| {
                    let todo: Vec<_> =
                        own.iter().copied().zip(theirs.clone()).chain(rest.iter().copied()).collect();
                    theirs.reverse();
                    self.matches(other, &matched, &todo)
                })
            }
            _ => false,
        }
    }

    fn is_same_program(&self, other: &Toy, paired: &[(usize, usize)]) -> bool {
        let Some(&next) = self.outputs.get(paired.len()) else { return self.matches(other, &[], paired) };
        let mut free =
            other.outputs.iter().filter(|&&output| paired.iter().all(|&(_, taken)| taken != output));
        self.outputs.len() == other.outputs.len()
            && free.any(|&output| self.is_same_program(other, &[paired, &[(next, output)]].concat()))
    }
}

fn hash(text: &str) -> String {
    let region = recanon_parse::parse_region(text.as_bytes()).unwrap();
    structure_hash(&region.graph, &region.inputs).unwrap()
}

fn hash_of_body(body: &str) -> String {
    let body = body.replace("; ", "\n  ");
    hash(&format!(
        "class Repro:\n def forward(self, x, y):\n  {body}\ndef make_inputs():\n return [torch.randn(2), torch.randn(2)]"
    ))
}

#[test]
fn hashes_are_equal_exactly_when_the_programs_are() {
    let mut rng = fastrand::Rng::with_seed(1);
    let toys: Vec<_> = (0..400).map(|_| Toy::random(&mut rng, 2, 3)).collect();
    let hashes: Vec<_> = toys.iter().map(|toy| hash(&toy.text(&mut rng))).collect();
    let mut equal = 0;
    for (a, b) in (0..toys.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let same = toys[a].is_same_program(&toys[b], &[]);
        assert_eq!(hashes[a] == hashes[b], same, "{:?}\n{:?}", toys[a], toys[b]);
        equal += usize::from(same);
    }
    assert!(equal > 100, "only {equal} pairs were equal");
}

#[test]
fn large_and_symmetric_graphs_keep_their_hash_when_shuffled() {
    let mut rng = fastrand::Rng::with_seed(2);
    for copies in (1..=5).cycle().take(100) {
        let toy = Toy::random(&mut rng, 3, 8).repeated(copies);
        assert_eq!(hash(&toy.text(&mut rng)), hash(&toy.text(&mut rng)), "{toy:?}");
    }
}

#[test]
fn spelling_and_constants_are_not_the_program() {
    for (a, b) in [
        ("return aten.sum.dim_IntList(x, [0])", "return aten.sum.dim_IntList(x, dim=[0], keepdim=False)"),
        ("return aten.slice.Tensor(x, 0, 0, 1)", "return aten.slice.Tensor(x, 0, 1, 2, 3)"),
        ("return aten.add.Tensor(x, 1e-5)", "return (aten.add.Tensor(y, 7),)"),
        (
            "return aten.softplus.default(x)",
            "dead = aten.hardswish.default(x); return aten.softplus.default(x, beta=2)",
        ),
        ("return aten.new_zeros.default(x, [4, 4])", "return aten.new_zeros.default(x, [8])"),
        ("return aten.neg.default(x)", "dead = aten.exp.default(y); return aten.neg.default(x)"),
    ] {
        assert_eq!(hash_of_body(a), hash_of_body(b), "{a}");
    }
}

#[test]
fn dimensions_casts_and_the_order_of_writes_are_the_program() {
    let returning_both = |alpha| format!("return (aten.add.Tensor({alpha}), x)");
    for (a, b) in [
        ("return aten.sum.dim_IntList(x, [0])", "return aten.sum.dim_IntList(x, [1])"),
        ("return aten.permute.default(x, [0, 1])", "return aten.permute.default(x, [1, 0])"),
        (
            "return prims.convert_element_type.default(x, torch.half)",
            "return prims.convert_element_type.default(x, torch.float)",
        ),
        ("return aten.sort.default(x)[0]", "return aten.sort.default(x)[1]"),
        ("return aten.mystery.default(x, 0)", "return aten.mystery.default(x, 1)"),
        ("return aten.neg.default(x)", "aten._assert_async.default(y); return aten.neg.default(x)"),
        (
            "n = aten.neg.default(y); return (n, aten._native_batch_norm_legit.default(x, None, None, y, y, True, 0.1, 0.1)[0])",
            "b = aten._native_batch_norm_legit.default(x, None, None, y, y, True, 0.1, 0.1); return (aten.neg.default(y), b[0])",
        ),
        (
            "n = aten.neg.default(x); return (n, torch.ops.my.op.default(x))",
            "m = torch.ops.my.op.default(x); return (aten.neg.default(x), m)",
        ),
        (&returning_both("x, y, alpha=2"), &returning_both("y, x, alpha=2")),
        ("return aten.neg.default(x)", "aten.copy_.default(y, x); return aten.neg.default(x)"),
        (
            "v = aten.alias.default(x); n = aten.neg.default(v); aten.copy_.default(x, y); return n",
            "v = aten.alias.default(x); aten.copy_.default(x, y); n = aten.neg.default(v); return n",
        ),
    ] {
        assert_ne!(hash_of_body(a), hash_of_body(b), "{a}");
    }
}

/// Stored corpora hold this hash and name folders by it, so a release must never change it.
#[test]
fn the_structure_hash_is_stable() {
    assert_eq!(
        hash_of_body("s = aten.sum.dim_IntList(aten.mul.Tensor(x, y), [0]); return aten.div.Tensor(s, 2)"),
        "7a2a1e793f7d"
    );
}

/// The expected values are Python's: `hashlib.md5(json.dumps(signature).encode())`.
#[test]
fn the_public_hashes_are_those_of_their_definition() {
    let text = "class Repro:\n def forward(self, x):\n  return aten.neg.default(x)\n\
                def make_inputs():\n return [torch.empty_strided([2, 3], [1, 2])]";
    let region = recanon_parse::parse_region(text.as_bytes()).unwrap();
    assert_eq!(pattern_hash(&region.graph, &region.inputs).unwrap(), "49939ffec1d3");
    assert_eq!(shape_hash(&region.inputs), "0144de9c");
    assert_eq!(shape_hash(&Default::default()), "d7517139");
}
