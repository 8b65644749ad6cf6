use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use recanon_ir::stage::{GroupBy, Origin, Pattern, Program, Record};
use recanon_ir::{Diagnostic, InputSpec, TensorSpec};

use crate::bucket::Bucket;
use crate::form::Structure;
use crate::frozen::{Fit, Frozen};
use crate::member::Member;
use crate::names;
use crate::options::{Options, Prune};
use crate::prepare::{Prepared, prepare};

/// The outcome of grouping.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Grouped {
    /// The folders to write, sorted by name.
    pub patterns: Vec<Pattern>,
    /// The stored folders that pruning left without a point.
    pub unused_folders: Vec<String>,
}

/// The recorded hash, if that counts, and the structure.
type Key = (Option<String>, Structure);

/// Collects programs, in any order, and sorts them into patterns.
pub struct Grouper {
    options: Options,
    buckets: BTreeMap<Key, Bucket>,
    frozen: Vec<Frozen>,
    /// Members that may yet go to a frozen folder.
    undecided: Vec<Member>,
    replaced_models: BTreeSet<String>,
    unread_files: BTreeSet<String>,
}

impl Grouper {
    /// An empty grouper.
    pub fn new(mut options: Options) -> Grouper {
        options.folders.sort_by(|a, b| a.name.cmp(&b.name));
        Grouper {
            options,
            buckets: BTreeMap::new(),
            frozen: Vec::new(),
            undecided: Vec::new(),
            replaced_models: BTreeSet::new(),
            unread_files: BTreeSet::new(),
        }
    }

    /// Adds programs, working on them on the current rayon pool. Gives a diagnostic for each that is refused.
    pub fn add(&mut self, programs: Vec<Program>) -> Vec<Diagnostic> {
        let prepared: Vec<_> =
            programs.into_par_iter().map(|program| prepare(program, &self.options)).collect();
        let mut diagnostics = Vec::new();
        for prepared in prepared {
            match prepared {
                Ok(Prepared::Members(members)) => {
                    members.into_iter().for_each(|member| self.add_member(member))
                }
                Ok(Prepared::Frozen(frozen)) => self.frozen.push(*frozen),
                Err(diagnostic) => diagnostics.push(diagnostic),
            }
        }
        diagnostics
    }

    /// Takes the stored points from `model`, because it was captured anew.
    pub fn replace_model(&mut self, model: &str) {
        self.replaced_models.insert(model.into());
    }

    /// Keeps the stored entry for a capture of this file name, because its replacement could not be read.
    pub fn keep_file(&mut self, name: &str) {
        self.unread_files.insert(name.into());
    }

    /// The patterns. They depend on what was added, and not on the order or on the number of threads.
    pub fn finish(mut self) -> Grouped {
        let members = self.buckets.values().flat_map(|bucket| &bucket.members);
        let used: BTreeSet<String> = members
            .filter(|member| member.record.origin.is_some())
            .filter_map(|member| member.folder.clone())
            .collect();
        self.release_replaced_models();
        self.place_undecided();
        let Grouper { options, buckets, frozen, unread_files, .. } = self;
        let is_noted = |member: &Member| {
            let folder = member.folder.as_ref().and_then(|name| options.folder(name));
            folder
                .zip(member.record.point.as_ref())
                .is_some_and(|(folder, point)| folder.noted.contains(&point.id))
                || member.call.inputs.iter().filter_map(InputSpec::as_tensor).any(TensorSpec::has_notes)
        };
        let may_go = |member: &Member| match options.prune {
            Prune::None => false,
            Prune::Replaced => {
                unread_files.is_empty()
                    && member.former_model.is_some()
                    && member.as_captured
                    && !is_noted(member)
            }
            Prune::All => true,
        };
        let mut read: BTreeSet<String> = buckets.values().flat_map(Bucket::stored_folders).collect();
        read.extend(frozen.iter().map(|frozen| frozen.folder.name.clone()));

        let parts = buckets.into_par_iter().flat_map_iter(|(_, mut bucket)| {
            bucket.keep_edits();
            bucket.split_by_layout().into_iter().flat_map(|part| part.split_by_oracle(options.group_by))
        });
        let built = parts.filter_map(|mut bucket| {
            let stored = bucket.stored_folders();
            let is_personal =
                stored.iter().any(|name| options.folder(name).is_some_and(|folder| folder.personal));
            bucket.prune(is_personal, may_go);
            let mut pattern = bucket.into_pattern(options.group_by)?;
            pattern.replaces = stored.into_iter().collect();
            Some(pattern)
        });
        let mut patterns: Vec<Pattern> = built
            .chain(frozen.into_par_iter().filter_map(|frozen| frozen.finish(options.prune == Prune::All)))
            .collect();

        let unread: Vec<&str> = options
            .folders
            .iter()
            .map(|folder| folder.name.as_str())
            .filter(|name| !read.contains(*name))
            .collect();
        names::assign(&mut patterns, &unread, &used, &options);
        patterns.sort_by(|a, b| a.name.cmp(&b.name));
        patterns.iter().flat_map(|pattern| &pattern.replaces).for_each(|name| _ = read.remove(name));
        Grouped { patterns, unused_folders: read.into_iter().collect() }
    }

    fn key(&self, pattern_hash: Option<&str>, structure: Structure) -> Key {
        (pattern_hash.filter(|_| self.options.group_by == GroupBy::Recorded).map(String::from), structure)
    }

    fn bucket(&mut self, member: &Member) -> &mut Bucket {
        self.buckets.entry(self.key(member.record.pattern_hash.as_deref(), member.structure)).or_default()
    }

    fn add_member(&mut self, member: Member) {
        if member.folder.is_some() {
            self.bucket(&member).members.push(member);
        } else if member.positional_call.is_some() {
            self.undecided.push(member);
        } else if member.oracle_folder().is_some() {
            self.bucket(&member).members.push(member);
        } else {
            self.bucket(&member).add_sparingly(member);
        }
    }

    fn release_replaced_models(&mut self) {
        let all = self.buckets.values().flat_map(|bucket| &bucket.members).chain(&self.undecided);
        let arrived =
            all.filter(|member| member.folder.is_none()).filter_map(|member| member.record.origin.as_ref());
        let arrived: BTreeSet<_> = arrived
            .filter(|origin| self.unread_files.contains(&origin.file))
            .map(|origin| (origin.model.clone(), origin.file.clone()))
            .collect();
        let is_unread = |origin: &Origin| {
            self.unread_files.contains(&origin.file)
                && !arrived.contains(&(origin.model.clone(), origin.file.clone()))
        };
        let release = |record: &mut Record| {
            record.origin.take_if(|origin| {
                self.options.replace_all_models
                    || (self.replaced_models.contains(&origin.model) && !is_unread(origin))
            })
        };
        let members = self.buckets.values_mut().flat_map(|bucket| &mut bucket.members);
        for member in members.filter(|member| member.folder.is_some()) {
            member.former_model = release(&mut member.record).map(|origin| origin.model);
        }
        self.frozen.iter_mut().for_each(|frozen| frozen.release(release));
    }

    /// Puts each undecided member in the frozen folder that suits it best, or else in its bucket.
    fn place_undecided(&mut self) {
        self.frozen.sort_by(|a, b| a.folder.name.cmp(&b.folder.name));
        let mut candidates = BTreeMap::<Key, Vec<usize>>::new();
        for (index, frozen) in self.frozen.iter().enumerate() {
            candidates
                .entry(self.key(Some(&frozen.pattern_hash), frozen.by_content.form.structure))
                .or_default()
                .push(index);
        }
        let mut undecided = std::mem::take(&mut self.undecided);
        undecided.sort_by(Member::order);
        for member in undecided {
            let folders = candidates.get(&self.key(member.record.pattern_hash.as_deref(), member.structure));
            let fits = folders
                .into_iter()
                .flatten()
                .filter_map(|&index| Some((index, self.frozen[index].fit(&member)?)));
            match fits.min_by_key(|(_, (fit, _))| *fit == Fit::NewPoint) {
                Some((index, (fit, inputs))) => self.frozen[index].add(member.record, fit, inputs),
                None => self.bucket(&member).members.push(member),
            }
        }
    }
}
