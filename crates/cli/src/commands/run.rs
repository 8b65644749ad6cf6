//! `recanon run`: one point, with native kernels.

use std::io::BufWriter;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use recanon_jit::{Build, Device};
use recanon_output::{Kind, Output};
use recanon_service::{Point, RunReport, contained};

use crate::{Status, compilers, files, flags, reading, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A pattern's folder or the start of its hash; without @POINT, its first point
    #[arg(value_name = "PATTERN[@POINT]")]
    name: String,
    #[command(flatten)]
    corpus: flags::Corpus,
    /// Where it runs [default: the GPU if there is one]
    #[arg(long)]
    device: Option<flags::Device>,
    /// The seed of the inputs, as in `recanon inputs`, and of random operators
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write sizes and constants into the kernels, instead of passing them
    #[arg(long)]
    specialize: bool,
    /// Save the outputs by logical value, named out<i>, and the inputs that are changed, named arg<i>
    #[arg(long, short, value_name = "FILE.safetensors")]
    out: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    bind: flags::Bind,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let (choice, status) = reading::choice(&args.corpus.path, &args.name, &args.bind)?;
    let (pattern, point) = (&choice.pattern, choice.point());
    let point = Point { dir: &pattern.name, id: &point.id, graph: &pattern.graph, inputs: &point.inputs };
    let name = format!("{}@{}", point.dir, point.id);
    args.out.iter().try_for_each(|out| args.corpus.protect_from(out))?;
    let source = recanon_output::source_of([&*args.corpus.path], &name);
    let output = args.out.as_ref().map(|out| Output::claim(out, Kind::Results, source)).transpose()?;
    let target = flags::device(args.device, &[])?;
    let mut device = if target == flags::Device::Cuda { Device::cuda(0)? } else { Device::cpu() };
    let compiler =
        compilers::open(target.into(), &device.architecture().unwrap_or_default(), compilers::cache()?)?;
    let (mut options, device_name) = (device.options(), device.name().to_owned());
    options.specialize = args.specialize;

    let build = contained(|| Build::plan(&compiler, point.graph, point.inputs, options));
    let build = build.map_err(|error| anyhow!("{name}: {}", error.with_log()))?;
    let mut loaded = device.load(&build, args.seed).with_context(|| name.clone())?;
    loaded.run().with_context(|| name.clone())?;
    if let Some(output) = &output {
        files::save_with(output, |file| Ok(loaded.write_safetensors(BufWriter::new(file))?))?;
    }

    ui::result(&RunReport::new(point, target.name(), &device_name, &build, &loaded), args.json)?;
    if let Some(out) = args.out.filter(|_| !args.json) {
        ui::print(format_args!("Wrote {}", out.display()))?;
    }
    Ok(status)
}
