//! Fills a vector from a window.
//!
//! Irregular lanes are inserted one by one. The gather instructions are no quicker on most processors, far slower on
//! some, and would read past a narrow element.

use super::registers::Vector;
use super::{LANE, POINTERS, Writer, in_frame, on_stack};
use crate::Summary;
use crate::wide::assembler::Operand::{Byte, Signed};
use crate::wide::assembler::{Memory, x86};
use crate::wide::opcodes::Opcode;
use crate::wide::program::{Fill, Id, Load, Pointer};
use crate::wide::window::{Field, Spacing};
use crate::width::Width;
use iced_x86::Code;
use iced_x86::Register::{self, EAX, RAX};
use std::mem::offset_of;

const CACHE_LINE: i32 = 64;
const BLOCK_BYTES: i32 = 16;
const LANES_IN_BLOCK: i32 = 4;

/// Where the lanes of one vector lie.
#[derive(Clone, Copy)]
enum Lanes {
    Even {
        first: Memory,
        stride: i32,
    },
    /// `places` is a vector of how far each lies from the origin.
    Listed {
        origin: Memory,
        places: Memory,
        scale: u32,
    },
}

impl Writer<'_, '_> {
    pub fn fill(&mut self, id: Id, Load { pointer, displacement, fill }: Load) {
        let window = &self.windows[pointer.window];
        let inputs = &self.program.nodes[id].inputs;
        let start = Memory::at(self.pointer(pointer), displacement);
        let lanes = match inputs.first() {
            None => Lanes::Even { first: start.plus(self.ahead * window.stride()), stride: window.stride() },
            Some(&places) => {
                Lanes::Listed { origin: start, places: self.in_memory(places), scale: window.address_scale() }
            }
        };
        let result = self.result_register(id, &[]);
        match (fill, inputs.get(1)) {
            (Fill::Pieces { bytes, .. }, Some(&irregularity)) => {
                let [one_by_one, done] = [(); 2].map(|()| self.asm.label());
                self.test_bits(irregularity);
                self.asm.jump(Code::Jne_rel32_64, one_by_one);
                self.fill_as(result, lanes, Fill::Row(bytes));
                self.asm.jump(Code::Jmp_rel32_64, done);
                self.asm.bind(one_by_one);
                self.fill_as(result, lanes, fill);
                self.asm.bind(done);
            }
            _ => self.fill_as(result, lanes, fill),
        }
    }

    fn fill_as(&mut self, result: Vector, lanes: Lanes, fill: Fill) {
        let opcode = match fill {
            Fill::Row(1) => Opcode::ZeroExtend8,
            Fill::Row(2) => Opcode::ZeroExtend16,
            Fill::Row(_) => Opcode::Copy,
            Fill::Copies(1) => Opcode::Broadcast8,
            Fill::Copies(2) => Opcode::Broadcast16,
            Fill::Copies(4) => Opcode::Broadcast32,
            Fill::Copies(_) => Opcode::Broadcast64,
            Fill::Pieces { bytes, first } => return self.insert_pieces(result, lanes, bytes, first),
        };
        let first = self.address_of(lanes, 0);
        self.asm.emit(opcode.code(self.asm.width), &[result.whole(self.asm.width).into(), first.into()]);
    }

    fn address_of(&mut self, lanes: Lanes, lane: i32) -> Memory {
        match lanes {
            Lanes::Even { first, stride } => first.plus(lane * stride),
            Lanes::Listed { origin, places, scale } => {
                x86!(self.asm, Mov_r32_rm32, EAX, places.plus(4 * lane));
                origin.indexed(RAX, scale)
            }
        }
    }

    fn insert_pieces(&mut self, result: Vector, lanes: Lanes, bytes: i32, first: i32) {
        let width = self.asm.width;
        let whole = result.whole(width);
        for block in 0..width.bytes() / BLOCK_BYTES {
            let own = if block == 0 && width == Width::Avx2 { result } else { Vector::SCRATCH };
            self.fill_block(own.block(), lanes, bytes, block * LANES_IN_BLOCK + first);
            let insert = width
                .choose(Code::VEX_Vinserti128_ymm_ymm_xmmm128_imm8, Code::EVEX_Vinserti32x4_zmm_k1z_zmm_xmmm128_imm8);
            match block {
                0 if own == result => {}
                0 => self.asm.emit(Opcode::Copy.code(width), &[whole.into(), own.whole(width).into()]),
                _ => self.asm.emit(insert, &[whole.into(), whole.into(), own.block().into(), Byte(block as u8)]),
            }
        }
    }

    fn fill_block(&mut self, block: Register, lanes: Lanes, bytes: i32, first: i32) {
        if bytes < 4 {
            x86!(self.asm, VEX_Vpxor_xmm_xmm_xmmm128, block, block, block);
        }
        for piece in 0..(BLOCK_BYTES / bytes).min(LANES_IN_BLOCK) {
            let from = self.address_of(lanes, first + piece);
            let element = Byte((piece * (4 / bytes).max(1)) as u8);
            match (bytes, piece) {
                (1, _) => x86!(self.asm, VEX_Vpinsrb_xmm_xmm_r32m8_imm8, block, block, from, element),
                (2, _) => x86!(self.asm, VEX_Vpinsrw_xmm_xmm_r32m16_imm8, block, block, from, element),
                (4, 0) => x86!(self.asm, VEX_Vmovd_xmm_rm32, block, from),
                (4, _) => x86!(self.asm, VEX_Vpinsrd_xmm_xmm_rm32_imm8, block, block, from, element),
                (8, 0) => x86!(self.asm, VEX_Vmovq_xmm_rm64, block, from),
                (8, _) => x86!(self.asm, VEX_Vmovhps_xmm_xmm_m64, block, block, from),
                _ => x86!(self.asm, VEX_Vmovups_xmm_xmmm128, block, from),
            }
        }
    }

    /// The register that has a window's origin or, if it is strided, this iteration's first lane.
    fn pointer(&mut self, pointer: Pointer) -> Register {
        if let Some(number) = self.pointers.iter().position(|&held| held == Some(pointer)) {
            return POINTERS[number];
        }
        if !self.pointers.contains(&None) && self.pointers.len() < POINTERS.len() {
            self.pointers.push(None);
        }
        // When all are taken, the first few keep theirs, which a loop that goes round them all makes the most of.
        let number = self.pointers.iter().position(Option::is_none).unwrap_or(POINTERS.len() - 1);
        self.pointers[number] = Some(pointer);
        let register = POINTERS[number];
        let origin = if pointer.is_shadow { Field::ShadowOrigin } else { Field::Origin };
        x86!(self.asm, Mov_r64_rm64, register, on_stack(origin.of(pointer.window)));

        let window = &self.windows[pointer.window];
        let Spacing::Strided { summary, .. } = window.spacing else { return register };
        let lanes = in_frame(summary + offset_of!(Summary, lanes) as u32);
        x86!(self.asm, Movsxd_r64_rm32, RAX, lanes.indexed(LANE, 4));
        if window.address_scale() != window.scale {
            x86!(self.asm, Imul_r64_rm64_imm32, RAX, RAX, Signed(window.scale as i32));
        }
        x86!(self.asm, Lea_r64_m, register, Memory::at(register, 0).indexed(RAX, window.address_scale()));
        if window.prefetches() && self.ahead == 0 {
            x86!(self.asm, Mov_r32_rm32, EAX, on_stack(Field::Ahead.of(pointer.window)));
            for line in (0..window.stride() * self.lanes_at_once).step_by(CACHE_LINE as usize) {
                x86!(self.asm, Prefetcht0_m8, Memory::at(register, line).indexed(RAX, 1));
            }
        }
        register
    }
}
