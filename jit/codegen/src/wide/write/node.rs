//! The instructions of one node.

use super::registers::Vector;
use super::{LANE, REST, Writer, in_frame};
use crate::wide::assembler::Operand::{self, Byte};
use crate::wide::assembler::x86;
use crate::wide::opcodes::{Form, Opcode, WORDS_OF_MASK};
use crate::wide::program::{Effect, Id, Kind, Widening};
use crate::width::Width;
use iced_x86::Code;
use iced_x86::Register::{EAX, K1, RAX};
use smallvec::SmallVec;

impl Writer<'_, '_> {
    pub fn node(&mut self, id: Id) {
        let node = &self.program.nodes[id];
        match node.kind {
            Kind::Compute(opcode, immediate) => self.compute(id, opcode, immediate),
            Kind::Mask(home) => self.mask(id, home),
            Kind::Load(load) => self.fill(id, load),
            Kind::Effect(effect) => self.effect(effect, node.inputs[0]),
            Kind::Source(_) => unreachable!("its users fetch a source"),
        }
    }

    fn compute(&mut self, id: Id, opcode: Opcode, immediate: Option<u8>) {
        let width = self.asm.width;
        let form = opcode.form();
        let mut inputs = self.program.nodes[id].inputs.clone();
        let commutes = form == Form::Commutative || matches!(opcode, Opcode::Fma32 | Opcode::Fma64);
        if let [.., a, b] = &mut inputs[..]
            && commutes
            && !self.registers.is_in_register(*a)
        {
            std::mem::swap(a, b);
        }
        let own = &inputs[usize::from(form == Form::Tied)..];
        let (&last, others) = own.split_last().expect("each opcode has an input");
        let mut operands = SmallVec::<[Operand; 5]>::new();
        others.iter().for_each(|&input| operands.push(self.in_register(input).whole(width).into()));
        operands.push(match form {
            _ if opcode == Opcode::Blend => self.in_register(last).whole(width).into(),
            Form::OfRegister | Form::Extracting => self.in_register(last).whole(width).into(),
            Form::Widening | Form::Inserting => self.in_register_or_memory(last, |vector| vector.half(width)),
            Form::Broadcasting => self.in_register_or_memory(last, Vector::block),
            _ => self.in_register_or_memory(last, |vector| vector.whole(width)),
        });
        operands.extend(immediate.map(Byte));

        let result =
            if form == Form::Tied { self.tied_register(id, inputs[0]) } else { self.result_register(id, &inputs) };
        let from_mask = if let (Form::Comparing(code), Width::Avx512) = (form, width) { Some(code) } else { None };
        let target = match form {
            _ if from_mask.is_some() => K1,
            Form::Narrowing | Form::Extracting => result.half(width),
            _ => result.whole(width),
        };
        operands.insert(0, target.into());
        self.asm.emit(opcode.code(width), &operands);
        from_mask.into_iter().for_each(|code| self.asm.emit(code, &[result.whole(width).into(), K1.into()]));
    }

    fn mask(&mut self, id: Id, home: Option<u32>) {
        let result = self.result_register(id, &[]);
        home.into_iter().for_each(|home| x86!(self.asm, VEX_Shrx_r64_rm64_r64, RAX, in_frame(home), LANE));
        let bits = if home.is_some() { RAX } else { REST };
        x86!(self.asm, VEX_Rorx_r64_rm64_imm8, RAX, bits, Byte(self.ahead as u8));
        let whole = result.whole(self.asm.width);
        match self.asm.width {
            Width::Avx2 => {
                x86!(self.asm, VEX_Vmovd_xmm_rm32, result.block(), EAX);
                x86!(self.asm, VEX_Vpbroadcastd_ymm_xmmm32, whole, result.block());
            }
            Width::Avx512 => {
                x86!(self.asm, VEX_Kmovw_kr_r32, K1, EAX);
                self.asm.emit(WORDS_OF_MASK, &[whole.into(), K1.into()]);
            }
        }
    }

    /// Sets the zero flag if no bit is set.
    pub fn test_bits(&mut self, id: Id) {
        let vector = self.in_register(id).whole(self.asm.width);
        match self.asm.width {
            Width::Avx2 => x86!(self.asm, VEX_Vptest_ymm_ymmm256, vector, vector),
            Width::Avx512 => {
                x86!(self.asm, EVEX_Vptestmd_kr_k1_zmm_zmmm512b32, K1, vector, vector);
                x86!(self.asm, VEX_Kortestw_kr_kr, K1, K1);
            }
        }
    }

    fn effect(&mut self, effect: Effect, input: Id) {
        let vector = self.in_register(input);
        match effect {
            Effect::StoreArray(array) => self.store_vector(self.array(array), vector),
            Effect::StoreMask { home } => self.store_mask(home, vector),
            Effect::StoreScalar { home, widening } => {
                let code = self.asm.width.choose(Code::VEX_Vmovq_rm64_xmm, Code::EVEX_Vmovq_rm64_xmm);
                self.asm.emit(code, &[RAX.into(), vector.block().into()]);
                match widening {
                    Widening::None => {}
                    Widening::Zeros => x86!(self.asm, Mov_r32_rm32, EAX, EAX),
                    Widening::Sign => x86!(self.asm, Movsxd_r64_rm32, RAX, EAX),
                }
                x86!(self.asm, Mov_rm64_r64, in_frame(home), RAX);
            }
            Effect::GiveUp => {
                self.test_bits(input);
                self.asm.jump(Code::Jne_rel32_64, self.give_up);
            }
        }
    }

    fn store_mask(&mut self, home: u32, vector: Vector) {
        let whole = vector.whole(self.asm.width);
        match self.asm.width {
            Width::Avx2 => x86!(self.asm, VEX_Vmovmskps_r32_ymm, EAX, whole),
            Width::Avx512 => {
                x86!(self.asm, EVEX_Vpmovd2m_kr_zmm, K1, whole);
                x86!(self.asm, VEX_Kmovw_r32_kr, EAX, K1);
            }
        }
        if self.ahead != 0 {
            x86!(self.asm, Shl_rm32_imm8, EAX, Byte(self.ahead as u8));
        }
        x86!(self.asm, VEX_Shlx_r64_rm64_r64, RAX, RAX, LANE);
        let number = self.masks.iter().position(|&own| own == home).expect("the loop's masks are listed");
        x86!(self.asm, Or_rm64_r64, self.gatherer(number), RAX);
    }
}
