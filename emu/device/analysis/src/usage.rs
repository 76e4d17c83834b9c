//! What an instruction does with memory.

use std::ops::BitOrAssign;
use wavegrind_ir::{Access, AtomicOp, Inst, Op, Service, Value};

/// What a kernel may do with some memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub reads: bool,
    pub writes: bool,
}

impl BitOrAssign for Usage {
    fn bitor_assign(&mut self, other: Self) {
        self.reads |= other.reads;
        self.writes |= other.writes;
    }
}

/// An instruction's pointer operands, each with what is done through it.
pub fn pointer_uses(inst: &Inst) -> impl Iterator<Item = (Value, Usage)> {
    const READ: Option<Usage> = Some(Usage { reads: true, writes: false });
    const WRITE: Option<Usage> = Some(Usage { reads: false, writes: true });
    let uses = match &inst.op {
        Op::Load(_) | Op::Service(Service::ImageRead(_)) => [READ, None],
        Op::Store(_) | Op::Service(Service::ImageWrite(_)) => [WRITE, None],
        Op::Atomic(atomic) => {
            [Some(Usage { reads: atomic.op != AtomicOp::Store, writes: atomic.op != AtomicOp::Load }), None]
        }
        Op::Service(Service::AsyncCopy { .. }) => [WRITE, READ],
        _ => [None, None],
    };
    inst.args.iter().zip(uses).filter_map(|(&pointer, usage)| Some((pointer, usage?)))
}

/// The components that a load, a store or an atomic moves.
pub fn accessed_values(access: &Inst) -> &[Value] {
    if access.results.is_empty() { &access.args[1..] } else { &access.results }
}

/// Whether it is an atomic or a volatile load, with which a loop can wait for another work-item.
pub fn reads_latest_value(inst: &Inst) -> bool {
    matches!(inst.op, Op::Atomic(_) | Op::Load(Access { volatile: true, .. }))
}
