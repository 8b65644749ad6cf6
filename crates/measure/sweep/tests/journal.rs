//! Sweeps that are large enough to be appended to. A run that is dropped is one that was killed.

use std::fs;
use std::path::PathBuf;

use recanon_sweep::{Counts, Failure, Measurement, Outcome, Place, Run, Setup, Sweep};

const POINTS: usize = 1500;

struct Folder {
    _guard: tempfile::TempDir,
    path: PathBuf,
    journal: PathBuf,
}

fn place(at: usize) -> Place {
    Place::new(format!("canonical/{}_{at}/repro.py", "sum".repeat(30)), "bert", "a1")
}

fn folder() -> Folder {
    let guard = tempfile::tempdir().unwrap();
    let [path, journal] = ["sweep.json", "sweep.json.journal"].map(|name| guard.path().join(name));
    Folder { _guard: guard, path, journal }
}

impl Folder {
    fn begin(&self, timestamp: &str, resumes: bool) -> Run {
        let mut setup = Setup::default();
        setup.timestamp = Some(timestamp.into());
        let mut sweep = Sweep::new(setup);
        sweep.select((0..POINTS).map(place).collect(), None);
        Run::begin(&self.path, sweep, resumes).unwrap()
    }

    /// In the order of the points.
    fn times(&self) -> Vec<usize> {
        let sweep = Sweep::read(&self.path).unwrap();
        let mut times = Vec::from_iter(sweep.timings().map(|(_, timing)| timing.compiled_us as usize));
        times.sort_unstable();
        times
    }
}

/// Each point takes as many microseconds as its number says.
fn measure(run: &mut Run, points: impl IntoIterator<Item = usize>) {
    for at in points {
        let time = Measurement { compiled_us: at as f64, ..Measurement::default() };
        run.record(&[&place(at)], &Outcome::Measured(time));
        run.save().unwrap();
    }
}

#[test]
fn every_saved_result_is_read_and_resumed_and_few_saves_write_the_whole_file() {
    let folder = folder();
    let (mut run, mut sizes) = (folder.begin("first", false), Vec::new());
    for at in 0..1000 {
        measure(&mut run, [at]);
        sizes.push(folder.path.metadata().unwrap().len());
    }
    sizes.dedup();
    assert!((2..12).contains(&sizes.len()), "{sizes:?}");
    run.record(&[&place(1000)], &Outcome::Failed(Failure::new("crash", "planted")));
    run.save().unwrap();
    drop(run);
    assert_eq!(folder.times(), Vec::from_iter(0..1000));
    assert_eq!(Sweep::read(&folder.path).unwrap().counts(), Counts { measured: 1000, failed: 1, skipped: 0 });

    let mut run = folder.begin("second", true);
    let left = run.to_measure();
    assert_eq!(left, Vec::from_iter(1000..POINTS));
    measure(&mut run, left);
    assert!(run.finish().unwrap().sweep.is_complete() && !folder.journal.exists());
    assert_eq!(folder.times(), Vec::from_iter(0..POINTS));
}

#[test]
fn a_line_that_was_cut_short_is_passed_by_and_a_damaged_one_is_named() {
    let folder = folder();
    measure(&mut folder.begin("first", false), 0..5);
    let text = fs::read_to_string(&folder.journal).unwrap();
    fs::write(&folder.journal, &text[..text.len() - 9]).unwrap();
    assert_eq!(folder.times(), [0, 1, 2, 3]);
    fs::write(&folder.journal, text.replace('\n', "\r\n")).unwrap();
    assert_eq!(folder.times(), [0, 1, 2, 3, 4]);
    fs::write(&folder.journal, text.replacen("\"result\"", "\"other\"", 1)).unwrap();
    assert!(Sweep::read(&folder.path).unwrap_err().to_string().ends_with("journal: line 2 is no result"));
}

#[test]
fn the_journal_of_another_run_is_not_read() {
    let (first, second) = (folder(), folder());
    measure(&mut first.begin("first", false), 0..5);
    measure(&mut second.begin("second", false), [7]);
    fs::copy(&first.journal, &second.journal).unwrap();
    assert_eq!(second.times(), [7]);
}

#[test]
fn a_file_that_only_has_the_journals_name_is_left_alone() {
    let folder = folder();
    fs::write(&folder.journal, "Monday: slow again\n").unwrap();
    measure(&mut folder.begin("first", false), 0..3);
    assert_eq!(folder.times(), [0, 1, 2]);
    assert_eq!(fs::read_to_string(&folder.journal).unwrap(), "Monday: slow again\n");
}

#[test]
fn a_file_that_is_removed_is_written_again_and_one_that_is_changed_is_not() {
    let folder = folder();
    let mut run = folder.begin("first", false);
    measure(&mut run, 0..3);
    fs::remove_file(&folder.path).unwrap();
    measure(&mut run, 3..6);
    assert_eq!(folder.times(), Vec::from_iter(0..6));
    fs::write(&folder.path, "{}").unwrap();
    assert!(run.save().unwrap_err().message.contains("another program changed it"));
    assert_eq!(fs::read_to_string(&folder.path).unwrap(), "{}");
}

#[test]
fn what_another_program_writes_before_the_first_result_is_kept() {
    for resumes in [false, true] {
        let folder = folder();
        if resumes {
            measure(&mut folder.begin("first", false), 0..3);
        }
        let mut run = folder.begin("second", resumes);
        fs::write(&folder.path, "theirs").unwrap();
        run.record(&[&place(3)], &Outcome::Measured(Measurement::default()));
        assert!(run.save().unwrap_err().message.contains("another program changed it"));
        drop(run);
        assert_eq!(fs::read_to_string(&folder.path).unwrap(), "theirs");
    }
}

#[test]
fn a_backup_has_the_results_of_its_journal() {
    let (folder, part) = (folder(), folder());
    for it in [&folder, &part] {
        let mut run = it.begin("first", false);
        measure(&mut run, 0..POINTS);
        run.finish().unwrap();
    }
    let mut later = folder.begin("second", false);
    measure(&mut later, [POINTS, POINTS + 1]);
    drop(later);
    let merged = Run::merge(&[part.path], &Setup::default(), &folder.path).unwrap();
    assert_eq!(Sweep::read(&merged.kept[0]).unwrap().counts().measured, 2);
}
