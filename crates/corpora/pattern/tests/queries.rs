//! What the text syntax means, on graphs written by hand.

use recanon_ir::{Graph, InputSpec, Inputs, Scalar};
use recanon_pattern::{Library, Matcher, Operands, Pattern, PatternError, Rewriter, Rule, Subject};

/// `body` is lines separated by `;`.
fn graph(body: &str) -> Graph {
    let body = body.replace("; ", "\n  ").replace("cast(", "prims.convert_element_type.default(");
    let text = format!("class Repro:\n def forward(self, x: \"bf16[4, 8]\", y):\n  {body}");
    recanon_parse::parse_graph(text.as_bytes()).unwrap()
}

fn roots(query: &str, operands: Operands, subject: &Subject) -> String {
    let matcher = Matcher::new([query.parse().unwrap()], operands).unwrap();
    let names =
        matcher.find(subject).into_iter().map(|found| subject.graph().nodes()[found.node].name.as_str());
    names.collect::<Vec<_>>().join(" ")
}

#[test]
fn each_form_finds_what_the_manual_says() {
    let graph = graph(
        "a: \"f32[4, 8]\" = cast(x, torch.float32); b = aten.sum.dim_IntList(a, [0, 1], dtype=torch.float64); \
         c = aten.mul.Tensor(b, 2); d = aten.add.Tensor(c, x, alpha=2); e = aten.add.Tensor(c, x); \
         f = aten.cat.default([d, e]); g = aten.cat.default([e, e], 1); h = torch.ops.mylib.fuse.default(g, mode='fast'); return h",
    );
    for (query, exact, through_views) in [
        ("sum", "b", "b"),
        ("aten.sum(_)", "b", "b"),
        ("torch.ops.aten.sum.default", "", ""),
        ("{mul.Tensor, sum}", "b c", "b c"),
        ("sum(_, [0, 1], False)", "b", "b"),
        ("sum(_, [0])", "", ""),
        ("sum(_, dim=[-1, 0])", "b", "b"),
        ("sum(_, -1)", "", ""),
        ("cat(_, [1])", "g", "g"),
        ("sum(_, [0, ...], dtype=f64)", "b", "b"),
        ("sum(_, keepdim=True)", "", ""),
        ("sum(_:bf16)", "", "b"),
        ("_:{f32, f16}", "a", "a"),
        ("convert_element_type:bf16", "", ""),
        ("mul(2.0, sum)", "c", "c"),
        ("mul(_, ~2.01)", "c", "c"),
        ("mul(_, ~2.1)", "", ""),
        ("add(_, mul)", "e", "e"),
        ("add(mul(sum($x)), $x)", "", "d e"),
        ("add(mul(sum(convert_element_type($x))), $x)", "d e", "d e"),
        ("cat([add*])", "f g", "f g"),
        ("cat([$item*])", "g", "g"),
        ("cat(_)!", "f", "f"),
        ("cat([$a, $b]) if $a != $b", "f", "f"),
        ("mul(_, $k) if $k > 1 and $k <= 2", "c", "c"),
        ("mul(_, $k) if $k < 2", "", ""),
        ("_(cat | sum)", "c h", "c h"),
        ("mylib.fuse.default(_, mode='fast')", "h", "h"),
    ] {
        let subject = Subject::new(&graph);
        assert_eq!(roots(query, Operands::Exact, &subject), exact, "{query}");
        assert_eq!(roots(query, Operands::ThroughViews, &subject), through_views, "{query}");
    }
}

#[test]
fn two_slices_of_a_tensor_are_not_the_same_value() {
    let halves =
        "e = aten.exp.default(x); a = aten.slice.Tensor(e, 1, 0, 4); b = aten.slice.Tensor(e, 1, 4, 8)";
    let graph =
        graph(&format!("{halves}; s = aten.sigmoid.default(a); glu = aten.mul.Tensor(s, b); return glu"));
    assert_eq!(roots("silu", Operands::ThroughViews, &Subject::new(&graph)), "");
    assert_eq!(roots("mul(sigmoid(exp), exp)", Operands::ThroughViews, &Subject::new(&graph)), "glu");
}

#[test]
fn a_parameter_is_the_constant_that_a_point_gives_it() {
    let graph = graph("p = aten.pow.Tensor_Scalar(x, y); return p");
    let points = [2, 3].map(|power| {
        let tensor = recanon_ir::TensorSpec::contiguous(recanon_ir::DType::F16, vec![4]).unwrap();
        Inputs::new(vec![InputSpec::Tensor(tensor), InputSpec::Scalar(Scalar::Int(power))], vec![]).unwrap()
    });
    let mut subject = Subject::new(&graph);
    assert_eq!(roots("pow(_, 2)", Operands::Exact, &subject), "");
    for (inputs, expected) in points.iter().zip(["p", ""]) {
        subject.set_inputs(inputs);
        assert_eq!(roots("pow(_, 2):f16", Operands::Exact, &subject), expected);
    }
}

#[test]
fn a_mistake_is_pointed_at() {
    for (query, culprit, message) in [
        ("sum(epx(_))", "epx", "there is no operator `epx`; did you mean `exp`?"),
        ("aten.add.Tensr(_)", "aten.add.Tensr", "did you mean `aten.add.Tensor`?"),
        ("rms_nrom", "rms_nrom", "did you mean `rms_norm`?"),
        ("layrnorm", "layrnorm", "did you mean `layernorm`?"),
        ("sum(_, keepdims=True)", "keepdims", "did you mean `keepdim`?"),
        ("exp:bf61", "bf61", "did you mean `bf16`?"),
        ("sum(exp(_)", "", "expected `,` or `)`, but the text ends"),
        ("exp(_, $second)", "$second", "takes only 1"),
        ("exp($x) if $y > 0", "$y", "does not capture `$y`"),
        ("exp(_) exp", "exp", "expected `|`, `if` or the end"),
        ("cat([_*, _])", "_", "expected `]`"),
        ("rmsnorm(_)", "rmsnorm", "takes no arguments"),
        ("exp(é%)", "%", "cannot hold"),
        ("", "", "but the text ends"),
    ] {
        let error = query.parse::<Pattern>().unwrap_err();
        assert_eq!(&query[error.span.clone()], culprit, "{query}");
        assert!(error.message.contains(message), "{query}: {error}");
    }
}

#[test]
fn random_text_is_read_or_refused_with_a_place_in_it() {
    let pieces: Vec<_> =
        "add exp cat gelu squared _ $x $y ( ( ) ) [ ] { } , | @ : * ! ~ = if and > ... -> 1e- -2 f32 ' é #"
            .split(' ')
            .collect();
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(5), 0);
    for _ in 0..3000 {
        let text: String = (0..rng.usize(1..8))
            .flat_map(|_| [*rng.choice(&pieces).unwrap(), ["", " "][rng.usize(..2)]])
            .collect();
        match text.parse::<Pattern>() {
            Ok(pattern) => accepted += usize::from(Matcher::new([pattern], Operands::Exact).is_ok()),
            Err(error) => assert!(text.get(error.span).is_some(), "{text}"),
        }
        let file = format!("q = {text}");
        assert!(
            Library::default().define(&file).err().is_none_or(|error| file.get(error.span).is_some()),
            "{file}"
        );
    }
    assert!(accepted > 50);
}

#[test]
fn nesting_and_expansion_are_limited() {
    let deep = format!("{}_{}", "exp(".repeat(100_000), ")".repeat(100_000));
    assert!(deep.parse::<Pattern>().unwrap_err().message.contains("nested 128 deep"));
    let mut library = Library::default();
    library.define("twice($x) = add($x, $x)").unwrap();
    let vast = format!("{}_{}", "twice(".repeat(40), ")".repeat(40));
    assert!(library.parse(&vast).unwrap_err().message.contains("1000000 parts"));
}

#[test]
fn a_named_query_can_be_extended_and_keeps_its_names_to_itself() {
    let mut library = Library::builtin().clone();
    library.define("\u{feff}# Ours too\r\nsilu = silu\r\n  | tanh($x)\r\n").unwrap();
    assert!(library.queries().contains(&("silu", "Ours too")));
    let graph =
        graph("a = aten.tanh.default(x); b = aten.silu.default(y); c = aten.sub.Tensor(a, b); return c");
    let matcher = Matcher::new([library.parse("sub($x@silu, silu)").unwrap()], Operands::Exact).unwrap();
    let subject = Subject::new(&graph);
    let [found] = &matcher.find(&subject)[..] else { panic!("one match is expected") };
    assert_eq!((found.captures.len(), found.get("x").unwrap().python(&graph).as_str()), (1, "a"));

    assert!(library.define("fine = exp\nbroken = nothing").is_err());
    assert!(library.parse("fine").is_err());
}

/// Trying every order of operands would take 2^60 steps, so these end only if that is not done.
#[test]
fn commutative_chains_and_many_alternatives_do_not_blow_up() {
    let sums = (2..200).map(|at| format!("v{at} = aten.add.Tensor(v{}, v{}); ", at - 1, at - 2));
    let start = "v0 = aten.neg.default(x); v1 = aten.neg.default(y)";
    let graph =
        graph(&format!("{start}; {}last = aten.abs.default(v199); return last", sums.collect::<String>()));
    let chain = |innermost: &str, link: &dyn Fn(usize) -> String| {
        format!("abs({}{innermost}{})", "add(".repeat(60), (0..60).map(link).collect::<String>())
    };
    let found = |query: String| roots(&query, Operands::ThroughViews, &Subject::new(&graph));
    assert_eq!(found(chain("exp", &|at| format!(", $own{at}@add)"))), "");
    assert_eq!(found(chain("add", &|at| format!(", add($shared{at}, $shared{}))", at + 1))), "last");
    assert_eq!(found(chain("exp", &|at| format!(", add($shared{at}, $shared{}))", at + 1))), "");
    assert_eq!(found(format!("add({0}, add({0}, exp))", vec!["add(_, _)"; 300].join(" | "))), "");
}

fn rewritten(rules: &[&str], body: &str) -> Result<Vec<String>, PatternError> {
    let rewriter = Rewriter::new(rules.iter().map(|rule| rule.parse::<Rule>().unwrap()))?;
    let graph = rewriter.rewrite(&graph(body))?;
    let line = |node: &recanon_ir::Node| {
        let args = node
            .all_args()
            .map(|arg| arg.map_values(&mut |value| recanon_ir::Arg::Str(format!("{value:?}").into())));
        let args: Vec<_> = args.map(|arg| arg.python(&|_| "").to_string().replace('\'', "")).collect();
        format!("{}({})", node.op.short_name(), args.join(", "))
    };
    Ok(graph.nodes().iter().map(line).collect())
}

#[test]
fn rules_apply_until_none_matches_and_effects_stay() {
    let rules = ["neg(neg($x)) -> $x", "sub($a, neg($b)) -> aten.add.Tensor($a, $b, alpha=1)"];
    let negations = (0..5).fold("y".to_string(), |inner, _| format!("aten.neg.default({inner})"));
    let body = format!("w = aten.copy_.default(x, y); return aten.sub.Tensor(x, {negations})");
    assert_eq!(
        rewritten(&rules, &body).unwrap(),
        ["copy_(Param(0), Param(1))", "add(Param(0), Param(1), 1)"]
    );
}

#[test]
fn rules_that_cannot_work_are_errors() {
    let body = "return aten.neg.default(x)";
    let cycle = ["neg($x) -> aten.abs.default($x)", "abs($x) -> aten.neg.default($x)"];
    assert_eq!(rewritten(&cycle, body), Err(PatternError::NoFixedPoint));
    assert_eq!(rewritten(&["$root@neg -> aten.abs.default($root)"], body), Err(PatternError::UndefinedValue));
    for vague in ["neg($x) -> $y", "neg($x) -> add($x, $x)", "neg($x) -> _"] {
        assert!(vague.parse::<Rule>().is_err(), "{vague}");
    }
}

#[test]
fn a_rule_that_declines_leaves_the_node_to_the_next() {
    let declining = Rule::new("neg($x)".parse().unwrap(), |found, builder| {
        builder.call(recanon_ir::Op::torch("mylib.junk.default"), vec![builder.arg(found.get("x")?)], vec![]);
        None
    });
    let rewriter = Rewriter::new([declining, "neg($x) -> aten.abs.default($x)".parse().unwrap()]).unwrap();
    let graph = rewriter.rewrite(&graph("return aten.neg.default(x)")).unwrap();
    assert_eq!(Vec::from_iter(graph.nodes().iter().map(|node| node.op.name())), ["aten.abs.default"]);
}
