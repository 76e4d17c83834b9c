//! `host-race`: the host touches memory that is not its own to touch.
//!
//! A command *claims* the host memory that it uses, until the host has seen it end. A claim is *watched* whenever no
//! command may touch those bytes itself: by a snapshot, by a decoy for its whole pages, and by watchpoints at its ends.
//! Blind spots: reads that meet neither of the last two, and what happens while the command runs.

mod allowance;
mod bans;
mod claim;
mod decoy;
mod faults;
mod management;
mod page_file;
mod pinning;
mod reporter;
mod snapshot;
mod system_call;
mod table;
mod unwind;
mod watchpoint;
mod withheld;

pub use bans::{Ban, Reason};
pub use management::listen;

use crate::clock::{Clock, Epoch, Unseen};
use crate::footprint::Touch;
use crate::mapped::Mappings;
use crate::memory::overlap;
use crate::{Home, Plan, Purpose, Use};
use allowance::Allowance;
use bans::Bans;
use claim::{Claim, Ground, Stage};
use page_file::PageFile;
use std::collections::BTreeSet;
use std::mem::take;
use std::ops::Range;
use std::sync::Arc;
use table::ClaimTable;
use wavegrind_command::Rect;
use wavegrind_session::current;

#[derive(Default)]
pub struct Claims {
    table: ClaimTable,
    /// Memory that is never the host's, whatever commands there are.
    pub bans: Bans,
    running: Vec<Arc<Plan>>,
    /// The commands with claims that have ended.
    unseen: Unseen,
    /// The claims whose commands have just ended, and whose watch has been put off for a moment.
    deferred: Vec<u64>,
    /// The stale claims that are to be watched when the host next learns that a command has ended.
    interrupted: BTreeSet<u64>,
    /// While a user event is unset, the host may be holding commands back until their memory is ready.
    unset_events: usize,
    /// The commands that were enqueued meanwhile, and have not ended.
    held_back: BTreeSet<u64>,
    allowance: Allowance,
    is_closed: bool,
}

/// Whether, on a strict driver, the use changes only the card's copy of some host memory.
pub fn writes_copy(used: &Use) -> bool {
    used.home == Home::Lent && used.writes && current().config().strict
}

fn grounds(plan: &Plan, used: &Use) -> impl Iterator<Item = Ground> + use<> {
    let while_running = match (&plan.purpose, used.home) {
        (Purpose::Unmap, home) => (home == Home::Device).then_some(Ground::Unmapped),
        _ if plan.is_blocking => None,
        (Purpose::Map, _) => Some(Ground::Mapping),
        (_, Home::Device) => None,
        _ => Some(if used.writes { Ground::Target } else { Ground::Source }),
    };
    let afterwards = match plan.purpose {
        Purpose::Map => (!used.writes).then_some(Ground::ReadOnly),
        Purpose::Unmap => None,
        _ => (writes_copy(used) && !plan.transfers_in_place(used)).then_some(Ground::Stale),
    };
    while_running.into_iter().chain(afterwards)
}

/// The bytes that a host which overruns its mapping writes first.
fn past_mapping(plan: &Plan, used: &Use) -> Option<Use> {
    const BYTES: usize = 256;
    if plan.purpose != Purpose::Map || used.home != Home::Device || !used.writes {
        return None;
    }
    let end = used.bytes.span().end;
    Some(Use { bytes: Rect::linear(end, BYTES.min(used.reach.end - end)).ok()?, ..used.clone() })
}

impl Claims {
    pub fn enqueue(&mut self, serial: u64, plan: &Arc<Plan>, mappings: &Mappings) {
        for used in plan.uses.iter().filter(|_| !self.is_closed) {
            grounds(plan, used).for_each(|ground| _ = self.table.insert(Claim::new(serial, plan, used, ground)));
            if let Some(past) = past_mapping(plan, used) {
                self.table.insert(Claim::new(serial, plan, &past, Ground::PastMapping));
            }
        }
        if self.unset_events == 0 {
            self.watch_queued(serial, mappings);
        } else {
            self.held_back.insert(serial);
        }
    }

    pub fn hold_back(&mut self) {
        self.unset_events += 1;
    }

    pub fn let_go(&mut self, mappings: &Mappings) {
        self.unset_events -= 1;
        if self.unset_events == 0 {
            take(&mut self.held_back).into_iter().for_each(|serial| self.watch_queued(serial, mappings));
        }
    }

    /// Makes way for a command. Returns false if its host memory is gone.
    pub fn start(&mut self, serial: u64, plan: &Arc<Plan>, mappings: &Mappings) -> bool {
        let mut is_there = true;
        for id in self.table.of_command(serial) {
            self.table.update(id, |claim| {
                claim.stage = Stage::Running;
                is_there &= claim.check_exists();
            });
        }
        let disturbed = plan.uses.iter().flat_map(|used| self.table.watching(&used.reach, used.writes));
        BTreeSet::from_iter(disturbed).into_iter().for_each(|id| self.settle(id));
        for id in self.table.lasting_in_reach_of(plan) {
            if self.table.get(id).is_some_and(|claim| claim.is_ended_by(serial, plan)) {
                let rest = self.table.remove(id).and_then(|claim| claim.rest_after(plan));
                self.interrupted.extend(rest.map(|rest| self.table.insert(rest)));
            }
        }
        self.running.push(plan.clone());
        self.watch_deferred(mappings);
        is_there
    }

    /// To be called before a launch ends, if its touches are exact.
    pub fn narrow_stale(&mut self, serial: u64, touches: &[Arc<Touch>]) {
        for id in self.table.of_command(serial) {
            if self.table.get(id).is_some_and(|claim| claim.ground == Ground::Stale)
                && let Some(written) = self.table.remove(id).and_then(|claim| claim.narrowed(touches))
            {
                self.table.insert(written);
            }
        }
    }

    /// `host_waits` says that the command has run inside one of the program's blocking calls.
    pub fn end(&mut self, serial: u64, plan: &Arc<Plan>, epoch: Epoch, host_waits: bool, mappings: &Mappings) {
        self.running.retain(|running| !Arc::ptr_eq(running, plan));
        self.held_back.remove(&serial);
        let claims = self.table.of_command(serial);
        if !claims.is_empty() {
            self.unseen.insert(epoch, serial);
        }
        for id in claims {
            self.table.update(id, |claim| claim.stage = Stage::Ended);
            self.deferred.extend(self.table.get(id).filter(|claim| !claim.ground.starts_when_seen()).map(|_| id));
        }
        // With nothing else to wait for, that call now returns or another command starts. Either often ends the claim,
        // so only then is it worth watching.
        let goes_on_at_once = host_waits && self.running.is_empty() && self.unset_events == 0;
        if !goes_on_at_once {
            self.watch_deferred(mappings);
        }
    }

    /// Gives back the memory of the commands that the host has just seen end.
    pub fn observe(&mut self, seen: &Clock, mappings: &Mappings) {
        let serials = self.unseen.take_known(seen);
        let mut starting = take(&mut self.interrupted);
        for id in Vec::from_iter(serials.into_iter().flat_map(|serial| self.table.of_command(serial))) {
            match self.table.get(id).map(|claim| claim.ground) {
                Some(ground) if ground.ends_with_command() => self.release(id),
                Some(ground) if ground.starts_when_seen() => _ = starting.insert(id),
                _ => {}
            }
        }
        self.watch_deferred(mappings);
        for id in starting {
            self.watch(id, mappings);
            if self.table.get(id).is_some_and(|claim| claim.ground == Ground::Stale && claim.can_be_watched()) {
                self.interrupted.insert(id);
            }
        }
    }

    /// Notes that the host is done with what a map command gave it.
    pub fn unmap(&mut self, map: u64) {
        for id in self.table.of_command(map) {
            if self.table.get(id).is_some_and(|claim| claim.ground.ends_with_mapping()) {
                self.release(id);
            }
        }
    }

    /// Ends the watches that our own reading of some bytes would set off.
    pub fn make_way(&mut self, bytes: &Range<usize>) {
        Vec::from_iter(self.table.watching(bytes, false)).into_iter().for_each(|id| self.settle(id));
    }

    pub fn forget(&mut self, bytes: &Range<usize>) {
        self.table.overlapping(bytes).into_iter().for_each(|id| self.release(id));
    }

    /// Notes that the program frees a heap block, and says whether a command still owns part of it.
    pub fn free(&mut self, block: &Range<usize>) -> bool {
        let claims = self.table.overlapping(block).into_iter().filter_map(|id| self.table.remove(id));
        claims.map(Claim::report_freed).filter(|&is_owned| is_owned).count() > 0
    }

    /// Reports the touches so far, and removes the decoys that are in the program's way.
    pub fn check_traps(&mut self) {
        self.table.trapped().into_iter().for_each(|id| _ = self.table.update(id, Claim::check_traps));
        self.bans.check_traps();
    }

    pub fn has_decoy_in(&self, bytes: &Range<usize>) -> bool {
        let mut claims = self.table.watching(bytes, false).filter_map(|id| self.table.get(id));
        claims.any(|claim| overlap(&claim.decoy_pages(), bytes))
    }

    /// To be called in a forked child.
    pub fn leave_to_parent(&mut self) {
        faults::forget_parent();
        management::forget_parent();
        reporter::forget_parent();
        self.take_all().for_each(Claim::leave_to_parent);
        self.bans = Bans::default();
        PageFile::discard_idle();
    }

    /// Gives up all claims, and compares nothing.
    pub fn close(&mut self) {
        self.check_traps();
        self.take_all().for_each(Claim::give_up);
        self.bans.lift_all();
        self.is_closed = true;
    }

    fn take_all(&mut self) -> impl Iterator<Item = Claim> + use<> {
        self.running.clear();
        self.deferred.clear();
        self.interrupted.clear();
        take(&mut self.table).into_claims()
    }

    fn settle(&mut self, id: u64) {
        self.table.update(id, Claim::settle);
        self.interrupted.extend(self.table.get(id).filter(|claim| claim.ground == Ground::Stale).map(|_| id));
    }

    fn release(&mut self, id: u64) {
        self.table.remove(id).into_iter().for_each(|mut claim| claim.settle());
    }

    fn watch_queued(&mut self, serial: u64, mappings: &Mappings) {
        for id in self.table.of_command(serial) {
            if self.table.get(id).is_some_and(|claim| claim.stage == Stage::Queued && !claim.ground.starts_when_seen())
            {
                self.watch(id, mappings);
            }
        }
    }

    fn watch_deferred(&mut self, mappings: &Mappings) {
        take(&mut self.deferred).into_iter().for_each(|id| self.watch(id, mappings));
    }

    /// Starts to watch a claim, if nothing else has a right to its bytes.
    fn watch(&mut self, id: u64, mappings: &Mappings) {
        let Some(claim) = self.table.get(id) else { return };
        let span = claim.span();
        if claim.can_be_watched()
            && !self.running.iter().any(|plan| claim.is_disturbed_by(plan))
            && self.table.watching(&span, !claim.ground.allows_reads()).next().is_none()
            && (claim.home() == Home::Program || !mappings.host_holds(&span, claim.serial))
        {
            self.allowance.live_bytes = self.table.decoy_bytes();
            self.table.update(id, |claim| claim.watch(&mut self.allowance));
        }
    }
}
