//! A pattern language over graphs, compiled once to a matching machine.
//!
//! ```
//! use recanon_pattern::{Matcher, Operands, Pattern, Subject};
//!
//! let graph = recanon_parse::parse_graph(
//!     b"
//! class Repro:
//!     def forward(self, x):
//!         wide = torch.ops.prims.convert_element_type.default(x, torch.float32)
//!         gate = torch.ops.aten.sigmoid.default(wide)
//!         product = torch.ops.aten.mul.Tensor(gate, x)
//!         return product
//! ",
//! )?;
//! let from_text: Pattern = "mul($x, sigmoid($x))".parse()?;
//! let x = || Pattern::any().named("x");
//! let built = Pattern::call("mul", [x(), Pattern::call("sigmoid", [x()])?])?;
//!
//! let matcher = Matcher::new([from_text, built], Operands::ThroughViews)?;
//! let subject = Subject::new(&graph);
//! let matches = matcher.find(&subject);
//! assert_eq!(matches.len(), 2);
//! assert_eq!(graph.nodes()[matches[0].node].name, "product");
//! assert_eq!(matches[0].get("x").unwrap().python(&graph), "x");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compile;
mod error;
mod index;
mod library;
mod limits;
mod machine;
mod matcher;
mod op_set;
mod operands;
mod pattern;
#[cfg(feature = "reference")]
#[doc(hidden)]
pub mod reference;
mod rewrite;
mod subject;
mod summary;
mod syntax;

pub use error::{PatternError, SyntaxError};
pub use library::Library;
pub use matcher::{Match, Matcher};
pub use operands::Operands;
pub use pattern::{Order, Pattern};
pub use rewrite::{Builder, Rewriter, Rule};
pub use subject::{Operand, Subject};
