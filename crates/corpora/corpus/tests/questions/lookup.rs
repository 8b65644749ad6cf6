//! Which points a name, or a choice of models, means.

use recanon_corpus::{Candidates, Corpus, Models, choose};
use recanon_fixtures::public::{self, A};

#[test]
fn patterns_and_points_go_by_several_names() {
    let scratch = public::corpus();
    let find = |name: &str| choose(&scratch.path("repros"), name, &Default::default());
    let named = |name: &str| find(name).map(|it| format!("{}@{}", it.pattern.name, it.point().id)).unwrap();
    let structure = find(A).unwrap().pattern.structure_hash().unwrap();
    let path = scratch.path(format!("repros/canonical/{A}")).display().to_string();
    for name in [A, "012", "sum_01", &structure[..8], &path, &format!("{path}/"), &format!("{path}/repro.py")]
    {
        assert_eq!(named(name), format!("{A}@aaaa0001"));
        for point in ["aaaa0002", "bert_aaaa0002", "elsewhere_aaaa0002"] {
            assert_eq!(named(&format!("{name}@{point}")), format!("{A}@aaaa0002"));
        }
    }
    for name in ["sum", "add", "", "012@", "012@b", "012@bert"] {
        assert!(find(name).unwrap_err().to_string().starts_with("there is no"), "{name}");
    }
    for name in ["01", "012@aaaa"] {
        assert!(find(name).unwrap_err().to_string().contains("could mean"), "{name}");
    }
}

#[test]
fn a_pattern_gives_its_first_point_unless_more_are_asked_for() {
    let scratch = public::corpus();
    let root = scratch.path("repros");
    let ids = |candidates: Candidates, globs: &[&str], all_shapes| {
        let models = Models::from_iter(globs.iter().map(|glob| glob::Pattern::new(glob).unwrap()));
        Vec::from_iter(candidates.choose(&models, None, all_shapes).iter().map(|it| it.point().id.clone()))
    };
    let all = || Candidates::all(&root, Corpus::read(&root, &Default::default()).unwrap().patterns);
    assert_eq!(ids(all(), &[], false), ["bbbb0001", "aaaa0001"]);
    assert_eq!(ids(all(), &[], true), ["bbbb0001", "bbbb0002", "aaaa0001", "aaaa0002"]);
    assert_eq!(ids(all(), &["bert"], false), ["bbbb0001", "aaaa0001", "aaaa0002"]);

    let mut named = Candidates::default();
    for name in ["012@aaaa0002", A, "012@aaaa0001"] {
        named.add(&root, name, choose(&root, name, &Default::default()).unwrap());
    }
    assert_eq!(ids(named, &[], false), ["aaaa0001", "aaaa0002"]);
}
