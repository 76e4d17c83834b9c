//! Tests a burst's windows before its loop, as the engine tests an access on its fast paths, and fills in their records.
//!
//! A window passes if its pointer names an allocation of one of its roots, nobody watches its sites there, and all its
//! lanes are aligned and readable. A gathered one gets the greatest index for which that holds.

use super::{in_frame, on_stack};
use crate::abi::{self, view};
use crate::wide::assembler::Operand::{Byte, Quad, Signed, Word};
use crate::wide::assembler::{Assembler, Label, Memory, x86};
use crate::wide::program::{Routine, Shadows};
use crate::wide::window::{Field, Spacing, Window};
use crate::{Place, Summary};
use iced_x86::Code::{self, Jae_rel32_64, Je_rel32_64, Jg_rel32_64, Jl_rel32_64, Jne_rel32_64, Js_rel32_64};
use iced_x86::Register::{self, EAX, EDX, R8, R8D, R9, R9D, R10, R10D, R11, RAX, RCX, RDX};
use std::mem::offset_of;
use wavegrind_ir::MAX_LANES;
use wavegrind_passes::pointer::OFFSET_BITS;

/// The allocation's view, and the offset in it of the index 0.
const VIEW: Register = RCX;
const OFFSET: Register = R11;

pub fn write(asm: &mut Assembler, routine: &Routine, give_up: Label, pass_on: Label) {
    for (number, window) in routine.windows.iter().enumerate() {
        let mut test = Test { asm, window, number, give_up, pass_on };
        test.find_view(routine.shadows);
        match window.spacing {
            Spacing::Uniform => test.uniform(),
            Spacing::Strided { summary, step, .. } => test.strided(summary, step),
            Spacing::Gathered => test.gathered(),
        }
        test.record_origins(routine.shadows);
    }
}

struct Test<'t, 'a> {
    asm: &'t mut Assembler<'a>,
    window: &'t Window,
    number: usize,
    /// For what no form of the burst can do, and for what the next may.
    give_up: Label,
    pass_on: Label,
}

fn of_view(field: usize) -> Memory {
    Memory::at(VIEW, field as i32)
}

fn of_summary(summary: u32, field: usize) -> Memory {
    in_frame(summary + field as u32)
}

impl Test<'_, '_> {
    fn record(&self, field: Field) -> Memory {
        on_stack(field.of(self.number))
    }

    fn pass_on_if(&mut self, jump: Code) {
        self.asm.jump(jump, self.pass_on);
    }

    fn find_view(&mut self, shadows: Shadows) {
        let Window { base, scale, watchers, roots, spacing, .. } = *self.window;
        match base {
            Place::Constant(bits) => x86!(self.asm, Mov_r64_imm64, OFFSET, Quad(bits)),
            _ => x86!(self.asm, Mov_r64_rm64, OFFSET, in_frame(base.offset().unwrap_or_default())),
        }
        if let Spacing::Strided { summary, is_wide: true, .. } = spacing {
            x86!(self.asm, Cmp_rm8_imm8, of_summary(summary, offset_of!(Summary, scattered)), Byte(0));
            self.pass_on_if(Jne_rel32_64);
            x86!(
                self.asm,
                Imul_r64_rm64_imm32,
                RAX,
                of_summary(summary, offset_of!(Summary, base)),
                Signed(scale as i32)
            );
            x86!(self.asm, Add_r64_rm64, OFFSET, RAX);
        }
        x86!(self.asm, Mov_r64_rm64, VIEW, OFFSET);
        x86!(self.asm, Shr_rm64_imm8, VIEW, Byte(OFFSET_BITS as u8));
        x86!(self.asm, Cmp_r64_rm64, VIEW, in_frame(abi::VIEW_COUNT));
        self.asm.jump(Jae_rel32_64, self.give_up);
        x86!(self.asm, Shl_rm64_imm8, VIEW, Byte(view::BYTES.ilog2() as u8));
        x86!(self.asm, Add_r64_rm64, VIEW, in_frame(abi::VIEWS));
        if watchers != 0 {
            x86!(self.asm, Test_rm32_imm32, of_view(view::WATCHERS), Word(watchers));
            self.asm.jump(Jne_rel32_64, self.give_up);
        }
        x86!(self.asm, Mov_r64_imm64, RAX, Quad(roots));
        x86!(self.asm, Test_rm64_r64, of_view(view::ROOT), RAX);
        self.asm.jump(Je_rel32_64, self.give_up);
        if shadows == Shadows::Refused {
            x86!(self.asm, Cmp_rm64_imm32, of_view(view::SHADOW), Signed(0));
            self.pass_on_if(Jne_rel32_64);
        }
        // To take the bias off an offset is to flip its top bit, and extend that.
        let unused = Byte(64 - OFFSET_BITS as u8);
        x86!(self.asm, Shl_rm64_imm8, OFFSET, unused);
        x86!(self.asm, Btc_rm64_imm8, OFFSET, Byte(63));
        x86!(self.asm, Sar_rm64_imm8, OFFSET, unused);
    }

    /// The registers have the offsets of the first load's least and greatest lane.
    fn test_bounds(&mut self, least: Register, most: Register) {
        x86!(self.asm, Cmp_rm64_imm32, least, Signed(-self.window.bytes.start));
        self.pass_on_if(Jl_rel32_64);
        x86!(self.asm, Lea_r64_m, RAX, Memory::at(most, self.window.bytes.end));
        x86!(self.asm, Cmp_r64_rm64, RAX, of_view(view::READABLE_BYTES));
        self.pass_on_if(Jg_rel32_64);
        let Window { align, skew, .. } = *self.window;
        if align > 1 {
            x86!(self.asm, Lea_r64_m, RAX, Memory::at(least, -(skew as i32)));
            x86!(self.asm, Add_r64_rm64, RAX, of_view(view::ADDRESS));
            x86!(self.asm, Test_rm32_imm32, EAX, Word(align - 1));
            self.pass_on_if(Jne_rel32_64);
        }
    }

    fn uniform(&mut self) {
        self.test_bounds(OFFSET, OFFSET);
    }

    fn strided(&mut self, summary: u32, step: i32) {
        let Window { addend, addends, scale, align, is_signed, .. } = *self.window;
        let field = |offset| of_summary(summary, offset);
        x86!(self.asm, Cmp_rm8_imm8, field(offset_of!(Summary, rows)), Byte(0));
        self.pass_on_if(Je_rel32_64);
        x86!(self.asm, Cmp_rm32_imm32, field(offset_of!(Summary, step)), Word(step as u32));
        self.pass_on_if(Jne_rel32_64);
        if scale % align != 0 {
            x86!(self.asm, Imul_r32_rm32_imm32, EAX, field(offset_of!(Summary, spacing)), Word(scale));
            x86!(self.asm, Test_rm32_imm32, EAX, Word(align - 1));
            self.pass_on_if(Jne_rel32_64);
        }
        x86!(self.asm, Movsxd_r64_rm32, R9, field(offset_of!(Summary, min)));
        x86!(self.asm, Movsxd_r64_rm32, R10, field(offset_of!(Summary, max)));
        if self.window.prefetches() {
            // As the engine's loads do: lanes in one line are followed by what lies after it, and the rows of a tile go on.
            x86!(self.asm, Mov_r32_rm32, EAX, R10D);
            x86!(self.asm, Sub_r32_rm32, EAX, R9D);
            x86!(self.asm, Cmp_rm32_imm32, EAX, Word(4 * MAX_LANES as u32));
            x86!(self.asm, Mov_r32_imm32, EAX, Word(abi::AHEAD_IN_LINE));
            x86!(self.asm, Mov_r32_imm32, EDX, Word(abi::AHEAD_IN_TILE));
            x86!(self.asm, Cmovae_r32_rm32, EAX, EDX);
            x86!(self.asm, Mov_rm32_r32, self.record(Field::Ahead), EAX);
        }

        // An index plus an addend must be the same in 64 bits as in 32.
        let has_addend = addend != Place::Constant(0);
        match addend {
            Place::Constant(0) => {}
            Place::Constant(bits) => x86!(self.asm, Mov_rm64_imm32, R8, Signed(bits as i32)),
            _ => x86!(self.asm, Movsxd_r64_rm32, R8, in_frame(addend.offset().unwrap_or_default())),
        }
        if has_addend || addends != [0; 2] || !is_signed {
            let least_index = if is_signed { i32::MIN } else { 0 };
            let bounds = [(R9, least_index - addends[0], Jl_rel32_64), (R10, i32::MAX - addends[1], Jg_rel32_64)];
            for (end, bound, jump) in bounds {
                let end = Memory::at(end, 0);
                x86!(self.asm, Lea_r64_m, RAX, if has_addend { end.indexed(R8, 1) } else { end });
                x86!(self.asm, Cmp_rm64_imm32, RAX, Signed(bound));
                self.pass_on_if(jump);
            }
        }
        if has_addend {
            self.offset_of(OFFSET, R8);
        }
        self.offset_of(R9, R9);
        self.offset_of(R10, R10);
        self.test_bounds(R9, R10);
    }

    /// It spoils the index's register.
    fn offset_of(&mut self, result: Register, index: Register) {
        let scale = self.window.address_scale();
        if scale != self.window.scale {
            x86!(self.asm, Imul_r64_rm64_imm32, index, index, Signed(self.window.scale as i32));
        }
        x86!(self.asm, Lea_r64_m, result, Memory::at(OFFSET, 0).indexed(index, scale));
    }

    fn gathered(&mut self) {
        let Window { ref bytes, scale, .. } = *self.window;
        self.test_bounds(OFFSET, OFFSET);
        // The room after the index 0, as far as 31 bits reach. Then an index is the same with a sign as with none.
        x86!(self.asm, Mov_r64_rm64, RAX, of_view(view::READABLE_BYTES));
        x86!(self.asm, Sub_r64_rm64, RAX, OFFSET);
        x86!(self.asm, Sub_rm64_imm32, RAX, Signed(bytes.end));
        self.pass_on_if(Js_rel32_64);
        x86!(self.asm, Mov_r32_imm32, EDX, Word(i32::MAX as u32));
        x86!(self.asm, Cmp_r64_rm64, RAX, RDX);
        x86!(self.asm, Cmova_r64_rm64, RAX, RDX);
        if scale.is_power_of_two() {
            x86!(self.asm, Shr_rm32_imm8, EAX, Byte(scale.ilog2() as u8));
        } else {
            x86!(self.asm, Mov_r32_imm32, R8D, Word(scale));
            x86!(self.asm, Xor_r32_rm32, EDX, EDX);
            x86!(self.asm, Div_rm32, R8D);
        }
        x86!(self.asm, Mov_rm32_r32, self.record(Field::LastIndex), EAX);
    }

    fn record_origins(&mut self, shadows: Shadows) {
        x86!(self.asm, Mov_r64_rm64, RAX, of_view(view::START));
        if shadows == Shadows::Tested {
            x86!(self.asm, Mov_r64_rm64, RDX, of_view(view::SHADOW));
            // The carry is set unless that is null.
            x86!(self.asm, Mov_r64_rm64, R8, RDX);
            x86!(self.asm, Neg_rm64, R8);
            x86!(self.asm, Cmovae_r64_rm64, RDX, RAX);
            x86!(self.asm, Sbb_r32_rm32, R8D, R8D);
            x86!(self.asm, Mov_rm32_r32, self.record(Field::HasShadow), R8D);
            x86!(self.asm, Add_r64_rm64, RDX, OFFSET);
            x86!(self.asm, Mov_rm64_r64, self.record(Field::ShadowOrigin), RDX);
            x86!(self.asm, Movzx_r32_rm8, EDX, of_view(view::POLARITY));
            x86!(self.asm, Imul_r32_rm32_imm32, EDX, EDX, Word(0x0101_0101));
            x86!(self.asm, Mov_rm32_r32, self.record(Field::Polarity), EDX);
        }
        x86!(self.asm, Add_r64_rm64, RAX, OFFSET);
        x86!(self.asm, Mov_rm64_r64, self.record(Field::Origin), RAX);
    }
}
