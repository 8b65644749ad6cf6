//! Named queries.

use recanon_ir::Op;

/// Joins a name inside a named query to the number of that use of the query. No text can spell it.
pub(crate) const PRIVATE_MARK: char = '#';

pub(crate) fn is_private(name: &str) -> bool {
    name.contains(PRIVATE_MARK)
}

/// `name($parameter, ...) = body`. The body is read again for each use, with names of its own.
#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub(crate) name: String,
    pub(crate) parameters: Vec<String>,
    pub(crate) body: String,
    pub(crate) description: String,
}

/// The names that a query can use besides those of the operator table.
#[derive(Clone, Debug, Default)]
pub struct Library {
    /// Each sees only those before it.
    pub(crate) definitions: Vec<Definition>,
    pub(crate) operators: Vec<Op>,
}

impl Library {
    /// Lets queries name `op` as they name those in the operator table: for a custom operator, say.
    pub fn add_operator(&mut self, op: &Op) {
        if op.table_row().is_none() && *op != Op::GET_ITEM && !self.operators.contains(op) {
            self.operators.push(op.clone());
        }
    }

    /// The name and description of each query that takes no parameters, sorted by name.
    pub fn queries(&self) -> Vec<(&str, &str)> {
        let plain = self.definitions.iter().filter(|definition| definition.parameters.is_empty());
        let mut described = std::collections::BTreeMap::new();
        for Definition { name, description, .. } in plain {
            let shown = described.entry(name.as_str()).or_insert("");
            if !description.is_empty() {
                *shown = description.as_str();
            }
        }
        described.into_iter().collect()
    }
}
