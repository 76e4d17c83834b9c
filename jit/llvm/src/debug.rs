//! Lines, scopes and variables, from metadata. Nothing here fails: what makes no sense is left out.

mod nodes;
mod types;

use crate::module::Reader;
use crate::tokens::{Token, Tokens};
use nodes::{Node, Nodes};
use rustc_hash::FxHashMap;
use wavegrind_lowlevel::{CallId, DebugTypes, DebugVariable, FileId, Id, Location, MAX_DEBUG_DEPTH, Op, ScopeId};

/// A module's metadata, and what has been made of it so far. The keys are the numbers of nodes.
#[derive(Default)]
pub struct DebugInfo<'a> {
    nodes: Nodes<'a>,
    types: DebugTypes,
    files: FxHashMap<u32, FileId>,
    /// Each with its file.
    scopes: FxHashMap<u32, Option<(ScopeId, FileId)>>,
    calls: FxHashMap<u32, Option<CallId>>,
}

impl<'a> DebugInfo<'a> {
    pub fn note(&mut self, number: u32, text: Tokens<'a>) {
        self.nodes.0.insert(number, text);
    }
}

impl<'a> Reader<'a, '_> {
    pub fn location(&mut self, number: u32, depth: u32) -> Option<Location> {
        let node = self.debug.nodes.get(number).filter(|_| depth < MAX_DEBUG_DEPTH)?;
        let (scope, file) = self.scope(node.reference("scope")?, 0)?;
        let inlined = node.reference("inlinedAt").and_then(|call| self.inlined_call(call, depth + 1));
        // A call that the compiler has made up is still a call.
        let line = node.number("line").unwrap_or(0).max(u32::from(depth > 0));
        let at = self.writer.program.files.locate(file, line, node.number("column").unwrap_or(0))?;
        Some(Location { scope: Some(scope), inlined, ..at })
    }

    fn inlined_call(&mut self, number: u32, depth: u32) -> Option<CallId> {
        if let Some(&known) = self.debug.calls.get(&number) {
            return known;
        }
        let call = self.location(number, depth).and_then(|at| self.writer.program.add_inlined_call(at));
        self.debug.calls.insert(number, call);
        call
    }

    pub fn function_record(&mut self, number: u32) -> Option<Location> {
        let (scope, file) = self.scope(number, 0)?;
        let at = self.writer.program.files.locate(file, self.debug.nodes.get(number)?.number("line")?, 0)?;
        Some(Location { scope: Some(scope), ..at })
    }

    pub fn global_variable_record(&mut self, number: u32) -> Option<DebugVariable> {
        let node = self.debug.nodes.get(self.debug.nodes.get(number)?.reference("var")?)?;
        self.variable_record(&node, None)
    }

    /// Reads the operands of a `#dbg_declare`, a call of `llvm.dbg.declare`, or their kin.
    pub fn debug_statement(&mut self, kind: &str, mut tokens: Tokens<'a>) -> Option<()> {
        self.writer.block?;
        let mut operands = tokens.parenthesised()?;
        operands.eat_word("metadata");
        let value = self.operand(&mut operands).ok()?;
        let mut next = || {
            operands.eat(',');
            operands.eat_word("metadata");
            Some((operands.name('!').ok()?, operands.parenthesised()))
        };
        let variable = self.debug.nodes.get(next()?.0.parse().ok()?)?;
        let address =
            next()?.1.filter(|_| kind == "declare").and_then(|expression| self.declared_address(value, expression));
        if let Some(Ok(place)) = next().map(|(number, _)| number.parse()) {
            self.writer.at = self.location(place, 0);
        }
        let described = self.variable_record(&variable, self.writer.at)?;
        self.writer.effect(Op::Declare(Box::new(described)), address.as_slice());
        Some(())
    }

    /// `None` unless the variable is a whole object. Clang names an address space with a constant, a swap and an `xderef`.
    fn declared_address(&self, mut address: Id, mut expression: Tokens) -> Option<Id> {
        loop {
            match expression.take() {
                Token::End => return Some(address),
                Token::Word("DW_OP_deref") => address = self.writer.last_stored(address)?,
                Token::Word("DW_OP_constu" | "DW_OP_swap" | "DW_OP_xderef") => {}
                Token::Word(word) if word.starts_with("DW_OP") => return None,
                _ => {}
            }
        }
    }

    /// `described_at` tells the column, which the record lacks, and the call that it was inlined by.
    fn variable_record(&mut self, node: &Node, described_at: Option<Location>) -> Option<DebugVariable> {
        let scope = node.reference("scope").and_then(|scope| self.scope(scope, 0));
        let file = node.reference("file").and_then(|file| self.file(file)).or(scope.map(|scope| scope.1));
        // A parameter that the compiler has made up has no line.
        let line = node.number("line").or_else(|| self.debug.nodes.get(node.reference("scope")?)?.number("line"));
        let column = described_at.filter(|at| Some(at.line) == line).map_or(0, |at| at.column);
        let location = file.zip(line).and_then(|(file, line)| self.writer.program.files.locate(file, line, column));
        let inlined = described_at.and_then(|at| at.inlined);
        let location = location.map(|at| Location { scope: scope.map(|scope| scope.0), inlined, ..at });
        let is_library = file.is_some_and(|file| self.writer.program.files.is_library(file));
        Some(DebugVariable {
            name: node.string("name")?,
            ty: node
                .reference("type")
                .filter(|_| !is_library)
                .and_then(|ty| self.debug.types.get(&self.debug.nodes, ty)),
            location,
            parameter: node.number("arg").filter(|&number| number != 0),
        })
    }

    fn file(&mut self, number: u32) -> Option<FileId> {
        if let Some(&known) = self.debug.files.get(&number) {
            return Some(known);
        }
        let node = self.debug.nodes.get(number)?;
        let path = std::path::Path::new(&node.string("directory").unwrap_or_default()).join(node.string("filename")?);
        let md5 = node.string("checksum").filter(|_| node.word("checksumkind") == Some("CSK_MD5"));
        let file = self.writer.program.files.add(&path.to_string_lossy(), md5.as_deref());
        self.debug.files.insert(number, file);
        Some(file)
    }

    /// `None` for a namespace, a class or a whole unit.
    fn scope(&mut self, number: u32, depth: u32) -> Option<(ScopeId, FileId)> {
        if let Some(&known) = self.debug.scopes.get(&number) {
            return known;
        }
        self.debug.scopes.insert(number, None);
        let node = self.debug.nodes.get(number).filter(|_| depth < MAX_DEBUG_DEPTH)?;
        let mut parent = || Some(self.scope(node.reference("scope")?, depth + 1)?.0);
        let scope = match node.kind {
            "DISubprogram" => self.writer.program.add_function_scope(&node.string("name").unwrap_or_default()),
            "DILexicalBlock" => parent().map(|parent| self.writer.program.add_block_scope(parent))?,
            "DILexicalBlockFile" => parent()?,
            _ => return None,
        };
        let found = Some((scope, self.file(node.reference("file")?)?));
        self.debug.scopes.insert(number, found);
        found
    }
}
