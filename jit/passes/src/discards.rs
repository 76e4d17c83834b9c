//! Narrows the guards of results that the kernel throws away. Vector code has no branches, so it computes a value for
//! every component and then selects, as in `select(convert_int4(x), 0, isnan(x))`. Scalar code often computes an index first,
//! and tests afterwards whether it is wanted.

use crate::dead;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use wavegrind_ir::*;

/// A result is followed through this many operations, which keeps the pass linear.
const LONGEST_CHAIN: usize = 32;

/// What takes a value, guards apart.
#[derive(Clone, Copy, Default)]
enum Uses {
    #[default]
    None,
    /// An instruction, by its block and its index there.
    One(Block, usize),
    AllIn(Block),
    Other,
}

/// Where a guard's hazard does harm.
enum Harm {
    Nowhere,
    Everywhere,
    /// Where the select at this index of its block has a condition of this value.
    WhereSelected(usize, bool),
    /// Where this arm of its block's branch is taken.
    InArm(Block),
    /// The shift is half of a rotation, which a count of exactly the width leaves right.
    PastTheWidth,
}

pub fn narrow_guards(function: &mut Function) {
    let is_candidate = |inst: &Inst| matches!(&inst.op, Op::Guard(hazard) if hazard.spoils_only_its_result());
    if !function.blocks.values().flat_map(|data| &data.insts).any(is_candidate) {
        return;
    }
    let cfg = Cfg::new(function);
    let uses = find_uses(function, &cfg);
    let judged = Vec::from_iter(cfg.order.iter().map(|&block| {
        let insts = &function.blocks[block].insts;
        let definitions = FxHashMap::from_iter(insts.iter().filter_map(|inst| Some((*inst.results.first()?, inst))));
        let harm = |(index, inst)| match is_candidate(inst) {
            true => harm_of(function, &cfg, &uses, &definitions, block, index),
            false => Harm::Everywhere,
        };
        Vec::from_iter(insts.iter().enumerate().map(harm))
    }));
    let mut moved = Vec::new();
    for (&block, harms) in cfg.order.iter().zip(judged) {
        rebuild(function, block, harms, &mut moved);
    }
    for run in moved.chunk_by(|one, other| one.0 == other.0) {
        function.blocks[run[0].0].insts.splice(..0, run.iter().map(|(_, guard)| guard.clone()));
    }
}

fn find_uses(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, Uses> {
    let has_effect = |op: &Op| !op.is_pure() && !matches!(op, Op::Guard(_) | Op::Reach(_));
    let needed = dead::needed_values(function, cfg, has_effect);
    let mut uses = SecondaryMap::<Value, Uses>::new();
    for &block in &cfg.order {
        let data = &function.blocks[block];
        for (index, inst) in data.insts.iter().enumerate() {
            if has_effect(&inst.op) || inst.results.iter().any(|&result| needed[result]) {
                for &arg in &inst.args {
                    uses[arg] = match uses[arg] {
                        Uses::None => Uses::One(block, index),
                        Uses::One(own, _) | Uses::AllIn(own) if own == block => Uses::AllIn(block),
                        _ => Uses::Other,
                    };
                }
            }
        }
        data.terminator.uses().filter(|&value| needed[value]).for_each(|value| uses[value] = Uses::Other);
    }
    uses
}

/// For the guard at an index of a block. `definitions` are that block's.
fn harm_of(
    function: &Function,
    cfg: &Cfg,
    uses: &SecondaryMap<Value, Uses>,
    definitions: &FxHashMap<Value, &Inst>,
    block: Block,
    index: usize,
) -> Harm {
    let insts = &function.blocks[block].insts;
    let guard = &insts[index];
    let mut value = guard.args[1];
    // Folding has carried a constant into its users, so they cannot be counted. It may take away a shift too.
    let is_folded = guard.op == Op::Guard(Hazard::WideShift) && function.known_bits(guard.args[2]).is_some();
    if is_folded || function.values[value].constant.is_some() {
        return Harm::Everywhere;
    }
    for _ in 0..LONGEST_CHAIN {
        let at = match uses[value] {
            Uses::None => return Harm::Nowhere,
            Uses::One(own, at) if own == block && at > index => at,
            Uses::One(arm, _) | Uses::AllIn(arm) if arm != block && cfg.predecessors(arm) == [block] => {
                return Harm::InArm(arm);
            }
            _ => return Harm::Everywhere,
        };
        let user = &insts[at];
        match user.op {
            Op::Select if user.args[0] != value => return Harm::WhereSelected(at, user.args[1] == value),
            Op::Binary(Binary::Or) if guard.op == Op::Guard(Hazard::WideShift) && is_rotation(definitions, user) => {
                return Harm::PastTheWidth;
            }
            _ if user.op.is_pure() && user.results.len() == 1 => value = user.results[0],
            _ => return Harm::Everywhere,
        }
    }
    Harm::Everywhere
}

fn is_rotation(definitions: &FxHashMap<Value, &Inst>, or: &Inst) -> bool {
    let shifted = |op| {
        let halves = or.args.iter().filter_map(|half| definitions.get(half));
        halves.filter(|half| half.op == Op::Binary(op)).map(|half| half.args[0]).next()
    };
    shifted(Binary::Shl).is_some_and(|value| shifted(Binary::LShr) == Some(value))
}

/// Guards that belong in other blocks are added to `moved`.
fn rebuild(function: &mut Function, block: Block, harms: Vec<Harm>, moved: &mut Vec<(Block, Inst)>) {
    let mut waiting = FxHashMap::<usize, Vec<(Inst, bool)>>::default();
    let insts = std::mem::take(&mut function.blocks[block].insts);
    for (index, (inst, harm)) in insts.into_iter().zip(harms).enumerate() {
        for (guard, holds) in waiting.remove(&index).unwrap_or_default() {
            let mut selected = inst.args[0];
            if !holds {
                selected = function.append(block, Op::Unary(Unary::Not), &[selected], Type::Bool, guard.origin);
            }
            push_narrowed(function, block, guard, selected);
        }
        match harm {
            Harm::Nowhere => {}
            Harm::InArm(arm) => moved.push((arm, inst)),
            Harm::Everywhere => function.blocks[block].insts.push(inst),
            Harm::WhereSelected(at, holds) => waiting.entry(at).or_default().push((inst, holds)),
            Harm::PastTheWidth => {
                let count = inst.args[2];
                let width = function.bits(function.ty(count), function.ty(inst.args[1]).bits().into());
                let differs =
                    function.append(block, Op::Compare(Compare::Ne), &[count, width], Type::Bool, inst.origin);
                push_narrowed(function, block, inst, differs);
            }
        }
    }
}

fn push_narrowed(function: &mut Function, block: Block, mut guard: Inst, condition: Value) {
    guard.args[0] =
        function.append(block, Op::Binary(Binary::And), &[guard.args[0], condition], Type::Bool, guard.origin);
    function.blocks[block].insts.push(guard);
}
