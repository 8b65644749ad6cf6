//! The compiled matcher against the reference, on random graphs and patterns.

use fastrand::Rng;
use recanon_ir::{Annotation, Arg, DType, Graph, Node, Op, Param, Scalar, Value};
use recanon_pattern::{Matcher, Operands, Order, Pattern, Subject, reference};

/// With the number of values that each takes. `cat` takes them as a list.
const OPS: [(&str, usize); 10] = [
    ("aten.add.Tensor", 2),
    ("aten.add.Tensor", 2),
    ("aten.mul.Tensor", 2),
    ("aten.sub.Tensor", 2),
    ("aten.exp.default", 1),
    ("aten.clone.default", 1),
    ("aten.slice.Tensor", 1),
    ("aten.cat.default", 3),
    ("mylib.one.default", 2),
    ("mylib.other.default", 1),
];
const DTYPES: [DType; 2] = [DType::F32, DType::BF16];

fn number(rng: &mut Rng) -> Arg {
    Arg::Scalar(if rng.bool() { Scalar::Int(rng.i64(1..3)) } else { Scalar::Float(1.0) })
}

fn graph(rng: &mut Rng, ops: &[(&str, usize)]) -> Graph {
    let mut nodes = Vec::new();
    for index in 0..rng.usize(1..24) {
        let &(name, arity) = rng.choice(ops).unwrap();
        let mut arg = || match index.checked_sub(rng.usize(1..4)) {
            _ if rng.u8(..12) == 0 => number(rng),
            Some(earlier) => Arg::Value(Value::Node(earlier)),
            None => Arg::Value(Value::Param(rng.usize(..2))),
        };
        let mut args: Vec<Arg> = (0..arity).map(|_| arg()).collect();
        if arity == 3 {
            args = vec![Arg::List(args.split_off(rng.usize(..=3)))];
        }
        let mut node = Node::new(&format!("v{index}"), Op::torch(name), args);
        node.kwargs.extend((arity == 2 && rng.u8(..10) == 0).then(|| ("alpha".into(), number(rng))));
        node.annotation = Some(Annotation::of_tensor(rng.choice(DTYPES).unwrap(), &[]));
        nodes.push(node);
    }
    Graph::new(vec![Param::new("x"), Param::new("y")], nodes, Arg::None).unwrap()
}

fn pattern(rng: &mut Rng, ops: &[(&str, usize)], depth: u32) -> Pattern {
    let names = ["a", "b", "c", "d"];
    let several =
        |rng: &mut Rng, count: usize| Vec::from_iter((0..count).map(|_| pattern(rng, ops, depth - 1)));
    let (few, &(name, arity)) = (rng.usize(..3), rng.choice(ops).unwrap());
    let core = match rng.u8(..20) {
        0 => Pattern::constant(number(rng)),
        _ if depth == 0 => Pattern::any(),
        1 | 2 => Pattern::any(),
        3..=5 => Pattern::either(several(rng, few + 1)),
        6 => Pattern::any_call(several(rng, few)),
        7 => Pattern::call_of([name, rng.choice(ops).unwrap().0].map(Op::torch), several(rng, few)),
        _ if arity == 3 => {
            let list = [Pattern::list, Pattern::list_starting][rng.usize(..2)](several(rng, few));
            let each = Pattern::each(pattern(rng, ops, depth - 1));
            Pattern::call(name, [if rng.bool() { list } else { each }]).unwrap()
        }
        _ => Pattern::call(name, several(rng, arity)).unwrap(),
    };
    let [first, second] = [(); 2].map(|()| rng.choice(names).unwrap());
    match rng.u8(..24) {
        0..=5 => core.named(first),
        6 => core.typed([rng.choice(DTYPES).unwrap()]),
        7 => core.named(first).typed([DType::F32]).named(second),
        8 => core.named(first).guarded(&[first, second], |held, _| held[0] != held[1]),
        9 => core.with_exact_arity(),
        10 => core.with_order(rng.choice([Order::AsWritten, Order::Either]).unwrap()),
        11 => core.with_keyword("alpha", Pattern::any().named(first)),
        _ => core,
    }
}

/// Gives the number of matches with several captures.
fn agree(seed: u64, rounds: usize, patterns: usize, ops: &[(&str, usize)], depth: u32) -> usize {
    let mut rng = Rng::with_seed(seed);
    let mut round = |_| {
        let patterns: Vec<Pattern> = (0..patterns).map(|_| pattern(&mut rng, ops, depth)).collect();
        let (graph, operands) =
            (graph(&mut rng, ops), [Operands::Exact, Operands::ThroughViews][rng.usize(..2)]);
        let (matcher, subject) = (Matcher::new(patterns.clone(), operands).unwrap(), Subject::new(&graph));
        let found = matcher.find(&subject);
        assert_eq!(
            found,
            reference::find(&patterns, operands, &subject),
            "{operands:?} {patterns:?} {graph:?}"
        );
        found.iter().filter(|found| found.captures.len() > 1).count()
    };
    (0..rounds).map(&mut round).sum()
}

#[test]
fn every_feature_agrees() {
    assert!(agree(1, 3000, 4, &OPS, 3) > 1000);
}

#[test]
fn many_patterns_at_once_agree() {
    assert!(agree(3, 30, 150, &OPS, 2) > 100);
}

/// Here tries run long, so the machine remembers calls.
#[test]
fn deep_commutative_patterns_agree() {
    assert!(agree(2, 300, 4, &[OPS[0], OPS[0], OPS[0], OPS[0], OPS[0], OPS[5]], 4) > 100);
}
