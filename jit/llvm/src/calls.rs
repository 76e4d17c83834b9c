//! Calls: of the module's functions, and of those that the compiler or ROCm's libraries would supply.

use crate::module::Reader;
use crate::tokens::{Token, Tokens, unescape_text};
use anyhow::{Context, Result, bail, ensure};
use wavegrind_ir::CType;
use wavegrind_lowlevel::{Constant, Id, Op};

pub struct Call {
    pub args: Vec<Id>,
    /// What each argument's pointer promises.
    pub alignments: Vec<Option<u64>>,
    pub ty: CType,
}

impl Call {
    /// Its first arguments.
    pub fn first<const N: usize>(&self) -> Result<[Id; N]> {
        self.args.first_chunk().copied().context("a call has too few arguments")
    }
}

impl<'a> Reader<'a, '_> {
    /// Reads from the result's type on.
    pub fn call(&mut self, tokens: &mut Tokens<'a>) -> Result<Id> {
        let ty = self.ty(tokens)?;
        // A function with variable arguments has its whole type here.
        tokens.parenthesised();
        let name = match tokens.take() {
            Token::Name('@', name) => name,
            Token::Word("asm") => return self.assembly(*tokens, &ty),
            _ => bail!("a call through a pointer, as of a virtual function, is not supported"),
        };
        if let Some(kind) = name.strip_prefix("llvm.dbg.") {
            self.debug_statement(kind, *tokens);
            return Ok(self.nothing());
        }
        let mut call = Call { args: Vec::new(), alignments: Vec::new(), ty };
        tokens.expect('(')?;
        while !tokens.eat(')') {
            if tokens.eat_word("metadata") {
                ensure!(name.starts_with("llvm.experimental.noalias"), "`{name}` is not supported");
                return Ok(self.nothing());
            }
            let ty = self.ty(tokens)?;
            call.alignments.push(self.attributes(tokens)?.align);
            call.args.push(self.value(tokens, &ty)?);
            tokens.eat(',');
        }
        let supplied = match name.strip_prefix("llvm.") {
            Some(intrinsic) => {
                Some(self.intrinsic(intrinsic, &call)?.with_context(|| format!("`{name}` is not supported"))?)
            }
            None => self.device_library(name, &call)?,
        };
        if let Some(value) = supplied {
            return Ok(value);
        }
        let function = *self.functions.get(name).with_context(|| format!("`{name}` is no function"))?;
        Ok(self.writer.emit(Op::Call(function), &call.args, call.ty))
    }

    /// The result of a call that does nothing.
    pub fn nothing(&mut self) -> Id {
        self.writer.constant(CType::Void, Constant::Zero)
    }

    /// An empty statement only holds the optimiser back.
    fn assembly(&mut self, mut tokens: Tokens, ty: &CType) -> Result<Id> {
        while let Token::Word(_) = tokens.peek() {
            tokens.take();
        }
        let Token::String(text) = tokens.take() else { bail!("an assembly statement has no text") };
        let text = unescape_text(text);
        ensure!(
            text.trim().is_empty() && *ty == CType::Void,
            "assembly is not supported: `{}`",
            text.trim().escape_debug()
        );
        Ok(self.nothing())
    }
}
