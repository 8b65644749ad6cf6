use std::sync::Arc;

use recanon_ir::Graph;
use recanon_ir::stage::Description;

use crate::form::Form;

/// A graph that can stand for its pattern.
pub(crate) struct Template {
    pub(crate) graph: Arc<Graph>,
    pub(crate) form: Form,
    pub(crate) description: Option<Description>,
}
