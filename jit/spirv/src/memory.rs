//! Variables in functions, addresses, loads, stores and copies.

use crate::reader::Reader;
use crate::{Instruction, declarations};
use anyhow::{Result, bail};
use spirv::{Decoration, MemoryAccess as Operands, Op};
use wavegrind_ir::{Binary, CType};
use wavegrind_lowlevel::{self as low, Id, MemoryAccess, types};

/// Reads one set of memory operands, if there is one.
fn memory_access(words: &mut &[u32]) -> Option<MemoryAccess> {
    const WITH_AN_ID: Operands = Operands::MAKE_POINTER_AVAILABLE
        .union(Operands::MAKE_POINTER_VISIBLE)
        .union(Operands::ALIAS_SCOPE_INTEL_MASK)
        .union(Operands::NO_ALIAS_INTEL_MASK);
    let mask = Operands::from_bits_retain(*words.split_off_first()?);
    let align = mask.contains(Operands::ALIGNED).then(|| words.split_off_first()).flatten();
    _ = words.split_off(..(mask & WITH_AN_ID).bits().count_ones() as usize);
    Some(MemoryAccess { align: align.map(|&align| align.into()), is_volatile: mask.contains(Operands::VOLATILE) })
}

fn pointee(pointer: &CType) -> Result<CType> {
    if let CType::Pointer(to) = pointer { Ok(to.ty.clone()) } else { bail!("`{pointer}` is no pointer") }
}

impl Reader<'_, '_> {
    pub fn memory(&mut self, op: Op, inst: Instruction, ty: &CType) -> Result<Option<Id>> {
        let ty = ty.clone();
        Ok(Some(match op {
            Op::Variable => {
                let align = self.decorations.number(inst.word(1)?, Decoration::Alignment).map(u64::from);
                let pointer = self.writer.emit(low::Op::Allocate { ty: pointee(&ty)?, align }, &[], ty);
                if let Some(&initial) = self.operands(inst, 3)?.first() {
                    self.writer.effect(low::Op::Store(MemoryAccess::default()), &[pointer, initial]);
                }
                pointer
            }
            Op::Load => {
                let pointer = self.operand(inst, 2)?;
                let value = self.writer.emit(
                    low::Op::Load(memory_access(&mut inst.rest(3)).unwrap_or_default()),
                    &[pointer],
                    ty,
                );
                if let Some(&name) = self.body.by_axis.get(&pointer) {
                    self.body.by_axis.insert(value, name);
                }
                value
            }
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                let base = self.operand(inst, 2)?;
                let mut args = [vec![base], self.operands(inst, 3)?].concat();
                if matches!(op, Op::AccessChain | Op::InBoundsAccessChain) {
                    args.insert(1, self.writer.uint(0));
                }
                self.writer.emit(low::Op::Offset(pointee(self.writer.ty(base))?), &args, ty)
            }
            Op::PtrDiff => {
                let pointers = self.pair(inst)?;
                let stride = types::size(&pointee(self.writer.ty(pointers[0]))?)?;
                let [a, b] = pointers.map(|pointer| self.writer.convert(pointer, types::ULONG));
                let bytes = self.writer.binary(Binary::Sub, a, b);
                let elements = self.writer.binary_with(Binary::SDiv, bytes, stride);
                self.writer.convert(elements, ty)
            }
            Op::GenericCastToPtrExplicit => {
                let pointer = self.operand(inst, 2)?;
                self.writer.builtin(&format!("to_{}", declarations::space(inst.word(3)?)?.name()), &[pointer], ty)
            }
            Op::GenericPtrMemSemantics => {
                let pointer = self.operand(inst, 2)?;
                let flags = self.writer.builtin("get_fence", &[pointer], ty);
                self.writer.binary_with(Binary::Shl, flags, crate::atomics::MEMORIES_SHIFT)
            }
            _ => return Ok(None),
        }))
    }

    pub fn memory_effect(&mut self, op: Op, inst: Instruction) -> Result<()> {
        let target = self.operand(inst, 0)?;
        if op == Op::LifetimeStart {
            self.writer.effect(low::Op::StartLifetime, &[target]);
            return Ok(());
        }
        let source = self.operand(inst, 1)?;
        let mut operands = inst.rest(if op == Op::CopyMemorySized { 3 } else { 2 });
        let mut first = memory_access(&mut operands).unwrap_or_default();
        let bytes = match op {
            Op::Store => {
                self.writer.effect(low::Op::Store(first), &[target, source]);
                return Ok(());
            }
            Op::CopyMemory => {
                let ty = pointee(self.writer.ty(target))?;
                first.align.get_or_insert(types::align(&ty));
                self.writer.bits(&types::ULONG, types::size(&ty)?)
            }
            _ => self.operand(inst, 2)?,
        };
        let second = memory_access(&mut operands).unwrap_or(first);
        self.writer.effect(low::Op::Copy { target: first, source: second }, &[target, source, bytes]);
        Ok(())
    }
}
