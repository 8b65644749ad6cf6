use std::path::Path;

use crossbeam_channel::Receiver;
use recanon_ir::stage::{Folder, GroupBy, Message, Pattern};
use recanon_os::{FolderSwap, Lock};

use crate::destination::Destination;
use crate::plan::Plan;
use crate::{EmitError, Layout, Options, Report};

/// Patterns taken from the channel at a time.
const BATCH: usize = 256;

/// A corpus, locked for writing until this is dropped.
pub struct Writer {
    destination: Destination,
    /// A dry run has none, and only keeps writers out.
    swap: Option<FolderSwap>,
    _lock: Option<Lock>,
}

impl Writer {
    /// Locks the corpus at `root`, creating the folder if need be, and finishes what a killed writer left.
    /// Calls `on_wait` first if it has to wait for another writer.
    pub fn open(root: &Path, options: Options, on_wait: impl FnOnce()) -> Result<Writer, EmitError> {
        let (swap, lock) = match options.dry_run {
            true => (None, root.exists().then(|| Lock::for_reading(root, on_wait)).transpose()?),
            false => (Some(FolderSwap::begin(root, on_wait)?), None),
        };
        Ok(Writer { destination: Destination::read(root, options)?, swap, _lock: lock })
    }

    /// The layout that the corpus has, and keeps.
    pub fn layout(&self) -> Layout {
        self.destination.layout()
    }

    /// The grouping to use: that of the options, unless the corpus has one to keep.
    pub fn group_by(&self) -> GroupBy {
        self.destination.options.group_by
    }

    /// Whether the corpus has a model of this name.
    pub fn has_model(&self, model: &str) -> bool {
        self.destination.has_model(model)
    }

    /// What the stored `model` was captured from, if its index said so.
    pub fn source_of(&self, model: &str) -> Option<&str> {
        self.destination.source_of(model)
    }

    /// Whether there is a manifest, without which nothing says which points are in use.
    pub fn has_manifest(&self) -> bool {
        self.destination.has_manifest()
    }

    /// The stored folders that `scan` must send and `group` must be told of.
    pub fn folders(&self) -> Vec<Folder> {
        let Destination { inventory, options, .. } = &self.destination;
        inventory.iter().filter_map(|(name, folder)| folder.to_folder(name, options.mode)).collect()
    }

    /// Runs the stage, rendering on the current rayon pool. Nothing is written unless `input` ends properly.
    /// Call it from a thread that is not in the pool.
    pub fn run(self, input: Receiver<Message<Pattern>>) -> Result<Report, EmitError> {
        let (mut plan, mut batch) = (Plan::new(&self.destination), Vec::new());
        loop {
            match input.recv().map_err(|_| EmitError::Interrupted)? {
                Message::Item(pattern) => batch.push(pattern),
                Message::Notice(notice) => plan.note(notice),
                Message::End => break,
            }
            if batch.len() == BATCH {
                plan.add(std::mem::take(&mut batch))?;
            }
        }
        plan.add(batch)?;
        let (changes, report) = plan.finish()?;
        match self.swap {
            Some(swap) if self.destination.is_foreign() => swap.commit_in_place(&changes)?,
            Some(swap) => swap.commit(&changes)?,
            None => {}
        }
        Ok(report)
    }
}
