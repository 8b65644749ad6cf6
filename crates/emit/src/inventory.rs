//! Who wrote each stored pattern folder, and what else it holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
pub(crate) use recanon_ir::folder::GENERATED_FILES as GENERATED;
use recanon_ir::folder::{self, DEFINING_FILES, is_generated, is_oracle};
use recanon_ir::stage::Folder;

use crate::counts::Counts;
use crate::render::shapes_json::stored_points;
use crate::stored::Object;
use crate::{EmitError, Mode, keys, meta, stored};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Author {
    Recanon,
    /// recanon, and then a person.
    Edited,
    Other,
}

pub(crate) struct StoredFolder {
    /// Of `repro.py`.
    pub(crate) author: Author,
    pub(crate) has_oracle: bool,
    pub(crate) has_own_files: bool,
    /// The eight-digit hexadecimal words in those files.
    mentions: BTreeSet<String>,
    pub(crate) has_edited_list: bool,
    /// Whether someone has renamed it, or made it as a copy.
    has_own_name: bool,
    /// The points that have someone's own keys, or all if the folder has some.
    noted: BTreeSet<String>,
    /// Each model that `shapes.json` names, with its points.
    users: BTreeMap<String, Vec<String>>,
    pub(crate) counts: Counts,
    /// Whether recanon wrote it, and all its files can still be opened.
    is_intact: bool,
}

pub(crate) type Inventory = BTreeMap<String, StoredFolder>;

pub(crate) fn take(root: &Path) -> Result<Inventory, EmitError> {
    let canonical = root.join("canonical");
    let names = if canonical.exists() { names_in(&canonical)? } else { Vec::new() };
    let folders = names.into_par_iter().filter(|name| canonical.join(name).is_dir());
    let inspected =
        folders.map(|name| Ok(StoredFolder::inspect(&canonical.join(&name))?.map(|folder| (name, folder))));
    inspected.filter_map(Result::transpose).collect()
}

fn names_in(folder: &Path) -> Result<Vec<String>, EmitError> {
    let entries = folder.read_dir().and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let entries = entries.map_err(EmitError::io(folder))?.into_iter();
    let present = entries.filter(|entry| !recanon_os::is_scratch(&entry.path()));
    Ok(present.map(|entry| entry.file_name().to_string_lossy().into()).collect())
}

fn hash_words(text: &[u8]) -> Vec<String> {
    let words = text.split(|byte| !byte.is_ascii_alphanumeric());
    let hashes = words.filter(|word| word.len() == 8 && word.iter().all(u8::is_ascii_hexdigit));
    hashes.map(|word| String::from_utf8_lossy(word).into()).collect()
}

fn usages(point: &Object) -> impl Iterator<Item = (&String, &serde_json::Value)> {
    point.get("models").and_then(|models| models.as_object()).into_iter().flatten()
}

fn noted_points(meta: &Object, shapes: &Object) -> BTreeSet<String> {
    let all = keys::has_others(meta, keys::META) || keys::has_others(shapes, keys::SHAPES);
    let is_noted = |point: &Object| {
        keys::has_others(point, keys::POINT)
            || usages(point)
                .filter_map(|(_, usage)| usage.as_object())
                .any(|it| keys::has_others(it, keys::USAGE))
    };
    let points = stored_points(shapes).into_iter();
    points.filter(|(_, point)| all || is_noted(point)).map(|(id, _)| id.into()).collect()
}

/// Whether `name` is `<label>_<pattern_hash>`, perhaps with a suffix, as grouping would name the folder of `meta`.
fn is_generated_name(name: &str, meta: &Object) -> bool {
    let words =
        |text: &str| Vec::from_iter(text.split(|c: char| !c.is_ascii_alphanumeric()).map(String::from));
    let hash = meta.get("pattern_hash").and_then(|hash| hash.as_str()).unwrap_or_default();
    let Some((label, suffix)) = name.rsplit_once(&format!("_{}", folder::plain(hash))) else { return false };
    let description = serde_json::json!(keys::DESCRIPTION.map(|key| meta.get(key)));
    let known = words(&format!("pointwise region {description}"));
    let is_hash = |it: &str| it.len() == 12 && it.bytes().all(|byte| byte.is_ascii_hexdigit());
    (suffix.is_empty() || suffix.strip_prefix('_').is_some_and(is_hash))
        && words(label).iter().all(|word| known.contains(word))
}

impl StoredFolder {
    /// Nothing for a folder that holds no pattern.
    fn inspect(path: &Path) -> Result<Option<StoredFolder>, EmitError> {
        let names = names_in(path)?;
        if !names.iter().any(|name| DEFINING_FILES.contains(&name.as_str())) {
            return Ok(None);
        }
        let meta = stored::object(&path.join("meta.json")).unwrap_or_default();
        let shapes = stored::object(&path.join("shapes.json")).ok();
        let author = match (meta.get("repro_digest"), stored::bytes(&path.join("repro.py"))) {
            (None, _) => Author::Other,
            // recanon writes no symbols, and would replace them by their values.
            _ if shapes.as_ref().is_some_and(|shapes| shapes.contains_key("symbols")) => Author::Edited,
            (Some(_), Ok(None)) => Author::Recanon,
            (Some(written), Ok(Some(text))) if *written == stored::digest(&text) => Author::Recanon,
            (Some(_), _) => Author::Edited,
        };
        let own_files = names.iter().filter(|name| !is_generated(name));
        let texts = own_files.filter_map(|name| stored::bytes(&path.join(name)).ok().flatten());
        let list = (author != Author::Other).then(|| stored::bytes(&path.join("shapes.txt")).ok()?).flatten();
        let mut users = BTreeMap::<_, Vec<_>>::new();
        for (id, point) in shapes.iter().flat_map(stored_points) {
            usages(point).for_each(|(model, _)| users.entry(model.clone()).or_default().push(id.to_owned()));
        }
        Ok(Some(StoredFolder {
            has_edited_list: list.is_some_and(|text| meta::has_edited_list(&meta, &text)),
            has_own_name: author != Author::Other
                && !is_generated_name(&path.file_name().unwrap_or_default().to_string_lossy(), &meta),
            noted: shapes.as_ref().map(|shapes| noted_points(&meta, shapes)).unwrap_or_default(),
            users,
            counts: shapes.as_ref().map(|shapes| Counts::read(&meta, shapes)).unwrap_or_default(),
            mentions: texts.flat_map(|text| hash_words(&text)).collect(),
            is_intact: author == Author::Recanon
                && names.iter().any(|name| name == "repro.py")
                && shapes.is_some_and(|shapes| shapes.contains_key("points")),
            author,
            has_oracle: names.iter().any(|name| is_oracle(name)),
            has_own_files: names.iter().any(|name| !is_generated(name)),
        }))
    }

    pub(crate) fn is_personal(&self) -> bool {
        self.has_own_files || self.has_own_name || self.has_edited_list || self.author == Author::Edited
    }

    pub(crate) fn points_of(&self, model: &str) -> impl Iterator<Item = &String> {
        self.users.get(model).into_iter().flatten()
    }

    /// How the folder takes part in grouping. A rebuilding run leaves out those that it would overwrite.
    pub(crate) fn to_folder(&self, name: &str, mode: Mode) -> Option<Folder> {
        let takes_part = match self.author {
            _ if mode == Mode::Update => true,
            Author::Recanon => self.is_intact,
            Author::Edited => false,
            Author::Other => self.has_oracle,
        };
        let mut folder = Folder::default();
        folder.name = name.into();
        folder.frozen = self.has_oracle || self.author != Author::Recanon;
        folder.personal = self.is_personal();
        folder.mentions.clone_from(&self.mentions);
        folder.noted.clone_from(&self.noted);
        takes_part.then_some(folder)
    }
}
