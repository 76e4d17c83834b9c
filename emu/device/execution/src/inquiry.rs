//! Finds the cause of a deadlock.
//!
//! The groups that the card holds are *stuck*. The others are then started all the same, as *late* groups: a few at a
//! time, in another order, and only while nothing else can run. If that frees the stuck ones, what matters is whether
//! the late ones had to wait for each other, as at a barrier across the grid, or could finish one by one.
//!
//! Blind spot: if just one group is late, the two cannot be told apart, and the lack of room is named.

use crate::{Deadlock, Diagnosis, Dispatch, Group, Stall};
use wavegrind_ir::Origin;

/// No more late groups than this wait at once, and they take no more memory.
const MOST_WAITING_GROUPS: u64 = 1 << 14;
const MOST_WAITING_BYTES: u64 = 1 << 30;

pub struct Inquiry<'a> {
    dispatch: &'a Dispatch<'a>,
    /// The position of the first group that had not started.
    first_late: u64,
    /// The position, or else the number, of the next group to consider.
    cursor: u64,
    started: u64,
    resident: u64,
    /// The most late groups that were resident while nothing could run.
    most_waiting: u64,
    is_freed: bool,
    /// Each thread's first stalled wavefront, and its first that is stalled by lockstep.
    stalls: Vec<Stall>,
    lockstep_stalls: Vec<(Stall, Origin)>,
}

impl Stall {
    /// A group's stalled wavefronts, each with its number.
    fn all_in(group: &Group) -> impl Iterator<Item = (usize, Self)> {
        let stalled = group.wavefronts().iter().enumerate().filter(|(_, wavefront)| wavefront.is_stalled);
        stalled.map(|(number, wavefront)| {
            let back_edge = wavefront.last_call();
            let item = number * group.dispatch().width() + back_edge.first_lane();
            (number, Self { group: group.number(), item, site: back_edge.site_number(), origin: back_edge.origin() })
        })
    }

    pub(crate) fn first_in(group: &Group) -> Option<Self> {
        Self::all_in(group).next().map(|(_, stall)| stall)
    }

    fn by_lockstep_in(group: &Group) -> Option<(Self, Origin)> {
        let analysis = group.dispatch().analysis();
        Self::all_in(group)
            .find_map(|(number, stall)| Some((stall, group.wavefronts()[number].held_back_write(analysis)?)))
    }
}

impl<'a> Inquiry<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, first_late: u64) -> Self {
        Self {
            dispatch,
            first_late,
            cursor: if dispatch.schedule().is_reference() { dispatch.chosen_groups().end } else { 0 },
            started: 0,
            resident: 0,
            most_waiting: 0,
            is_freed: false,
            stalls: Vec::new(),
            lockstep_stalls: Vec::new(),
        }
    }

    fn unstarted(&self) -> u64 {
        self.dispatch.chosen_groups().end - self.first_late
    }

    pub fn have_all_started(&self) -> bool {
        self.started == self.unstarted()
    }

    /// Nothing can run. Returns how many more late groups may now come to wait: 0 if the inquiry is at its end.
    pub fn note_deadlock(&mut self) -> u64 {
        self.most_waiting = self.most_waiting.max(self.resident);
        if self.have_all_started() || !self.dispatch.analysis().polls_global_memory {
            return 0;
        }
        let frame_bytes = self.dispatch.kernel().plan().frame.shadow as usize;
        // All of it has a shadow.
        let group_bytes = 2 * (frame_bytes * self.dispatch.wavefronts_per_group() + self.dispatch.local_bytes());
        let mut limit = MOST_WAITING_GROUPS.min(MOST_WAITING_BYTES / group_bytes as u64);
        // Whether a card full of them is enough must be put to the test.
        if self.resident < self.dispatch.resident_groups() {
            limit = limit.min(self.dispatch.resident_groups());
        }
        (self.resident / 4 + 1).min(limit.saturating_sub(self.resident))
    }

    /// The position of the next late group. They come by rising number, unless the stuck ones did.
    pub fn start_next(&mut self) -> Option<u64> {
        if self.have_all_started() {
            return None;
        }
        self.started += 1;
        self.resident += 1;
        if self.dispatch.schedule().is_reference() {
            self.cursor -= 1;
            return Some(self.cursor);
        }
        let late = self.first_late..self.dispatch.chosen_groups().end;
        let number = (self.cursor..).find(|&number| late.contains(&self.dispatch.position_of(number)))?;
        self.cursor = number + 1;
        Some(self.dispatch.position_of(number))
    }

    pub fn note_late_end(&mut self) {
        self.resident -= 1;
    }

    /// A stuck group has got past its wait.
    pub fn note_freed(&mut self) {
        self.is_freed = true;
        self.dispatch.halt();
    }

    /// Takes a thread's evidence: its first stall when the inquiry began, and its groups now that it has ended.
    pub fn add_evidence(&mut self, stall: Option<Stall>, groups: &[Box<Group>]) {
        self.stalls.extend(stall);
        if !self.is_freed {
            self.lockstep_stalls.extend(groups.iter().find_map(|group| Stall::by_lockstep_in(group)));
        }
    }

    pub fn conclude(self) -> Option<Deadlock> {
        let position = |stall: &Stall| self.dispatch.position_of(stall.group);
        let first = self.stalls.iter().copied().min_by_key(position)?;
        let by_lockstep = self.lockstep_stalls.iter().copied().min_by_key(|(stall, _)| position(stall));
        let needed_all = self.have_all_started() && (self.most_waiting > 0 || self.started == 1);
        let needed_room = needed_all || self.most_waiting >= self.dispatch.resident_groups();
        let (stall, diagnosis) = match by_lockstep {
            _ if self.is_freed && needed_room => (first, Diagnosis::Residency),
            _ if self.is_freed => (first, Diagnosis::StartOrder),
            Some((stall, write)) => (stall, Diagnosis::Lockstep(write)),
            None => (first, Diagnosis::Unresolved),
        };
        Some(Deadlock { stall, diagnosis, unstarted: self.unstarted(), late: self.started })
    }
}
