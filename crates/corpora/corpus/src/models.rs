//! Choosing models by their names.

use crate::{Corpus, Point};

/// The models whose name, or a part of it between slashes, fits one of some globs in any case. Without a glob, all.
#[derive(Clone, Debug, Default)]
pub struct Models(Vec<glob::Pattern>);

impl FromIterator<glob::Pattern> for Models {
    fn from_iter<I: IntoIterator<Item = glob::Pattern>>(globs: I) -> Models {
        Models(globs.into_iter().collect())
    }
}

impl Models {
    /// Whether there is no glob.
    pub fn is_all(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `model` is one of them.
    pub fn includes(&self, model: &str) -> bool {
        let any_case = glob::MatchOptions { case_sensitive: false, ..glob::MatchOptions::new() };
        let fits = |name| self.0.iter().any(|glob| glob.matches_with(name, any_case));
        self.is_all() || fits(model) || model.split('/').any(fits)
    }

    /// Whether there are globs, and no model of `corpus` fits one.
    pub fn are_absent_from(&self, corpus: &Corpus) -> bool {
        !self.is_all() && !corpus.patterns.iter().flat_map(|it| &it.points).any(|point| self.admit(point))
    }

    /// Without a glob, even a point that no model uses passes.
    pub(crate) fn admit(&self, point: &Point) -> bool {
        self.is_all() || point.usages.iter().any(|usage| self.includes(&usage.model))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_fits_the_whole_name_or_one_part_in_any_case() {
        let includes =
            |glob| Models::from_iter([glob::Pattern::new(glob).unwrap()]).includes("hf/train/Bert");
        assert_eq!(
            ["bert", "hf/*", "train", "ber", "hf/train"].map(includes),
            [true, true, true, false, false]
        );
    }
}
