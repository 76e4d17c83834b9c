//! The operands of sub-group and work-group functions, which other work-items give.

use super::journal::{Goal, Journal, Word};
use super::slice::Crossing;
use super::{Actor, Lead, Operand, Tracer};
use crate::listener::Listener;
use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use wavegrind_engine::observer::Probe;
use wavegrind_ir::{Collective, Convert, Inst, Lanes, Op, Service, Type, lanes_of};

/// One work-item's part in a call.
struct Contribution {
    index: usize,
    time: u64,
    word: Word,
}

/// Collects the first operands of one call.
struct Gathering<'a> {
    journal: &'a Journal,
    entry: u64,
    ty: Type,
    /// A whole group's function is called by each wavefront at another time.
    spans_wavefronts: bool,
    time: u64,
    /// By wavefront, how often it has made the call.
    calls: FxHashMap<usize, u64>,
    contributions: Vec<Contribution>,
}

impl Listener for Gathering<'_> {
    fn probe(&mut self, group: u64, probe: &Probe) {
        let own = self.journal.entry(self.entry);
        let time = self.time;
        self.time += u64::from(group == self.journal.actor.group);
        if group != self.journal.actor.group || probe.number != own.site {
            return;
        }
        let calls = self.calls.entry(probe.wave).or_default();
        let earlier = std::mem::replace(calls, *calls + 1);
        let is_same_call = if self.spans_wavefronts { earlier == own.occurrence } else { time == own.time };
        if is_same_call {
            let first = probe.wave * self.journal.plan.module.target.wavefront_width as usize;
            let contribution =
                |lane| Contribution { index: first + lane, time, word: Word::of(probe, 0, lane, self.ty) };
            self.contributions.extend(lanes_of(probe.mask).map(contribution));
        }
    }
}

/// Whether a work-item's value goes into another's result. `words` are the operands of the one that asks.
fn counts(inst: &Inst, words: &[Word], width: usize, asker: usize, giver: usize) -> bool {
    let number = |operand: usize| words[operand].bits as usize;
    match &inst.op {
        Op::Library(function) => match function.lanes {
            Lanes::Shuffle => giver % width == number(1) % wavegrind_ir::MAX_LANES,
            Lanes::Reduce => giver % width / number(2).max(1) == asker % width / number(2).max(1),
            Lanes::InclusiveScan => giver <= asker,
            Lanes::ExclusiveScan => giver < asker,
            Lanes::Ballot | Lanes::Independent => true,
        },
        Op::Service(Service::Collective(collective, _)) => match collective {
            Collective::Broadcast => giver == number(1),
            Collective::Reduce(_) => true,
            Collective::InclusiveScan(_) => giver <= asker,
            Collective::ExclusiveScan(_) => giver < asker,
        },
        _ => false,
    }
}

impl Tracer {
    pub(super) fn peers(&mut self, journal: &Journal, crossing: &Crossing) -> Result<Vec<Operand>> {
        let plan = &journal.plan;
        let site = journal.site(crossing.entry);
        let function = plan.function(site);
        let inst = plan.inst(site).context("the entry is no call")?;
        // These functions take any type as plain bits.
        let is_disguise = |inst: &&Inst| matches!(inst.op, Op::Convert(Convert::Bitcast | Convert::ZeroExtend));
        let undisguised = |&value: &_| {
            Some(plan.shapes[site.function].definitions.inst(function, value).filter(is_disguise)?.args[0])
        };
        let value = std::iter::successors(Some(inst.args[0]), undisguised).last().unwrap_or(inst.args[0]);
        let mut gathering = Gathering {
            journal,
            entry: crossing.entry,
            ty: function.ty(value),
            spans_wavefronts: matches!(inst.op, Op::Service(_)),
            time: 0,
            calls: FxHashMap::default(),
            contributions: Vec::new(),
        };
        self.listen(journal.actor, &mut gathering)?;

        let words = &journal.entry(crossing.entry).words;
        let width = plan.module.target.wavefront_width as usize;
        let mut given = gathering.contributions;
        given.retain(|each| counts(inst, words, width, journal.actor.index, each.index));
        given.sort_by_key(|each| each.index);
        let operand = |Contribution { index, time, word }| {
            let fact =
                journal.fact(format!("the value of {}", journal.name_item(index)), word, function.ty(value), None);
            let lead = Lead::Operand(Actor { index, ..journal.actor }, Goal::Time(time), 0);
            Operand::new(fact, crossing.role, Some(lead))
        };
        Ok(given.into_iter().map(operand).collect())
    }
}
