//! Makes the link that a lead points at, within kernels.

use super::control::Naming;
use super::extent::{Extent, Holder, overlap};
use super::journal::{Goal, Journal};
use super::slice::Slice;
use super::tracer::LastWrite;
use super::{Actor, Fact, Flaw, Landing, Lead, Link, Operand, Role, Seen, Statement};
use crate::bytes::Bytes;
use crate::program::{Line, Program};
use crate::recorded_memory::Phase;
use crate::{Debugger, Value};
use anyhow::{Context, Result, bail, ensure};
use std::ops::Range;
use std::sync::Arc;
use wavegrind_engine::observer::Object;
use wavegrind_findings::text::demangle;
use wavegrind_ir::{AtomicOp, CType, Op, Scalar, Service, Space, Terminator};

impl Debugger {
    pub(super) fn make_link(&mut self, lead: Lead, fact: Fact) -> Result<Link> {
        self.activity.check()?;
        match lead {
            Lead::Operand(actor, goal, operand) => self.link_of_operand(actor, &goal, operand, fact),
            Lead::Memory(extent, Seen::Outside(command, phase)) => self.link_in_commands(&extent, command, phase, fact),
            Lead::Memory(
                extent,
                seen @ (Seen::ByEntry(actor, _) | Seen::ByStatement(actor, _) | Seen::AtEnd(actor)),
            ) => match extent.holder {
                Holder::Private(object) => self.link_in_private(object, &extent, actor, seen, fact),
                Holder::RecordArgument => Ok(argument_link(fact, actor.command)),
                _ => self.link_in_shared(&extent, actor, seen, fact),
            },
        }
    }

    fn link_of_operand(&mut self, actor: Actor, goal: &Goal, operand: usize, fact: Fact) -> Result<Link> {
        let (journal, number) = self.tracer.journal(actor, goal)?;
        let site = journal.site(number);
        let value = match journal.plan.terminator(site) {
            Some(Terminator::Return(values)) => values[operand],
            _ => site.values[operand],
        };
        self.link_of_statement(&journal, number, fact, None, |slice| slice.add_values(number, &[value], Role::Value))
    }

    fn link_in_private(
        &mut self,
        object: usize,
        extent: &Extent,
        actor: Actor,
        seen: Seen,
        fact: Fact,
    ) -> Result<Link> {
        let (mut journal, mut reader) = self.tracer.journal(actor, &goal_of(seen))?;
        let function = journal.before(reader + 1).next().map(|number| journal.site(number).function);
        let mut writer = journal.last_store(object, &extent.bytes, reader);
        while writer.is_none() && journal.first > 0 {
            reader = journal.first;
            journal = self.tracer.journal(actor, &Goal::Entry(reader))?.0;
            writer = journal.last_store(object, &extent.bytes, reader);
        }
        let naming = Naming { name: &journal.objects[object].name, is_pointer: false, function };
        let skips = self.skips(&journal, naming, writer, reader)?;
        let mut link = match writer {
            Some(writer) => self.link_of_write(&journal, writer, extent, fact)?,
            None => never_written(fact, actor.command),
        };
        link.operands.extend(skips);
        link.operands.sort_by_key(|operand| operand.role);
        Ok(link)
    }

    fn link_in_shared(&mut self, extent: &Extent, reader: Actor, seen: Seen, fact: Fact) -> Result<Link> {
        let (runner, plan) = self.tracer.plan(reader.command)?;
        let space = match extent.holder {
            Holder::Buffer(root) if runner.step.effects.iter().all(|patch| patch.memory != root) => {
                return self.link_in_commands(extent, reader.command, Phase::Before, fact);
            }
            Holder::Variable(id) => plan.module.globals[id].space,
            Holder::LocalArgument(_) => Space::Local,
            _ => Space::Global,
        };
        if space == Space::Constant {
            return self.link_of_initialiser(reader.command, fact);
        }
        match self.tracer.last_write_before(extent, reader, seen)? {
            LastWrite::By(writer, earlier) => self.link_of_writer(extent, writer, earlier, fact),
            LastWrite::Not(next_in_line) if space == Space::Local => {
                let operands = self.missed_writes(extent, next_in_line)?;
                Ok(Link { operands, ..never_written(fact, reader.command) })
            }
            LastWrite::Not(_) => self.link_in_commands(extent, reader.command, Phase::Before, fact),
        }
    }

    /// For the write to an extent that a work-item makes after so many others.
    pub(super) fn link_of_writer(&mut self, extent: &Extent, writer: Actor, earlier: u64, fact: Fact) -> Result<Link> {
        let (journal, number) = self.tracer.journal(writer, &Goal::Write(extent.clone(), earlier))?;
        self.link_of_write(&journal, number, extent, fact)
    }

    /// The conditions that have kept a work-item from writing an extent.
    pub(super) fn missed_writes(&mut self, extent: &Extent, actor: Option<Actor>) -> Result<Vec<Operand>> {
        let Some(actor) = actor else { return Ok(Vec::new()) };
        let (journal, end) = self.tracer.journal(actor, &Goal::End)?;
        let mut operands = Vec::new();
        for (number, Object { name, argument, .. }) in journal.objects.iter().enumerate() {
            if journal.homes.within(number, extent).is_some() {
                let naming = Naming { name, is_pointer: argument.is_some(), function: None };
                operands.extend(self.skips(&journal, naming, None, end)?);
            }
        }
        let who = journal.name_item(actor.index);
        for operand in &mut operands {
            operand.remark += &format!(", in {who} of command {}", actor.command);
        }
        Ok(operands)
    }

    fn skips(&mut self, journal: &Journal, naming: Naming, writer: Option<u64>, before: u64) -> Result<Vec<Operand>> {
        let mut operands = Vec::new();
        for skip in journal.skips(naming, writer, before) {
            let program = self.program(journal.actor.command)?;
            let line = program.line(skip.store).map(|line| format!(" at line {}", program.name_of(line).1));
            let remark = format!("skips the store{}", line.unwrap_or_default());
            operands.push(Operand { remark, ..journal.condition(skip.branch, Role::Skip) });
        }
        Ok(operands)
    }

    fn link_of_write(&mut self, journal: &Journal, number: u64, extent: &Extent, mut fact: Fact) -> Result<Link> {
        let entry = journal.entry(number);
        let inst = journal.plan.inst(journal.site(number)).context("the write has no instruction")?;
        let in_extent = |object| journal.homes.within(object, extent);
        let piece = entry.pieces.iter().rposition(|piece| {
            piece.writes && in_extent(piece.object).is_some_and(|bytes| overlap(&bytes, &piece.range()))
        });
        let object = piece.map_or_else(|| entry.words[0].object, |piece| entry.pieces[piece].object);
        let bytes = in_extent(object).context("the write lies outside its object")?;
        fact.name = journal.name_bytes(object, &bytes);
        match (&inst.op, piece) {
            (Op::Declare, _) => self.link_of_declaration(journal, number, fact),
            (Op::Store(_), _) => self.link_of_store(journal, number, &bytes, fact),
            (Op::Atomic(atomic), _) => self.link_of_statement(journal, number, fact, None, |slice| {
                if !matches!(atomic.op, AtomicOp::Store | AtomicOp::Exchange | AtomicOp::CompareExchange) {
                    let word = journal.bytes_of(number);
                    let old = journal.fact_in_memory(number, inst.args.len(), &word);
                    let operand = journal.read_by(number, object, word, old, Role::Value);
                    let witness = Some((number, inst.args.len()));
                    slice.add(inst.origin.span, Operand { remark: "as it was".into(), witness, ..operand });
                }
                slice.add_values(number, &inst.args[inst.args.len() - 1..], Role::Value)?;
                slice.add_values(number, &inst.args[..1], Role::Address)
            }),
            (Op::Service(Service::ImageWrite(_)), _) => self.link_of_statement(journal, number, fact, None, |slice| {
                let channel = journal.texel_at(object, &bytes).and_then(|(_, channel)| channel);
                slice.add_values(number, &inst.args[4..][channel.map_or(0..4, |own| own..own + 1)], Role::Value)?;
                slice.add_values(number, &inst.args[1..4], Role::Address)
            }),
            // Each element is read just before it is written.
            (Op::Service(Service::AsyncCopy { .. }), Some(piece @ 1..)) => {
                let source = &entry.pieces[piece - 1];
                let distance = source.offset - entry.pieces[piece].offset;
                let from = bytes.start + distance..bytes.end + distance;
                let copied = Fact { name: journal.name_bytes(source.object, &from), ..fact.clone() };
                self.link_of_statement(journal, number, fact, None, |slice| {
                    slice.add(inst.origin.span, journal.read_by(number, source.object, from, copied, Role::Value));
                    slice.add_values(number, &inst.args[..2], Role::Address)
                })
            }
            _ => bail!("the write is of no known kind"),
        }
    }

    fn link_of_declaration(&mut self, journal: &Journal, number: u64, fact: Fact) -> Result<Link> {
        let program = self.program(journal.actor.command)?;
        let site = journal.site(number);
        let function = demangle(&journal.plan.function(site).name).into_owned();
        let statement = program.line(journal.plan.span(site)).map(|line| Statement { program, line, function });
        Ok(Link {
            who: journal.name_item(journal.actor.index),
            deed: "it is declared with no value, and nothing writes it".into(),
            statement,
            // A declaration is no stop, so the next statement stands for it.
            landing: Landing::Statement(journal.actor, journal.entry(number).statements),
            ..never_written(fact, journal.actor.command)
        })
    }

    fn link_of_store(&mut self, journal: &Journal, number: u64, bytes: &Range<i64>, fact: Fact) -> Result<Link> {
        let site = journal.site(number);
        let object = journal.entry(number).words[0].object;
        let positions = Vec::from_iter(journal.stored_in(number, bytes));
        let exact = positions.iter().copied().find(|&position| journal.bytes_at(number, position) == *bytes);
        let stored = exact.map(|position| journal.fact_in_memory(number, position, bytes));
        let unexplained = stored.filter(|stored| contradicts(stored, &fact));
        let own = journal.bytes_of(number);
        let rest = [bytes.start..own.start, own.end..bytes.end].into_iter().filter(|rest| !rest.is_empty());
        let rest = Vec::from_iter(rest.map(|rest| {
            let older = Fact { name: format!("the rest of {}", fact.name), ..fact.part(bytes, &rest, journal) };
            journal.read_by(number, object, rest, older, Role::Value)
        }));
        let mut link =
            self.link_of_statement(journal, number, fact, exact.map(|position| (number, position)), |slice| {
                rest.into_iter().for_each(|operand| slice.add(journal.plan.span(site), operand));
                slice.add_values(number, &Vec::from_iter(positions.iter().map(|&at| site.values[at])), Role::Value)?;
                slice.add_values(number, &site.values[..1], Role::Address)
            })?;
        link.notes.extend(unexplained.map(|stored| {
            format!("run again on the emulator, this stores {}, so it does not explain the value", stored.value)
        }));
        Ok(link)
    }

    /// For the statement that an entry is part of. `fill` adds the values that matter, and `result` is as in
    /// [`Self::mark_differences`].
    fn link_of_statement(
        &mut self,
        journal: &Journal,
        number: u64,
        fact: Fact,
        result: Option<(u64, usize)>,
        fill: impl FnOnce(&mut Slice) -> Result<()>,
    ) -> Result<Link> {
        let plan = &journal.plan;
        let command = journal.actor.command;
        let start = journal.statement_of(number);
        let mut slice = Slice::new(journal, start.unwrap_or(journal.first));
        fill(&mut slice)?;
        if start.is_none() && plan.shapes[plan.kernel].has_statements {
            // The kernel stores its arguments before its first statement.
            ensure!(journal.first == 0, "the statement has too many operations");
            return Ok(argument_link(fact, command));
        }
        for crossing in std::mem::take(&mut slice.crossings) {
            let span = plan.span(journal.site(crossing.entry));
            self.tracer.peers(journal, &crossing)?.into_iter().for_each(|operand| slice.add(span, operand));
        }
        if let Some(branch) = journal.controller(number, journal.first) {
            slice.add(plan.span(journal.site(branch)), journal.condition(branch, Role::Guard));
        }
        let maker = slice.first_nan.and_then(|maker| plan.operand_spelling(plan.span(journal.site(maker))));

        let function = demangle(&plan.function(journal.site(number)).name);
        let (deed, statement) = match start {
            Some(start) => quote(self.program(command)?, journal, start, number),
            None => (format!("code of `{function}` that has no line"), None),
        };
        let is_in_callee = statement.as_ref().is_some_and(|statement| statement.function != function);
        let mut link = Link {
            who: journal.name_item(journal.actor.index),
            statement,
            operands: slice.into_operands(),
            landing: Landing::Statement(journal.actor, journal.entry(start.unwrap_or(number)).statements),
            ..Link::outside_kernel(fact, command, deed)
        };
        if is_in_callee && plan.shapes[journal.site(number).function].has_statements {
            link.notes.push(format!("it is a parameter of `{function}`"));
        }
        self.mark_differences(journal, &mut link, result);
        link.note_origin(maker);
        Ok(link)
    }
}

/// The text and the place of the statement that begins at the entry `start`, and that has the entry `number`.
fn quote(program: Arc<Program>, journal: &Journal, start: u64, number: u64) -> (String, Option<Statement>) {
    let plan = &journal.plan;
    let site = journal.site(start);
    let span = plan.module.sources.outermost(plan.span(site));
    let function = demangle(&plan.function(site).name).into_owned();
    let line = program.line(span);
    // The front end knows a `return` by its keyword alone.
    let is_return = matches!(plan.terminator(journal.site(number)), Some(Terminator::Return(_)));
    let text = match (plan.spelling(span), line) {
        (Some(text), Some(line)) if is_return && !text.contains(' ') => Some(rest_of_statement(&program, line)),
        (text, _) => text,
    };
    let deed = text.unwrap_or_else(|| format!("a statement of `{function}`"));
    (deed, line.map(|line| Statement { program, line, function }))
}

impl Link {
    /// Says so if the flaw arises here. `maker` is the source of the first operation that gives a NaN.
    fn note_origin(&mut self, maker: Option<String>) {
        let Some(flaw) = self.fact.flaw else { return };
        let is_value =
            |operand: &&Operand| operand.role == Role::Value || flaw == Flaw::Undefined || flaw == Flaw::Differs;
        self.is_origin = !self.operands.iter().filter(is_value).any(|operand| operand.fact.flaw == Some(flaw));
        let note = match (flaw, maker) {
            (Flaw::Nan, Some(maker)) => format!("the NaN arises here, in `{maker}`"),
            (Flaw::Nan, None) => "the NaN arises here".into(),
            (Flaw::Infinite, _) => "the infinity arises here".into(),
            (Flaw::Undefined, _) => "the undefined bits arise here".into(),
            (Flaw::Differs, _) => {
                "no operand is known to differ in the other run, so the difference arises here".into()
            }
        };
        self.notes.extend(self.is_origin.then_some(note));
    }
}

impl Fact {
    /// Some of the bytes of one that lies at `whole`.
    fn part(&self, whole: &Range<i64>, part: &Range<i64>, journal: &Journal) -> Self {
        let range = (part.start - whole.start) as usize..(part.end - whole.start) as usize;
        let [data, undefined] =
            [&self.bytes.data, &self.bytes.undefined].map(|all| all.get(range.clone()).unwrap_or_default().to_vec());
        let ty = CType::Array(CType::Scalar(Scalar::UChar).into(), Some(data.len() as u64));
        Self::new(String::new(), Value { ty, bytes: Bytes { data, undefined } }, journal.plan.module.target)
    }
}

/// Whether both are known numbers of one size, and not the same.
fn contradicts(first: &Fact, second: &Fact) -> bool {
    let flaws = [first.flaw, second.flaw];
    let are_comparable = !flaws.contains(&Some(Flaw::Undefined)) && flaws != [Some(Flaw::Nan); 2];
    are_comparable && first.bytes.data.len() == second.bytes.data.len() && first.bytes.data != second.bytes.data
}

/// The text of a line from a place in it to the next semicolon.
fn rest_of_statement(program: &Program, line: Line) -> String {
    let rest = program.listings[line.file].text(line.row).get(line.column..).unwrap_or_default();
    String::from_utf8_lossy(rest.split(|&byte| byte == b';').next().unwrap_or(rest)).trim_end().into()
}

fn goal_of(seen: Seen) -> Goal {
    match seen {
        Seen::ByEntry(_, number) => Goal::Entry(number),
        Seen::ByStatement(_, earlier) => Goal::Statement(earlier),
        Seen::AtEnd(_) | Seen::Outside(..) => Goal::End,
    }
}

fn argument_link(fact: Fact, command: usize) -> Link {
    Link {
        is_origin: fact.flaw.is_some(),
        ..Link::outside_kernel(fact, command, "the host passes it as an argument".into())
    }
}

fn never_written(fact: Fact, command: usize) -> Link {
    Link { is_origin: true, ..Link::outside_kernel(fact, command, "nothing has written it".into()) }
}
