//! What the stages send each other.
//!
//! ```text
//! scan --Source--> parse --Program--> group --Pattern--> emit
//! ```
//!
//! A stage whose receiver has gone returns at once and drops its own receiver, which stops the stage before
//! it. A stage whose sender has gone without [`Message::End`] returns without sending `End` itself, so that
//! a failure anywhere never passes for a short but complete run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Diagnostic, Graph, Inputs};

/// One message on a channel between stages.
#[derive(Clone, Debug)]
pub enum Message<T> {
    /// Work for the next stage.
    Item(T),
    /// News for the last stage, which every stage passes on.
    Notice(Notice),
    /// The sender has finished, and nothing is missing that a notice did not name.
    End,
}

/// What a stage has to say besides its items.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Notice {
    /// A problem with one file.
    Diagnostic(Diagnostic),
    /// The captures of this model are among the items, and replace any that the corpus has.
    Model(String),
    /// What such a model was captured from, in the words of whoever captured it.
    Source {
        /// The model's name.
        model: String,
        /// Equal for captures of one program.
        source: String,
    },
    /// Such a model has whole graphs.
    Graphs {
        /// The model's name.
        model: String,
        /// Where they are.
        folder: PathBuf,
        /// By graph, the nodes of each region; null if that was not recorded.
        regions: serde_json::Value,
    },
    /// The entry for the capture with this file name could not be read, and a diagnostic says why.
    UnreadEntry(String),
    /// Some of the items are the points of another corpus.
    Corpus {
        /// Where that is.
        root: PathBuf,
        /// Each model that is taken from it, with the name that it has there.
        models: BTreeMap<String, String>,
    },
    /// No model uses this folder of the corpus, and it may go.
    UnusedFolder(String),
}

impl<T> From<Diagnostic> for Message<T> {
    fn from(diagnostic: Diagnostic) -> Message<T> {
        Message::Notice(Notice::Diagnostic(diagnostic))
    }
}

/// How captures are sorted into folders.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum GroupBy {
    /// By recorded pattern hash, split where one hash covers several programs.
    #[default]
    Recorded,
    /// By program alone.
    Structure,
}

/// A model's use of a capture: one entry of an index or a manifest.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Origin {
    /// The model's name. Origins sort by this and `position`.
    pub model: String,
    /// The entry's place among those of its model.
    pub position: usize,
    /// The name of the captured file.
    pub file: String,
    /// The index's `node_name`, or nothing.
    pub region_index: String,
    /// How often the model runs the region, if that was recorded.
    pub occurrences: Option<u64>,
}

/// What an index or a `meta.json` says about a program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// `reduction` or `pointwise`.
    pub kind: String,
    /// The short name of each reduction.
    pub reduction_types: Vec<String>,
    /// The number of nodes when captured.
    pub n_ops: u64,
    /// Their operators, sorted.
    pub origin_ops: Vec<String>,
}

/// The source comments of a graph, each with the index of the node that it stands before.
pub type Comments = Vec<(usize, String)>;

/// Where a call stands in a stored `shapes.json`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredPoint {
    /// The point's `shape_hash`.
    pub id: String,
    /// Whether recanon added the point to a folder whose program was frozen.
    pub added: bool,
    /// As [`Point::digest`].
    pub digest: Option<String>,
}

impl StoredPoint {
    /// A point with this `shape_hash`.
    pub fn new(id: String, added: bool, digest: Option<String>) -> StoredPoint {
        StoredPoint { id, added, digest }
    }
}

/// A pattern folder of another corpus, whose points are going into this one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct SourceFolder {
    /// Its name.
    pub name: String,
    /// Where it is.
    pub path: PathBuf,
    /// Whether it has an oracle, which is written for its parameters.
    pub has_oracle: bool,
    /// Whether recanon wrote it.
    pub is_ours: bool,
}

/// Everything about one call of a program except its inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// Who makes the call; nobody, for a stored point that has lost its last model.
    pub origin: Option<Origin>,
    /// The recorded pattern hash. `group` computes those that are missing.
    pub pattern_hash: Option<String>,
    /// The recorded shape hash.
    pub shape_hash: Option<String>,
    /// The point, if the call was read from a corpus.
    pub point: Option<StoredPoint>,
    /// The folder, if that corpus is not the one being written.
    pub source_folder: Option<Arc<SourceFolder>>,
    /// The origin is only a candidate, which holds if `shape_hash` is that of the inputs: a v2 manifest says no more.
    pub uncertain: bool,
}

/// Where the inputs of a call are to be found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum InputSource {
    /// They are known already.
    Specs(Inputs),
    /// In this text, written as `(T([2, 3], f32), S([6]))`.
    Signature(String),
    /// In the Python file.
    Code,
}

/// From `scan` to `parse`: one Python file and the calls made of it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Source {
    /// Where the file is.
    pub path: PathBuf,
    /// Its bytes, not yet decoded.
    pub bytes: Vec<u8>,
    /// What was recorded about the program.
    pub description: Option<Description>,
    /// One call for a capture; for a pattern, those of each point in turn.
    pub calls: Vec<(Record, InputSource)>,
    /// As [`Pattern::other_comments`].
    pub other_comments: BTreeMap<String, Comments>,
    /// The folder, if the file belongs to the corpus that is being updated.
    pub folder: Option<String>,
}

/// From `parse` to `group`: a graph and its calls, each with one input per parameter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Program {
    /// The file that it was read from.
    pub path: PathBuf,
    /// The body of `forward()`.
    pub graph: Graph,
    /// As [`Source::description`].
    pub description: Option<Description>,
    /// As [`Source::calls`]. The graph's annotations describe the first.
    pub calls: Vec<(Record, Inputs)>,
    /// As [`Pattern::other_comments`].
    pub other_comments: BTreeMap<String, Comments>,
    /// As [`Source::folder`].
    pub folder: Option<String>,
}

impl Program {
    /// A program with nothing recorded about it.
    pub fn new(path: PathBuf, graph: Graph, calls: Vec<(Record, Inputs)>) -> Program {
        Program { path, graph, description: None, calls, other_comments: BTreeMap::new(), folder: None }
    }
}

/// A folder of the corpus that is being updated, and what may be done to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Folder {
    /// The name under `canonical/`.
    pub name: String,
    /// Its `repro.py` must not change: it has an `oracle.py`, or recanon did not write what it holds.
    pub frozen: bool,
    /// It holds someone's own work, so it is never renamed or removed.
    pub personal: bool,
    /// The words in that work that could be ids of points. Such a point is never renamed or removed.
    pub mentions: BTreeSet<String>,
    /// The points that have keys which recanon does not know, or all if the pattern has some.
    pub noted: BTreeSet<String>,
}

/// From `group` to `emit`: one folder of the corpus.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Pattern {
    /// The folder's name.
    pub name: String,
    /// The stored folders whose points are now here. It may list `name` itself.
    pub replaces: Vec<String>,
    /// The hash in the folder's name.
    pub pattern_hash: String,
    /// Equal for patterns that are one program, whatever their sizes and constants.
    pub structure_hash: String,
    /// What was recorded about the first capture.
    pub description: Description,
    /// The program; none if the folder is frozen and keeps the one that it has.
    pub graph: Option<Graph>,
    /// The points. The graph's annotations describe the first.
    pub points: Vec<Point>,
    /// The source comments of each model whose own are not those in the graph.
    pub other_comments: BTreeMap<String, Comments>,
    /// Whether other folders have the same `pattern_hash`.
    pub split: bool,
    /// The arriving folder whose oracle suits `graph`.
    pub oracle_from: Option<Arc<SourceFolder>>,
}

/// One set of inputs of a [`Pattern`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Point {
    /// Its `shape_hash`, unique in the folder.
    pub id: String,
    /// The id that it had in the corpus, if it was there.
    pub stored_id: Option<String>,
    /// Each folder of the corpus that had it, with its id there.
    pub stored_as: BTreeSet<(String, String)>,
    /// One input per parameter.
    pub inputs: Inputs,
    /// The calls of this point, in order, each with an origin and both hashes.
    pub records: Vec<Record>,
    /// As [`StoredPoint::added`].
    pub added: bool,
    /// Of its inputs and constants, if they are known to be as they were captured. It tells a later edit.
    pub digest: Option<String>,
    /// The folders of other corpora that it arrives from, each with the id that it has there.
    pub arrivals: BTreeSet<(Arc<SourceFolder>, Option<String>)>,
}
