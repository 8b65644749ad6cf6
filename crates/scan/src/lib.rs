//! The scan stage: finds captures and corpora, and reads their indexes, manifests and points.
//!
//! It hands Python files on as bytes, and writes nothing.
//!
//! ```
//! use recanon_ir::stage::Message;
//!
//! let root = tempfile::tempdir()?;
//! let model = root.path().join("hf/bert");
//! std::fs::create_dir_all(&model)?;
//! std::fs::write(model.join("index.json"), r#"[{"file": "/where/it/was/region_000.py"}]"#)?;
//! std::fs::write(model.join("region_000.py"), "class Repro: ...")?;
//!
//! let (sender, receiver) = crossbeam_channel::bounded(16);
//! recanon_scan::run(&recanon_scan::Scan::of(root.path()), sender)?;
//! let Some(Message::Item(source)) = receiver.iter().find(|message| matches!(message, Message::Item(_))) else {
//!     panic!("the region is found beside its index");
//! };
//! assert_eq!(source.calls[0].0.origin.as_ref().unwrap().model, "hf/bert");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod captures;
mod corpus;
mod entry;
mod error;
mod files;
mod folder;
mod folder_files;
mod graphs;
mod index;
mod manifest;
mod naming;
mod request;
mod shapes;
mod sink;
mod stage;
mod stored;

pub use corpus::{pattern_paths, read_points, root_of};
pub use error::ScanError;
pub use files::{json as read_json, read_whole};
pub use folder::PatternFolder;
pub use folder_files::FolderFiles;
pub use graphs::{HOOK_FOLDER, SavedGraph, SizeError, evaluate_size, find_graphs};
pub use manifest::Manifests;
pub use naming::Naming;
pub use request::Scan;
pub use shapes::{Bindings, ListedPoint, UnknownSymbol, check_bindings};
pub use stage::run;
