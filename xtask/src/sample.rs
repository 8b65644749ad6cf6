use xshell::{Shell, cmd};

use crate::python;

const MODELS: [&str; 4] = ["tiny_bert", "tiny_convnet", "tiny_gpt", "tiny_llama"];

/// Only the captures are kept, not the corpus that they make.
pub fn run(sh: &Shell) -> anyhow::Result<()> {
    let (recanon, python, scratch) =
        (crate::build_release(sh)?, python::interpreter(sh)?, sh.create_temp_dir()?);
    let corpus = scratch.path().join("repros");
    for model in MODELS {
        cmd!(sh, "{recanon} capture --corpus {corpus} --model {model} -o sample/captures -- {python} sample/models.py {model}").run()?;
    }
    Ok(())
}
