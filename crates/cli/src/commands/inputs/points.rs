//! Which points the flags name.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use recanon_ir::stage::InputSource;
use recanon_ir::{Diagnostic, Inputs};
use recanon_scan::{ListedPoint, PatternFolder};

use super::Args;
use crate::{Status, ui};

#[derive(Clone, Copy)]
pub(super) struct Point<'a> {
    folder: &'a PatternFolder,
    position: usize,
}

impl<'a> Point<'a> {
    fn all_of(folder: &'a PatternFolder) -> impl Iterator<Item = Point<'a>> {
        (0..folder.points.len()).map(move |position| Point { folder, position })
    }

    fn listed(&self) -> &'a ListedPoint {
        &self.folder.points[self.position]
    }

    /// The shape hash or, in the older forms that have none, the position.
    fn id(&self) -> String {
        self.listed().id.clone().unwrap_or_else(|| self.position.to_string())
    }

    pub(super) fn name(&self) -> String {
        format!("{}@{}", self.folder.name, self.id())
    }

    pub(super) fn inputs(&self) -> Result<Inputs> {
        Ok(match &self.listed().inputs {
            InputSource::Specs(inputs) => inputs.clone(),
            InputSource::Signature(text) => recanon_parse::parse_signature(text)?,
            _ => {
                let code = fs::read(self.folder.path.join("repro.py")).context("could not read repro.py")?;
                recanon_parse::parse_region(&code)?.inputs
            }
        })
    }

    pub(super) fn failure(&self, path: &Path, error: anyhow::Error) -> Diagnostic {
        Diagnostic::error(path, format!("point {}: {error:#}", self.name()))
    }
}

/// The points that the flags ask for: exactly one with `--point` or `--out`. Reports those that are damaged.
pub(super) fn choose<'a>(args: &Args, folders: &'a [PatternFolder]) -> Result<(Vec<Point<'a>>, Status)> {
    let report_damage =
        || ui::diagnostics(&Vec::from_iter(folders.iter().flat_map(|folder| folder.diagnostics.clone())));
    if let Some(name) = &args.point {
        // Damage elsewhere matters only as a possible reason why the point is missing.
        let point = find_point(name, folders).inspect_err(|_| _ = report_damage())?;
        return Ok((vec![point], Status::Clean));
    }
    let status = report_damage();
    let mut points: Vec<_> = folders.iter().flat_map(Point::all_of).collect();
    if args.out.is_some() && folders.len() > 1 {
        bail!("--out saves one point, but there are {} patterns: choose with --point", folders.len());
    }
    if args.out.is_some() && points.len() > 1 {
        ui::warning(format!(
            "saving the first of {} points, {}; --point chooses",
            points.len(),
            points[0].name()
        ));
        points.truncate(1);
    }
    Ok((points, status))
}

/// Where `points` are listed.
pub(super) fn source(args: &Args, points: &[Point]) -> PathBuf {
    let is_list = args.path.extension().is_some_and(|extension| extension == "json");
    let only = points.first().filter(|_| !is_list && (args.point.is_some() || args.path.is_file()));
    only.map_or(args.path.clone(), |only| only.folder.path.join("shapes.json"))
}

fn find_point<'a>(name: &str, folders: &'a [PatternFolder]) -> Result<Point<'a>> {
    let (pattern, hash) = name.rsplit_once('@').unwrap_or(("", name));
    let mut patterns: Vec<_> = folders.iter().filter(|folder| folder.name == pattern).collect();
    if patterns.is_empty() {
        let hashes = |folder: &'a PatternFolder| [Some(folder.id()), folder.pattern_hash.as_deref()];
        let is_named = |folder: &&'a PatternFolder| {
            folder.name.starts_with(pattern)
                || hashes(folder).iter().flatten().any(|hash| hash.starts_with(pattern))
        };
        patterns = folders.iter().filter(is_named).collect();
    }
    if patterns.is_empty() {
        bail!("there is no pattern `{pattern}`");
    }
    // A label is a model's name and then the hash.
    let has_id = patterns.iter().copied().flat_map(Point::all_of).any(|point| point.id() == hash);
    let hash = hash.rsplit_once('_').filter(|_| !has_id).map_or(hash, |(_, hash)| hash);
    let mut found: Vec<_> = patterns.iter().copied().flat_map(Point::all_of).collect();
    found.retain(|point| point.id().starts_with(hash));
    if found.iter().any(|point| point.id() == hash) {
        found.retain(|point| point.id() == hash);
    }
    if hash.is_empty() {
        found.retain(|point| point.position == 0);
    }

    let mut names: Vec<_> = found.iter().map(Point::name).collect();
    names.sort();
    names.dedup();
    match names.len() {
        0 => bail!("there is no point `{name}`"),
        1 if found.len() > 1 => {
            ui::warning(format!("{} is listed {} times; using the first", names[0], found.len()))
        }
        1 => {}
        count => bail!("`{name}` could mean {count} points, such as {}", names[..count.min(3)].join(", ")),
    }
    Ok(found[0])
}
