//! The first contents of a variable.

use crate::types::{self, MAX_DEPTH};
use crate::{Constant, Id, Op, Program, VariableId};
use anyhow::{Context, Result, bail, ensure};
use wavegrind_ir::{CType, Space};

#[derive(Default)]
pub(super) struct InitialBytes {
    /// The first bytes; the rest are zero.
    pub bytes: Vec<u8>,
    /// Where each lies, the variable that it points into, and its offset there.
    pub pointers: Vec<(u64, VariableId, i64)>,
}

pub(super) fn of(program: &Program, variable: VariableId, max_bytes: u64) -> Result<InitialBytes> {
    let variable = &program.variables[variable];
    let mut contents = InitialBytes::default();
    let Some(initial) = variable.initial.filter(|_| variable.space != Space::Local) else { return Ok(contents) };
    let size = types::size(&variable.ty)?;
    ensure!(types::size(&program.values[initial].ty)? == size, "its initialiser has another size");
    let is_blank = matches!(program.values[initial].constant, Some(Constant::Zero | Constant::Undefined));
    ensure!(is_blank || size <= max_bytes, "its initialiser has {size} bytes, and the limit is {max_bytes}");
    contents.write(program, initial, 0, 0)?;
    Ok(contents)
}

impl InitialBytes {
    fn write(&mut self, program: &Program, id: Id, offset: u64, depth: u32) -> Result<()> {
        ensure!(depth < MAX_DEPTH, "its initialiser is nested more than {MAX_DEPTH} deep");
        let ty = &program.values[id].ty;
        let size = types::size(ty)? as usize;
        match program.values[id].constant.as_ref().context("its initialiser is no constant")? {
            Constant::Zero | Constant::Undefined => {}
            _ if size == 0 => {}
            Constant::Bits(bits) => self.put(offset, &bits.to_le_bytes()[..size.min(8)]),
            Constant::Bytes(bytes) => self.put(offset, &bytes[..size.min(bytes.len())]),
            Constant::Composite(parts) => {
                for (&part, index) in parts.iter().zip(0..) {
                    let (part_type, start) = types::part(ty, index)?;
                    ensure!(
                        types::size(part_type)? == types::size(&program.values[part].ty)?,
                        "a part has another size"
                    );
                    self.write(program, part, offset + start, depth + 1)?;
                }
            }
            Constant::Address(_) | Constant::Expression(..) => {
                ensure!(size == 8, "its initialiser is computed in a way that is not supported");
                match address(program, id, 0)? {
                    (Some(variable), addend) => self.pointers.push((offset, variable, addend)),
                    (None, bits) => self.put(offset, &bits.to_le_bytes()),
                }
            }
        }
        Ok(())
    }

    fn put(&mut self, offset: u64, bytes: &[u8]) {
        let range = offset as usize..offset as usize + bytes.len();
        self.bytes.resize(self.bytes.len().max(range.end), 0);
        self.bytes[range].copy_from_slice(bytes);
    }
}

/// A constant pointer, as an offset from a variable or from null.
fn address(program: &Program, id: Id, depth: u32) -> Result<(Option<VariableId>, i64)> {
    ensure!(depth < MAX_DEPTH, "its initialiser is nested more than {MAX_DEPTH} deep");
    let is_address = |id: Id| matches!(program.values[id].ty, CType::Pointer(_) | types::ULONG);
    Ok(match &program.values[id].constant {
        _ if let Some(bits) = program.known_bits(id) => (None, bits as i64),
        Some(Constant::Address(variable)) => (Some(*variable), 0),
        Some(Constant::Expression(Op::Reinterpret | Op::Convert { .. }, args))
            if is_address(id) && is_address(args[0]) =>
        {
            address(program, args[0], depth + 1)?
        }
        Some(Constant::Expression(Op::Offset(ty), args)) => {
            let (variable, start) = address(program, args[0], depth + 1)?;
            let offset = super::pointers::constant_offset(program, ty, &args[1..])?;
            (variable, start.wrapping_add(offset.context("an index in its initialiser is no constant")?))
        }
        Some(Constant::Expression(Op::Refusal(why), _)) => bail!("{why}"),
        _ => bail!("its initialiser is computed in a way that is not supported"),
    })
}
