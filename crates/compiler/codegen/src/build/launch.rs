//! The kernel of one launch: each nest gets its own blocks, or on the CPU its own loop.

use recanon_loops::Binary::{AtLeast, Less, Minus, Plus, Times};
use recanon_loops::Refusal;
use recanon_schedule::{Group, Part, Schedule, Shape, Target};
use recanon_tape::{Size, ceil_div};

use super::parameters::{Buffers, Parameters};
use super::writer::Writer;
use super::{fold, map, scan, strips};
use crate::draft::{Blanks, Place};
use crate::kernel::{Expr, Kernel, Loop, Pace, Statement, Step, Type, Variable};
use crate::program::Launch;

/// A CPU does not wake its other cores for fewer instructions.
const LEAST_PARALLEL: i64 = 1 << 17;
/// Counts the threads of a nest without reductions, or the blocks of one with them.
const ITEM: Variable = Variable(0);

pub(crate) fn launch(
    schedule: &Schedule,
    place: usize,
    buffers: &mut Buffers,
    blanks: &mut Blanks,
) -> Result<(Kernel, Launch), Refusal> {
    let (target, group) = (schedule.options.target, &schedule.groups[place]);
    let build = |is_wide| {
        let mut parameters = Parameters::new(schedule, is_wide);
        let (body, blocks) = match target {
            Target::Cuda => side_by_side(schedule, group, &mut parameters),
            Target::Cpu => (in_order(schedule, group, &mut parameters), Size::ZERO),
        };
        (parameters, body, blocks)
    };
    let narrow = (target == Target::Cuda).then(|| build(false)).filter(|it| !it.0.needs_width);
    let (parameters, body, blocks) = narrow.unwrap_or_else(|| build(true));

    let too_many = |what: &str| Refusal::Graph(format!("a kernel would need more {what} than CUDA allows"));
    if blocks > i64::from(i32::MAX) {
        return Err(too_many("blocks"));
    }
    blanks.leave(Place::Blocks { launch: place }, blocks);
    let (index_bits, threads) = (if parameters.is_wide { 64 } else { 32 }, group.threads() as u32);
    let earlier = schedule.groups[..place].iter().flat_map(|it| &it.parts).flat_map(|it| &it.nest.tasks);
    let is_recent = |tensor| earlier.clone().any(|task| schedule.owner(task.home) == tensor);
    let leave = |at, bits| blanks.leave(Place::Argument { launch: place, at }, bits);
    let (parameters, arguments) =
        parameters.finish(buffers, is_recent, leave).ok_or_else(|| too_many("parameters"))?;
    let (cluster, least_blocks) = (group.cluster() as u32, group.least_blocks() as u32);
    let is_chained = target == Target::Cuda && schedule.groups.len() > 1;
    let kernel = Kernel { parameters, index_bits, threads, cluster, least_blocks, is_chained, body };
    kernel.verify(target)?;
    let shapes = group.parts.iter().map(|part| part.shape.to_string()).collect();
    let computed = group.parts.iter().flat_map(|part| &part.nest.inlined);
    let nodes =
        computed.filter_map(|&id| Some(schedule.loops.tensors[id].origin.as_deref()?.into())).collect();
    let launch = Launch {
        source: kernel.source(target),
        blocks: 0,
        threads,
        arguments,
        shapes,
        nodes,
        traffic: Vec::new(),
    };
    Ok((kernel, launch))
}

fn nest(schedule: &Schedule, part: &Part, parameters: &mut Parameters) -> Vec<Statement> {
    let mut w = Writer::new(schedule.fuser(&part.nest), parameters, ITEM);
    w.streamed.clone_from(&part.streamed);
    let item = w.variable(part.items(), ITEM.into());
    match &part.shape {
        Shape::Fold(domain, shape) => {
            fold::write(&mut w, &item, &part.nest, domain, shape, &schedule.is_needed)
        }
        Shape::Scan(domain, shape) => {
            scan::write(&mut w, &item, &part.nest, domain, shape, &schedule.is_needed)
        }
        Shape::Strips(shape) => {
            strips::write(&mut w, &item, &part.nest, shape, &schedule.is_needed, part.is_scatter)
        }
        Shape::Map(shape) => map::write(&mut w, &item, &part.nest, shape, &schedule.is_needed),
    }
    w.finish()
}

fn in_order(schedule: &Schedule, group: &Group, parameters: &mut Parameters) -> Vec<Statement> {
    let each = |part: &Part| {
        let (end, body) = (parameters.size(part.items()), nest(schedule, part, parameters));
        let work = if let Shape::Strips(strips) = part.shape { strips.work } else { part.nest.count * 16 };
        // Updates of one element must not race, and the last one wins.
        let is_parallel = !part.is_scatter && work >= LEAST_PARALLEL;
        let pace = if is_parallel { Pace::Parallel } else { Pace::Free };
        let (start, step) = (Expr::word(0), Step::By(Expr::word(1)));
        Statement::For(Box::new(Loop { variable: ITEM, ty: Type::Index, start, end, step, pace, body }))
    };
    group.parts.iter().map(each).collect()
}

/// Also gives the number of blocks.
fn side_by_side(schedule: &Schedule, group: &Group, parameters: &mut Parameters) -> (Vec<Statement>, Size) {
    let (mut statements, mut blocks) = (Vec::new(), Size::ZERO);
    for part in &group.parts {
        let (items, inside) = (parameters.size(part.items()), nest(schedule, part, parameters));
        let is_map = matches!(part.shape, Shape::Map(_));
        let before = blocks;
        let cluster = group.cluster();
        blocks +=
            if is_map { ceil_div(part.items(), group.threads() * cluster) * cluster } else { part.items() };
        let block = match () {
            () if part.shape.is_reversed() => parameters.size(blocks - 1).with(Minus, Expr::Block),
            () if before == 0 => Expr::Block,
            () => Expr::Block.with(Minus, parameters.size(before)),
        };
        let block = block.cast(Type::Index);
        let mut body = if is_map {
            let thread = block.with(Times, Expr::word(group.threads())).with(Plus, Expr::Thread);
            let is_spare = Expr::from(ITEM).with(AtLeast, items);
            vec![Statement::Let(ITEM, Type::Index, thread), Statement::If(is_spare, vec![Statement::Return])]
        } else {
            vec![Statement::Let(ITEM, Type::Index, block)]
        };
        body.extend(inside);
        if group.parts.len() == 1 {
            return (body, blocks);
        }
        body.push(Statement::Return);
        statements.push(Statement::If(Expr::Block.with(Less, parameters.size(blocks)), body));
    }
    (statements, blocks)
}
