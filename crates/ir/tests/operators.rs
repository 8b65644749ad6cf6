//! The definitions of operators against the table of schemas.

use std::collections::HashSet;

use recanon_ir::operator::{Copying, Pointwise, View};
use recanon_ir::{Op, OpClass, Operator};

#[test]
fn each_listed_overload_has_a_schema_and_one_definition() {
    let mut seen = HashSet::new();
    for &operator in Operator::ALL {
        for op in Op::overloads_of(operator) {
            assert!(seen.insert(op.name().to_string()), "{op:?} is defined twice");
            assert_eq!(op.operator(), Some(operator), "{op:?}");
            assert!(
                op.slots().is_some() || op.is_higher_order() || op.is_collective(),
                "{op:?} has no schema"
            );
        }
    }
}

#[test]
fn a_family_says_what_pytorch_does_of_its_operators() {
    for &operator in Operator::ALL {
        for op in Op::overloads_of(operator) {
            assert_eq!(matches!(operator, Operator::View(_)), op.class() == OpClass::View, "{op:?}");
            match operator {
                Operator::Unshaped(_) | Operator::External(_) => assert!(!op.has_shape_rule(), "{op:?}"),
                Operator::View(_) => assert!(op.passage().is_some() || op.is(View::ViewDtype), "{op:?}"),
                Operator::Measure(_) => assert!(op.is_on_numbers(), "{op:?}"),
                _ => assert!(op.has_shape_rule(), "{op:?}"),
            }
        }
    }
}

#[test]
fn other_overloads_share_the_operator_but_not_its_shape_rule() {
    for name in ["prims.add.default", "aten.add"] {
        let op = Op::torch(name);
        assert!(op.is(Pointwise::Add) && !op.has_shape_rule() && !op.is_commutative(), "{name}");
    }
    assert!(Op::torch("aten.add.Tensor").is_commutative() && !Op::torch("aten.add.Scalar").is_commutative());
    assert_eq!(Op::torch("mine.add.default").operator(), None);
    assert_eq!(Op::python("operator.add").operator(), None);
}

#[test]
fn an_in_place_form_leads_to_what_it_computes() {
    let add = Op::torch("aten.add_.Tensor");
    assert_eq!((add.operator(), add.out_of_place()), (None, Some(Pointwise::Add.into())));
    assert_eq!(Op::of(Copying::CopyInPlace).out_of_place(), Some(Copying::Copy.into()));
}

/// Stored hashes depend on these rows and their marks. A row that is added has no marks, and is not counted.
#[test]
fn the_marked_rows_of_the_table_never_change() {
    let marked = include_str!("../src/op/schemas.tsv").lines().filter(|row| row.split('\t').count() > 3);
    let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    assert_eq!(marked.flat_map(str::bytes).fold(0xcbf2_9ce4_8422_2325, fnv), 0xbd09_c896_b7ac_8a64);
}
