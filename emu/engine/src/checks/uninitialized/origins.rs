//! Finds where a value's undefined bits came from, by following its definition back to the variables
//! that may be unset and the loads that have met undefined memory.

use crate::group::Group;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use wavegrind_codegen::Plan;
use wavegrind_ir::{Binary, Constant, Convert, Op, Origin, Slot, Unary, Value, Values};

/// A load that met undefined bits.
#[derive(Clone, Copy)]
pub struct Source {
    /// Later loads have larger numbers.
    pub sequence: u64,
    pub origin: Origin,
    pub allocation: usize,
    pub offset: i64,
    pub bytes: u64,
}

#[derive(Clone, Default)]
struct Definition {
    operands: Values,
    computes: bool,
}

/// What each value is made from.
pub struct Definitions(SecondaryMap<Value, Definition>);

/// Moving, masking and combining bits is copying: each keeps its own shadow.
fn copies(op: &Op) -> bool {
    use Binary::*;
    use Convert::*;
    matches!(
        op,
        Op::Select
            | Op::Spread
            | Op::Unary(Unary::Not)
            | Op::Binary(And | Or | Shl | LShr | AShr | RotateLeft)
            | Op::Convert(Bitcast | ZeroExtend | SignExtend | Truncate | PtrToInt | IntToPtr)
    )
}

impl Definitions {
    fn new(plan: &Plan) -> Self {
        let (function, mut all) = (plan.function(), SecondaryMap::<Value, Definition>::new());
        for data in plan.prepared.loops.order.iter().map(|&block| &function.blocks[block]) {
            for inst in data.insts.iter().filter(|inst| inst.op.is_pure()) {
                let definition = Definition { operands: inst.args.clone(), computes: !copies(&inst.op) };
                inst.results.iter().for_each(|&result| all[result] = definition.clone());
            }
            for edge in data.terminator.edges() {
                let passed = function.blocks[edge.to].params.iter().zip(&edge.args);
                passed.for_each(|(&param, &arg)| all[param].operands.push(arg));
            }
        }
        Self(all)
    }
}

#[derive(Default)]
pub struct Origins {
    /// The latest undefined load among those that the values depend on.
    pub load: Option<Source>,
    /// One of the variables among those that may be unset.
    pub variable: Option<Slot>,
    /// Whether undefined bits pass through arithmetic on their way.
    pub computed: bool,
}

pub fn trace(group: &Group, values: &[Value]) -> Origins {
    let (kernel, taint) = (group.run.kernel, &group.waves[group.wave].code.taint);
    let definitions = kernel.definitions.get_or_init(|| Definitions::new(&kernel.plan));
    let (mut origins, mut seen) = (Origins::default(), FxHashSet::default());
    let mut stack: Vec<(Value, bool)> = values.iter().map(|&value| (value, false)).collect();
    while let Some((value, computed)) = stack.pop() {
        if !taint.has(value) || !seen.insert((value, computed)) {
            continue;
        }
        if let Some(Constant::Undefined(slot)) = kernel.plan.function().values[value].constant {
            origins.variable.get_or_insert(slot);
            origins.computed |= computed;
        } else if let Some(&source) = group.undefined.sources.get(&value) {
            origins.load = origins.load.filter(|known| known.sequence > source.sequence).or(Some(source));
            origins.computed |= computed;
        }
        let definition = &definitions.0[value];
        stack.extend(definition.operands.iter().map(|&operand| (operand, computed || definition.computes)));
    }
    origins
}
