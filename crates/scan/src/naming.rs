use std::path::Path;

use crate::files;

/// How a model gets its name. By default that is its folder's path below the scanned folder.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Naming {
    /// Call a model that is the scanned folder itself by that folder's name, and not `.`.
    pub name_root: bool,
    /// The name of such a model, or of one that is a single file.
    pub root_model: Option<String>,
    /// Put `<suite>/` before each name.
    pub suite: Option<String>,
    /// Put `<mode>/` before each name, after the suite.
    pub mode: Option<String>,
    /// Without a suite, split a name such as `hf_bert_train` into `hf/train/bert`, as the public corpus does.
    pub infer_suite: bool,
}

impl Naming {
    pub(crate) fn of_folder(&self, folder: &Path, root: &Path) -> String {
        match folder.canonicalize() {
            _ if let Some(name) = self.root_model.as_ref().filter(|_| folder == root) => self.key(name),
            Ok(absolute) if self.name_root && folder == root => self.key(&files::name(&absolute)),
            _ => self.key(&files::relative_name(folder, root)),
        }
    }

    /// Files such as `fx_graph_runnable.py` all have one name, so their folder's goes in front.
    pub(crate) fn of_file(&self, file: &Path, folder: &Path) -> String {
        let folder = files::name(&folder.canonicalize().unwrap_or(folder.into()));
        let name = format!("{folder}.{}", file.file_stem().unwrap_or_default().to_string_lossy());
        self.key(self.root_model.as_ref().unwrap_or(&name))
    }

    /// The name that a model called `name` has in a corpus.
    pub fn key(&self, name: &str) -> String {
        let (suite, mode, name) = match &self.suite {
            None if self.infer_suite && !name.contains('/') => inferred(name),
            suite => (suite.as_deref(), None, name.into()),
        };
        [suite, self.mode.as_deref().or(mode), Some(&name)]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("/")
    }
}

fn inferred(name: &str) -> (Option<&'static str>, Option<&'static str>, String) {
    const TRAINING: (&str, Option<&str>) = ("_training", Some("train"));
    const INFERENCE: (&str, Option<&str>) = ("_inference", Some("infer"));
    let (prefix, rest) = name.split_once('_').unwrap_or_default();
    // The suite, the name without its prefix, the marks that choose a mode, and the mode without one.
    let (suite, rest, marks, unmarked): (_, _, &[_], _) = match prefix {
        "dynamo" => ("hf", rest, &[INFERENCE], Some("train")),
        "hf" => ("hf", rest, &[("_train", Some("train"))], Some("infer")),
        "timm" => ("timm", rest, &[TRAINING, INFERENCE], Some("infer")),
        "vllm" => ("vllm", rest, &[("_inference", None)], None),
        "tlparse" => ("tlparse", rest, &[], None),
        "genai" | "tritonbench" => ("genai", name, &[], None),
        _ if name.contains(TRAINING.0) || name.contains(INFERENCE.0) => {
            ("torchvision", name, &[TRAINING, INFERENCE], None)
        }
        _ => ("other", name, &[], None),
    };
    match marks.iter().find(|(mark, _)| rest.contains(mark)) {
        Some(&(mark, mode)) => (Some(suite), mode, rest.replace(mark, "")),
        None => (Some(suite), unmarked, rest.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::Naming;

    #[test]
    fn suites_and_modes_are_inferred_as_in_the_public_corpus() {
        let naming = Naming { infer_suite: true, ..Naming::default() };
        for (name, key) in [
            ("hf_bert", "hf/infer/bert"),
            ("hf_bert_train", "hf/train/bert"),
            ("dynamo_T5", "hf/train/T5"),
            ("timm_resnet18_training", "timm/train/resnet18"),
            ("vllm_llama_inference", "vllm/llama"),
            ("genai_rope", "genai/genai_rope"),
            ("alexnet_inference", "torchvision/infer/alexnet"),
            ("mine", "other/mine"),
            ("timm/train/x", "timm/train/x"),
        ] {
            assert_eq!(naming.key(name), key);
        }
    }
}
