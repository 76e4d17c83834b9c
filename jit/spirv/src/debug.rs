//! Lines, scopes and variables, from `OpLine` and from the sets of debug instructions.
//!
//! Compilers write malformed records, so nothing here fails: what makes no sense is left out.

mod records;
mod types;

use crate::Instruction;
use crate::reader::Reader;
use records::{Dialect, Kind, Record, Records};
use rustc_hash::FxHashMap;
use spirv::Op;
use wavegrind_ir::CType;
use wavegrind_lowlevel::{
    self as low, CallId, DebugTypes, DebugVariable, FileId, Id, Location, MAX_DEBUG_DEPTH, ScopeId,
};

const IS_OPTIMISED: u64 = 1 << 13;
/// The operations of an expression that matter here. Clang names an address space with a constant, a swap and an `xderef`.
const DEREFERENCE: u64 = 0;
const NAMES_A_SPACE: [u64; 3] = [5, 6, 8];

/// A module's debug records, and what has been made of them so far. The keys are SPIR-V's ids.
#[derive(Default)]
pub struct DebugInfo<'a> {
    sets: FxHashMap<u32, Dialect>,
    strings: FxHashMap<u32, Instruction<'a>>,
    records: FxHashMap<u32, Record<'a>>,
    /// The record of each function.
    functions: FxHashMap<u32, u32>,
    global_variables: Vec<u32>,
    /// Whether some parameter's number is given as the word 1.
    has_first_parameter: bool,
    types: DebugTypes,
    files: FxHashMap<u32, FileId>,
    scopes: FxHashMap<u32, Option<ScopeId>>,
    calls: FxHashMap<u32, Option<CallId>>,
    /// The two halves of the present place.
    line: Option<Location>,
    scope: Option<(ScopeId, Option<CallId>)>,
    /// Whether the present function has a record, so that what is in no scope has no line.
    is_scoped: bool,
}

impl<'a> DebugInfo<'a> {
    /// Returns whether it is a set of debug instructions.
    pub fn note_set(&mut self, id: u32, name: &str) -> bool {
        Dialect::of_set(name).map(|dialect| self.sets.insert(id, dialect)).is_some()
    }

    pub fn note(&mut self, inst: Instruction<'a>) {
        match (inst.op(), inst.operands) {
            (Some(Op::String), &[id, ..]) => _ = self.strings.insert(id, inst),
            (_, &[_, id, ..]) if let Some(record) = self.record_in(inst) => {
                match (record.kind(), record.operands) {
                    (Some(Kind::DebugFunctionDefinition), &[described, function, ..]) => {
                        _ = self.functions.insert(function, described)
                    }
                    (Some(Kind::DebugFunction), &[_, _, _, _, _, _, _, _, _, function, ..])
                        if record.has_literals() =>
                    {
                        self.functions.insert(function, id);
                    }
                    (Some(Kind::DebugLocalVariable), &[_, _, _, _, _, _, _, 1]) => self.has_first_parameter = true,
                    (Some(Kind::DebugGlobalVariable), _) => self.global_variables.push(id),
                    _ => {}
                }
                self.records.insert(id, record);
            }
            _ => {}
        }
    }

    fn record_in(&self, inst: Instruction<'a>) -> Option<Record<'a>> {
        let (Some(Op::ExtInst | Op::ExtInstWithForwardRefsKHR), &[_, _, set, number, ref operands @ ..]) =
            (inst.op(), inst.operands)
        else {
            return None;
        };
        Some(Record { dialect: *self.sets.get(&set)?, number, operands })
    }
}

impl<'a> Reader<'a, '_> {
    fn records(&self) -> Records<'_, 'a> {
        Records { debug: &self.debug, values: &self.values, program: &self.writer.program }
    }

    /// Returns the function's place, and whether its record says that it is not optimised.
    pub fn enter_function(&mut self, function: u32) -> (Option<Location>, bool) {
        let id = self.debug.functions.get(&function).copied();
        let record = id.and_then(|id| self.records().function(id));
        self.debug.is_scoped = record.is_some();
        self.debug.line = None;
        self.debug.scope = None;
        let (Some(id), Some(record)) = (id, record) else { return (None, false) };
        let is_unoptimised = self.records().number(record, 7).is_some_and(|flags| flags & IS_OPTIMISED == 0);
        let scope = self.scope_of(id, 0);
        (self.declared_at(record).map(|at| Location { scope, ..at }), is_unoptimised)
    }

    /// Returns whether the instruction is one that changes no result.
    pub fn debug_statement(&mut self, op: Op, inst: Instruction<'a>) -> bool {
        match (op, inst.operands) {
            (Op::Line, &[file, line, column]) => self.debug.line = self.locate(file, line.into(), column.into()),
            (Op::Line | Op::NoLine, _) => self.debug.line = None,
            _ if let Some(record) = self.debug.record_in(inst) => _ = self.follow(record),
            (Op::ExtInst, &[_, _, set, ..])
                if self.sets.get(&set).is_some_and(|name| name.starts_with("NonSemantic.")) => {}
            _ => return false,
        }
        self.writer.at = match (self.debug.line, self.debug.scope) {
            (Some(at), Some((scope, inlined))) => Some(Location { scope: Some(scope), inlined, ..at }),
            (line, _) => line.filter(|_| !self.debug.is_scoped),
        };
        true
    }

    fn follow(&mut self, record: Record) -> Option<()> {
        match record.kind()? {
            Kind::DebugLine => {
                self.debug.line = None;
                let line = self.records().number(record, 1)?;
                self.debug.line = self.locate(record.id(0)?, line, self.records().number(record, 3)?);
            }
            Kind::DebugNoLine => self.debug.line = None,
            Kind::DebugScope => {
                let scope = record.id(0).and_then(|scope| self.scope_of(scope, 0));
                let inlined = record.id(1).and_then(|call| self.inlined_call(call, 0));
                self.debug.scope = scope.map(|scope| (scope, inlined));
            }
            Kind::DebugNoScope => self.debug.scope = None,
            kind @ (Kind::DebugDeclare | Kind::DebugValue) => {
                self.writer.block?;
                let address = (kind == Kind::DebugDeclare).then(|| self.declared_address(record)).flatten();
                let variable = self.records().of_kind(record.id(0)?, Kind::DebugLocalVariable)?;
                let parameter = self.parameter_number(variable);
                let described = DebugVariable {
                    parameter,
                    ..self.variable_record(variable, self.debug.scope.and_then(|scope| scope.1))?
                };
                self.writer.effect(low::Op::Declare(Box::new(described)), address.as_slice());
            }
            _ => {}
        }
        Some(())
    }

    /// DPC++ writes a literal here, where its set of records wants a constant.
    fn parameter_number(&self, variable: Record) -> Option<u32> {
        let is_literal = self.debug.has_first_parameter && !self.values.contains_key(&1);
        let number = if is_literal { variable.id(7)? } else { self.records().number(variable, 7)?.try_into().ok()? };
        (number != 0).then_some(number)
    }

    /// `None` unless the variable is a whole object.
    fn declared_address(&self, declaration: Record) -> Option<Id> {
        let records = self.records();
        let mut address = *self.values.get(&declaration.id(1)?)?;
        for &operation in records.get(declaration.id(2)?)?.operands {
            match records.number(records.get(operation)?, 0)? {
                DEREFERENCE => address = self.writer.last_stored(address)?,
                code if NAMES_A_SPACE.contains(&code) => {}
                _ => return None,
            }
        }
        matches!(self.writer.ty(address), CType::Pointer(_)).then_some(address)
    }

    pub fn describe_variables(&mut self) {
        for id in std::mem::take(&mut self.debug.global_variables) {
            if let Some(record) = self.records().get(id)
                && let Some(&variable) = record.id(7).and_then(|variable| self.variables.get(&variable))
            {
                self.writer.program.variables[variable].debug = self.variable_record(record, None);
            }
        }
    }

    /// The records of local and of global variables start alike.
    fn variable_record(&mut self, record: Record, inlined: Option<CallId>) -> Option<DebugVariable> {
        let name = self.records().string(record.id(0)?)?;
        let scope = self.scope_of(record.id(5)?, 0);
        // A parameter that the compiler has made up has no line.
        let declared = self.declared_at(record).or(self.debug.line.filter(|_| scope.is_some()));
        let location =
            declared.or_else(|| self.place_of_scope(record.id(5)?)).map(|at| Location { scope, inlined, ..at });
        let is_library = location.is_some_and(|at| self.writer.program.files.is_library(at.file));
        let mut types = std::mem::take(&mut self.debug.types);
        let ty = record.id(1).filter(|_| !is_library).and_then(|ty| types.get(&self.records(), ty));
        self.debug.types = types;
        Some(DebugVariable { name, ty, location, parameter: None })
    }

    fn place_of_scope(&mut self, scope: u32) -> Option<Location> {
        self.declared_at(self.records().function(scope)?)
    }

    /// For a record that has a source, a line and a column after its name and its type.
    fn declared_at(&mut self, record: Record) -> Option<Location> {
        let line = self.records().number(record, 3)?;
        self.locate(record.id(2)?, line, self.records().number(record, 4)?)
    }

    /// `source` is a record of a source, or a file's name.
    fn locate(&mut self, source: u32, line: u64, column: u64) -> Option<Location> {
        let file = match self.debug.files.get(&source) {
            Some(&known) => known,
            None => {
                let (path, md5) = self.records().source(source)?;
                let file = self.writer.program.files.add(&path, md5.as_deref());
                *self.debug.files.entry(source).or_insert(file)
            }
        };
        self.writer.program.files.locate(file, line.try_into().ok()?, column.try_into().ok()?)
    }

    /// `None` for a namespace or a whole unit.
    fn scope_of(&mut self, id: u32, depth: u32) -> Option<ScopeId> {
        if let Some(&known) = self.debug.scopes.get(&id) {
            return known;
        }
        self.debug.scopes.insert(id, None);
        let record = self.records().get(id).filter(|_| depth < MAX_DEBUG_DEPTH)?;
        let scope = match record.kind()? {
            Kind::DebugFunction => {
                let name = self.records().string(record.id(0)?)?;
                self.writer.program.add_function_scope(&name)
            }
            Kind::DebugLexicalBlock => {
                let parent = self.scope_of(record.id(3)?, depth + 1)?;
                self.writer.program.add_block_scope(parent)
            }
            Kind::DebugLexicalBlockDiscriminator => self.scope_of(record.id(2)?, depth + 1)?,
            Kind::DebugTypeTemplate => self.scope_of(record.id(0)?, depth + 1)?,
            _ => return None,
        };
        self.debug.scopes.insert(id, Some(scope));
        Some(scope)
    }

    fn inlined_call(&mut self, id: u32, depth: u32) -> Option<CallId> {
        if let Some(&known) = self.debug.calls.get(&id) {
            return known;
        }
        self.debug.calls.insert(id, None);
        let records = self.records();
        let record = records.of_kind(id, Kind::DebugInlinedAt).filter(|_| depth < MAX_DEBUG_DEPTH)?;
        let has_column = record.dialect == Dialect::Shader200;
        let line = records.number(record, 0)?;
        let column = if has_column { records.number(record, 1)? } else { 0 };
        let scope = record.id(1 + usize::from(has_column))?;
        let source = records.source_of_scope(scope)?;
        let inlined = record.id(2 + usize::from(has_column)).and_then(|outer| self.inlined_call(outer, depth + 1));
        // A call that the compiler has made up is still a call.
        let at = self.locate(source, line.max(1), column)?;
        let scope = self.scope_of(scope, 0);
        let call = self.writer.program.add_inlined_call(Location { scope, inlined, ..at });
        self.debug.calls.insert(id, call);
        call
    }
}
