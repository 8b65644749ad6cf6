//! `cargo xtask cycles`: fails when sibling modules import each other in a circle.

mod circles;
mod python;
mod rust;
#[cfg(test)]
mod tests;
mod tree;

use std::path::{Path, PathBuf};

use serde::Deserialize;
use xshell::{Shell, cmd};

#[derive(Deserialize)]
struct Workspace {
    workspace_root: PathBuf,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
}

/// Checks the workspace around the current folder.
pub fn run() -> anyhow::Result<()> {
    let sh = Shell::new()?;
    let workspace: Workspace =
        serde_json::from_str(&cmd!(sh, "cargo metadata --no-deps --format-version 1").read()?)?;
    let root = &workspace.workspace_root;

    let mut trees = vec![python::read(&root.join("python/recanon"))?];
    for target in workspace.packages.iter().flat_map(|package| &package.targets) {
        if target.kind != ["test"] {
            trees.push(rust::read(&target.name, &target.src_path)?);
        }
    }
    let circles: Vec<_> = trees.iter().flat_map(circles::find).collect();
    for circle in &circles {
        eprintln!("{}", describe(circle, root));
    }
    anyhow::ensure!(circles.is_empty(), "modules import each other in {} circle(s)", circles.len());
    Ok(())
}

fn describe(circle: &circles::Circle, root: &Path) -> String {
    let mut text = format!("in {}:", circle.parent.join("::"));
    for edge in &circle.edges {
        let file = edge.file.strip_prefix(root).unwrap_or(&edge.file).display();
        text += &format!("\n  {} -> {}  {file}:{}", edge.from, edge.to, edge.line);
    }
    text
}
