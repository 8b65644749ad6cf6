//! The types that recanon's stages share: graphs, input specs, the [operator registry](operator), shape inference and
//! stage messages.
//!
//! Nothing here touches a file or starts a thread.
//!
//! ```
//! use recanon_ir::{Arg, DType, Graph, InputSpec, Node, Op, Param, Scalar, TensorSpec, Value, json};
//!
//! let x = Arg::Value(Value::Param(0));
//! let sum = Node::new("sum_1", Op::torch("aten.sum.dim_IntList"), vec![x, Arg::ints(&[1])]);
//! let graph = Graph::new(vec![Param::new("x")], vec![sum], Arg::Value(Value::Node(0)))?;
//! // The operator table knows the defaults that a call leaves out.
//! assert_eq!(graph.nodes()[0].named_slot("keepdim"), Some(&Arg::Scalar(Scalar::Bool(false))));
//!
//! let transposed = InputSpec::Tensor(TensorSpec::strided(DType::BF16, vec![2, 3], vec![1, 2], 0)?);
//! assert_eq!(json::to_line(&transposed.to_json()), r#"[[2,3],"bf16",{"st":[1,2]}]"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arg;
mod arithmetic;
mod compact;
mod diagnostic;
mod dtype;
pub mod folder;
mod generator;
mod graph;
mod infer;
mod inputs;
pub mod json;
pub mod limits;
mod numbers;
mod op;
mod python;
mod scalar;
mod spec;
pub mod stage;
mod value_names;

pub use arg::{Arg, MemoryFormat, Value};
pub use arithmetic::BinaryOp;
pub use diagnostic::{Diagnostic, Excerpt, Severity};
pub use dtype::{DType, DTypeKind};
pub use generator::Generator;
pub use graph::{Annotation, Graph, Node, Param, UndefinedValue};
#[doc(hidden)]
pub use infer::Call;
pub use infer::{Dim, InferError, Sizes, Type, Types};
pub use inputs::{InputSpec, Inputs};
pub use numbers::NumberFunction;
pub use op::{Frozen, Op, OpClass, Operator, Passage, Slot, operator};
pub use scalar::Scalar;
pub use spec::{Device, SpecError, TensorSpec};
pub use value_names::ValueNames;
