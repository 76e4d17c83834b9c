//! Goes through a module, and keeps what its names stand for.

use crate::debug::DebugInfo;
use crate::functions::Body;
use crate::tokens::{Token, Tokens, statements, unescape_text};
use crate::types::NamedType;
use anyhow::{Context, Result, ensure};
use rustc_hash::{FxHashMap, FxHashSet};
use wavegrind_ir::{CType, Space, Target};
use wavegrind_lowlevel::{
    Constant, Function, FunctionId, Home, Linkage, MAX_MODULE_BYTES, Op, Variable, VariableId, Writer, types,
};
use wavegrind_source::demangle_with_parameters;

/// The state of reading one module. Each of the crate's modules adds the methods for one part of the language.
pub struct Reader<'a, 'w> {
    pub writer: &'a mut Writer<'w>,
    pub named_types: FxHashMap<&'a str, NamedType<'a>>,
    /// The text of each group of attributes.
    pub attributes: FxHashMap<&'a str, Tokens<'a>>,
    pub debug: DebugInfo<'a>,
    pub functions: FxHashMap<&'a str, FunctionId>,
    /// The functions that have a body.
    pub defined: FxHashSet<&'a str>,
    /// What `clock` counts in, once a function has called it.
    pub clock: Option<VariableId>,
    /// Each variable, or why it cannot be used.
    pub variables: FxHashMap<&'a str, Result<VariableId, String>>,
    /// How many types or constants are being read within each other.
    pub depth: u32,
    pub body: Body<'a>,
}

/// Whether the bytes start as clang's text does.
pub fn is_module(bytes: &[u8]) -> bool {
    bytes.starts_with(b"; ModuleID = ")
}

/// Adds a module's functions, variables and kernels to a program.
pub fn read(bytes: &[u8], target: Target, writer: &mut Writer) -> Result<()> {
    ensure!(bytes.len() <= MAX_MODULE_BYTES, "the module is longer than the limit of {MAX_MODULE_BYTES} bytes");
    ensure!(target.address_bits == 64, "the module has 64-bit addresses, and the device has not");
    let text = String::from_utf8_lossy(bytes);
    let triple = text.lines().find_map(|line| line.strip_prefix("target triple = ")).unwrap_or("no target");
    ensure!(triple.starts_with("\"amdgcn-"), "the module is for {triple}, and only amdgcn is supported");
    let first_kernel = writer.program.kernels.len();
    let mut reader = Reader {
        writer,
        named_types: FxHashMap::default(),
        attributes: FxHashMap::default(),
        debug: DebugInfo::default(),
        functions: FxHashMap::default(),
        defined: FxHashSet::default(),
        clock: None,
        variables: FxHashMap::default(),
        depth: 0,
        body: Body::default(),
    };
    let globals = Vec::from_iter(statements(&text).filter_map(|(_, statement)| reader.survey(Tokens(statement))));
    let initialisers = Vec::from_iter(globals.into_iter().filter_map(|(name, tokens)| reader.global(name, tokens)));
    initialisers.into_iter().for_each(|(variable, tokens)| reader.initialise(variable, tokens));
    let mut statements = statements(&text);
    while let Some((line, statement)) = statements.next() {
        if statement.starts_with("define ") {
            reader
                .function(Tokens(statement), &mut statements)
                .with_context(|| format!("in line {line} of the LLVM IR"))?;
        }
    }
    reader.tell_kernels_apart(first_kernel);
    Ok(())
}

/// That of a word before a function or a variable.
pub fn linkage(word: &str) -> Option<Linkage> {
    match word {
        "private" | "internal" => Some(Linkage::Internal),
        "linkonce" | "linkonce_odr" | "weak" | "weak_odr" | "common" | "extern_weak" | "available_externally" => {
            Some(Linkage::Weak)
        }
        _ => None,
    }
}

/// The first `@name` in a statement.
pub fn symbol_in(mut tokens: Tokens<'_>) -> Option<&str> {
    loop {
        match tokens.take() {
            Token::Name('@', name) => return Some(name),
            Token::End => return None,
            _ => {}
        }
    }
}

impl<'a> Reader<'a, '_> {
    /// Notes what a statement may refer to before it comes. Returns a global's name and the rest of its statement.
    fn survey(&mut self, statement: Tokens<'a>) -> Option<(&'a str, Tokens<'a>)> {
        let mut tokens = statement;
        match tokens.take() {
            Token::Name('%', name) if tokens.eat('=') && tokens.eat_word("type") => {
                self.named_types.insert(name, NamedType::Unread(tokens));
            }
            Token::Name('!', number) if tokens.eat('=') => self.debug.note(number.parse().ok()?, tokens),
            Token::Name('@', name) if tokens.eat('=') && !name.starts_with("llvm.") => return Some((name, tokens)),
            Token::Word("attributes") => _ = self.attributes.insert(tokens.name('#').ok()?, tokens),
            Token::Word(word @ ("define" | "declare")) => {
                let name = symbol_in(statement)?;
                self.defined.extend((word == "define").then_some(name));
                let declared = Function::declaration(unescape_text(name), Linkage::External, CType::Void);
                self.functions.insert(name, self.writer.program.functions.push(declared));
            }
            _ => {}
        }
        None
    }

    /// Returns a variable that has an initialiser, which may name later ones.
    fn global(&mut self, name: &'a str, mut tokens: Tokens<'a>) -> Option<(VariableId, Tokens<'a>)> {
        let mut words = Vec::new();
        let mut space = Ok(Space::Global);
        while let Token::Word(word) = tokens.take() {
            words.push(word);
            match (word, tokens.peek()) {
                ("global" | "constant", _) => break,
                ("alias", _) => {
                    let function = *self.functions.get(symbol_in(tokens)?)?;
                    self.functions.insert(name, function);
                    return None;
                }
                ("addrspace", _) => space = crate::types::space(&mut tokens),
                _ => _ = tokens.parenthesised(),
            }
        }
        let variable = space.and_then(|space| self.variable(name, &words, space, &mut tokens));
        let variable = variable.map(|variable| self.writer.program.variables.push(variable));
        self.variables.insert(name, variable.as_ref().copied().map_err(|error| format!("{error:#}")));
        let has_initialiser = !words.iter().any(|word| matches!(*word, "external" | "extern_weak"));
        variable.ok().filter(|_| has_initialiser).map(|variable| (variable, tokens))
    }

    fn variable(&mut self, name: &str, words: &[&str], space: Space, tokens: &mut Tokens<'a>) -> Result<Variable> {
        let has = |word| words.contains(&word);
        let debug = tokens.debug_node().and_then(|node| self.global_variable_record(node));
        // The headers make `threadIdx.x` and its kin of variables, which the host has no use for.
        let declared_at = debug.as_ref().and_then(|debug| debug.location);
        let is_of_library =
            has("constant") && declared_at.is_some_and(|at| self.writer.program.files.is_library(at.file));
        Ok(Variable {
            symbol: unescape_text(name),
            linkage: words.iter().find_map(|word| linkage(word)).unwrap_or(Linkage::External),
            ty: self.ty(tokens)?,
            space,
            align: tokens.alignment(),
            is_constant: has("constant"),
            home: match space {
                Space::Local if has("external") => Home::DynamicLocal,
                _ if has("external") => Home::Elsewhere,
                Space::Global | Space::Constant if has("externally_initialized") && !is_of_library => Home::Host,
                _ => Home::Program,
            },
            initial: None,
            debug,
        })
    }

    fn initialise(&mut self, variable: VariableId, mut tokens: Tokens<'a>) {
        let ty = self.writer.program.variables[variable].ty.clone();
        let refusal =
            |error: anyhow::Error| Constant::Expression(Op::Refusal(format!("{error:#}")), Default::default());
        let initial = self.value(&mut tokens, &ty).unwrap_or_else(|error| self.writer.constant(ty, refusal(error)));
        self.writer.program.variables[variable].initial = Some(initial);
    }

    /// Overloads get their parameters in their names.
    fn tell_kernels_apart(&mut self, first: usize) {
        let kernels = &mut self.writer.program.kernels[first..];
        let longer_names: [fn(&str) -> String; 2] = [|symbol| demangle_with_parameters(symbol).into(), str::to_owned];
        for longer in longer_names {
            let mut counts = FxHashMap::<String, usize>::default();
            kernels.iter().for_each(|kernel| *counts.entry(kernel.name.clone()).or_default() += 1);
            kernels
                .iter_mut()
                .filter(|kernel| counts[&kernel.name] > 1)
                .for_each(|kernel| kernel.name = longer(&kernel.symbol));
        }
    }

    /// Reads something that may hold more of its kind.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        ensure!(self.depth < types::MAX_DEPTH, "a type or a constant is nested more than {} deep", types::MAX_DEPTH);
        self.depth += 1;
        let outcome = read(self);
        self.depth -= 1;
        outcome
    }
}
