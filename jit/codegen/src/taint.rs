//! Which values may have undefined bits, and so need a shadow.

use cranelift_entity::SecondaryMap;
use wavegrind_ir::*;
use wavegrind_passes::Prepared;

/// How much a compiled kernel knows of undefined bits. All variants compute the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    Plain,
    /// Follows shuffles and variables that may be unset, and takes all that it loads as defined.
    Optimistic,
    /// Follows every bit.
    Precise,
}

#[derive(Default)]
pub struct Taint {
    values: SecondaryMap<Value, bool>,
    follows_memory: bool,
}

/// Whether an operation's results come from memory or from other wavefronts, and so may be undefined.
pub fn reads_memory(op: &Op) -> bool {
    matches!(op, Op::Load(_) | Op::Atomic(_) | Op::Service(Service::ImageRead(_) | Service::Collective(..)))
}

impl Taint {
    pub(crate) fn new(prepared: &Prepared, variant: Variant) -> Self {
        let Prepared { function, loops, .. } = prepared;
        let mut tainted = SecondaryMap::<Value, bool>::new();
        let mut changed = variant != Variant::Plain;
        for (value, data) in function.values.iter().filter(|_| changed) {
            tainted[value] = matches!(data.constant, Some(Constant::Undefined(_)));
        }
        while std::mem::take(&mut changed) {
            for &block in &loops.order {
                let data = &function.blocks[block];
                for inst in &data.insts {
                    let taints = match &inst.op {
                        Op::Summarize | Op::Address { .. } => false,
                        // It may read a lane that is not there.
                        Op::Library(function) if function.lanes == Lanes::Shuffle => true,
                        op if op.is_pure() || matches!(op, Op::Library(_)) => inst.args.iter().any(|&arg| tainted[arg]),
                        op => variant == Variant::Precise && reads_memory(op),
                    };
                    inst.results.iter().for_each(|&result| tainted[result] = taints);
                }
                for edge in data.terminator.edges() {
                    for (&arg, &param) in edge.args.iter().zip(&function.blocks[edge.to].params) {
                        if tainted[arg] && !std::mem::replace(&mut tainted[param], true) {
                            changed |= loops.position(edge.to) <= loops.position(block);
                        }
                    }
                }
            }
        }
        Self { values: tainted, follows_memory: variant != Variant::Plain }
    }

    pub fn has(&self, value: Value) -> bool {
        self.values[value]
    }

    /// Whether memory may have a shadow.
    pub(crate) fn follows_memory(&self) -> bool {
        self.follows_memory
    }
}
