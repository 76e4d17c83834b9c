//! Finds where a value's undefined bits came from, by following its definition back to the variables
//! that may be unset and the loads that have met undefined memory.

use crate::group::Group;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use wavegrind_codegen::Plan;
use wavegrind_ir::{Binary, Constant, Convert, Function, Inst, Op, Origin, Slot, Unary, Value, Values};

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
    treatment: Treatment,
}

/// What each value is made from.
pub struct Definitions(SecondaryMap<Value, Definition>);

/// What is done to undefined bits on their way. The greatest stands for all.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Treatment {
    #[default]
    Copied,
    /// Masked, widened or moved by whole bytes.
    Trimmed,
    /// Or-ed with other bits, as when flags are gathered in a word that was not cleared.
    Merged,
    /// Trimmed and then merged, as one field of a word.
    Packed,
    Computed,
}

impl Treatment {
    fn after(self, earlier: Self) -> Self {
        if (earlier, self) == (Self::Trimmed, Self::Merged) { Self::Packed } else { self.max(earlier) }
    }
}

fn treatment(function: &Function, inst: &Inst) -> Treatment {
    use Binary::*;
    use Convert::*;
    match inst.op {
        Op::Select | Op::Spread | Op::CanonicalNan | Op::Unary(Unary::Not) => Treatment::Copied,
        Op::Convert(Bitcast | SignExtend | Truncate | PtrToInt | IntToPtr) => Treatment::Copied,
        Op::Binary(And) | Op::Convert(ZeroExtend) => Treatment::Trimmed,
        // Unions and `as_` functions move whole bytes. Other shifts are arithmetic: `2 * x` is one by now.
        Op::Binary(Shl | LShr | AShr | RotateLeft)
            if function.known_bits(inst.args[1]).is_some_and(|count| count.is_multiple_of(8)) =>
        {
            Treatment::Trimmed
        }
        Op::Binary(Or) => Treatment::Merged,
        _ => Treatment::Computed,
    }
}

impl Definitions {
    fn new(plan: &Plan) -> Self {
        let (function, mut all) = (plan.function(), SecondaryMap::<Value, Definition>::new());
        for data in plan.prepared.loops.order.iter().map(|&block| &function.blocks[block]) {
            for inst in data.insts.iter().filter(|inst| inst.op.is_pure()) {
                let definition = Definition { operands: inst.args.clone(), treatment: treatment(function, inst) };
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
    pub treatment: Treatment,
}

pub fn trace(group: &Group, values: &[Value]) -> Origins {
    let (kernel, taint) = (group.run.kernel, &group.waves[group.wave].code.taint);
    let definitions = kernel.definitions.get_or_init(|| Definitions::new(&kernel.plan));
    let (mut origins, mut seen) = (Origins::default(), FxHashSet::default());
    let mut stack: Vec<_> = values.iter().map(|&value| (value, Treatment::Copied)).collect();
    while let Some((value, treatment)) = stack.pop() {
        if !taint.has(value) || !seen.insert((value, treatment)) {
            continue;
        }
        if let Some(Constant::Undefined(slot)) = kernel.plan.function().values[value].constant {
            origins.variable.get_or_insert(slot);
            origins.treatment = origins.treatment.max(treatment);
        } else if let Some(&source) = group.undefined.sources.get(&value) {
            origins.load = origins.load.filter(|known| known.sequence > source.sequence).or(Some(source));
            origins.treatment = origins.treatment.max(treatment);
        }
        let definition = &definitions.0[value];
        stack.extend(definition.operands.iter().map(|&operand| (operand, treatment.after(definition.treatment))));
    }
    origins
}
