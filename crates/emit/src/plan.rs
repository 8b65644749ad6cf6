//! Works out, from the messages of one run, what has to change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use recanon_ir::stage::{Notice, Pattern};
use recanon_ir::{Diagnostic, Severity, json};
use recanon_os::Changes;

use crate::carry::files::Carried;
use crate::carry::{self, Corpora};
use crate::destination::Destination;
use crate::graphs::{self, Arriving, Update};
use crate::inventory::{Author, GENERATED};
use crate::manifest::{Arrivals, Entries};
use crate::namesakes::Uses;
use crate::render::HARNESS;
use crate::{EmitError, Mode, Report, folder, manifest, stored};

pub(crate) struct Plan<'a> {
    destination: &'a Destination,
    changes: Changes,
    report: Report,
    entries: Entries,
    models: Arrivals,
    graphs: BTreeMap<String, Arriving>,
    uses: Uses,
    corpora: Corpora,
    /// The folders that arriving files were set aside in.
    set_aside: Vec<PathBuf>,
    /// Each stored folder whose points arrived, with the folder that they are now in.
    moved: BTreeMap<String, String>,
    unused: BTreeSet<String>,
    overwritten: Vec<PathBuf>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(destination: &'a Destination) -> Plan<'a> {
        Plan {
            destination,
            changes: Changes::default(),
            report: Report::default(),
            entries: Entries::default(),
            models: Arrivals::new(),
            graphs: BTreeMap::new(),
            uses: Uses::default(),
            corpora: Corpora::new(),
            set_aside: Vec::new(),
            moved: BTreeMap::new(),
            unused: BTreeSet::new(),
            overwritten: Vec::new(),
        }
    }

    pub(crate) fn note(&mut self, notice: Notice) {
        match notice {
            Notice::Diagnostic(diagnostic) => self.report.diagnostics.push(diagnostic),
            Notice::Model(model) => _ = self.models.insert(model, None),
            Notice::Source { model, source } => _ = self.models.insert(model, Some(source)),
            Notice::Graphs { model, folder, regions } => {
                _ = self.graphs.insert(model, Arriving { folder, regions })
            }
            Notice::Corpus { root, models } => _ = self.corpora.insert(root, models),
            Notice::UnusedFolder(name) => _ = self.unused.insert(name),
            _ => {}
        }
    }

    pub(crate) fn add(&mut self, mut patterns: Vec<Pattern>) -> Result<(), EmitError> {
        let destination = self.destination;
        let plan = |pattern: &mut Pattern| {
            Ok((
                folder::plan(pattern, destination, &self.corpora)?,
                Carried::of_pattern(&destination.root, pattern)?,
            ))
        };
        let plans: Vec<Result<_, EmitError>> = patterns.par_iter_mut().map(plan).collect();
        for (pattern, plan) in patterns.iter().zip(plans) {
            let (plan, carried) = plan?;
            self.carry(carried);
            self.uses.add(destination, pattern);
            write_all(&mut self.changes, plan.files);
            self.overwritten.extend(plan.overwrites);
            self.report.patterns.push(plan.report);
            self.entries.add(pattern);
            let origins =
                pattern.points.iter().flat_map(|point| &point.records).flat_map(|record| &record.origin);
            self.report.captures += origins.filter(|origin| self.models.contains_key(&origin.model)).count();
            self.moved.extend(pattern.replaces.iter().map(|old| (old.clone(), pattern.name.clone())));
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<(Changes, Report), EmitError> {
        let destination = self.destination;
        self.check_other_models()?;
        if !self.overwritten.is_empty() && !destination.options.force {
            return Err(EmitError::Edited(self.overwritten));
        }
        self.plan_removals();
        let corpora = std::mem::take(&mut self.corpora);
        self.carry(Carried::of_corpora(&destination.root, corpora.keys())?);
        if let Some(first) = self.set_aside.iter().min() {
            let warning = format!(
                "files whose place was taken, or that were written for other parameters, are set aside here \
                 ({} such folder(s) in all)",
                self.set_aside.len()
            );
            self.report.diagnostics.push(Diagnostic::warning(destination.root.join(first), warning));
        }
        let (carried, graphs) = (carry::keys::Manifests::read(&corpora), self.plan_graphs()?);
        match &destination.public {
            Some(manifests) => {
                let files = manifests.updated(
                    &self.entries.folders(),
                    &self.models,
                    &carried,
                    &self.moved,
                    &graphs,
                )?;
                write_all(&mut self.changes, files);
            }
            None => self.plan_manifest_and_harness(&carried)?,
        }
        self.report.patterns.sort_by(|a, b| a.name.cmp(&b.name));
        self.report.diagnostics.sort();
        self.report.diagnostics.dedup();
        self.report.replaced_models =
            self.models.keys().filter(|model| destination.has_model(model)).cloned().collect();
        let stored = manifest::models_of(&destination.manifest).map(|(model, _)| model.clone());
        let others = stored.filter(|model| !self.models.contains_key(model));
        (self.report.kept_models, self.report.dropped_models) = others.partition(|model| self.keeps(model));
        self.report.models = self.models.into_keys().collect();
        self.report.files_written = self.changes.files_written();
        Ok((self.changes, self.report))
    }

    fn carry(&mut self, mut carried: Carried) {
        self.set_aside.append(&mut carried.set_aside);
        carried.into_files().for_each(|(path, content)| self.changes.put(path, content));
    }

    /// Gives the files of each model whose graphs change.
    fn plan_graphs(&mut self) -> Result<BTreeMap<String, Vec<String>>, EmitError> {
        let Destination { root, options, .. } = self.destination;
        let prunes = options.collects || options.mode == Mode::Replace;
        let stored = if prunes { graphs::models_in(root) } else { Vec::new() };
        let gone = stored.iter().filter(|it| !(self.keeps(it) && self.destination.has_model(it)));
        let models = BTreeSet::from_iter(self.models.keys().chain(gone));
        let update =
            |model: &&String| Ok(((*model).clone(), Update::of(root, model, self.graphs.get(*model))?));
        let mut names = BTreeMap::new();
        for (model, mut update) in models.par_iter().map(update).collect::<Result<Vec<_>, EmitError>>()? {
            update.add_to(&mut self.changes);
            self.report.diagnostics.extend(update.diagnostics);
            names.extend(update.names.map(|names| (model, names)));
        }
        Ok(names)
    }

    /// Whether a stored model keeps its entries.
    fn keeps(&self, model: &str) -> bool {
        self.destination.options.mode != Mode::Replace && !self.models.contains_key(model)
    }

    /// Refuses what would cost a stored model its entries or their points.
    fn check_other_models(&self) -> Result<(), EmitError> {
        let Destination { root, manifest, inventory, options, .. } = self.destination;
        for (model, source) in self.models.iter().filter(|_| !options.replace) {
            if let Some(evidence) = self.uses.objection(self.destination, model, source.as_deref()) {
                return Err(EmitError::OtherSource { model: model.clone(), evidence });
            }
        }
        if manifest::without_points(manifest).any(|model| self.keeps(model)) {
            return Err(self.destination.v2_refusal());
        }
        let written = self.report.patterns.iter().map(|pattern| &pattern.name);
        let unread: BTreeSet<_> =
            written.filter(|name| inventory.contains_key(*name) && !self.moved.contains_key(*name)).collect();
        for (model, listing) in manifest::models_of(manifest).filter(|(model, _)| self.keeps(model)) {
            let mut folders = manifest::entries_of(listing).filter_map(|entry| entry["dir"].as_str());
            if let Some(name) = folders.find(|name| unread.iter().any(|unread| unread == name)) {
                let cause = format!(
                    "it was edited or damaged, and writing it anew would lose the points of `{model}`; use `merge`"
                );
                return Err(EmitError::refused(root.join("canonical").join(name), cause));
            }
        }
        Ok(())
    }

    fn plan_removals(&mut self) {
        let Destination { root, inventory, options, public, .. } = self.destination;
        let something_skipped =
            self.report.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error);
        let written: BTreeSet<&String> = self.report.patterns.iter().map(|pattern| &pattern.name).collect();
        for (name, folder) in inventory.iter().filter(|(name, _)| !written.contains(name)) {
            let moved = self.moved.contains_key(name);
            let unused =
                self.unused.contains(name) && !public.as_ref().is_some_and(|manifests| manifests.lists(name));
            let replaced = options.mode == Mode::Replace;
            if !(moved || unused || replaced) {
                if options.mode == Mode::Rebuild {
                    write_all(
                        &mut self.changes,
                        folder::release(root, name, &|it| self.models.contains_key(it)),
                    );
                }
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
            write_all(&mut self.changes, folder::release(root, name, &|_| true));
            let warning = format!("no model uses this folder now, but it stays: {reason_to_stay}");
            self.report.diagnostics.push(Diagnostic::warning(root.join("canonical").join(name), warning));
        }
    }

    fn plan_manifest_and_harness(&mut self, carried: &carry::keys::Manifests) -> Result<(), EmitError> {
        let Destination { root, manifest: old, options, .. } = self.destination;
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
        entries.keep_unseen(old, |model| self.keeps(model));
        let text = json::to_pretty(&entries.into_manifest(
            old,
            &self.models,
            carried,
            options.group_by,
            &harness_digest,
        ));
        if stored::bytes(&root.join("manifest.json"))?.as_deref() != Some(text.as_bytes()) {
            self.changes.write("manifest.json", text);
        }
        Ok(())
    }
}

fn write_all(changes: &mut Changes, files: Vec<(PathBuf, String)>) {
    files.into_iter().for_each(|(path, text)| changes.write(path, text));
}
