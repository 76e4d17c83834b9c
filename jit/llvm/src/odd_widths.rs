//! Integers of 24, 40, 48 and 56 bits, in which clang keeps bit-fields. Each is held in the next wider type, with zeros above.

use crate::module::Reader;
use crate::tokens::{Token, Tokens};
use anyhow::Result;
use wavegrind_ir::Binary;
use wavegrind_lowlevel::{Id, MemoryAccess, Op, types};

/// The bits of the type that comes next, if it is one of those.
pub fn odd_width(tokens: Tokens) -> Option<u32> {
    if let Token::Word(word) = tokens.peek() { odd_width_of(word) } else { None }
}

pub fn odd_width_of(word: &str) -> Option<u32> {
    matches!(word, "i24" | "i40" | "i48" | "i56").then(|| word[1..].parse().ok()).flatten()
}

/// The offset and the size in bytes of each access that it takes.
fn pieces(bits: u32) -> impl Iterator<Item = (u32, u32)> {
    let bytes = bits / 8;
    [4, 2, 1].into_iter().filter(move |size| bytes & size != 0).map(move |size| (bytes & !(2 * size - 1), size))
}

impl Reader<'_, '_> {
    pub fn cut_to(&mut self, value: Id, bits: Option<u32>) -> Id {
        bits.map_or(value, |bits| self.writer.binary_with(Binary::And, value, (1 << bits) - 1))
    }

    /// Copies the sign into the bits above.
    pub fn sign_extended(&mut self, value: Id, bits: Option<u32>) -> Id {
        let Some(bits) = bits else { return value };
        let spare = u64::from(bits.next_power_of_two() - bits);
        let raised = self.writer.binary_with(Binary::Shl, value, spare);
        self.writer.binary_with(Binary::AShr, raised, spare)
    }

    pub fn load_odd(&mut self, pointer: Id, bits: u32, access: MemoryAccess) -> Result<Id> {
        let ty = types::integer(bits.next_power_of_two())?;
        let mut whole = self.writer.bits(&ty, 0);
        for (offset, size) in pieces(bits) {
            let place = self.byte_at(pointer, offset)?;
            let access = MemoryAccess { align: Some(1), ..access };
            let piece = self.writer.emit(Op::Load(access), &[place], types::integer(8 * size)?);
            let widened = self.writer.convert(piece, ty.clone());
            let placed = self.writer.binary_with(Binary::Shl, widened, u64::from(8 * offset));
            whole = self.writer.binary(Binary::Or, whole, placed);
        }
        Ok(whole)
    }

    pub fn store_odd(&mut self, pointer: Id, value: Id, bits: u32, access: MemoryAccess) -> Result<Id> {
        for (offset, size) in pieces(bits) {
            let place = self.byte_at(pointer, offset)?;
            let lowered = self.writer.binary_with(Binary::LShr, value, u64::from(8 * offset));
            let piece = self.writer.convert(lowered, types::integer(8 * size)?);
            self.writer.effect(Op::Store(MemoryAccess { align: Some(1), ..access }), &[place, piece]);
        }
        Ok(self.nothing())
    }

    fn byte_at(&mut self, pointer: Id, offset: u32) -> Result<Id> {
        let offset = self.writer.uint(offset);
        Ok(self.writer.emit(Op::Offset(types::integer(8)?), &[pointer, offset], self.writer.ty(pointer).clone()))
    }
}
