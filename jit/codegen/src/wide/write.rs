//! Writes a routine as a function: the tests of its windows, and then its loops.

mod fill;
mod node;
mod registers;
mod window_test;

use super::assembler::{Assembler, Label, Memory, Operand::*, Text, x86};
use super::program::{Effect, Id, Kind, Pointer, Program, Routine};
use super::window::{RECORD_BYTES, Window};
use iced_x86::Code;
use iced_x86::Register::{self, *};
use registers::Registers;

/// The function's two arguments.
const FRAME: Register = RDI;
const MASK: Register = RSI;
/// In a loop: the first lane of this iteration, and the mask from that lane on.
const LANE: Register = RCX;
const REST: Register = RDX;
/// They gather the first masks that a loop stores. Any others are gathered in the frame.
const GATHERERS: [Register; 2] = [R10, R11];
/// They hold where loads start. The caller expects all but the first two to be kept.
const POINTERS: [Register; 7] = [R8, R9, RBX, R12, R13, R14, R15];
const FREE_POINTERS: usize = 2;

/// On AVX2, a loop of at most this many nodes does two vectors in each iteration.
const SHORT_LOOP: usize = 40;
/// A function that needs more is left to Cranelift, as it runs on the program's stack.
const MAX_STACK_BYTES: i32 = 64 << 10;
const PAGE: usize = 4096;

fn in_frame(offset: u32) -> Memory {
    Memory::at(FRAME, offset as i32)
}

fn on_stack(offset: i32) -> Memory {
    Memory::at(RSP, offset)
}

/// Returns where it starts. What its windows' tests find too hard goes to the function at `next`.
pub fn function(text: &mut Text, routine: &Routine, next: Option<u32>) -> Option<u32> {
    let mut asm = Assembler::new(text, routine.programs[0].width);
    let [give_up, pass_on] = [(); 2].map(|()| asm.label());
    window_test::write(&mut asm, routine, give_up, pass_on);

    let records = (routine.windows.len() as u32 * RECORD_BYTES as u32).next_multiple_of(64) as i32;
    let mut stack_bytes = records;
    let mut pointers = 0;
    for program in &routine.programs {
        let mut writer = Writer {
            registers: Registers::new(program, records),
            asm: &mut asm,
            program,
            windows: &routine.windows,
            give_up,
            ahead: 0,
            lanes_at_once: 0,
            pointers: Vec::new(),
            masks: Vec::new(),
        };
        writer.write();
        stack_bytes = stack_bytes.max(writer.registers.stack_bytes);
        pointers = pointers.max(writer.pointers.len());
    }
    let stack =
        Stack { bytes: stack_bytes, saved: &POINTERS[FREE_POINTERS..pointers.clamp(FREE_POINTERS, POINTERS.len())] };

    x86!(asm, Mov_r32_imm32, EAX, Word(1));
    stack.leave(&mut asm);
    x86!(asm, Retnq);
    asm.bind(pass_on);
    if let Some(next) = next {
        stack.leave(&mut asm);
        let next = asm.label_at(next);
        asm.jump(Code::Jmp_rel32_64, next);
    }
    asm.bind(give_up);
    x86!(asm, Xor_r32_rm32, EAX, EAX);
    stack.leave(&mut asm);
    x86!(asm, Retnq);

    let mut body = std::mem::take(&mut asm.items);
    stack.enter(&mut asm);
    asm.items.append(&mut body);
    (stack_bytes <= MAX_STACK_BYTES).then(|| asm.finish())
}

/// A function's own part of the stack: a record for each window, and then spilled vectors.
struct Stack {
    bytes: i32,
    saved: &'static [Register],
}

impl Stack {
    fn enter(&self, asm: &mut Assembler) {
        if self.bytes == 0 {
            return;
        }
        self.saved.iter().chain(&[RBP]).for_each(|&register| x86!(asm, Push_r64, register));
        x86!(asm, Mov_r64_rm64, RBP, RSP);
        x86!(asm, And_rm64_imm32, RSP, Signed(-64));
        // No page is skipped, or an overflow could pass the stack's guard.
        for depth in (0..self.bytes).step_by(PAGE).skip(1) {
            x86!(asm, Mov_r32_rm32, EAX, on_stack(-depth));
        }
        x86!(asm, Sub_rm64_imm32, RSP, Signed(self.bytes));
    }

    fn leave(&self, asm: &mut Assembler) {
        x86!(asm, VEX_Vzeroupper);
        if self.bytes != 0 {
            x86!(asm, Mov_r64_rm64, RSP, RBP);
            self.saved.iter().chain(&[RBP]).rev().for_each(|&register| x86!(asm, Pop_r64, register));
        }
    }
}

/// Writes one program's loop.
struct Writer<'w, 'a> {
    asm: &'w mut Assembler<'a>,
    program: &'w Program,
    windows: &'w [Window],
    registers: Registers,
    give_up: Label,
    /// How many lanes of this iteration come before the vector that is being written.
    ahead: i32,
    lanes_at_once: i32,
    /// What each of [`POINTERS`] holds in this iteration.
    pointers: Vec<Option<Pointer>>,
    /// The homes of the masks that the loop stores.
    masks: Vec<u32>,
}

impl Writer<'_, '_> {
    fn write(&mut self) {
        let nodes = &self.program.nodes;
        let (before, body): (Vec<Id>, Vec<Id>) =
            self.program.needed().into_iter().partition(|&id| nodes[id].is_invariant);
        self.write_invariants(&before, &body);
        if body.is_empty() {
            return;
        }
        self.masks.extend(body.iter().filter_map(|&id| match nodes[id].kind {
            Kind::Effect(Effect::StoreMask { home }) => Some(home),
            _ => Option::None,
        }));
        for number in 0..self.masks.len() {
            let gatherer = self.gatherer(number);
            x86!(self.asm, Mov_rm64_imm32, gatherer, Signed(0));
        }
        self.pin_invariants(&body);
        self.write_loop(&body);
        for (&home, gatherer) in self.masks.iter().zip(GATHERERS) {
            x86!(self.asm, Mov_rm64_r64, in_frame(home), gatherer);
        }
    }

    fn gatherer(&self, mask: usize) -> super::assembler::Operand {
        GATHERERS.get(mask).map_or(in_frame(self.masks[mask]).into(), |&register| register.into())
    }

    /// Those that the loop uses stay on the stack.
    fn write_invariants(&mut self, before: &[Id], body: &[Id]) {
        let used: rustc_hash::FxHashSet<Id> =
            body.iter().flat_map(|&id| &self.program.nodes[id].inputs).copied().collect();
        self.registers.begin(self.program, before);
        for &id in before {
            self.node(id);
            if used.contains(&id) {
                self.keep_on_stack(id);
            }
            self.registers.end_node(self.program, id);
        }
    }

    /// It skips the iterations that have no active lane.
    fn write_loop(&mut self, body: &[Id]) {
        let vector = self.asm.width.lanes();
        self.lanes_at_once = if body.len() <= SHORT_LOOP { crate::CHUNK as i32 } else { vector };
        let [top, next] = [(); 2].map(|()| self.asm.label());
        x86!(self.asm, Xor_r32_rm32, ECX, ECX);
        x86!(self.asm, Mov_r64_rm64, REST, MASK);
        self.asm.bind(top);
        x86!(self.asm, Test_rm32_imm32, EDX, Word((1 << self.lanes_at_once) - 1));
        self.asm.jump(Code::Je_rel32_64, next);
        self.pointers.fill(Option::None);
        for ahead in (0..self.lanes_at_once).step_by(vector as usize) {
            self.ahead = ahead;
            self.registers.begin(self.program, body);
            for &id in body {
                self.node(id);
                self.registers.end_node(self.program, id);
            }
        }
        self.asm.bind(next);
        x86!(self.asm, Add_rm32_imm32, ECX, Word(self.lanes_at_once as u32));
        x86!(self.asm, Shr_rm64_imm8, REST, Byte(self.lanes_at_once as u8));
        self.asm.jump(Code::Jne_rel32_64, top);
    }
}
