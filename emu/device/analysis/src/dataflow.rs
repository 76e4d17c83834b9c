//! What each value is made from, and what is done to the bits on the way.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use wavegrind_ir::{Binary, Collective, Convert, Function, Inst, Lanes, Op, Service, Unary, Value, Values};
use wavegrind_passes::Prepared;

/// What is done to a value's bits. Of several, the greatest stands for all.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Transformation {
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

impl Transformation {
    fn of(function: &Function, inst: &Inst) -> Self {
        use Binary::*;
        use Convert::*;
        match inst.op {
            Op::Select | Op::Spread | Op::CanonicalNan | Op::Unary(Unary::Not) => Self::Copied,
            Op::Library(function) if function.lanes == Lanes::Shuffle => Self::Copied,
            Op::Service(Service::Collective(Collective::Broadcast, _)) => Self::Copied,
            Op::Convert(Bitcast | SignExtend | Truncate | PtrToInt | IntToPtr) => Self::Copied,
            Op::Binary(And) | Op::Convert(ZeroExtend) => Self::Trimmed,
            // Unions and `as_` functions move whole bytes. Other shifts are arithmetic: `2 * x` is one by now.
            Op::Binary(Shl | LShr | AShr | RotateLeft)
                if function.known_bits(inst.args[1]).is_some_and(|count| count.is_multiple_of(8)) =>
            {
                Self::Trimmed
            }
            Op::Binary(Or) => Self::Merged,
            _ => Self::Computed,
        }
    }

    fn after(self, earlier: Self) -> Self {
        if (earlier, self) == (Self::Trimmed, Self::Merged) { Self::Packed } else { self.max(earlier) }
    }
}

#[derive(Clone, Default)]
struct Definition {
    operands: Values,
    transformation: Transformation,
}

/// Follows values through arithmetic and block parameters, but not through memory.
pub struct Dataflow(SecondaryMap<Value, Definition>);

impl Dataflow {
    pub(crate) fn new(Prepared { function, loops, .. }: &Prepared) -> Self {
        let mut all = SecondaryMap::<Value, Definition>::new();
        for data in loops.order.iter().map(|&block| &function.blocks[block]) {
            for inst in data.insts.iter().filter(|inst| inst.op.is_pure() || inst.op.crosses_lanes()) {
                let transformation = Transformation::of(function, inst);
                let definition = Definition { operands: inst.args.clone(), transformation };
                inst.results.iter().for_each(|&result| all[result] = definition.clone());
            }
            for edge in data.terminator.edges() {
                let passed = function.blocks[edge.to].params.iter().zip(&edge.args);
                passed.for_each(|(&param, &arg)| all[param].operands.push(arg));
            }
        }
        Self(all)
    }

    /// Some values and all that they are made from, as far as `follows` allows. Each comes with what is done to it on
    /// its way to them, and comes again if another way does something else.
    pub fn ancestors(
        &self,
        values: impl IntoIterator<Item = Value>,
        follows: impl Fn(Value) -> bool,
    ) -> impl Iterator<Item = (Value, Transformation)> {
        let mut seen = FxHashSet::default();
        let mut stack = Vec::from_iter(values.into_iter().map(|value| (value, Transformation::Copied)));
        std::iter::from_fn(move || {
            let mut pending = std::iter::from_fn(|| stack.pop());
            let (value, later) = pending.find(|&next| follows(next.0) && seen.insert(next))?;
            let definition = &self.0[value];
            stack.extend(definition.operands.iter().map(|&operand| (operand, later.after(definition.transformation))));
            Some((value, later))
        })
    }
}
