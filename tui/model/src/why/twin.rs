//! Marks the values that are not the same in the other run, by following the same work-item there.

use super::journal::{Goal, Journal, Word};
use super::plan::{Plan, Site};
use super::{Actor, Flaw, Link};
use crate::Debugger;
use std::mem::discriminant;
use std::sync::Arc;
use wavegrind_ir::Type;

/// Whether two sites do the same, as far as an edited kernel lets one tell.
fn are_alike((ours, own): (&Plan, &Site), (theirs, other): (&Plan, &Site)) -> bool {
    let key = |plan: &Plan, site: &Site| {
        (discriminant(&site.kind), plan.inst(site).map(|inst| discriminant(&inst.op)), site.values.len())
    };
    key(ours, own) == key(theirs, other)
        && ours.function(own).name == theirs.function(other).name
        && ours.module.sources.spelling(ours.span(own)) == theirs.module.sources.spelling(theirs.span(other))
}

/// The site in another plan that is like one of ours, and follows as many that are.
fn counterpart(ours: &Plan, theirs: &Plan, number: u32) -> Option<u32> {
    let own = (ours, &ours.sites[number as usize]);
    if ours.sites.len() == theirs.sites.len() && are_alike(own, (theirs, &theirs.sites[number as usize])) {
        return Some(number);
    }
    let rank = ours.sites[..number as usize].iter().filter(|site| are_alike(own, (ours, site))).count();
    (0..).zip(&theirs.sites).filter(|(_, site)| are_alike(own, (theirs, site))).nth(rank).map(|(number, _)| number)
}

/// The other run's word, if it has one for an entry's and that is another.
fn other_word(journal: &Journal, twin: &Journal, (number, position): (u64, usize)) -> Option<(Word, Type)> {
    let own = journal.entry(number);
    let site = counterpart(&journal.plan, &twin.plan, own.site)?;
    let candidates = std::iter::once(number).chain(twin.before(u64::MAX)).filter_map(|number| twin.get(number));
    let other = candidates.into_iter().find(|entry| entry.site == site && entry.occurrence == own.occurrence)?;
    let [ours, theirs] = [own, other].map(|entry| entry.words[position]);
    let site = journal.site(number);
    let ty = journal.plan.function(site).ty(site.values[position]);
    (ours.bits != theirs.bits && ours.undefined == 0).then_some((theirs, ty))
}

impl Debugger {
    /// A launch that cannot be followed in the other run just has no marks.
    fn twin_of(&mut self, journal: &Journal) -> Option<Arc<Journal>> {
        let command = *self.counterpart.as_ref()?.pairs.get(&journal.actor.command)?;
        let tracer = self.other_tracer.as_mut()?;
        let id = journal.grid.work_item(journal.grid.group_id(journal.actor.group), journal.actor.index as u64);
        let grid = tracer.open(command).ok()?.grid();
        let (group, index) = grid.locate(id)?;
        let actor = Actor { command, group: grid.group_index(group)?, index: index as usize };
        tracer.journal(actor, &Goal::End).ok().map(|(twin, _)| twin)
    }

    /// `result` is the entry and the word that have the link's own value, if any has.
    pub(super) fn mark_differences(&mut self, journal: &Journal, link: &mut Link, result: Option<(u64, usize)>) {
        let Some(twin) = self.twin_of(journal) else { return };
        if result.and_then(|result| other_word(journal, &twin, result)).is_some() {
            link.fact.flaw.get_or_insert(Flaw::Differs);
        }
        for operand in &mut link.operands {
            let Some((word, ty)) = operand.witness.and_then(|at| other_word(journal, &twin, at)) else { continue };
            operand.fact.flaw.get_or_insert(Flaw::Differs);
            operand.remark = format!("{} in the other run", twin.fact(String::new(), word, ty, None).value);
        }
    }
}
