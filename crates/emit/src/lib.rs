//! The emit stage: writes patterns into a corpus, all at once or not at all.
//!
//! Files that people added and keys that recanon does not know survive every rewrite.
//!
//! ```
//! use recanon_emit::{Options, Writer};
//! use recanon_ir::stage::{Message, Pattern, Point};
//! use recanon_ir::{Arg, Graph, Node, Op, Value};
//!
//! let arange = Node::new("arange", Op::torch("aten.arange.default"), vec![Arg::Scalar(recanon_ir::Scalar::Int(4))]);
//! let mut pattern = Pattern::default();
//! pattern.name = "pointwise_example".into();
//! pattern.graph = Some(Graph::new(vec![], vec![arange], Arg::Value(Value::Node(0)))?);
//! pattern.points = vec![Point::default()];
//!
//! let (sender, receiver) = crossbeam_channel::bounded(2);
//! sender.send(Message::Item(pattern))?;
//! sender.send(Message::End)?;
//! let scratch = tempfile::tempdir()?;
//! let corpus = scratch.path().join("repros");
//! Writer::open(&corpus, Options::default(), || {})?.run(receiver)?;
//!
//! let repro = std::fs::read_to_string(corpus.join("canonical/pointwise_example/repro.py"))?;
//! assert!(repro.contains("arange = torch.ops.aten.arange.default(4)"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod carry;
mod count_edits;
mod counts;
mod destination;
mod error;
mod folder;
mod graphs;
mod inventory;
mod keys;
mod manifest;
mod meta;
mod namesakes;
mod options;
mod plan;
mod public;
mod render;
mod report;
mod stored;
mod writer;

pub use error::EmitError;
pub use namesakes::is_same_project;
pub use options::{Layout, Mode, Options};
pub use recanon_os::Lock;
pub use render::{
    Excerpt, ExportOptions, JUDGE_MODULES, Runnable, export, forward_text, is_same_template,
    normal_generator, region_text, template, timing_script, with_constants,
};
pub use report::{PatternReport, Report};
pub use writer::Writer;
