use recanon_fixtures::Folder;

#[track_caller]
pub fn assert_sound(scratch: &Folder, corpus: &str) {
    let report = recanon_check::check(&scratch.path(corpus), &Default::default()).unwrap();
    assert_eq!(report.errors(), 0, "{report}");
}
