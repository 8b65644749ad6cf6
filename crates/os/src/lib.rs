//! Changes to files that a kill or a full disk cannot leave half done, locks, and a [`Child`] that cannot hang its
//! parent or outlive it.
//!
//! ```
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("new/notes.txt");
//! recanon_os::write_file(&path, "whole")?;
//! assert_eq!(std::fs::read_to_string(path)?, "whole");
//! # Ok::<(), std::io::Error>(())
//! ```

mod caches;
mod child;
mod error;
mod file;
mod file_lock;
mod folder;
mod lock;

pub use caches::{cache_root, evict_beside};
pub use child::{Child, Ending, Exit, Group, Limit, catch_endings, lines_from_parent, run_in_foreground};
pub use error::FolderError;
pub use file::{NewFile, PARTIAL_PREFIX, write_file};
pub use file_lock::FileLock;
pub use folder::{Changes, Content, FolderSwap, is_scratch, read_whole};
pub use lock::Lock;
