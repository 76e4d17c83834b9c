//! `host-race`: the host touches memory that is not its own to touch.
//!
//! A command *claims* the host memory that it uses, until the host has seen it end. A claim is *watched*, by a snapshot
//! and by a decoy for its whole pages, whenever no command may touch those bytes itself. Blind spots: reads outside the
//! decoy, writes that change nothing or miss the snapshot's sample, and what happens while the command runs.

mod allowance;
mod claim;
mod decoy;
mod faults;
mod management;
mod page_file;
mod pinning;
mod reporter;
mod snapshot;
mod system_call;
mod unwind;

pub use management::listen;

use crate::clock::{Clock, Epoch};
use crate::mapped::Mappings;
use crate::memory::overlap;
use crate::{Home, Plan, Purpose, Use};
use allowance::Allowance;
use claim::{Claim, Ground, Stage};
use page_file::PageFile;
use std::ops::Range;
use std::sync::Arc;

/// Beyond this many, the oldest claim is given up.
const MAX_CLAIMS: usize = 256;

#[derive(Default)]
pub struct Claims {
    claims: Vec<Claim>,
    running: Vec<Arc<Plan>>,
    /// While a user event is unset, the host may be holding commands back until their memory is ready.
    unset_events: usize,
    allowance: Allowance,
    is_closed: bool,
}

fn grounds(plan: &Plan, used: &Use) -> impl Iterator<Item = Ground> + use<> {
    let is_map = plan.purpose == Purpose::Map;
    let while_running = match (&plan.purpose, used.home) {
        (Purpose::Unmap, home) => (home == Home::Device).then_some(Ground::Unmapped),
        _ if plan.is_blocking => None,
        (Purpose::Map, _) => Some(Ground::Mapping),
        (_, Home::Device) => None,
        _ => Some(if used.writes { Ground::Target } else { Ground::Source }),
    };
    while_running.into_iter().chain((is_map && !used.writes).then_some(Ground::ReadOnly))
}

impl Claims {
    pub fn enqueue(&mut self, serial: u64, plan: &Arc<Plan>, mappings: &Mappings) {
        for used in plan.uses.iter().filter(|_| !self.is_closed) {
            self.claims.extend(grounds(plan, used).map(|ground| Claim::new(serial, plan, used, ground)));
        }
        let excess = self.claims.len().saturating_sub(MAX_CLAIMS);
        self.claims.drain(..excess).for_each(|mut claim| claim.settle());
        if self.unset_events == 0 {
            self.watch(mappings, |claim| claim.serial == serial && claim.ground != Ground::ReadOnly);
        }
    }

    pub fn hold_back(&mut self) {
        self.unset_events += 1;
    }

    pub fn let_go(&mut self, mappings: &Mappings) {
        self.unset_events -= 1;
        if self.unset_events == 0 {
            self.watch(mappings, |claim| matches!(claim.stage, Stage::Queued) && claim.ground != Ground::ReadOnly);
        }
    }

    /// Makes way for a command. Returns false if its host memory is gone.
    pub fn start(&mut self, serial: u64, plan: &Arc<Plan>, mappings: &Mappings) -> bool {
        let mut is_there = true;
        for claim in &mut self.claims {
            if claim.serial == serial {
                claim.stage = Stage::Running;
                is_there &= claim.check_exists();
            }
            if claim.is_disturbed_by(plan) {
                claim.settle();
            }
        }
        // What was unmapped is in use again, and may be mapped again.
        self.claims.retain(|claim| {
            !(claim.ground == Ground::Unmapped && claim.serial < serial && claim.is_disturbed_by(plan))
        });
        self.running.push(plan.clone());
        self.watch_deferred(mappings);
        is_there
    }

    /// `host_waits` says that the command has run inside one of the program's blocking calls.
    pub fn end(&mut self, serial: u64, plan: &Arc<Plan>, epoch: Epoch, host_waits: bool, mappings: &Mappings) {
        self.running.retain(|running| !Arc::ptr_eq(running, plan));
        for claim in self.claims.iter_mut().filter(|claim| claim.serial == serial) {
            claim.stage = Stage::Ended(epoch);
            claim.is_deferred = claim.ground != Ground::ReadOnly;
        }
        // With nothing else to wait for, that call now returns or another command starts. Either often ends the claim,
        // so only then is it worth watching.
        let goes_on_at_once = host_waits && self.running.is_empty() && self.unset_events == 0;
        if !goes_on_at_once {
            self.watch_deferred(mappings);
        }
    }

    /// Gives back the memory of the commands that the host has seen end.
    pub fn observe(&mut self, host: &Clock, mappings: &Mappings) {
        let is_seen = |claim: &Claim| matches!(claim.stage, Stage::Ended(epoch) if host.knows(epoch));
        self.release(|claim| claim.ground.ends_with_command() && is_seen(claim));
        self.watch_deferred(mappings);
        self.watch(mappings, |claim| claim.ground == Ground::ReadOnly && is_seen(claim));
        self.claims.iter_mut().filter(|claim| is_seen(claim)).for_each(|claim| claim.stage = Stage::Seen);
    }

    /// Notes that the host is done with what a map command gave it.
    pub fn unmap(&mut self, map: u64) {
        self.release(|claim| claim.serial == map && claim.ground == Ground::ReadOnly);
    }

    pub fn forget(&mut self, bytes: &Range<usize>) {
        self.release(|claim| overlap(&claim.span(), bytes));
    }

    /// Notes that the program frees a heap block, and says whether a command still owns part of it.
    pub fn free(&mut self, block: &Range<usize>) -> bool {
        let mut is_owned = false;
        for claim in self.claims.extract_if(.., |claim| overlap(&claim.span(), block)) {
            is_owned |= claim.report_freed();
        }
        is_owned
    }

    /// Reports the touches so far, and removes the decoys that are in the program's way.
    pub fn check_decoys(&mut self) {
        self.claims.iter_mut().for_each(Claim::check_decoy);
    }

    pub fn has_decoy_in(&self, bytes: &Range<usize>) -> bool {
        self.claims.iter().any(|claim| overlap(&claim.decoy_pages(), bytes))
    }

    /// To be called in a forked child.
    pub fn leave_to_parent(&mut self) {
        faults::forget_parent();
        management::forget_parent();
        reporter::forget_parent();
        self.claims.drain(..).for_each(Claim::leave_to_parent);
        self.running.clear();
        PageFile::discard_idle();
    }

    /// Gives up all claims, and compares nothing.
    pub fn close(&mut self) {
        self.check_decoys();
        self.claims.clear();
        self.running.clear();
        self.is_closed = true;
    }

    fn release(&mut self, is_over: impl Fn(&Claim) -> bool) {
        self.claims.extract_if(.., |claim| is_over(claim)).for_each(|mut claim| claim.settle());
    }

    fn watch_deferred(&mut self, mappings: &Mappings) {
        self.watch(mappings, |claim| claim.is_deferred);
        self.claims.iter_mut().for_each(|claim| claim.is_deferred = false);
    }

    /// Starts to watch the chosen claims, where nothing else has a right to their bytes.
    fn watch(&mut self, mappings: &Mappings, is_chosen: impl Fn(&Claim) -> bool) {
        for index in 0..self.claims.len() {
            let claim = &self.claims[index];
            if is_chosen(claim)
                && claim.can_be_watched()
                && !self.running.iter().any(|plan| claim.is_disturbed_by(plan))
                && !self.claims.iter().any(|other| other.is_watched() && claim.clashes_with(other))
                && (claim.home() == Home::Program || !mappings.host_holds(&claim.span(), claim.serial))
            {
                let live = self.claims.iter().map(|claim| claim.decoy_pages().len()).sum();
                self.claims[index].watch(|caller, wanted| self.allowance.grant(caller, wanted, live));
            }
        }
    }
}
