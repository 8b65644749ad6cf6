//! Python with `{{X_PLACEHOLDER}}` markers.

use std::path::Path;

use crate::{ReproduceError, python};

const CLOSE: &str = "_PLACEHOLDER}}";

/// The frame of a script.
#[derive(Clone, Debug)]
pub struct Template {
    /// Its part of the script's file name.
    pub(crate) label: Option<String>,
    text: String,
}

impl Default for Template {
    fn default() -> Template {
        Template { label: None, text: include_str!("templates/example.py.in").into() }
    }
}

impl Template {
    /// `example`, `tritonbench`, or the file at this path.
    pub fn load(name: &Path) -> Result<Template, ReproduceError> {
        let text = match name.to_str() {
            Some("example") => return Ok(Template::default()),
            Some("tritonbench") => include_str!("templates/tritonbench.py.in").into(),
            _ => std::fs::read_to_string(name).map_err(ReproduceError::at(name))?,
        };
        let label = python::identifier(&name.file_stem().unwrap_or_default().to_string_lossy());
        Ok(Template { label: Some(label), text })
    }

    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.text.contains(text)
    }

    /// Fills the markers in one pass, so that a value is never searched for more of them.
    ///
    /// `code` takes the place of a line `# {{X_PLACEHOLDER}}`, at its indentation. `text` goes anywhere.
    pub(crate) fn fill(
        &self,
        code: &[(&str, String)],
        text: &[(&str, String)],
    ) -> Result<String, ReproduceError> {
        let mut filled = String::new();
        for line in self.text.lines() {
            let margin = &line[..line.len() - line.trim_start().len()];
            let alone = line
                .trim()
                .trim_start_matches("# ")
                .strip_prefix("{{")
                .and_then(|rest| rest.strip_suffix(CLOSE));
            if let Some((_, block)) = code.iter().find(|(name, _)| Some(*name) == alone) {
                for line in block.lines() {
                    filled.extend([if line.is_empty() { "" } else { margin }, line, "\n"]);
                }
                continue;
            }
            let next_line =
                format!("\n{margin}{}", if line.trim_start().starts_with('#') { "# " } else { "" });
            let mut rest = line;
            while let Some((before, after)) = rest.split_once(CLOSE)
                && let Some((before, name)) = before.rsplit_once("{{")
            {
                let value = text.iter().find(|(known, _)| *known == name);
                let (_, value) = value.ok_or_else(|| ReproduceError::Placeholder(name.into()))?;
                filled.extend([before, &value.replace('\n', &next_line)]);
                rest = after;
            }
            filled.extend([rest, "\n"]);
        }
        Ok(filled)
    }
}
