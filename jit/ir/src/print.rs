//! The IR as text.

use crate::*;
use std::fmt;

impl Function {
    fn operand(&self, value: Value) -> String {
        let ty = self.ty(value);
        match self.values[value].constant {
            None => value.to_string(),
            Some(Constant::Bits(bits)) => match ty {
                Type::F32 => format!("{:?}f", f32::from_bits(bits as u32)),
                Type::F64 => format!("{:?}", f64::from_bits(bits)),
                Type::Bool => (bits != 0).to_string(),
                _ => ty.sign_extend(bits).to_string(),
            },
            Some(Constant::Undefined(slot)) => format!("undefined({slot})"),
            Some(Constant::SlotAddress(slot)) => format!("&{slot}"),
            Some(Constant::GlobalAddress(global)) => format!("&{global}"),
        }
    }

    fn operands(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.operand(value)).collect::<Vec<_>>().join(", ")
    }

    fn definitions(&self, values: &[Value]) -> String {
        values.iter().map(|&value| format!("{value}: {:?}", self.ty(value))).collect::<Vec<_>>().join(", ")
    }

    fn edge(&self, edge: &Edge) -> String {
        format!("{}({})", edge.to, self.operands(&edge.args))
    }

    /// One instruction as text.
    pub(crate) fn display_inst(&self, inst: &Inst) -> String {
        let op = match &inst.op {
            Op::Unary(op) => format!("{op:?}"),
            Op::Binary(op) => format!("{op:?}"),
            Op::Compare(op) => format!("{op:?}"),
            Op::Convert(op) => format!("{op:?}"),
            Op::Load(access) => format!("Load.{}", access.space.name()),
            Op::Store(access) => format!("Store.{}", access.space.name()),
            other => format!("{other:?}"),
        };
        let equals = if inst.results.is_empty() { "" } else { " = " };
        format!("{}{equals}{op} {}", self.definitions(&inst.results), self.operands(&inst.args))
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "function {} -> {:?}", self.name, self.results)?;
        for (slot, data) in &self.slots {
            writeln!(f, "  {slot} = {} {}", data.variable.ty, data.variable.name)?;
        }
        for block in Cfg::new(self).order {
            let data = &self.blocks[block];
            writeln!(f, "{block}({}):", self.definitions(&data.params))?;
            for inst in &data.insts {
                writeln!(f, "  {}", self.display_inst(inst).trim_end())?;
            }
            match &data.terminator {
                Terminator::Jump(edge) => writeln!(f, "  jump {}", self.edge(edge))?,
                Terminator::Branch(condition, [then, otherwise]) => {
                    writeln!(f, "  branch {}, {}, {}", self.operand(*condition), self.edge(then), self.edge(otherwise))?
                }
                Terminator::Return(values) => writeln!(f, "  return({})", self.operands(values))?,
            }
        }
        Ok(())
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (id, global) in &self.globals {
            writeln!(f, "{id} = {} {} {}", global.space.name(), global.variable.ty, global.variable.name)?;
        }
        self.functions.iter().try_for_each(|(id, function)| write!(f, "\n{id} = {function}"))
    }
}
