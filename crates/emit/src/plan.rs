//! Works out, from the messages of one run, what has to change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use recanon_ir::stage::{Notice, Pattern};
use recanon_ir::{Diagnostic, Severity, json};
use recanon_os::Changes;

use crate::inventory::{Author, GENERATED};
use crate::manifest::Entries;
use crate::render::HARNESS;
use crate::{EmitError, Mode, Report, Writer, folder, manifest, stored};

pub(crate) struct Plan<'a> {
    writer: &'a Writer,
    changes: Changes,
    report: Report,
    entries: Entries,
    models: BTreeSet<String>,
    /// Each stored folder whose points arrived, with the folder that they are now in.
    moved: BTreeMap<String, String>,
    unused: BTreeSet<String>,
    overwritten: Vec<PathBuf>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(writer: &'a Writer) -> Plan<'a> {
        Plan {
            writer,
            changes: Changes::default(),
            report: Report::default(),
            entries: Entries::default(),
            models: BTreeSet::new(),
            moved: BTreeMap::new(),
            unused: BTreeSet::new(),
            overwritten: Vec::new(),
        }
    }

    pub(crate) fn note(&mut self, notice: Notice) {
        match notice {
            Notice::Diagnostic(diagnostic) => self.report.diagnostics.push(diagnostic),
            Notice::Model(model) => _ = self.models.insert(model),
            Notice::UnusedFolder(name) => _ = self.unused.insert(name),
            _ => {}
        }
    }

    pub(crate) fn add(&mut self, patterns: Vec<Pattern>) -> Result<(), EmitError> {
        let Writer { root, inventory, .. } = self.writer;
        let layout = self.writer.layout();
        let plans: Vec<_> =
            patterns.par_iter().map(|pattern| folder::plan(pattern, root, layout, inventory)).collect();
        for (pattern, plan) in patterns.iter().zip(plans) {
            let plan = plan?;
            write_all(&mut self.changes, plan.files);
            self.overwritten.extend(plan.overwrites);
            self.report.patterns.push(plan.report);
            self.entries.add(pattern);
            self.moved.extend(pattern.replaces.iter().map(|old| (old.clone(), pattern.name.clone())));
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<(Changes, Report), EmitError> {
        let writer = self.writer;
        if !self.overwritten.is_empty() && !writer.options.force {
            return Err(EmitError::Edited(self.overwritten));
        }
        self.plan_removals();
        match &writer.public {
            Some(manifests) => write_all(
                &mut self.changes,
                manifests.updated(&self.entries.folders(), &self.models, &self.moved)?,
            ),
            None => self.plan_manifest_and_harness()?,
        }
        self.report.patterns.sort_by(|a, b| a.name.cmp(&b.name));
        self.report.diagnostics.sort();
        self.report.diagnostics.dedup();
        let is_stored = |model: &&String| match &writer.public {
            Some(manifests) => manifests.has(model),
            None => writer.manifest.get("models").is_some_and(|models| models.get(model).is_some()),
        };
        self.report.replaced_models = self.models.iter().filter(is_stored).cloned().collect();
        let stored = manifest::models_of(&writer.manifest).map(|(model, _)| model);
        self.report.dropped_models = stored
            .filter(|model| writer.options.mode == Mode::Replace && !self.models.contains(*model))
            .cloned()
            .collect();
        self.report.models = self.models.into_iter().collect();
        self.report.files_written = self.changes.files_written();
        Ok((self.changes, self.report))
    }

    fn plan_removals(&mut self) {
        let Writer { root, inventory, options, public, .. } = self.writer;
        let something_skipped =
            self.report.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error);
        let written: BTreeSet<&String> = self.report.patterns.iter().map(|pattern| &pattern.name).collect();
        for (name, folder) in inventory.iter().filter(|(name, _)| !written.contains(name)) {
            let moved = self.moved.contains_key(name);
            let unused =
                self.unused.contains(name) && !public.as_ref().is_some_and(|manifests| manifests.lists(name));
            let replaced = options.mode == Mode::Replace;
            if !(moved || unused || replaced) {
                continue;
            }
            let reason_to_stay = if replaced && folder.author == Author::Other {
                "recanon did not write it"
            } else if folder.is_personal() {
                "it holds your own work"
            } else if replaced && !moved && something_skipped {
                "a skipped capture may need it; `gc` removes it"
            } else {
                let path = Path::new("canonical").join(name);
                GENERATED.iter().for_each(|file| self.changes.remove_all(root, &path.join(file)));
                self.changes.remove(path);
                self.report.removed.extend((!moved).then(|| name.clone()));
                continue;
            };
            write_all(&mut self.changes, folder::release(root, name));
            let warning = format!("no model uses this folder now, but it stays: {reason_to_stay}");
            self.report.diagnostics.push(Diagnostic::warning(root.join("canonical").join(name), warning));
        }
    }

    fn plan_manifest_and_harness(&mut self) -> Result<(), EmitError> {
        let Writer { root, manifest: old, options, .. } = self.writer;
        let harness = root.join("repro_harness.py");
        let stored_harness = stored::bytes(&harness)?.map(|text| stored::digest(&text));
        let harness_digest = stored::digest(HARNESS.as_bytes());
        match stored_harness {
            Some(digest) if digest == harness_digest => {}
            Some(digest)
                if !options.force && old.get("harness_digest").is_none_or(|written| *written != digest) =>
            {
                self.report.diagnostics.push(Diagnostic::warning(
                    harness,
                    "this is not the harness that recanon wrote, so it stays",
                ));
            }
            _ => self.changes.write("repro_harness.py", HARNESS),
        }

        let mut entries = std::mem::take(&mut self.entries);
        entries.keep_unseen(old, |model| options.mode == Mode::Update && !self.models.contains(model));
        let text =
            json::to_pretty(&entries.into_manifest(old, &self.models, options.group_by, &harness_digest));
        if stored::bytes(&root.join("manifest.json"))?.as_deref() != Some(text.as_bytes()) {
            self.changes.write("manifest.json", text);
        }
        Ok(())
    }
}

fn write_all(changes: &mut Changes, files: Vec<(PathBuf, String)>) {
    files.into_iter().for_each(|(path, text)| changes.write(path, text));
}
