//! Control flow that takes several blocks: switches, and the loops that walk an object's bytes.

use crate::{Binary, Block, Builder, Compare, Edge, Terminator, Type, Value};

/// A switch with more cases than this is halved until it has no more.
const MAX_CASE_CHAIN: usize = 4;

/// The values from `low` to `high` take an edge.
pub struct SwitchCase {
    pub low: i64,
    pub high: i64,
    pub edge: Edge,
}

/// A loop whose body is being emitted. It runs at least once.
#[must_use = "`Builder::end_loop` must close it"]
pub struct StridedLoop {
    /// An `I64` that starts at 0.
    pub offset: Value,
    head: Block,
}

impl Builder {
    /// Ends the current block. The cases are in ascending order, as signed or as unsigned numbers.
    pub fn switch(&mut self, value: Value, is_signed: bool, cases: &[SwitchCase], default: &Edge) {
        let [less, at_most] = if is_signed { [Compare::SLt, Compare::SLe] } else { [Compare::ULt, Compare::ULe] };
        if cases.len() > MAX_CASE_CHAIN {
            let (lower, upper) = cases.split_at(cases.len() / 2);
            let lower_block = self.function.new_block();
            self.leave_if(less, value, upper[0].low, lower_block.into());
            self.switch(value, is_signed, upper, default);
            self.block = lower_block;
            return self.switch(value, is_signed, lower, default);
        }
        for case in cases {
            if case.low == case.high {
                self.leave_if(Compare::Eq, value, case.low, case.edge.clone());
            } else {
                self.leave_if(less, value, case.low, default.clone());
                self.leave_if(at_most, value, case.high, case.edge.clone());
            }
        }
        self.terminate(Terminator::Jump(default.clone()));
    }

    /// Leaves by an edge if the comparison holds, and else goes on in a new block.
    fn leave_if(&mut self, op: Compare, value: Value, bound: i64, edge: Edge) {
        let bound = self.int(self.ty(value), bound);
        let holds = self.compare(op, value, bound);
        let next = self.function.new_block();
        self.terminate(Terminator::Branch(holds, [edge, next.into()]));
        self.block = next;
    }

    /// Moves the cursor into the body of a new loop.
    pub fn begin_loop(&mut self) -> StridedLoop {
        let head = self.function.new_block();
        let offset = self.function.add_param(head, Type::I64);
        let zero = self.int(Type::I64, 0);
        self.jump(head, &[zero]);
        self.block = head;
        StridedLoop { offset, head }
    }

    /// Adds `stride` to the offset, and repeats while that is below `end`. The cursor moves past the loop.
    pub fn end_loop(&mut self, StridedLoop { offset, head }: StridedLoop, stride: u64, end: u64) {
        let [stride, end] = [stride, end].map(|bytes| self.int(Type::I64, bytes as i64));
        let [again, exit] = [(); 2].map(|()| self.function.new_block());
        let next = self.binary(Binary::Add, offset, stride);
        let has_more = self.compare(Compare::ULt, next, end);
        self.branch(has_more, again, exit);
        self.block = again;
        self.jump(head, &[next]);
        self.block = exit;
    }
}
