//! Arithmetic, comparisons, conversions and composites.

use crate::Instruction;
use crate::reader::Reader;
use anyhow::{Context, Result, bail};
use spirv::{Decoration, Op, SourceLanguage};
use wavegrind_ir::{Binary, CType, Compare, Scalar};
use wavegrind_lowlevel::outcome::{EQUAL, GREATER, LESS, UNORDERED};
use wavegrind_lowlevel::{self as low, Id, types};

/// A component of a shuffle that is undefined.
const NO_COMPONENT: u32 = u32::MAX;

fn binary(op: Op) -> Option<Binary> {
    Some(match op {
        Op::IAdd => Binary::Add,
        Op::ISub => Binary::Sub,
        Op::IMul => Binary::Mul,
        Op::UDiv => Binary::UDiv,
        Op::SDiv => Binary::SDiv,
        Op::UMod => Binary::URem,
        Op::SRem => Binary::SRem,
        Op::FAdd => Binary::FAdd,
        Op::FSub => Binary::FSub,
        Op::FMul => Binary::FMul,
        Op::FDiv => Binary::FDiv,
        Op::BitwiseAnd | Op::LogicalAnd => Binary::And,
        Op::BitwiseOr | Op::LogicalOr => Binary::Or,
        Op::BitwiseXor => Binary::Xor,
        Op::ShiftLeftLogical => Binary::Shl,
        Op::ShiftRightLogical => Binary::LShr,
        Op::ShiftRightArithmetic => Binary::AShr,
        _ => return None,
    })
}

/// The comparison, and whether its operands are to be swapped.
fn comparison(op: Op) -> Option<(low::Op, bool)> {
    let integers = |op, is_swapped| (low::Op::Compare(op), is_swapped);
    let floats = |outcomes| (low::Op::CompareFloats(outcomes), false);
    Some(match op {
        Op::IEqual | Op::LogicalEqual | Op::PtrEqual => integers(Compare::Eq, false),
        Op::INotEqual | Op::LogicalNotEqual | Op::PtrNotEqual => integers(Compare::Ne, false),
        Op::ULessThan => integers(Compare::ULt, false),
        Op::ULessThanEqual => integers(Compare::ULe, false),
        Op::UGreaterThan => integers(Compare::ULt, true),
        Op::UGreaterThanEqual => integers(Compare::ULe, true),
        Op::SLessThan => integers(Compare::SLt, false),
        Op::SLessThanEqual => integers(Compare::SLe, false),
        Op::SGreaterThan => integers(Compare::SLt, true),
        Op::SGreaterThanEqual => integers(Compare::SLe, true),
        Op::FOrdEqual => floats(EQUAL),
        Op::FOrdNotEqual | Op::LessOrGreater => floats(LESS | GREATER),
        Op::FOrdLessThan => floats(LESS),
        Op::FOrdLessThanEqual => floats(LESS | EQUAL),
        Op::FOrdGreaterThan => floats(GREATER),
        Op::FOrdGreaterThanEqual => floats(GREATER | EQUAL),
        Op::Ordered => floats(LESS | EQUAL | GREATER),
        Op::FUnordEqual => floats(UNORDERED | EQUAL),
        Op::FUnordNotEqual => floats(UNORDERED | LESS | GREATER),
        Op::FUnordLessThan => floats(UNORDERED | LESS),
        Op::FUnordLessThanEqual => floats(UNORDERED | LESS | EQUAL),
        Op::FUnordGreaterThan => floats(UNORDERED | GREATER),
        Op::FUnordGreaterThanEqual => floats(UNORDERED | GREATER | EQUAL),
        Op::Unordered => floats(UNORDERED),
        _ => return None,
    })
}

/// One that takes the instruction's operands as they are.
fn direct(op: Op) -> Option<low::Op> {
    let builtin = |name: &str| low::Op::Builtin(name.into());
    Some(match op {
        Op::FNegate | Op::SNegate => low::Op::Negate,
        Op::Not | Op::LogicalNot => low::Op::Not,
        Op::Select => low::Op::Select,
        Op::CompositeConstruct => low::Op::Construct,
        Op::VectorInsertDynamic => low::Op::InsertAt,
        Op::ConvertPtrToU | Op::ConvertUToPtr => low::Op::Convert { is_signed: false },
        Op::Bitcast | Op::CopyObject | Op::CopyLogical | Op::PtrCastToGeneric | Op::GenericCastToPtr => {
            low::Op::Reinterpret
        }
        Op::PtrCastToCrossWorkgroupALTERA | Op::CrossWorkgroupCastToPtrALTERA => low::Op::Reinterpret,
        Op::FRem => builtin("fmod"),
        Op::Dot => builtin("dot"),
        Op::BitCount => builtin("popcount"),
        Op::IsNan => builtin("isnan"),
        Op::IsInf => builtin("isinf"),
        Op::IsFinite => builtin("isfinite"),
        Op::IsNormal => builtin("isnormal"),
        Op::SignBitSet => builtin("signbit"),
        _ => return None,
    })
}

/// Whether a conversion's operand is signed, and whether its result is.
fn conversion(op: Op) -> Option<[bool; 2]> {
    Some(match op {
        Op::UConvert | Op::FConvert | Op::ConvertFToU | Op::ConvertUToF => [false, false],
        Op::SConvert | Op::ConvertFToS | Op::ConvertSToF => [true, true],
        Op::SatConvertSToU => [true, false],
        Op::SatConvertUToS => [false, true],
        _ => return None,
    })
}

impl Reader<'_, '_> {
    /// An instruction that starts with a type and an id.
    pub fn expression(&mut self, op: Op, inst: Instruction) -> Result<Id> {
        let ty = self.ty(inst.word(0)?).context("it is not supported, or has no type")?;
        let families = [Self::arithmetic, Self::composite, Self::memory, Self::atomic, Self::group, Self::image];
        for family in families {
            if let Some(value) = family(self, op, inst, &ty)? {
                return Ok(value);
            }
        }
        if op == Op::ExtInst { self.extended(inst, ty) } else { bail!("it is not supported") }
    }

    fn arithmetic(&mut self, op: Op, inst: Instruction, ty: &CType) -> Result<Option<Id>> {
        let ty = ty.clone();
        if let Some(direct) = direct(op) {
            let args = self.operands(inst, 2)?;
            return Ok(Some(self.writer.emit(direct, &args, ty)));
        }
        if let Some((comparison, is_swapped)) = comparison(op) {
            let [a, b] = self.pair(inst)?;
            return Ok(Some(self.writer.emit(comparison, &if is_swapped { [b, a] } else { [a, b] }, ty)));
        }
        Ok(Some(match op {
            _ if let Some(binary) = binary(op) => self.binary(binary, inst, ty)?,
            _ if let Some(signs) = conversion(op) => self.conversion(signs, inst, ty)?,
            Op::ExpectKHR => self.operand(inst, 2)?,
            Op::SMod | Op::FMod => self.modulo(op, inst, ty)?,
            Op::BitReverse => {
                let value = self.operand(inst, 2)?;
                self.writer.builtin(&format!("__builtin_bitreverse{}", 8 * types::scalar(&ty)?.size()), &[value], ty)
            }
            Op::VectorTimesScalar => {
                let [vector, scalar] = self.pair(inst)?;
                let CType::Vector(_, count) = ty else { bail!("`{ty}` is no vector") };
                let repeated = self.writer.emit(low::Op::Construct, &vec![scalar; count.into()], ty);
                self.writer.binary(Binary::FMul, vector, repeated)
            }
            Op::Any | Op::All => {
                let vector = self.operand(inst, 2)?;
                let masks = types::shaped(Scalar::Int, self.writer.ty(vector));
                let masks = self.writer.emit(low::Op::Convert { is_signed: true }, &[vector], masks);
                self.writer.builtin(if op == Op::Any { "any" } else { "all" }, &[masks], ty)
            }
            Op::IAddCarry | Op::ISubBorrow => {
                let [a, b] = self.pair(inst)?;
                let [result, carries] =
                    self.writer.with_overflow(if op == Op::IAddCarry { Binary::Add } else { Binary::Sub }, false, a, b);
                let carry = self.writer.convert(carries, self.writer.ty(a).clone());
                self.writer.emit(low::Op::Construct, &[result, carry], ty)
            }
            Op::UMulExtended | Op::SMulExtended => {
                let [a, b] = self.pair(inst)?;
                let low = self.writer.binary(Binary::Mul, a, b);
                let high =
                    self.writer.binary(if op == Op::UMulExtended { Binary::UMulHigh } else { Binary::SMulHigh }, a, b);
                self.writer.emit(low::Op::Construct, &[low, high], ty)
            }
            _ => return Ok(None),
        }))
    }

    pub fn pair(&mut self, inst: Instruction) -> Result<[Id; 2]> {
        Ok([self.operand(inst, 2)?, self.operand(inst, 3)?])
    }

    fn binary(&mut self, op: Binary, inst: Instruction, ty: CType) -> Result<Id> {
        let [a, mut b] = self.pair(inst)?;
        if matches!(op, Binary::Shl | Binary::LShr | Binary::AShr) {
            b = self.count_as_written(b, &ty).unwrap_or(b);
            b = self.writer.convert(b, ty.clone());
        }
        let must_fit = self.decorations.has(inst.word(1)?, Decoration::NoSignedWrap);
        Ok(self.writer.emit(if must_fit { low::Op::SignedBinary(op) } else { low::Op::Binary(op) }, &[a, b], ty))
    }

    /// Clang masks the count of each shift in OpenCL C. So do our shifts, and `--strict` wants to see it unmasked.
    fn count_as_written(&self, count: Id, ty: &CType) -> Option<Id> {
        let last = self
            .writer
            .last()
            .filter(|last| last.result == count && matches!(last.op, low::Op::Binary(Binary::And)))?;
        let is_mask = self.writer.program.known_bits(last.args[1])? == 8 * types::scalar(ty).ok()?.size() - 1;
        (is_mask && self.body.is_unoptimised && self.language == Some(SourceLanguage::OpenCL_C)).then_some(last.args[0])
    }

    fn conversion(&mut self, [from_signed, to_signed]: [bool; 2], inst: Instruction, ty: CType) -> Result<Id> {
        let id = inst.word(1)?;
        let value = self.operand(inst, 2)?;
        let saturates = from_signed != to_signed || self.decorations.has(id, Decoration::SaturatedConversion);
        let rounding = self.decorations.number(id, Decoration::FPRoundingMode).map(rounding_suffix).transpose()?;
        if !saturates && rounding.is_none() {
            return Ok(self.writer.emit(low::Op::Convert { is_signed: from_signed }, &[value], ty));
        }
        let to = types::shaped(types::with_sign(types::scalar(&ty)?, to_signed), &ty);
        let name = format!("convert_{to}{}{}", if saturates { "_sat" } else { "" }, rounding.unwrap_or_default());
        let value = if from_signed { self.writer.signed(value) } else { value };
        Ok(self.writer.builtin(&name, &[value], ty))
    }

    /// A remainder with the sign of the divisor.
    fn modulo(&mut self, op: Op, inst: Instruction, ty: CType) -> Result<Id> {
        let [a, b] = self.pair(inst)?;
        let writer = &mut *self.writer;
        if op == Op::SMod {
            let remainder = writer.binary(Binary::SRem, a, b);
            let signs = writer.binary(Binary::Xor, remainder, b);
            let signs_differ = writer.compare_with(Compare::SLt, signs, 0);
            let is_left = writer.compare_with(Compare::Ne, remainder, 0);
            let must_move = writer.binary(Binary::And, signs_differ, is_left);
            let moved = writer.binary(Binary::Add, remainder, b);
            return Ok(writer.select(must_move, moved, remainder));
        }
        let remainder = writer.builtin("fmod", &[a, b], ty.clone());
        let signed = writer.builtin("copysign", &[remainder, b], ty.clone());
        let is_right =
            writer.emit(low::Op::CompareFloats(EQUAL), &[remainder, signed], types::shaped(Scalar::Bool, &ty));
        let moved = writer.binary(Binary::FAdd, remainder, b);
        Ok(writer.select(is_right, signed, moved))
    }

    fn composite(&mut self, op: Op, inst: Instruction, ty: &CType) -> Result<Option<Id>> {
        if matches!(op, Op::CompositeExtract | Op::VectorExtractDynamic) {
            let vector = self.operand(inst, 2)?;
            let axis =
                if op == Op::CompositeExtract { self.writer.uint(inst.word(3)?) } else { self.operand(inst, 3)? };
            if let Some(value) = self.along_axis(vector, axis, ty) {
                return Ok(Some(value));
            }
        }
        let (op, args) = match op {
            Op::VectorExtractDynamic => (low::Op::ExtractAt, self.pair(inst)?.into()),
            Op::CompositeExtract => (low::Op::Extract(inst.rest(3).into()), vec![self.operand(inst, 2)?]),
            Op::CompositeInsert => {
                let [part, composite] = self.pair(inst)?;
                (low::Op::Insert(inst.rest(4).into()), vec![composite, part])
            }
            Op::VectorShuffle => {
                let components = inst.rest(4).iter().map(|&index| (index != NO_COMPONENT).then_some(index));
                (low::Op::Shuffle(components.collect()), self.pair(inst)?.into())
            }
            _ => return Ok(None),
        };
        Ok(Some(self.writer.emit(op, &args, ty.clone())))
    }
}

pub fn rounding_suffix(mode: u32) -> Result<&'static str> {
    ["_rte", "_rtz", "_rtp", "_rtn"].get(mode as usize).copied().context("its rounding mode is unknown")
}
