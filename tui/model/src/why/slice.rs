//! Walks back through one statement of a journal, from some of its values to the operands that they are made from.

use super::facts::scalar_for;
use super::journal::{Goal, Journal};
use super::plan::is_query;
use super::{Flaw, Lead, Operand, Role};
use anyhow::Result;
use rustc_hash::FxHashSet;
use std::ops::Range;
use wavegrind_ir::{FuncId, Inst, Op, Service, Space, Span, Terminator, Type, Value};

/// A value as an instruction takes it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Use {
    function: FuncId,
    value: Value,
    /// It was last given its value before this entry.
    before: u64,
    role: Role,
    /// Whether a NaN here reaches the statement's result. Not all do, as `fmin` shows.
    passes_nan: bool,
    /// The call of a built-in whose instruction takes it, by its first value.
    builtin: Option<usize>,
}

/// An instruction that takes other work-items' values.
pub struct Crossing {
    pub entry: u64,
    pub role: Role,
}

pub struct Slice<'a> {
    journal: &'a Journal,
    /// The entry at which the statement begins.
    floor: u64,
    pending: Vec<Use>,
    seen: FxHashSet<Use>,
    /// Each with where the source has it.
    operands: Vec<(Span, Operand)>,
    pub crossings: Vec<Crossing>,
    /// The first entry with a NaN that reaches the result.
    pub first_nan: Option<u64>,
}

impl<'a> Slice<'a> {
    pub fn new(journal: &'a Journal, floor: u64) -> Self {
        Self {
            journal,
            floor,
            pending: Vec::new(),
            seen: FxHashSet::default(),
            operands: Vec::new(),
            crossings: Vec::new(),
            first_nan: None,
        }
    }

    /// Adds all that some values of an entry's function are made from.
    pub fn add_values(&mut self, number: u64, values: &[Value], role: Role) -> Result<()> {
        let function = self.journal.site(number).function;
        let passes_nan = role == Role::Value;
        self.pending.extend(values.iter().map(|&value| Use {
            function,
            value,
            before: number,
            role,
            passes_nan,
            builtin: None,
        }));
        while let Some(next) = self.pending.pop() {
            if self.seen.insert(next) {
                self.visit(next)?;
            }
        }
        Ok(())
    }

    pub fn add(&mut self, span: Span, operand: Operand) {
        self.operands.push((self.journal.plan.module.sources.outermost(span), operand));
    }

    /// By their roles, and then as the source has them. Each comes once.
    pub fn into_operands(mut self) -> Vec<Operand> {
        self.operands.sort_by_key(|(span, operand)| (operand.role, span.start, operand.witness));
        let mut known = FxHashSet::default();
        let operands = self.operands.into_iter().map(|(_, operand)| operand);
        operands.filter(|operand| known.insert((operand.fact.name.clone(), operand.fact.value.clone()))).collect()
    }

    fn push(&mut self, values: &[Value], like: Use) {
        self.pending.extend(values.iter().map(|&value| Use { value, ..like }));
    }

    fn visit(&mut self, at: Use) -> Result<()> {
        let journal = self.journal;
        let plan = &journal.plan;
        let function = &plan.module.functions[at.function];
        if function.values[at.value].constant.is_some() {
            return Ok(());
        }
        let Some(inst) = plan.shapes[at.function].definitions.inst(function, at.value) else {
            return self.visit_parameter(at);
        };
        let builtin = function.builtin_of(inst).map(|call| call.values.start);
        let Some(probe) = plan.probe_of(at.function, at.value) else {
            self.push(&inst.args, Use { builtin, ..at });
            return Ok(());
        };
        let number = journal.latest(at.before, |earlier| journal.entry(earlier).site == probe)?;
        let position = journal.position_of(number, at.value);
        let ty = function.ty(at.value);
        let mut at = at;
        // What a built-in does on the way to its result is its own affair.
        if ty.is_float() && (builtin.is_none() || builtin != at.builtin) {
            at.passes_nan &= scalar_for(ty).to_f64(journal.entry(number).words[position].bits).is_nan();
            if at.passes_nan {
                self.first_nan = Some(self.first_nan.map_or(number, |first| first.min(number)));
            }
        }
        self.visit_entry(inst, position, Use { before: number, builtin, ..at });
        Ok(())
    }

    /// The entry `at.before` has given the value, as its word at `position`.
    fn visit_entry(&mut self, inst: &Inst, position: usize, at: Use) {
        let journal = self.journal;
        let number = at.before;
        let function = &journal.plan.module.functions[at.function];
        let words = &journal.entry(number).words;
        let as_address = Use { role: at.role.max(Role::Address), passes_nan: false, ..at };
        let spelt = |otherwise: String| {
            let name = journal.plan.operand_spelling(inst.origin.span).unwrap_or(otherwise);
            journal.fact(name, words[position], function.ty(at.value), None)
        };
        match &inst.op {
            Op::Load(_) | Op::Atomic(_) => {
                self.visit_load(inst, position, at);
                self.push(&inst.args[..1], as_address);
            }
            // The callee's return is the entry before.
            &Op::Call(callee) if !journal.plan.shapes[callee].has_statements => {
                if let Some(Terminator::Return(values)) = journal.plan.terminator(journal.site(number - 1)) {
                    self.push(&values[position..=position], Use { function: callee, before: number - 1, ..at });
                }
            }
            &Op::Call(callee) => {
                let mut fact = spelt(format!("{}(…)", journal.plan.module.functions[callee].name));
                if inst.results.len() > 1 {
                    fact.name += &format!(".s{position:x}");
                }
                let lead = Lead::Operand(journal.actor, Goal::Entry(number - 1), position);
                self.add_leaf(inst, position, Operand::new(fact, at.role, Some(lead)), at);
            }
            // A shuffle asks for the lane's number, which is not its result.
            Op::Query(_) if function.builtin_of(inst).is_some_and(|call| call.name.starts_with("sub_group_")) => {}
            _ if is_query(function, inst) => {
                let name =
                    function.builtin_of(inst).map_or(format!("{:?}", inst.op), |call| format!("{}(…)", call.name));
                self.add_leaf(inst, position, Operand::new(spelt(name), at.role, None), at);
            }
            Op::Select => {
                self.push(&inst.args[if words[0].bits != 0 { 1..2 } else { 2..3 }], at);
                match self.is_in_library(at) {
                    true => self.push(&inst.args[..1], at),
                    false => self.add(inst.origin.span, journal.condition(number, at.role.max(Role::Choice))),
                }
            }
            Op::Service(Service::ImageRead(_)) => {
                let pieces = journal.entry(number).pieces.iter();
                let texels = pieces.filter_map(|piece| journal.texel(number, piece, position, at.role));
                texels.for_each(|texel| self.add(inst.origin.span, texel));
                self.push(&inst.args[2..], as_address);
            }
            op if op.crosses_lanes() => {
                self.crossings.push(Crossing { entry: number, role: at.role });
                self.push(&inst.args[1..], as_address);
            }
            _ => self.push(&inst.args, at),
        }
    }

    fn add_leaf(&mut self, inst: &Inst, position: usize, mut operand: Operand, at: Use) {
        operand.fact.flaw.take_if(|flaw| *flaw == Flaw::Nan && !at.passes_nan);
        self.add(inst.origin.span, Operand { witness: Some((at.before, position)), ..operand });
    }

    fn visit_load(&mut self, load: &Inst, position: usize, at: Use) {
        let journal = self.journal;
        let number = at.before;
        let words = &journal.entry(number).words;
        let object = words[0].object;
        let ty = journal.plan.module.functions[at.function].ty(at.value);
        let size = journal.plan.size_of(ty) as i64;
        let start = (words[0].bits as i64).saturating_add((position - load.args.len()) as i64 * size);
        let bytes = start..start.saturating_add(size);
        let name = &journal.objects[object].name;
        if name.is_empty() && self.visit_temporary(object, &bytes, at) {
            return;
        }
        // That an argument still points at its buffer is no news.
        let is_plain_base =
            ty == Type::Ptr && words[position].bits == 0 && journal.objects[words[position].object].name == *name;
        if !(is_plain_base && at.role == Role::Address) {
            let fact = journal.fact_in_memory(number, position, &bytes);
            let mut operand = journal.read_by(number, object, bytes, fact, at.role);
            let spelling =
                journal.plan.operand_spelling(load.origin.span).filter(|text| !operand.fact.name.starts_with(text));
            if operand.remark.is_empty() {
                operand.remark = spelling.unwrap_or_default();
            }
            self.add_leaf(load, position, operand, at);
        }
    }

    /// Goes on to what was stored in private memory that has no name. Returns whether anything was.
    fn visit_temporary(&mut self, object: usize, bytes: &Range<i64>, at: Use) -> bool {
        let journal = self.journal;
        let is_private = journal.objects[object].space == Space::Private;
        let Some(store) = is_private.then(|| journal.last_store(object, bytes, at.before)).flatten() else {
            return false;
        };
        let site = journal.site(store);
        let values = Vec::from_iter(journal.stored_in(store, bytes).map(|position| site.values[position]));
        self.push(&values, Use { function: site.function, before: store, ..at });
        self.add_choice(journal.controller(store, self.floor), at);
        !values.is_empty()
    }

    /// The conditions of a built-in or of a library's function are not the user's.
    fn is_in_library(&self, at: Use) -> bool {
        let plan = &self.journal.plan;
        at.builtin.is_some() || (at.function != plan.kernel && !plan.shapes[at.function].has_statements)
    }

    fn add_choice(&mut self, branch: Option<u64>, at: Use) {
        if let Some(branch) = branch.filter(|_| !self.is_in_library(at)) {
            let span = self.journal.plan.span(self.journal.site(branch));
            self.add(span, self.journal.condition(branch, at.role.max(Role::Choice)));
        }
    }

    /// In optimised modules, statements take the kernel's arguments directly.
    fn visit_argument(&mut self, index: usize, at: Use) {
        let journal = self.journal;
        let ty = journal.plan.module.functions[at.function].ty(at.value);
        if let Some(start) = journal.get(0).filter(|_| ty != Type::Ptr || at.role != Role::Address) {
            let name = journal.plan.argument_name(at.function, at.value).unwrap_or_default();
            let operand = Operand::new(journal.fact(name.into(), start.words[index], ty, None), at.role, None);
            self.add(Span::default(), Operand { remark: "an argument".into(), witness: Some((0, index)), ..operand });
        }
    }

    /// A parameter of a function or of a block.
    fn visit_parameter(&mut self, at: Use) -> Result<()> {
        let journal = self.journal;
        let plan = &journal.plan;
        let function = &plan.module.functions[at.function];
        if let Some(index) = function.params().iter().position(|&param| param == at.value) {
            if at.function == plan.kernel {
                self.visit_argument(index, at);
                return Ok(());
            }
            let call_at = |number| plan.call_of(journal.site(number), at.function);
            let number = journal.latest(at.before, |earlier| call_at(earlier).is_some())?;
            let like = Use { function: journal.site(number).function, before: number, ..at };
            self.push(call_at(number).map_or(&[], |call| &call.args[index..=index]), like);
            return Ok(());
        }
        let passed_at = |number| {
            let (edge, other) = journal.edges_of(number).filter(|_| journal.site(number).function == at.function)?;
            let index = function.blocks[edge.to].params.iter().position(|&param| param == at.value)?;
            Some((edge.args[index], other.is_some()))
        };
        let number = journal.latest(at.before, |earlier| passed_at(earlier).is_some())?;
        if let Some((value, is_branch)) = passed_at(number) {
            self.push(&[value], Use { before: number, ..at });
            self.add_choice(if is_branch { Some(number) } else { journal.controller(number, self.floor) }, at);
        }
        Ok(())
    }
}
