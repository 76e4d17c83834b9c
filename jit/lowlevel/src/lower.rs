//! Turns the kernels, and what they reach, into our IR.

mod arithmetic;
mod blocks;
mod bytes;
mod calls;
mod composite;
mod function;
mod initial_bytes;
mod kernel;
mod link;
mod memory;
mod narrowing;
mod pointers;
mod statements;

use crate::{FunctionId, Program, VariableId, types};
use anyhow::{Result, ensure};
use link::Links;
use rustc_hash::FxHashMap;
use wavegrind_builtins::{Language, Processor};
use wavegrind_ir::{self as ir, FloatOptions, FuncId, Global, GlobalId, Module, Relocation, Space, Span, Target};
use wavegrind_source::{Diagnostics, demangle};

pub struct Settings {
    pub target: Target,
    pub processor: Option<Processor>,
    pub guards_suspects: bool,
    pub float_options: FloatOptions,
    /// Of one variable that has first contents.
    pub max_initial_bytes: u64,
}

struct Lowering<'a> {
    program: &'a Program<'a>,
    settings: &'a Settings,
    language: Language,
    links: Links,
    module: Module,
    callees: FxHashMap<FunctionId, FuncId>,
    globals: FxHashMap<VariableId, GlobalId>,
    /// Each with the last place in the user's code on a way to it.
    waiting_functions: Vec<(FunctionId, FuncId, Span)>,
    /// That of the function which is being lowered.
    users_call: Span,
    waiting_globals: Vec<(VariableId, GlobalId)>,
}

/// An error, with the place in the source that it comes from.
struct Fault(Span, anyhow::Error);

/// Returns the build log, and the module unless that has an error.
pub fn lower(program: &Program, settings: &Settings) -> (String, Option<Module>) {
    let mut diagnostics = Diagnostics::default();
    let mut lowering = Lowering {
        program,
        settings,
        language: Language {
            version: 300,
            target: settings.target,
            generic_address_space: true,
            processor: settings.processor,
            ..Language::default()
        },
        links: Links::new(program, &mut diagnostics),
        module: Module { target: settings.target, guards_suspects: settings.guards_suspects, ..Module::default() },
        callees: FxHashMap::default(),
        globals: FxHashMap::default(),
        waiting_functions: Vec::new(),
        users_call: Span::default(),
        waiting_globals: Vec::new(),
    };
    for Fault(span, error) in lowering.run() {
        diagnostics.error(span, format!("{error:#}"));
    }
    let module = Module { sources: program.files.source_map(), ..lowering.module };
    if !diagnostics.has_errors() {
        match ir::verify(&module) {
            Ok(()) => ir::check_calls(&module, "is not supported", &mut diagnostics),
            Err(fault) => diagnostics.error(Span::default(), format!("the module is malformed: {fault}")),
        }
    }
    (diagnostics.render(&module.sources), (!diagnostics.has_errors()).then_some(module))
}

impl Lowering<'_> {
    fn run(&mut self) -> Vec<Fault> {
        let program = self.program;
        let mut faults = Vec::from_iter(program.kernels.iter().filter_map(|kernel| self.add_kernel(kernel).err()));
        while let Some((source, id, users_call)) = self.waiting_functions.pop() {
            self.users_call = users_call;
            match function::lower(self, source) {
                Ok(function) => self.module.functions[id] = function,
                Err(Fault(span, error)) => faults.push(Fault(self.users_place(span), error)),
            }
        }
        while let Some((source, id)) = self.waiting_globals.pop() {
            if let Err(error) = self.fill(source, id) {
                faults.push(self.fault_in(source, error));
            }
        }
        for (id, variable) in program.variables.iter().filter(|&(id, _)| self.links.is_kept_by_host(program, id)) {
            match self.host_variable(id) {
                Ok(global) => self.module.host_variables.push((variable.symbol.clone(), global)),
                Err(error) => faults.push(self.fault_in(id, error)),
            }
        }
        faults
    }

    fn fault_in(&self, variable: VariableId, error: anyhow::Error) -> Fault {
        let declared = self.declaration(variable);
        Fault(declared.span, error.context(format!("in the variable `{}`", declared.name)))
    }

    /// What a library cannot do is shown where the user has called it.
    fn users_place(&self, span: Span) -> Span {
        let files = &self.program.files;
        if !files.is_users(span) && files.is_users(self.users_call) { self.users_call } else { span }
    }

    /// The function that a definition becomes.
    fn callee(&mut self, source: FunctionId, call: Span) -> FuncId {
        let users_call = self.users_place(call);
        *self.callees.entry(source).or_insert_with(|| {
            let id = self.module.functions.push(ir::Function::new(String::new(), Span::default(), &[], &[]));
            self.waiting_functions.push((source, id, users_call));
            id
        })
    }

    /// The global that a definition becomes.
    fn global(&mut self, source: VariableId) -> Result<GlobalId> {
        if let Some(&known) = self.globals.get(&source) {
            return Ok(known);
        }
        let id = self.module.globals.push(self.empty_global(source)?);
        self.globals.insert(source, id);
        self.waiting_globals.push((source, id));
        Ok(id)
    }

    fn empty_global(&self, source: VariableId) -> Result<Global> {
        let variable = &self.program.variables[source];
        ensure!(!matches!(variable.space, Space::Private | Space::Generic), "a variable lies in the wrong memory");
        Ok(Global {
            variable: self.declaration(source),
            space: variable.space,
            size: types::size(&variable.ty)?,
            align: memory::alignment(variable.align, &variable.ty)?,
            initial: Vec::new(),
            relocations: Vec::new(),
            overflow: None,
        })
    }

    fn declaration(&self, source: VariableId) -> ir::Variable {
        let variable = &self.program.variables[source];
        if let Some(debug) = &variable.debug {
            return statements::declaration(self.program, debug, &variable.ty);
        }
        // Clang starts a literal's symbol with a dot, and that of a static variable with its function's name.
        let name = demangle(&variable.symbol);
        let name = if name.starts_with(['.', '_']) { "" } else { name.rsplit(['.', ':']).next().unwrap_or_default() };
        ir::Variable { name: name.into(), ty: variable.ty.clone(), span: Span::default() }
    }

    fn fill(&mut self, source: VariableId, id: GlobalId) -> Result<()> {
        let contents = self.initial_bytes(source)?;
        for (at, target, addend) in contents.pointers {
            let target = self.links.variable(self.program, target)?;
            ensure!(!link::is_implicit(self.program, target), "its initialiser points at a variable that moves");
            ensure!(self.program.variables[target].space != Space::Local, "its initialiser points into local memory");
            let target = self.global(target)?;
            self.module.globals[id].relocations.push(Relocation { at, target, addend });
        }
        self.module.globals[id].initial = contents.bytes;
        Ok(())
    }

    fn host_variable(&self, source: VariableId) -> Result<Global> {
        let contents = self.initial_bytes(source)?;
        ensure!(contents.pointers.is_empty(), "an initialiser that points at another variable is not supported");
        Ok(Global { initial: contents.bytes, ..self.empty_global(source)? })
    }

    fn initial_bytes(&self, source: VariableId) -> Result<initial_bytes::InitialBytes> {
        initial_bytes::of(self.program, source, self.settings.max_initial_bytes)
    }
}
