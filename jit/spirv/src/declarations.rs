//! Types, constants and the variables outside functions.

use crate::Instruction;
use crate::reader::Reader;
use anyhow::{Context, Result, bail, ensure};
use spirv::{AccessQualifier, BuiltIn, Decoration, Dim, Op, StorageClass};
use std::sync::{Arc, OnceLock};
use wavegrind_ir::{CType, ImageAccess, ImageKind, Record, Scalar, Space};
use wavegrind_lowlevel::types::{self, MAX_DEPTH};
use wavegrind_lowlevel::{Constant, Home, Id, Variable};

pub fn space(storage_class: u32) -> Result<Space> {
    use StorageClass::*;
    Ok(match StorageClass::from_u32(storage_class) {
        // Each use of a built-in gets a private copy.
        Some(Function | Input) => Space::Private,
        Some(Workgroup) => Space::Local,
        Some(CrossWorkgroup | DeviceOnlyALTERA | HostOnlyALTERA) => Space::Global,
        Some(UniformConstant) => Space::Constant,
        Some(Generic) => Space::Generic,
        Some(other) => bail!("the storage class {other:?} is not supported"),
        None => bail!("the storage class {storage_class} is unknown"),
    })
}

impl Reader<'_, '_> {
    /// Ignores what has been dealt with already, and what is only a hint.
    pub fn declaration(&mut self, op: Op, inst: Instruction) -> Result<()> {
        if let Some(ty) = self.new_type(op, inst)? {
            let parts = match op {
                Op::TypePointer => inst.rest(2),
                Op::TypeArray | Op::TypeStruct => inst.rest(1),
                _ => &[],
            };
            let depth = parts.iter().filter_map(|part| self.types.get(part)).map(|part| part.1 + 1).max().unwrap_or(0);
            ensure!(depth < MAX_DEPTH, "the type is nested more than {MAX_DEPTH} deep");
            self.types.insert(inst.word(0)?, (ty, depth));
        } else if op == Op::Variable {
            self.variable(inst)?;
        } else if let Some(value) = self.new_constant(op, inst)? {
            self.bind(inst, value)?;
        }
        Ok(())
    }

    fn new_type(&self, op: Op, inst: Instruction) -> Result<Option<CType>> {
        let inner = |index| self.ty(inst.word(index)?);
        Ok(Some(match op {
            Op::TypeVoid => CType::Void,
            Op::TypeBool => types::BOOL,
            Op::TypeInt => types::integer(inst.word(1)?)?,
            Op::TypeFloat => CType::Scalar(match inst.rest(1) {
                [16] => Scalar::Half,
                [32] => Scalar::Float,
                [64] => Scalar::Double,
                _ => bail!("this kind of float is not supported"),
            }),
            Op::TypeVector => types::vector(&inner(1)?, inst.word(2)?.into())?,
            Op::TypeArray => {
                types::array(inner(1)?, self.known_bits(inst.word(2)?).context("its length is no simple constant")?)?
            }
            Op::TypeStruct => {
                let id = inst.word(0)?;
                let members = inst.rest(1).iter().map(|&member| self.ty(member)).collect::<Result<_>>()?;
                types::record(&self.decorations.name(id), members, self.decorations.has(id, Decoration::CPacked))?
            }
            Op::TypeOpaque => {
                CType::Record(Arc::new(Record { name: inst.string(1).0, is_union: false, layout: OnceLock::new() }))
            }
            Op::TypePointer => types::pointer(inner(2)?, space(inst.word(1)?)?),
            // A struct that points at its own kind holds this. What is loaded from there has the whole type.
            Op::TypeForwardPointer => types::pointer(CType::Void, space(inst.word(1)?)?),
            Op::TypeImage => image(inst)?,
            Op::TypeSampler => CType::Sampler,
            Op::TypeSampledImage => types::record("sampled image", vec![inner(1)?, CType::Sampler], false)?,
            // A compiler gives it the room of a pointer.
            Op::TypeEvent => types::ULONG,
            _ => return Ok(None),
        }))
    }

    pub fn new_constant(&mut self, op: Op, inst: Instruction) -> Result<Option<Id>> {
        let constant = match op {
            Op::ConstantTrue | Op::SpecConstantTrue => Constant::Bits(1),
            Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull => Constant::Zero,
            Op::Undef => Constant::Undefined,
            Op::Constant | Op::SpecConstant => {
                let ty = self.ty(inst.word(0)?)?;
                ensure!(matches!(ty, CType::Scalar(_)), "`{ty}` is no scalar");
                let bits = u64::from(inst.word(2)?) | u64::from(inst.word(3).unwrap_or(0)) << 32;
                return Ok(Some(self.writer.bits(&ty, bits)));
            }
            Op::ConstantComposite | Op::SpecConstantComposite => Constant::Composite(self.operands(inst, 2)?),
            Op::ConstantSampler => {
                // Clang's numbers for `CLK_*`.
                let filter = if inst.word(4)? == 0 { 0x10 } else { 0x20 };
                Constant::Bits(((inst.word(2)? & 7) << 1 | inst.word(3)? & 1 | filter).into())
            }
            Op::SpecConstantOp => {
                let operands = [&[inst.word(0)?, inst.word(1)?], inst.rest(3)].concat();
                let inner = Instruction { opcode: inst.word(2)?, operands: &operands, ..inst };
                return self.expression(inner.op().context("its operation is unknown")?, inner).map(Some);
            }
            _ => return Ok(None),
        };
        Ok(Some(self.writer.constant(self.ty(inst.word(0)?)?, constant)))
    }

    fn variable(&mut self, inst: Instruction) -> Result<()> {
        let id = inst.word(1)?;
        let pointer = self.ty(inst.word(0)?)?;
        let CType::Pointer(to) = &pointer else { bail!("its type is no pointer") };
        if let Some(number) = self.decorations.number(id, Decoration::BuiltIn) {
            self.inputs.insert(id, (BuiltIn::from_u32(number).context("its built-in is unknown")?, to.ty.clone()));
            return Ok(());
        }
        let (symbol, linkage, is_imported) = self.decorations.linkage(id);
        let is_constant = to.space == Space::Constant || self.decorations.has(id, Decoration::Constant);
        let variable = Variable {
            symbol,
            linkage,
            ty: to.ty.clone(),
            space: if to.space == Space::Private && is_constant { Space::Constant } else { to.space },
            align: self.decorations.number(id, Decoration::Alignment).map(u64::from),
            is_constant,
            home: if is_imported { Home::Elsewhere } else { Home::Program },
            initial: self.operands(inst, 3)?.first().copied(),
            debug: None,
        };
        let variable = self.writer.program.variables.push(variable);
        self.variables.insert(id, variable);
        let address = self.writer.constant(pointer, Constant::Address(variable));
        self.bind(inst, address)
    }
}

fn image(inst: Instruction) -> Result<CType> {
    ensure!(inst.word(3)? != 1, "a depth image is not supported");
    ensure!(inst.word(5)? == 0, "a multisampled image is not supported");
    let kind = match (Dim::from_u32(inst.word(2)?), inst.word(4)? != 0) {
        (Some(Dim::Dim1D), false) => ImageKind::D1,
        (Some(Dim::Dim1D), true) => ImageKind::D1Array,
        (Some(Dim::Dim2D), false) => ImageKind::D2,
        (Some(Dim::Dim2D), true) => ImageKind::D2Array,
        (Some(Dim::Dim3D), false) => ImageKind::D3,
        (Some(Dim::DimBuffer), false) => ImageKind::D1Buffer,
        _ => bail!("OpenCL has no such image"),
    };
    let access = match inst.word(8).ok().and_then(AccessQualifier::from_u32) {
        Some(AccessQualifier::WriteOnly) => ImageAccess::WriteOnly,
        Some(AccessQualifier::ReadWrite) => ImageAccess::ReadWrite,
        _ => ImageAccess::ReadOnly,
    };
    Ok(CType::Image(kind, access))
}
