//! The `OpenCL.std` instructions, which are OpenCL C's functions with the signs of integers in their names.

use crate::Instruction;
use crate::operations::rounding_suffix;
use crate::reader::Reader;
use anyhow::{Context, Result, ensure};
use spirv::OpenclStd100Op as Std;
use wavegrind_ir::{CType, Scalar};
use wavegrind_lowlevel::{Id, Op, types};

const FIRST_ARGUMENT: usize = 4;

impl Reader<'_, '_> {
    pub fn extended(&mut self, inst: Instruction, ty: CType) -> Result<Id> {
        ensure!(
            self.sets.get(&inst.word(2)?).is_some_and(|name| name == "OpenCL.std"),
            "its instruction set is unknown"
        );
        let op = Std::from_u32(inst.word(3)?).context("OpenCL.std has no such instruction")?;
        let spelt = format!("{op:?}");
        if spelt.starts_with("vload") || spelt.starts_with("vstore") {
            return self.vector_access(&spelt, inst, ty);
        }
        let mut args = self.operands(inst, FIRST_ARGUMENT)?;
        let signed = match op {
            Std::printf => return Ok(self.writer.emit(Op::Printf, &args, ty)),
            Std::s_upsample => 0..1,
            Std::ldexp | Std::pown | Std::rootn => 1..2,
            _ if spelt.starts_with("s_") => 0..args.len(),
            _ => 0..0,
        };
        args.get_mut(signed).into_iter().flatten().for_each(|arg| *arg = self.writer.signed(*arg));
        if let (Std::frexp | Std::lgamma_r | Std::remquo, Some(output)) = (op, args.last_mut()) {
            *output = self.writer.pointing_at(*output, types::shaped(Scalar::Int, &ty))?;
        }
        let name = match op {
            Std::fclamp => "clamp",
            Std::fmax_common => "max",
            Std::fmin_common => "min",
            _ => ["s_", "u_"].iter().find_map(|sign| spelt.strip_prefix(sign)).unwrap_or(&spelt),
        };
        Ok(self.writer.builtin(name, &args, ty))
    }

    /// A load takes an offset and a pointer, and a store the data before those. A literal may follow.
    fn vector_access(&mut self, spelt: &str, inst: Instruction, ty: CType) -> Result<Id> {
        let is_store = spelt.starts_with("vstore");
        let count = if is_store { 3 } else { 2 };
        let mut args =
            (0..count).map(|index| self.operand(inst, FIRST_ARGUMENT + index)).collect::<Result<Vec<_>>>()?;
        let data = if is_store { self.writer.ty(args[0]).clone() } else { ty.clone() };
        let (stem, rounding) = match spelt.strip_suffix("_r") {
            Some(stem) => (stem, rounding_suffix(inst.word(FIRST_ARGUMENT + count)?)?),
            None => (spelt, ""),
        };
        let element = if stem.contains("half") { Scalar::Half } else { types::scalar(&data)? };
        args[count - 1] = self.writer.pointing_at(args[count - 1], CType::Scalar(element))?;
        let width = if let CType::Vector(_, width) = data { width.to_string() } else { String::new() };
        Ok(self.writer.builtin(&format!("{}{width}{rounding}", stem.trim_end_matches('n')), &args, ty))
    }
}
