//! Variables in functions, addresses, loads and stores.

use crate::module::Reader;
use crate::odd_widths::odd_width;
use crate::tokens::Tokens;
use anyhow::{Context, Result};
use wavegrind_ir::{CType, Space};
use wavegrind_lowlevel::{Constant, Id, MemoryAccess, Op, types};

/// `rest` is what follows the pointer.
fn access(flags: &[&str], rest: Tokens) -> MemoryAccess {
    MemoryAccess { align: rest.alignment(), is_volatile: flags.contains(&"volatile") }
}

impl<'a> Reader<'a, '_> {
    pub fn allocate(&mut self, tokens: &mut Tokens<'a>) -> Result<Id> {
        let mut ty = self.ty(tokens)?;
        if tokens.has_more_operands() {
            let count = self.operand(tokens)?;
            let count = self.writer.program.known_bits(count);
            ty = types::array(ty, count.context("an array of variable length is not supported")?)?;
        }
        let pointer = types::pointer(CType::Void, Space::Private);
        Ok(self.writer.emit(Op::Allocate { ty, align: tokens.alignment() }, &[], pointer))
    }

    pub fn element_pointer(&mut self, tokens: &mut Tokens<'a>) -> Result<Id> {
        let stepped = self.ty(tokens)?;
        let mut args = vec![self.next_operand(tokens)?];
        while tokens.has_more_operands() {
            tokens.eat_word("inrange");
            args.push(self.operand(tokens)?);
        }
        Ok(self.writer.emit(Op::Offset(stepped), &args, self.writer.ty(args[0]).clone()))
    }

    pub fn load(&mut self, flags: &[&str], tokens: &mut Tokens<'a>) -> Result<Id> {
        let odd = odd_width(*tokens);
        let ty = self.ty(tokens)?;
        let pointer = self.next_operand(tokens)?;
        if flags.contains(&"atomic") {
            return self.atomic_access(pointer, None, ty, tokens);
        }
        let access = access(flags, *tokens);
        if let Some(bits) = odd {
            return self.load_odd(pointer, bits, access);
        }
        let managed = self.managed_address(pointer, &ty);
        Ok(managed.unwrap_or_else(|| self.writer.emit(Op::Load(access), &[pointer], ty)))
    }

    pub fn store(&mut self, flags: &[&str], tokens: &mut Tokens<'a>) -> Result<Id> {
        let odd = odd_width(*tokens);
        let value = self.operand(tokens)?;
        let pointer = self.next_operand(tokens)?;
        if flags.contains(&"atomic") {
            return self.atomic_access(pointer, Some(value), CType::Void, tokens);
        }
        let access = access(flags, *tokens);
        match odd {
            Some(bits) => self.store_odd(pointer, value, bits, access),
            None => Ok(self.writer.effect(Op::Store(access), &[pointer, value])),
        }
    }

    /// Clang reaches a managed variable through a pointer that the runtime sets. Its own address tells the checks more.
    fn managed_address(&mut self, pointer: Id, ty: &CType) -> Option<Id> {
        let program = &self.writer.program;
        let mut constant = program.values[pointer].constant.as_ref()?;
        if let Constant::Expression(Op::Reinterpret, args) = constant {
            constant = program.values[*args.first()?].constant.as_ref()?;
        }
        let &Constant::Address(variable) = constant else { return None };
        let name = format!("{}.managed", program.variables[variable].symbol);
        let &managed = self.variables.get(name.as_str())?.as_ref().ok()?;
        Some(self.writer.constant(ty.clone(), Constant::Address(managed)))
    }
}
