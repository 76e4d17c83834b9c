//! Starts a chain from where the debugger is, and takes the debugger to a link.

use super::extent::{Extent, Holder, Identity};
use super::plan::Plan;
use super::{Actor, Chain, Fact, Landing, Lead, Link, Operand, Role, Seen, Statement};
use crate::Direction::Forward;
use crate::leaves::{leaves_in, path_to};
use crate::listener::Listener;
use crate::recorded_memory::Phase;
use crate::tape::ObjectBytes;
use crate::{Debugger, MemorySource, Rerun, Spot, Value, evaluate};
use anyhow::{Context, Result, bail, ensure};
use std::sync::Arc;
use wavegrind_engine::observer::{Control, Detail};
use wavegrind_engine::stepping::{Home, Inspector};
use wavegrind_ir::{CType, MAX_LANES, Scalar, Space, Target, lanes_of};

/// Of a large array, the first so many parts are offered, and as many more that have flaws.
const MAX_PARTS: usize = 256;

/// Counts the statements that the lanes of a wavefront begin. Unlike ticks, those counts hold in any build.
struct Clock<F> {
    group: u64,
    wave: usize,
    tick: u64,
    begun: [u64; MAX_LANES],
    /// Whether a stop is the one that is sought, given the lanes of ours that begin a statement there.
    is_sought: F,
    has_stopped: bool,
}

impl<F: Fn(u64, &[u64], u64) -> bool + Send> Listener for Clock<F> {
    fn stop(&mut self, group: u64, inspector: &Inspector) {
        if group != self.group || self.has_stopped {
            return;
        }
        let is_ours = inspector.wave == self.wave;
        self.has_stopped =
            is_ours && (inspector.site.is_none() || (self.is_sought)(self.tick, &self.begun, inspector.mask));
        if self.has_stopped {
            return inspector.halt();
        }
        self.tick += 1;
        lanes_of(inspector.mask).filter(|_| is_ours).for_each(|lane| self.begun[lane] += 1);
    }
}

impl Rerun {
    /// Goes to a stop of a wavefront, or else to its end. Returns how many statements each lane has begun before.
    fn go_by_clock(
        &mut self,
        group: u64,
        wave: usize,
        is_sought: impl Fn(u64, &[u64], u64) -> bool + Send,
    ) -> Result<[u64; MAX_LANES]> {
        let mut clock = Clock { group, wave, tick: 0, begun: [0; MAX_LANES], is_sought, has_stopped: false };
        self.drop_tape(self.order().position_of(group))?;
        self.runner.listen(group, Control { detail: Detail::Debug, ..Control::default() }, &mut clock)?;
        self.show(group, clock.tick, Forward)?;
        Ok(clock.begun)
    }
}

/// The present stop, in terms that a plan's code understands.
struct Moment<'a> {
    rerun: &'a Rerun,
    plan: Arc<Plan>,
    begun: [u64; MAX_LANES],
}

impl Moment<'_> {
    fn seen_by(&self, lane: usize) -> Seen {
        let rerun = self.rerun;
        let actor = Actor { command: rerun.command, group: rerun.group, index: rerun.wave() * rerun.width() + lane };
        if rerun.has_ended() { Seen::AtEnd(actor) } else { Seen::ByStatement(actor, self.begun[lane]) }
    }

    fn lead(&self, (object, bytes): ObjectBytes) -> Option<Lead> {
        let rerun = self.rerun;
        let placed = &rerun.tape.objects[object];
        if let Home::Private(_) = placed.home {
            let holder = Holder::Private(rerun.kernel.symbols.object_in(&self.plan.symbols, object)?);
            return Some(Lead::Memory(Extent { holder, bytes }, self.seen_by(rerun.lane)));
        }
        let storage = if let Home::Storage(storage, start) = &placed.home { Some((storage, *start)) } else { None };
        let (holder, start) =
            Identity { storage, variable: placed.variable, argument: placed.argument }.home(&rerun.roots)?;
        // Only an active lane's next statement is the present one.
        let seen = self.seen_by(rerun.mask().trailing_zeros() as usize % MAX_LANES);
        Some(Lead::Memory(Extent { holder, bytes: start + bytes.start..start + bytes.end }, seen))
    }

    /// One for each number and pointer in some bytes.
    fn operands(&self, (object, bytes): ObjectBytes) -> Vec<Operand> {
        let rerun = self.rerun;
        let target = rerun.target();
        let placed = &rerun.tape.objects[object];
        let words = CType::Array(CType::Scalar(Scalar::Int).into(), None);
        let ty = placed.ty.as_ref().filter(|_| !placed.name.is_empty()).unwrap_or(&words);
        let inside = bytes.start.max(0) as u64..(bytes.end.max(0) as u64).min(placed.size);
        let mut flawed = 0;
        let mut operands = Vec::new();
        for leaf in leaves_in(ty, inside, target).filter(|leaf| leaf.bytes().end <= placed.size) {
            let range = leaf.offset as usize..leaf.bytes().end as usize;
            let value = Value { ty: leaf.ty.clone(), bytes: rerun.tape.read(object, range.clone(), rerun.lane) };
            let fact = self.fact(format!("{}{}", placed.name, path_to(ty, leaf.bytes(), target)), value);
            flawed += usize::from(fact.flaw.is_some());
            if operands.len() < MAX_PARTS || (fact.flaw.is_some() && flawed <= MAX_PARTS) {
                operands.push(Operand::new(
                    fact,
                    Role::Value,
                    self.lead((object, range.start as i64..range.end as i64)),
                ));
            }
        }
        operands
    }

    fn fact(&self, name: String, value: Value) -> Fact {
        match self.rerun.pointer_name(&value).filter(|_| !value.is_undefined()) {
            Some(value) => Fact { name, value, ..Fact::default() },
            None => Fact::new(name, value, self.rerun.target()),
        }
    }

    /// A link that stands for the present stop, and offers a choice.
    fn link(&self, fact: Fact, deed: &str, operands: Vec<Operand>) -> Link {
        let rerun = self.rerun;
        let function = rerun.frames().swap_remove(rerun.frame).function;
        Link {
            who: format!("work-item {}", rerun.item_name(rerun.lane)),
            statement: Some(Statement { program: rerun.program.clone(), line: rerun.line(), function }),
            operands,
            landing: Landing::Stop { group: rerun.group, tick: rerun.tape.tick(), lane: rerun.lane },
            ..Link::outside_kernel(fact, rerun.command, deed.into())
        }
    }
}

/// What to ask about first.
enum Opening {
    Lead(Lead, Fact),
    Choice(Link),
}

impl Debugger {
    fn moment(&mut self) -> Result<Moment<'_>> {
        let rerun = self.rerun_mut()?;
        let command = rerun.command;
        let tick = rerun.tape.tick();
        let frame = rerun.frame;
        let begun = rerun.go_by_clock(rerun.group, rerun.wave(), |own, _, _| own == tick)?;
        rerun.frame = frame;
        let plan = self.tracer.plan(command)?.1;
        Ok(Moment { rerun: self.rerun_mut()?, plan, begun })
    }

    fn open_chain(&mut self, question: &str, opening: Opening) -> Result<()> {
        let first = match opening {
            Opening::Lead(lead, fact) => self.make_link(lead, fact)?,
            Opening::Choice(link) => link,
        };
        self.extend(Chain { question: question.into(), links: vec![first] });
        Ok(())
    }

    /// Starts a chain that offers the selected frame's private variables.
    pub(crate) fn why_variables(&mut self) -> Result<()> {
        let moment = self.moment()?;
        let rerun = moment.rerun;
        let variables = rerun.variables().into_iter().rev().filter(|variable| variable.space == Space::Private);
        let whole = |object: usize| moment.operands((object, 0..rerun.tape.objects[object].size as i64));
        let mut operands = Vec::from_iter(variables.filter_map(|variable| variable.object).flat_map(whole));
        ensure!(!operands.is_empty(), "there are no variables here; ask about an element, as in `why out[5]`");
        operands.sort_by_key(|operand| operand.fact.flaw.is_none());
        let link = moment.link(
            Fact { name: "the variables".into(), ..Fact::default() },
            "as this statement finds them",
            operands,
        );
        self.chain = Some(Chain { question: "the variables".into(), links: vec![link] });
        Ok(())
    }

    /// Starts a chain from an expression, in the selected frame of the selected lane.
    pub(crate) fn why_expression(&mut self, text: &str) -> Result<()> {
        self.rerun_mut()?.prepare_for(text)?;
        let moment = self.moment()?;
        let rerun = moment.rerun;
        let value = rerun.evaluate(text, rerun.lane)?;
        let variable = rerun.variable(text).and_then(|variable| variable.object);
        let own = variable.map(|object| (object, 0..rerun.tape.objects[object].size as i64));
        let places = match own.or_else(|| rerun.place_of(text).ok()) {
            Some(place) => vec![place],
            None => {
                let reads = evaluate::reads(rerun, &*rerun.compile(text)?, rerun.lane)?;
                let place = |(address, size): (u64, usize)| {
                    rerun.tape.locate(address).map(|(object, offset)| (object, offset..offset + size as i64))
                };
                reads.into_iter().filter_map(place).collect()
            }
        };
        let fact = moment.fact(text.into(), value);
        let mut operands = Vec::new();
        for operand in places.into_iter().flat_map(|place| moment.operands(place)) {
            let is_new = operands.iter().all(|known: &Operand| known.fact.name != operand.fact.name);
            operands.extend(is_new.then_some(operand));
        }
        ensure!(!operands.is_empty(), "`{text}` reads no variable and no memory");
        let opening = match &operands[..] {
            [Operand { lead: Some(lead), fact: own, .. }] if own.value == fact.value => {
                Opening::Lead(lead.clone(), own.clone())
            }
            _ => Opening::Choice(moment.link(fact, "as this statement finds it", operands)),
        };
        self.open_chain(text, opening)
    }

    /// Starts a chain from an element of a sheet, which has it as the present statement finds it or else as the present
    /// command leaves it.
    pub fn why_element(&mut self, name: &str, spot: &Spot, scalar: Scalar) -> Result<()> {
        let ty = CType::Scalar(scalar);
        let opening = match spot.source {
            MemorySource::Host => bail!("the host's memory has no history; ask about the buffer's element"),
            MemorySource::Device(root) if self.rerun().is_none() => {
                let command = self.command.min(self.trace().len().saturating_sub(1));
                let bytes = self.recorded.bytes(root, spot.range.clone(), command, Phase::After)?;
                let extent =
                    Extent { holder: Holder::Buffer(root), bytes: spot.range.start as i64..spot.range.end as i64 };
                let lead = Lead::Memory(extent, Seen::Outside(command, Phase::After));
                Opening::Lead(lead, Fact::new(name.into(), Value { ty, bytes }, Target::default()))
            }
            _ => {
                let moment = self.moment()?;
                let (object, range) = moment.rerun.places(spot).pop().context("the kernel does not reach that")?;
                let bytes = moment.rerun.tape.read(object, range.start as usize..range.end as usize, 0);
                let lead = moment.lead((object, range)).context("nothing makes that")?;
                Opening::Lead(lead, moment.fact(name.into(), Value { ty, bytes }))
            }
        };
        self.open_chain(name, opening)
    }

    /// Goes to just before a link's statement, in its work-item, or else to its command.
    pub fn visit_link(&mut self, index: usize) -> Result<()> {
        let &Link { command, landing, .. } = self.link(index)?;
        match landing {
            Landing::Command => self.go_to(command)?,
            Landing::Statement(actor, earlier) => {
                let rerun = self.open_launch(command)?;
                let lane = actor.index % rerun.width();
                let is_sought = |_, begun: &[u64], mask: u64| mask >> lane & 1 != 0 && begun[lane] == earlier;
                rerun.go_by_clock(actor.group, actor.index / rerun.width(), is_sought)?;
                rerun.lane = lane;
            }
            Landing::Stop { group, tick, lane } => {
                let rerun = self.open_launch(command)?;
                rerun.show(group, tick, Forward)?;
                rerun.lane = lane;
            }
        }
        Ok(())
    }
}
