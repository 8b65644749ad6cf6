use super::failure::Failure;
use super::object::Object;

pub(super) type Outcome<T = Object> = Result<T, Failure>;

/// The evaluated arguments of a call. A function takes those that it knows; any left over are an error.
#[derive(Default)]
pub(super) struct Arguments<'a> {
    pub(super) positional: std::collections::VecDeque<Object>,
    pub(super) keywords: Vec<(std::borrow::Cow<'a, str>, Object)>,
    /// Where a factory puts its tensor unless told.
    pub(super) default_device: recanon_ir::Device,
}

impl Arguments<'_> {
    /// The keyword argument `name`, converted. `None` in Python counts as absent.
    pub(super) fn keyword<T>(
        &mut self,
        name: &str,
        convert: impl Fn(&Object) -> Option<T>,
    ) -> Outcome<Option<T>> {
        let object = self
            .keywords
            .iter()
            .position(|(keyword, _)| keyword == name)
            .map(|at| self.keywords.remove(at).1);
        checked(name, object, convert)
    }

    /// The next argument, by position or by `name`.
    pub(super) fn optional<T>(
        &mut self,
        name: &str,
        convert: impl Fn(&Object) -> Option<T>,
    ) -> Outcome<Option<T>> {
        match self.positional.pop_front() {
            None => self.keyword(name, convert),
            object => checked(name, object, convert),
        }
    }

    pub(super) fn required<T>(&mut self, name: &str, convert: impl Fn(&Object) -> Option<T>) -> Outcome<T> {
        self.optional(name, convert)?
            .ok_or_else(|| Failure::Invalid(format!("the argument `{name}` is missing")))
    }

    /// A list given as one argument, or spread over all the positional ones.
    pub(super) fn spread<T>(&mut self, name: &str, convert: impl Fn(&Object) -> Option<T>) -> Outcome<T> {
        if self.positional.front().is_some_and(|first| first.as_items().is_none()) {
            let items = self.positional.drain(..).collect();
            self.positional.push_back(Object::list(items));
        }
        self.required(name, convert)
    }

    /// Drops keywords that change nothing about a spec.
    pub(super) fn ignore(&mut self, names: &[&str]) {
        self.keywords.retain(|(keyword, _)| !names.contains(&keyword.as_ref()));
    }

    pub(super) fn finish(self) -> Outcome<()> {
        match self.keywords.first() {
            Some((keyword, _)) => {
                Err(Failure::Invalid(format!("the argument `{keyword}` is not understood")))
            }
            None if !self.positional.is_empty() => {
                Err(Failure::Invalid("there are too many arguments".into()))
            }
            None => Ok(()),
        }
    }
}

fn checked<T>(
    name: &str,
    object: Option<Object>,
    convert: impl Fn(&Object) -> Option<T>,
) -> Outcome<Option<T>> {
    let object = object.filter(|object| !matches!(object, Object::None));
    let invalid = || Failure::Invalid(format!("the argument `{name}` has a value that it cannot take"));
    object.map(|object| convert(&object).ok_or_else(invalid)).transpose()
}
