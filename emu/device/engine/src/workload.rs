//! What a profiler can know of a kernel without running it. Sites are those of [`Detail::Statements`].
//!
//! [`Detail::Statements`]: crate::observer::Detail::Statements

use rustc_hash::{FxHashMap, FxHashSet};
use wavegrind_analysis::{Analysis, pointer_uses};
use wavegrind_ir::{Binary, Block, Convert, Inst, Op, Origin, Terminator, Type, Unary};

/// How many plain operations a division, a root or a function of the maths library counts as.
const SLOW_OPERATION: u64 = 10;

#[derive(Debug)]
pub struct Workload {
    pub arithmetic: Vec<Arithmetic>,
    /// Whether a branch or an address depends on what it loads. If not, sizes and arguments decide all that it does.
    pub follows_data: bool,
    /// For each parameter, whether a branch or an address depends on it.
    pub steers: Vec<bool>,
}

/// Operations for the vector units.
#[derive(Debug)]
pub struct Arithmetic {
    /// They are made each time that a wavefront begins this statement.
    pub runs_with: usize,
    /// The statement that spells them. It is another if they are hoisted out of a loop, or follow a call.
    pub written_in: usize,
    pub operations: u64,
}

impl Workload {
    pub(crate) fn new(kernel: &Analysis) -> Self {
        let prepared = &kernel.prepared;
        let pointers = prepared.instructions().flat_map(|(.., inst)| pointer_uses(inst)).map(|(pointer, _)| pointer);
        let conditions =
            prepared.loops.order.iter().filter_map(|&block| match prepared.function.blocks[block].terminator {
                Terminator::Branch(condition, _) => Some(condition),
                _ => None,
            });
        let steering = kernel.dataflow().ancestors(pointers.chain(conditions), |_| true);
        let steering = FxHashSet::from_iter(steering.map(|(value, _)| value));
        let is_loaded = |&value| prepared.definition(value).is_some_and(|inst| !inst.op.is_pure());
        let params = kernel.source().param_values(&prepared.function);
        Self {
            arithmetic: arithmetic(kernel),
            follows_data: steering.iter().any(is_loaded),
            steers: params.map(|(_, values)| values.iter().any(|value| steering.contains(value))).collect(),
        }
    }
}

fn arithmetic(kernel: &Analysis) -> Vec<Arithmetic> {
    let prepared = &kernel.prepared;
    let is_statement = |inst: &Inst| matches!(inst.op, Op::Statement(_));
    let position = |origin: Origin| (origin.inlined, kernel.module.sources.outermost(origin.span).start);
    let statements = prepared.instructions().filter(|(.., inst)| is_statement(inst));
    let mut statements = Vec::from_iter(
        statements.map(|(block, index, inst)| (position(inst.origin), prepared.sites.number(block, index))),
    );
    let Some(&(_, first)) = statements.first() else { return Vec::new() };
    statements.sort_unstable();
    let spelling = |origin| {
        let own = position(origin);
        let before = &statements[..statements.partition_point(|&(start, _)| start <= own)];
        before.last().filter(|((call, _), _)| *call == own.0).map(|&(_, site)| site)
    };

    let mut counts = FxHashMap::<_, u64>::default();
    // A block with no statement, such as an arm of `?:`, counts as run by all who come to its branch.
    let mut last_statements = FxHashMap::<Block, usize>::default();
    for &block in &prepared.loops.order {
        let insts = &prepared.function.blocks[block].insts;
        let own = insts.iter().position(is_statement).map(|index| prepared.sites.number(block, index));
        let inherited = prepared.cfg.dominator(block).and_then(|above| last_statements.get(&above).copied());
        let mut runs_with = own.or(inherited).unwrap_or(first);
        for (index, inst) in insts.iter().enumerate() {
            if is_statement(inst) {
                runs_with = prepared.sites.number(block, index);
            }
            *counts.entry((runs_with, spelling(inst.origin).unwrap_or(runs_with))).or_default() +=
                operations(kernel, inst);
        }
        last_statements.insert(block, runs_with);
    }
    let counts = counts.into_iter().filter(|&(_, operations)| operations > 0);
    counts.map(|((runs_with, written_in), operations)| Arithmetic { runs_with, written_in, operations }).collect()
}

/// Integers that are the same in all lanes, and masks, are left to the scalar unit.
fn operations(kernel: &Analysis, inst: &Inst) -> u64 {
    use Binary::*;
    let prepared = &kernel.prepared;
    let needs_vector_unit = inst.args.iter().any(|&arg| {
        let ty = prepared.function.ty(arg);
        ty.is_float() || ty != Type::Bool && prepared.uniformity.is_varying(arg)
    });
    match inst.op {
        _ if !needs_vector_unit => 0,
        Op::Binary(FDiv | UDiv | SDiv | URem | SRem) | Op::Unary(Unary::Sqrt) | Op::Library(_) => SLOW_OPERATION,
        // The card has these for nothing, or they are only the emulator's.
        Op::Unary(Unary::FNeg | Unary::FAbs | Unary::FlushDenormal) | Op::Convert(Convert::Bitcast) => 0,
        Op::CanonicalNan | Op::Spread | Op::Summarize => 0,
        ref op => op.is_pure().into(),
    }
}
