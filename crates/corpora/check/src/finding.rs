use recanon_ir::Severity;
use serde::Serialize;

/// The kind of a [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Code {
    /// A file or a point cannot be read.
    Unreadable,
    /// The inputs of a point do not fit the graph.
    InputMismatch,
    /// The annotations do not describe the first point.
    AnnotationMismatch,
    /// There is no shape rule for an operator, so what follows it was not checked.
    UnknownOperator,
    /// An index can leave the tensor that it indexes.
    IndexOutOfRange,
    /// A scatter that overwrites can be given the same index twice.
    RepeatedIndex,
    /// An element count is written as a number that suits only some points.
    BakedConstant,
    /// A size of a point was not recorded, so one was guessed.
    GuessedSize,
    /// A manifest and the points disagree.
    ManifestMismatch,
    /// A `meta.json` disagrees with its folder.
    MetaMismatch,
    /// A public v3 hash is not what the graph or the inputs give.
    HashMismatch,
    /// Two points of a folder have one `shape_hash`.
    DuplicatePoint,
    /// Another folder holds the same program.
    DuplicateProgram,
    /// No model uses a point.
    Unused,
}

impl Code {
    /// The name in reports, such as `index-out-of-range`.
    pub fn name(self) -> &'static str {
        match self {
            Code::Unreadable => "unreadable",
            Code::InputMismatch => "input-mismatch",
            Code::AnnotationMismatch => "annotation-mismatch",
            Code::UnknownOperator => "unknown-operator",
            Code::IndexOutOfRange => "index-out-of-range",
            Code::RepeatedIndex => "repeated-index",
            Code::BakedConstant => "baked-constant",
            Code::GuessedSize => "guessed-size",
            Code::ManifestMismatch => "manifest-mismatch",
            Code::MetaMismatch => "meta-mismatch",
            Code::HashMismatch => "hash-mismatch",
            Code::DuplicatePoint => "duplicate-point",
            Code::DuplicateProgram => "duplicate-program",
            Code::Unused => "unused",
        }
    }
}

/// Something that is wrong, or worth knowing, about a corpus.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The pattern's folder, if it is about one.
    pub dir: Option<String>,
    /// The point, if it is about one.
    pub point: Option<String>,
    /// What kind of thing it is.
    #[serde(serialize_with = "code_name")]
    pub code: Code,
    /// The particulars.
    pub message: String,
    /// An error makes results wrong or impossible; a warning does not.
    pub severity: Severity,
}

fn code_name<S: serde::Serializer>(code: &Code, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(code.name())
}

/// Collects the findings about one folder.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) dir: Option<String>,
    pub(crate) list: Vec<Finding>,
}

impl Findings {
    pub(crate) fn add(
        &mut self,
        severity: Severity,
        code: Code,
        point: Option<&str>,
        message: impl ToString,
    ) {
        let (dir, point) = (self.dir.clone(), point.map(String::from));
        self.list.push(Finding { dir, point, code, message: message.to_string(), severity });
    }

    pub(crate) fn error(&mut self, code: Code, point: Option<&str>, message: impl ToString) {
        self.add(Severity::Error, code, point, message);
    }

    pub(crate) fn warning(&mut self, code: Code, point: Option<&str>, message: impl ToString) {
        self.add(Severity::Warning, code, point, message);
    }
}
