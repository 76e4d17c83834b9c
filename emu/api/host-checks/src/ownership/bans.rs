//! `access-mode` and `use-after-release`: the host follows a pointer to device memory, or to a block that it has freed.
//!
//! Such a pointer leads to pages that hold nothing and start with no entries in the page tables, so an entry is the mark
//! of a touch. Where the system allows it, the thread is [caught in the act](super::faults), which gives its line.

use super::system_call::SystemCall;
use super::{faults, reporter};
use crate::memory;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_session::{Origin, Related};

/// Each may split a mapping, of which a process has about 65,000. The others are found by their marks alone.
const MAX_TRAPS: usize = 4096;

#[derive(Clone, Copy)]
pub enum Reason {
    OnDevice,
    Freed,
}

pub struct Ban {
    pub pages: Range<usize>,
    /// The block's, among those.
    pub bytes: Range<usize>,
    pub reason: Reason,
    /// The call that has allocated the device memory, or freed the block.
    pub origin: Origin,
}

/// By their first pages.
#[derive(Default)]
pub struct Bans {
    all: BTreeMap<usize, Ban>,
    trapped: BTreeSet<usize>,
}

impl Bans {
    pub fn insert(&mut self, ban: Ban) {
        if self.trapped.len() < MAX_TRAPS && reporter::start() && faults::catch_in_empty(&ban.pages) {
            self.trapped.insert(ban.pages.start);
        }
        self.all.insert(ban.pages.start, ban);
    }

    /// Reports a touch that has left its mark.
    pub fn lift(&mut self, first_page: usize) {
        self.check_traps();
        let Some(ban) = self.all.remove(&first_page) else { return };
        if self.trapped.remove(&first_page) {
            faults::stop_catching_in(&ban.pages);
        } else if let Some(page) = memory::used_pages(&ban.pages).first().filter(|_| !memory::is_locked(&ban.pages)) {
            ban.report("touches", page.address..page.address + *memory::PAGE, None);
        }
    }

    pub fn lift_all(&mut self) {
        Vec::from_iter(self.all.keys().copied()).into_iter().for_each(|first_page| self.lift(first_page));
    }

    /// Reports the threads that wait at a touch, and lets them go on. One finding ends a ban.
    pub fn check_traps(&mut self) {
        while !self.trapped.is_empty()
            && let Some((address, activity)) = faults::first_where(|address| self.first_page(address).is_some())
            && let Some(ban) = self.first_page(address).and_then(|first_page| self.all.remove(&first_page))
        {
            if activity.system_call.and_then(SystemCall::scope).is_none() {
                let verb = if activity.writes { "writes" } else { "reads" };
                let related = Related { label: format!("the host {verb} it"), frames: activity.stack.frames() };
                ban.report(verb, address..address + 1, Some(related));
            }
            self.trapped.remove(&ban.pages.start);
            faults::stop_catching_in(&ban.pages);
        }
    }

    fn first_page(&self, address: usize) -> Option<usize> {
        let (&first_page, ban) = self.all.range(..=address).next_back()?;
        ban.pages.contains(&address).then_some(first_page)
    }
}

impl Ban {
    fn report(&self, verb: &str, touched: Range<usize>, related: Option<Related>) {
        let size = self.bytes.len();
        let first = touched.start.wrapping_sub(self.bytes.start) as isize;
        let end = first + touched.len() as isize;
        let bytes = match touched.len() {
            1 => first.to_string(),
            _ if (0..size as isize).contains(&first) => format!("{first}..{}", end.min(size as isize)),
            _ => format!("{first}..{end}"),
        };
        let (kind, what, note, help) = match self.reason {
            Reason::OnDevice => (
                Kind::AccessMode,
                "device allocation".into(),
                "only kernels and commands can reach it; on a card this crashes",
                self.origin.api.reach_device_memory,
            ),
            Reason::Freed => (
                Kind::UseAfterRelease,
                format!("{} that it has freed", self.origin.api.block),
                "the block's contents are gone",
                "free the block after its last use",
            ),
        };
        let message = format!("the host {verb} byte {bytes} of a {size}-byte {what}");
        let finding = Finding::new(kind, Severity::Error, message);
        self.origin.report(Finding { notes: vec![note.into()], help: Some(help.into()), ..finding }, related);
    }
}
