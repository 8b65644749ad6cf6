//! Writes the file that a flag such as `-o` names, without losing what was there.
//!
//! | At the path | What happens |
//! |---|---|
//! | Nothing, an empty file, a pipe or a device | It is written |
//! | What the same command made from the same source, unchanged | It is replaced |
//! | Another file of the same [`Kind`]: edited, from another source, or copied here | It is kept as `NAME.~N~` |
//! | Anything else | [`Output::claim`] refuses |
//!
//! ```
//! use std::io::Write;
//! use recanon_output::{Kind, Output};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("page.html");
//! let output = Output::claim(&path, Kind::Report, "sweep.json")?;
//! let mut draft = output.begin()?;
//! draft.as_file().write_all(b"<title>recanon report</title>")?;
//! assert_eq!(draft.commit()?, None);
//! assert!(Output::claim(&path, Kind::Export, "a point").is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backup;
mod inputs;
mod kind;
mod output;
mod stamp;
mod stream;

pub use backup::keep_backup;
pub use inputs::{replaces_any, source_of};
pub use kind::Kind;
pub use output::{Draft, Output, OutputError};
