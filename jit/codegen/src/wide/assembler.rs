//! Collects one function's x86 instructions, and encodes them behind the constants that they use.

use super::program::Constant;
use crate::width::Width;
use iced_x86::{Code, Encoder, Instruction, OpKind, Register};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Memory {
    base: Register,
    index: Register,
    scale: u32,
    displacement: i32,
}

impl Memory {
    pub fn at(base: Register, displacement: i32) -> Self {
        Self { base, index: Register::None, scale: 1, displacement }
    }

    pub fn indexed(self, index: Register, scale: u32) -> Self {
        Self { index, scale, ..self }
    }

    pub fn plus(self, bytes: i32) -> Self {
        Self { displacement: self.displacement + bytes, ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Operand {
    Register(Register),
    Memory(Memory),
    Byte(u8),
    /// For an instruction on 32 bits.
    Word(u32),
    /// For an instruction on 64 bits, which extends its sign.
    Signed(i32),
    Quad(u64),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<Memory> for Operand {
    fn from(memory: Memory) -> Self {
        Self::Memory(memory)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(usize);

pub enum Item {
    Instruction(Instruction),
    /// With a 32-bit distance.
    Jump(Code, Label),
    Bind(Label),
}

/// The functions so far, with their constants.
#[derive(Default)]
pub struct Text {
    bytes: Vec<u8>,
    constants: FxHashMap<Constant, i32>,
}

impl Text {
    pub fn into_bytes(mut self) -> Vec<u8> {
        // Cranelift wants some code, even where there is no loop.
        self.bytes.push(TRAP);
        self.bytes
    }

    fn align(&mut self, to: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(to), TRAP);
    }
}

const TRAP: u8 = 0xcc;

pub struct Assembler<'a> {
    pub width: Width,
    text: &'a mut Text,
    pub items: Vec<Item>,
    /// Where each lies in the text, once that is known.
    labels: Vec<usize>,
}

/// Emits an instruction: `x86!(assembler, Code, operands...)`.
macro_rules! x86 {
    ($assembler:expr, $code:ident $(, $operand:expr)*) => {{
        let operands = [$($crate::wide::assembler::Operand::from($operand)),*];
        $assembler.emit(iced_x86::Code::$code, &operands)
    }};
}
pub(super) use x86;

impl<'a> Assembler<'a> {
    pub fn new(text: &'a mut Text, width: Width) -> Self {
        Self { width, text, items: Vec::new(), labels: Vec::new() }
    }

    pub fn constant(&mut self, constant: Constant) -> Memory {
        if !self.text.constants.contains_key(&constant) {
            self.text.align(self.width.bytes() as usize);
            self.text.constants.insert(constant, self.text.bytes.len() as i32);
            let words = (0..self.width.lanes() as u32).map(|lane| constant.word(lane, self.width));
            self.text.bytes.extend(words.flat_map(u32::to_le_bytes));
        }
        Memory::at(Register::RIP, self.text.constants[&constant])
    }

    pub fn label(&mut self) -> Label {
        self.label_at(0)
    }

    /// For an earlier function.
    pub fn label_at(&mut self, offset: u32) -> Label {
        self.labels.push(offset as usize);
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.items.push(Item::Bind(label));
    }

    pub fn jump(&mut self, code: Code, to: Label) {
        self.items.push(Item::Jump(code, to));
    }

    pub fn emit(&mut self, code: Code, operands: &[Operand]) {
        let mut instruction = Instruction::new();
        instruction.set_code(code);
        for (&operand, number) in operands.iter().zip(0..) {
            let kind = match operand {
                Operand::Register(register) => {
                    instruction.set_op_register(number, register);
                    OpKind::Register
                }
                Operand::Memory(Memory { base, index, scale, displacement }) => {
                    instruction.set_memory_base(base);
                    instruction.set_memory_index(index);
                    instruction.set_memory_index_scale(scale);
                    instruction.set_memory_displacement64(i64::from(displacement) as u64);
                    // The encoder takes more bytes if it must.
                    instruction.set_memory_displ_size(if base == Register::RIP { 8 } else { 1 });
                    OpKind::Memory
                }
                Operand::Byte(byte) => {
                    instruction.set_immediate8(byte);
                    OpKind::Immediate8
                }
                Operand::Word(word) => {
                    instruction.set_immediate32(word);
                    OpKind::Immediate32
                }
                Operand::Signed(word) => {
                    instruction.set_immediate32to64(word.into());
                    OpKind::Immediate32to64
                }
                Operand::Quad(bits) => {
                    instruction.set_immediate64(bits);
                    OpKind::Immediate64
                }
            };
            instruction.set_op_kind(number, kind);
        }
        self.items.push(Item::Instruction(instruction));
    }

    /// Adds the function to the text, and returns where it starts.
    pub fn finish(mut self) -> u32 {
        self.text.align(32);
        let start = self.text.bytes.len();
        let mut encoder = Encoder::new(64);
        encoder.set_buffer(std::mem::take(&mut self.text.bytes));
        let mut here = start;
        let mut jumps = Vec::new();
        for item in &self.items {
            let instruction = match *item {
                Item::Instruction(instruction) => Ok(instruction),
                Item::Jump(code, _) => Instruction::with_branch(code, here as u64),
                Item::Bind(label) => {
                    self.labels[label.0] = here;
                    continue;
                }
            };
            let encoded = instruction.and_then(|instruction| encoder.encode(&instruction, here as u64));
            here += encoded.expect("each instruction is given the operands that it takes");
            if let Item::Jump(_, to) = *item {
                jumps.push((here, to));
            }
        }
        self.text.bytes = encoder.take_buffer();
        for (end, to) in jumps {
            let distance = self.labels[to.0].wrapping_sub(end) as i32;
            self.text.bytes[end - size_of::<i32>()..end].copy_from_slice(&distance.to_le_bytes());
        }
        start as u32
    }
}
