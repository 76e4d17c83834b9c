//! Functions: their parameters, blocks and control flow.

use crate::module::{Reader, linkage, symbol_in};
use crate::tokens::{Token, Tokens, unescape_text};
use crate::types::words_before_type;
use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;
use wavegrind_ir::CType;
use wavegrind_lowlevel::{FunctionId, Id, Kernel, Label, Linkage, Op, Param, Terminator};
use wavegrind_source::demangle;

/// What is known of the function that is being read.
#[derive(Default)]
pub struct Body<'a> {
    values: FxHashMap<&'a str, Id>,
    labels: FxHashMap<String, Label>,
    /// Whether it is `__shfl` or one of its kin.
    pub is_shuffle: bool,
}

impl<'a> Reader<'a, '_> {
    /// Reads up to the function's end.
    pub fn function(&mut self, header: Tokens<'a>, rest: &mut impl Iterator<Item = (usize, &'a str)>) -> Result<()> {
        let function =
            *symbol_in(header).and_then(|name| self.functions.get(name)).context("a function has no name")?;
        let is_shuffle = self.writer.program.functions[function].symbol.contains("__shfl");
        self.body = Body { is_shuffle, ..Body::default() };
        let mut outcome = self.header(function, header);
        loop {
            match rest.next().context("the function has no end")?.1 {
                "}" => break,
                statement if outcome.is_ok() => outcome = self.statement(Tokens(statement)),
                _ => {}
            }
        }
        match outcome {
            Ok(()) => {
                self.guard_masks();
                self.writer.end_function(function);
            }
            Err(error) => self.writer.abandon_function(function, &error),
        }
        Ok(())
    }

    fn header(&mut self, id: FunctionId, mut tokens: Tokens<'a>) -> Result<()> {
        let location = tokens.debug_node().and_then(|node| self.function_record(node));
        self.writer.at = location;
        let words = words_before_type(&mut tokens);
        let attributes = self.attributes_of_function(tokens);
        let function = &mut self.writer.program.functions[id];
        function.location = location;
        function.linkage = words.iter().find_map(|word| linkage(word)).unwrap_or(Linkage::External);
        function.is_unoptimised = attributes.after(Token::Word("optnone")).is_some();
        if words.contains(&"amdgpu_kernel") {
            let kernel = kernel(&function.symbol, id, attributes);
            self.writer.program.kernels.push(kernel);
        }

        self.writer.program.functions[id].result = self.ty(&mut tokens)?;
        tokens.name('@')?;
        tokens.expect('(')?;
        let mut unnamed = 0;
        while !tokens.eat(')') {
            ensure!(!tokens.eat_word("..."), "a function with variable arguments is not supported");
            let ty = self.ty(&mut tokens)?;
            let attributes = self.attributes(&mut tokens)?;
            let name = tokens.name('%')?;
            let is_number = name.parse::<u32>().is_ok();
            unnamed += u32::from(is_number);
            let param = Param {
                id: self.local(name, &ty),
                name: if is_number { String::new() } else { unescape_text(name.trim_end_matches(".coerce")) },
                passing: attributes.passing,
                is_restrict: attributes.is_restrict,
                is_const: false,
            };
            self.writer.program.functions[id].params.push(param);
            tokens.eat(',');
        }
        // A first block with no label takes the next number.
        self.writer.block = Some(self.label(&unnamed.to_string()));
        Ok(())
    }

    fn attributes_of_function(&self, mut header: Tokens<'a>) -> Tokens<'a> {
        loop {
            match header.take() {
                Token::Name('#', number) if let Some(&group) = self.attributes.get(number) => return group,
                Token::End => return Tokens(""),
                _ => {}
            }
        }
    }

    /// A value that need not have been defined yet.
    pub fn local(&mut self, name: &'a str, ty: &CType) -> Id {
        *self.body.values.entry(name).or_insert_with(|| self.writer.value(ty.clone()))
    }

    fn label(&mut self, name: &str) -> Label {
        *self.body.labels.entry(name.into()).or_insert_with(|| self.writer.new_block())
    }

    fn target(&mut self, tokens: &mut Tokens<'a>) -> Result<Label> {
        tokens.eat(',');
        tokens.eat_word("label");
        Ok(self.label(tokens.name('%')?))
    }

    fn statement(&mut self, mut tokens: Tokens<'a>) -> Result<()> {
        self.writer.at = tokens.debug_node().and_then(|node| self.location(node, 0));
        let result = match tokens.take() {
            Token::End => return Ok(()),
            Token::Word(name) | Token::String(name) if tokens.eat(':') => return self.start_block(name),
            Token::Name('#', kind) => {
                self.debug_statement(kind.trim_start_matches("dbg_"), tokens);
                return Ok(());
            }
            _ if self.writer.block.is_none() => bail!("an instruction lies outside any block"),
            Token::Name('%', name) => tokens.expect('=').map(|()| name)?,
            Token::Word(word) => {
                return match self.terminator(word, &mut tokens)? {
                    Some(terminator) => self.writer.terminate(terminator),
                    None => self.instruction(word, &mut tokens).map(drop),
                };
            }
            _ => bail!("an instruction is expected {}", tokens.place()),
        };
        let value = match tokens.word()? {
            "phi" => self.phi(&mut tokens)?,
            word => self.instruction(word, &mut tokens)?,
        };
        match *self.body.values.entry(result).or_insert(value) {
            mentioned if mentioned != value => self.writer.define(mentioned, value),
            _ => Ok(()),
        }
    }

    fn start_block(&mut self, name: &str) -> Result<()> {
        match self.writer.block {
            // The first block has a label after all.
            Some(first) if self.writer.blocks.len() == 1 && self.writer.last().is_none() => {
                self.body.labels = [(name.into(), first)].into_iter().collect()
            }
            Some(_) => bail!("a block has no end"),
            None => self.writer.block = Some(self.label(name)),
        }
        Ok(())
    }

    fn phi(&mut self, tokens: &mut Tokens<'a>) -> Result<Id> {
        words_before_type(tokens);
        let ty = self.ty(tokens)?;
        let mut values = Vec::new();
        let mut predecessors = Vec::new();
        while tokens.eat('[') {
            values.push(self.value(tokens, &ty)?);
            predecessors.push(self.target(tokens)?);
            tokens.expect(']')?;
            tokens.eat(',');
        }
        Ok(self.writer.emit(Op::Phi(predecessors), &values, ty))
    }

    fn terminator(&mut self, word: &str, tokens: &mut Tokens<'a>) -> Result<Option<Terminator>> {
        Ok(Some(match word {
            "ret" if tokens.eat_word("void") => Terminator::Return(None),
            "ret" => Terminator::Return(Some(self.operand(tokens)?)),
            "br" if tokens.peek() == Token::Word("label") => Terminator::Jump(self.target(tokens)?),
            "br" => Terminator::Branch(self.operand(tokens)?, [self.target(tokens)?, self.target(tokens)?]),
            "switch" => {
                let value = self.operand(tokens)?;
                let default = self.target(tokens)?;
                tokens.expect('[')?;
                let mut cases = Vec::new();
                while !tokens.eat(']') {
                    let case = self.operand(tokens)?;
                    cases.push((
                        self.writer.program.known_bits(case).context("a case is no constant")?,
                        self.target(tokens)?,
                    ));
                }
                Terminator::Switch { value, cases, default }
            }
            "unreachable" => Terminator::Unreachable,
            _ => return Ok(None),
        }))
    }
}

fn kernel(symbol: &str, function: FunctionId, attributes: Tokens) -> Kernel {
    let sizes =
        attributes.0.split_once("\"amdgpu-flat-work-group-size\"=\"").and_then(|(_, rest)| rest.split_once('"'));
    Kernel {
        name: demangle(symbol).into(),
        symbol: symbol.into(),
        function,
        required_group_size: None,
        max_group_size: sizes.and_then(|(sizes, _)| sizes.split_once(',')?.1.parse().ok()),
        attributes: Vec::new(),
        uniform_groups: true,
        // As in OpenCL 1.2, programs order their accesses with relaxed atomics, fences and `volatile`.
        has_memory_model: false,
        vocabulary: &crate::vocabulary::HIP,
    }
}
