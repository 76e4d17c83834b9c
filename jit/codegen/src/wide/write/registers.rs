//! Gives vectors registers, in one pass. When none is free, the vector that is used last moves to the stack.

use super::{LANE, Writer, in_frame, on_stack};
use crate::wide::assembler::{Memory, Operand};
use crate::wide::opcodes::Opcode;
use crate::wide::program::{Array, Id, Kind, Program, Source};
use crate::width::Width;
use cranelift_entity::{EntitySet, SecondaryMap};
use iced_x86::{Code, Register};
use smallvec::SmallVec;
use std::cmp::Reverse;

/// A vector register, whatever part of it is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Vector(u32);

impl Vector {
    /// No node has it. It has a low number, so that 128-bit instructions can take their short encoding.
    pub const SCRATCH: Self = Self(15);

    pub fn whole(self, width: Width) -> Register {
        width.choose(Register::YMM0, Register::ZMM0) + self.0
    }

    pub fn half(self, width: Width) -> Register {
        width.choose(Register::XMM0, Register::YMM0) + self.0
    }

    pub fn block(self) -> Register {
        Register::XMM0 + self.0
    }
}

/// What one instruction may need besides the vectors that live across it.
const WORKING_REGISTERS: usize = 4;

#[derive(Clone, Default)]
struct State {
    register: Option<Vector>,
    /// Its offset on the stack, if it has been put there.
    slot: Option<i32>,
    /// The positions of its remaining users, the next one last.
    users: SmallVec<[u32; 2]>,
    /// Whether its slot or its register is its own throughout the loop.
    keeps_slot: bool,
    keeps_register: bool,
}

pub struct Registers {
    states: SecondaryMap<Id, State>,
    holders: Vec<(Vector, Option<Id>)>,
    free_slots: Vec<i32>,
    pub stack_bytes: i32,
    /// Those that the instruction which is being written uses.
    busy: SmallVec<[Vector; 4]>,
}

impl Registers {
    /// The stack below `first_slot` is taken.
    pub fn new(program: &Program, first_slot: i32) -> Self {
        let all = (0..program.width.choose(16, 32)).map(Vector).filter(|&vector| vector != Vector::SCRATCH);
        Self {
            states: SecondaryMap::with_capacity(program.nodes.len()),
            holders: all.map(|vector| (vector, None)).collect(),
            free_slots: Vec::new(),
            stack_bytes: first_slot,
            busy: SmallVec::new(),
        }
    }

    /// Before some nodes are written, in this order.
    pub fn begin(&mut self, program: &Program, order: &[Id]) {
        for (position, &id) in order.iter().enumerate().rev() {
            program.nodes[id].inputs.iter().for_each(|&input| self.states[input].users.push(position as u32));
        }
    }

    /// Frees what nothing needs after a node.
    pub fn end_node(&mut self, program: &Program, id: Id) {
        self.busy.clear();
        program.nodes[id].inputs.iter().for_each(|&input| _ = self.states[input].users.pop());
        for &id in program.nodes[id].inputs.iter().chain([&id]) {
            let state = &mut self.states[id];
            if state.users.is_empty() {
                self.free_slots.extend(state.slot.take_if(|_| !state.keeps_slot));
                self.release(id);
            }
        }
    }

    fn release(&mut self, id: Id) {
        let state = &mut self.states[id];
        if let Some(vector) = state.register.take_if(|_| !state.keeps_register) {
            self.hand_over(vector, None);
        }
    }

    fn hand_over(&mut self, vector: Vector, to: Option<Id>) {
        self.holders.iter_mut().filter(|(own, _)| *own == vector).for_each(|(_, holder)| *holder = to);
        to.into_iter().for_each(|id| self.states[id].register = Some(vector));
    }

    /// Whether the node that is being written may overwrite an input's register.
    fn dies_here(&self, id: Id) -> bool {
        let state = &self.states[id];
        state.register.is_some() && !state.keeps_register && state.users.first() == state.users.last()
    }

    pub fn is_in_register(&self, id: Id) -> bool {
        self.states[id].register.is_some()
    }
}

impl Writer<'_, '_> {
    /// Keeps the most used of the loop's invariants in the registers that the loop leaves free.
    pub fn pin_invariants(&mut self, body: &[Id]) {
        let nodes = &self.program.nodes;
        let mut uses = SecondaryMap::<Id, u32>::new();
        let mut seen = EntitySet::new();
        let mut living = 0usize;
        let mut most_living = 0;
        for &id in body.iter().rev() {
            living -= usize::from(seen.contains(id));
            for &input in &nodes[id].inputs {
                uses[input] += 1;
                let is_computed = !nodes[input].is_invariant && !matches!(nodes[input].kind, Kind::Source(_));
                living += usize::from(is_computed && seen.insert(input));
            }
            most_living = most_living.max(living);
        }
        let mut invariants = Vec::from_iter(nodes.keys().filter(|&id| nodes[id].is_invariant && uses[id] > 0));
        invariants.sort_by_key(|&id| Reverse(uses[id]));
        invariants.truncate(self.registers.holders.len().saturating_sub(most_living + WORKING_REGISTERS));
        for id in invariants {
            self.in_register(id);
            self.registers.states[id].keeps_register = true;
            self.registers.busy.clear();
        }
    }

    pub fn keep_on_stack(&mut self, id: Id) {
        self.in_memory(id);
        self.registers.states[id].keeps_slot = true;
    }

    pub fn array(&self, Array { home, half }: Array) -> Memory {
        let lane_bytes = if half.is_some() { 8 } else { 4 };
        let skipped = self.ahead * lane_bytes + i32::from(half.unwrap_or(0)) * self.asm.width.bytes();
        in_frame(home).indexed(LANE, lane_bytes as u32).plus(skipped)
    }

    /// Where it can be fetched from, and with which instruction.
    fn origin(&mut self, id: Id) -> Option<(Opcode, Memory)> {
        let slot = self.registers.states[id].slot.map(|slot| (Opcode::Copy, on_stack(slot)));
        let Kind::Source(source) = self.program.nodes[id].kind else { return slot };
        Some(match source {
            Source::Constant(constant) => (Opcode::Copy, self.asm.constant(constant)),
            Source::Array(array) => (Opcode::Copy, self.array(array)),
            Source::Scalar { home, is_wide: true } => (Opcode::Broadcast64, in_frame(home)),
            Source::Scalar { home, is_wide: false } => (Opcode::Broadcast32, in_frame(home)),
            Source::Stacked(offset) => (Opcode::Broadcast32, on_stack(offset)),
        })
    }

    fn copy_into(&mut self, vector: Vector, id: Id) {
        let width = self.asm.width;
        let (opcode, from) = match self.registers.states[id].register {
            Some(own) => (Opcode::Copy, own.whole(width).into()),
            None => self.origin(id).map(|(opcode, at)| (opcode, at.into())).expect("a vector lies somewhere"),
        };
        self.asm.emit(opcode.code(width), &[vector.whole(width).into(), from]);
    }

    pub fn in_register(&mut self, id: Id) -> Vector {
        let vector = self.registers.states[id].register.unwrap_or_else(|| {
            let vector = self.take_register();
            self.copy_into(vector, id);
            self.registers.hand_over(vector, Some(id));
            vector
        });
        self.registers.busy.push(vector);
        vector
    }

    /// `part` names as much of a register as the instruction reads.
    pub fn in_register_or_memory(&mut self, id: Id, part: impl Fn(Vector) -> Register) -> Operand {
        if !self.registers.is_in_register(id)
            && let Some((Opcode::Copy, memory)) = self.origin(id)
        {
            return memory.into();
        }
        part(self.in_register(id)).into()
    }

    /// For a vector that has been computed.
    pub fn in_memory(&mut self, id: Id) -> Memory {
        let registers = &mut self.registers;
        let state = &mut registers.states[id];
        if let Some(slot) = state.slot {
            return on_stack(slot);
        }
        let slot = registers.free_slots.pop().unwrap_or_else(|| {
            registers.stack_bytes += self.asm.width.bytes();
            registers.stack_bytes - self.asm.width.bytes()
        });
        state.slot = Some(slot);
        let vector = state.register.expect("a vector lies somewhere");
        self.store_vector(on_stack(slot), vector);
        on_stack(slot)
    }

    pub fn store_vector(&mut self, to: Memory, vector: Vector) {
        let width = self.asm.width;
        let code = width.choose(Code::VEX_Vmovups_ymmm256_ymm, Code::EVEX_Vmovups_zmmm512_k1z_zmm);
        self.asm.emit(code, &[to.into(), vector.whole(width).into()]);
    }

    fn take_register(&mut self) -> Vector {
        let Registers { holders, states, busy, .. } = &self.registers;
        let next_use = |holder: Option<Id>| holder.and_then(|id| states[id].users.last().copied()).unwrap_or(u32::MAX);
        let is_movable = |&&(vector, holder): &&(Vector, Option<Id>)| {
            !busy.contains(&vector) && !holder.is_some_and(|id| states[id].keeps_register)
        };
        let free = holders.iter().find(|(vector, holder)| holder.is_none() && !busy.contains(vector));
        let best = free.or_else(|| holders.iter().filter(is_movable).max_by_key(|(_, holder)| next_use(*holder)));
        let &(vector, holder) = best.expect("some registers are always left for one instruction");
        if let Some(id) = holder {
            if !matches!(self.program.nodes[id].kind, Kind::Source(_)) {
                self.in_memory(id);
            }
            self.registers.release(id);
        }
        self.registers.busy.push(vector);
        vector
    }

    /// The register for a node's result. It may be that of one of the `spent` inputs, if this is their last use.
    pub fn result_register(&mut self, id: Id, spent: &[Id]) -> Vector {
        let reused = spent.iter().find(|&&input| self.registers.dies_here(input));
        let vector = reused.and_then(|&input| self.registers.states[input].register.take());
        let vector = vector.unwrap_or_else(|| self.take_register());
        self.registers.hand_over(vector, Some(id));
        vector
    }

    /// The register for a result that starts as a copy of an input.
    pub fn tied_register(&mut self, id: Id, input: Id) -> Vector {
        let is_reused = self.registers.dies_here(input);
        let vector = self.result_register(id, &[input]);
        if !is_reused {
            self.copy_into(vector, input);
        }
        vector
    }
}
