//! Gives every computed NaN the canonical bits, at the places where a kernel can see them.
//!
//! Processors differ in the NaN that arithmetic gives, and so do a processor's scalar and vector instructions. More
//! arithmetic cannot tell one NaN from another, so nothing is done until a float is stored, printed or taken as
//! bits. A float that was only copied keeps its bits, as it may be an integer in disguise.

use cranelift_entity::{EntitySet, SecondaryMap};
use wavegrind_ir::*;

/// Pairs of a value and another that takes its bits.
type Flows = Vec<(Value, Value)>;

pub fn canonicalize(function: &mut Function) {
    let cfg = Cfg::new(function);
    let floats = Floats::new(function, &cfg);
    let flags = add_flags(function, &cfg.order, &floats);
    for &block in &cfg.order {
        let old_insts = std::mem::take(&mut function.blocks[block].insts);
        let finalize = |function: &mut Function, value: &mut Value, origin| {
            if floats.computed.contains(*value) {
                let args = Values::from_iter([*value].into_iter().chain(flags[*value]));
                *value = function.append(block, Op::CanonicalNan, &args, function.ty(*value), origin);
            }
        };
        for mut inst in old_insts {
            let needs_bits = match role(&inst.op) {
                Role::Computes | Role::Converts => false,
                Role::Passes => floats.must_be_final(inst.results[0]),
                Role::Copies => true,
            };
            inst.args.iter_mut().filter(|_| needs_bits).for_each(|arg| finalize(function, arg, inst.origin));
            function.blocks[block].insts.push(inst);
        }
        let mut terminator = function.blocks[block].terminator.clone();
        for edge in terminator.edges_mut() {
            for (index, arg) in edge.args.iter_mut().enumerate() {
                if floats.must_be_final(function.blocks[edge.to].params[index]) {
                    finalize(function, arg, function.blocks[block].end);
                }
            }
        }
        function.blocks[block].terminator = terminator;
    }
}

/// Where each float may come from, and where it may go.
struct Floats {
    /// It may be a NaN whose bits must be kept.
    copied: EntitySet<Value>,
    /// It may be a NaN that has yet to be made canonical. Only what a loop carries is both copied and computed.
    computed: EntitySet<Value>,
    /// The kernel may see its bits.
    seen: EntitySet<Value>,
}

impl Floats {
    fn new(function: &Function, cfg: &Cfg) -> Self {
        let is_float = |value: &Value| function.ty(*value).is_float();
        let mut copied: Vec<Value> = function.params().iter().copied().filter(is_float).collect();
        copied.extend(function.values.keys().filter(|&value| is_nan_constant(function, value)));
        let mut computed = Vec::new();
        let mut seen = Vec::new();
        let mut forward = Flows::new();
        let mut into_loops = Flows::new();
        for data in cfg.order.iter().map(|&block| &function.blocks[block]) {
            for inst in &data.insts {
                let operands = inst.args.iter().copied().filter(is_float);
                let results = inst.results.iter().copied().filter(is_float);
                match role(&inst.op) {
                    Role::Computes => computed.extend(results),
                    Role::Converts => {}
                    Role::Passes => {
                        forward.extend(operands.map(|operand| (operand, inst.results[0])));
                        // The negative of the canonical NaN is another NaN.
                        copied.extend(results.filter(|_| inst.op == Op::Unary(Unary::FNeg)));
                    }
                    Role::Copies => {
                        seen.extend(operands);
                        copied.extend(results);
                    }
                }
            }
            for edge in data.terminator.edges() {
                let passed = edge.args.iter().copied().zip(function.blocks[edge.to].params.iter().copied());
                let is_loop = cfg.predecessors(edge.to).iter().any(|&from| cfg.rank(from) >= cfg.rank(edge.to));
                let flows = if is_loop { &mut into_loops } else { &mut forward };
                flows.extend(passed.filter(|(arg, _)| is_float(arg)));
            }
        }

        let all_flows = || forward.iter().chain(&into_loops).copied();
        let copied = reachable(copied, all_flows());
        let seen = reachable(seen, all_flows().map(|(from, to)| (to, from)));
        // Except at the head of a loop, what was computed is made canonical before it can meet a copy.
        let passing_computed = forward.iter().filter(|(_, to)| !copied.contains(*to));
        let computed = reachable(computed, passing_computed.chain(&into_loops).copied());
        Self { copied, computed, seen }
    }

    /// Whether a computed NaN must be made canonical before it flows into this value.
    fn must_be_final(&self, value: Value) -> bool {
        self.copied.contains(value) && self.seen.contains(value) && !self.computed.contains(value)
    }
}

/// What an operation does with floats.
enum Role {
    Computes,
    /// To or from an integer's value, which is never a NaN, or to words.
    Converts,
    /// Its result is one of its operands, but perhaps for the sign.
    Passes,
    /// To or from memory, an integer's bits or the engine.
    Copies,
}

fn role(op: &Op) -> Role {
    match op {
        op if op.is_arithmetic() => Role::Computes,
        Op::Select | Op::Unary(Unary::FNeg | Unary::FAbs) => Role::Passes,
        Op::Guard(_) => Role::Converts,
        Op::Convert(convert) if *convert != Convert::Bitcast => Role::Converts,
        _ => Role::Copies,
    }
}

fn is_nan_constant(function: &Function, value: Value) -> bool {
    match (function.ty(value), function.known_bits(value)) {
        (Type::F32, Some(bits)) => f32::from_bits(bits as u32).is_nan(),
        (Type::F64, Some(bits)) => f64::from_bits(bits).is_nan(),
        _ => false,
    }
}

/// These values, and all that they flow to.
fn reachable(mut pending: Vec<Value>, flows: impl Iterator<Item = (Value, Value)>) -> EntitySet<Value> {
    let mut flows: Flows = flows.collect();
    flows.sort_unstable();
    let mut reached = EntitySet::new();
    while let Some(value) = pending.pop() {
        if reached.insert(value) {
            let onward = &flows[flows.partition_point(|&(from, _)| from < value)..];
            pending.extend(onward.iter().take_while(|&&(from, _)| from == value).map(|&(_, to)| to));
        }
    }
    reached
}

/// Gives each parameter that may be copied or computed a `Bool` beside it, which says that it was computed. A sum that
/// starts from a loaded value then costs one mask in each iteration, and no work on its lanes.
fn add_flags(function: &mut Function, blocks: &[Block], floats: &Floats) -> SecondaryMap<Value, Option<Value>> {
    let needs_flag = |param| [&floats.copied, &floats.computed, &floats.seen].iter().all(|set| set.contains(param));
    let mut flags = SecondaryMap::<Value, Option<Value>>::new();
    let mut flagged = SecondaryMap::<Block, Vec<usize>>::new();
    for &block in blocks {
        for (index, param) in function.blocks[block].params.clone().into_iter().enumerate() {
            if needs_flag(param) {
                flags[param] = Some(function.add_param(block, Type::Bool));
                flagged[block].push(index);
            }
        }
    }
    let constants = [0, 1].map(|bits| function.bits(Type::Bool, bits));
    let flag_of = |arg: Value| flags[arg].unwrap_or(constants[usize::from(floats.computed.contains(arg))]);
    for &block in blocks {
        for edge in function.blocks[block].terminator.edges_mut() {
            let passed: Values = flagged[edge.to].iter().map(|&index| flag_of(edge.args[index])).collect();
            edge.args.extend(passed);
        }
    }
    flags
}
