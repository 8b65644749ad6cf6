//! Reading a checkout. Nothing in it is changed.

use std::io::{BufRead, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::Error;

/// What git prints for `arguments`, given `input`.
fn run(repo: &Path, arguments: &[&str], input: &str) -> Result<Vec<u8>, Error> {
    let mut command = Command::new("git");
    command.arg("-C").arg(repo).args(arguments).env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    let failed = |error| Error::History(format!("could not run git: {error}"));
    let mut git = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(failed)?;
    let pipe = git.stdin.take();
    let output = std::thread::scope(|scope| {
        scope.spawn(|| pipe.map(|mut pipe| pipe.write_all(input.as_bytes())));
        git.wait_with_output().map_err(failed)
    })?;
    let said = String::from_utf8_lossy(&output.stderr);
    let cause = said.lines().next().unwrap_or("git failed").trim_start_matches("fatal: ");
    let refusal = Error::History(format!("{}: {cause}", repo.display()));
    if output.status.success() { Ok(output.stdout) } else { Err(refusal) }
}

/// The items of an answer that separates them with NUL.
pub(super) fn list(repo: &Path, arguments: &[&str]) -> Result<Vec<String>, Error> {
    let text = String::from_utf8_lossy(&run(repo, arguments, "")?).into_owned();
    Ok(text.split('\0').filter(|item| !item.is_empty()).map(String::from).collect())
}

pub(super) fn blobs(repo: &Path, ids: &[&str]) -> Result<Vec<Vec<u8>>, Error> {
    let answer =
        run(repo, &["cat-file", "--batch"], &String::from_iter(ids.iter().map(|id| format!("{id}\n"))))?;
    let mut rest = &answer[..];
    let mut next = || {
        let mut header = String::new();
        rest.read_line(&mut header).ok()?;
        let mut content = vec![0; header.split_whitespace().nth(2)?.parse::<usize>().ok()? + 1];
        rest.read_exact(&mut content).ok()?;
        content.pop().map(|_| content)
    };
    let missing = |id| Error::History(format!("{}: git cannot read the object {id}", repo.display()));
    ids.iter().map(|id| next().ok_or_else(|| missing(id))).collect()
}
