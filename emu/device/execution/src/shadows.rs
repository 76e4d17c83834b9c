//! Keeps a group's views of memory's shadows up to date. Memory that is wholly defined has none.

use crate::view::View;
use crate::{Backing, Dispatch, Error, Group};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use wavegrind_memory::Shadow;

/// Local memory's shadow starts as zeros, which must stand for undefined bits.
const LOCAL_POLARITY: u8 = u8::MAX;

/// The references that keep shadows alive until a launch ends, whatever other devices do with the same memory.
pub struct HeldShadows {
    /// By allocation.
    held: Box<[OnceLock<Shadow>]>,
    /// How often memory has gained a shadow during the launch.
    gained: AtomicU32,
}

impl HeldShadows {
    pub fn new(allocations: usize) -> Self {
        Self { held: (0..allocations).map(|_| OnceLock::new()).collect(), gained: AtomicU32::new(0) }
    }

    /// Points a view of an allocation, which starts at `offset` in its storage, at the storage's shadow.
    fn attach(&self, allocation: usize, shadow: &Shadow, offset: usize, view: &mut View) {
        let held = self.held[allocation].get_or_init(|| shadow.clone());
        view.shadow = held.as_ptr().wrapping_add(offset);
        view.polarity = held.polarity();
    }
}

pub struct GroupShadows {
    /// The launch's count of new shadows when this group last looked.
    gained: Option<u32>,
    local_allocations: Vec<usize>,
    /// Those of them that may have undefined bits.
    unsettled: Vec<Unsettled>,
}

struct Unsettled {
    allocation: usize,
    /// This many of its first bytes were defined when they were last looked at.
    defined_bytes: usize,
}

impl GroupShadows {
    pub fn new(dispatch: &Dispatch) -> Self {
        let allocations = dispatch.allocations();
        let is_tracked = |&number: &usize| dispatch.tracks_undefined_bits() && allocations[number].is_local();
        Self {
            gained: None,
            local_allocations: (0..allocations.len()).filter(is_tracked).collect(),
            unsettled: Vec::new(),
        }
    }
}

impl Group<'_> {
    /// At a group's start.
    #[inline]
    pub(crate) fn reset_shadows(&mut self) {
        self.shadows.unsettled.clear();
        for index in 0..self.shadows.local_allocations.len() {
            self.attach_local_shadow(self.shadows.local_allocations[index]);
        }
        let gained = Some(self.dispatch().shadows.gained.load(Relaxed));
        if self.shadows.gained != gained {
            self.shadows.gained = gained;
            self.attach_storage_shadows();
        }
    }

    fn attach_storage_shadows(&mut self) {
        let dispatch = self.dispatch();
        for (number, allocation) in dispatch.allocations().iter().enumerate() {
            if let Backing::Storage(storage, offset) = &allocation.backing
                && let Some(shadow) = storage.definedness().shadow()
            {
                dispatch.shadows.attach(number, shadow, *offset, &mut self.views[number]);
            }
        }
    }

    fn attach_local_shadow(&mut self, allocation: usize) {
        let local_bytes = self.dispatch().local_bytes();
        let view = &mut self.views[allocation];
        view.shadow = view.start.wrapping_add(local_bytes);
        view.polarity = LOCAL_POLARITY;
        self.shadows.unsettled.push(Unsettled { allocation, defined_bytes: 0 });
    }

    /// At a barrier: local arrays that have become wholly defined need no more look-ups.
    #[inline]
    pub(crate) fn settle_local_shadows(&mut self) {
        let dispatch = self.dispatch();
        self.shadows.unsettled.retain_mut(|Unsettled { allocation, defined_bytes }| {
            let array = &dispatch.allocations()[*allocation];
            let Backing::Local(offset) = array.backing else { return false };
            let start = dispatch.local_bytes() + offset;
            let first_undefined = |from, to| self.local.first_other(start + from..start + to, LOCAL_POLARITY);
            let gap =
                first_undefined(*defined_bytes, array.size as usize).or_else(|| first_undefined(0, *defined_bytes));
            match gap {
                Some(gap) => *defined_bytes = gap - start,
                None => self.views[*allocation].shadow = std::ptr::null_mut(),
            }
            gap.is_some()
        });
    }

    /// Gives an allocation a shadow, as undefined bits are about to be stored in it.
    pub(crate) fn require_shadow(&mut self, allocation: usize) -> Result<(), Error> {
        let dispatch = self.dispatch();
        match &dispatch.allocations()[allocation].backing {
            _ if !dispatch.tracks_undefined_bits() => {}
            Backing::Local(_) => self.attach_local_shadow(allocation),
            Backing::Storage(storage, _) if !storage.host_writes_directly() => {
                let shadow = storage.definedness().require_shadow()?.clone();
                dispatch.shadows.gained.fetch_add(1, Relaxed);
                for (number, alias) in dispatch.allocations().iter().enumerate() {
                    if let Backing::Storage(other, offset) = &alias.backing
                        && Arc::ptr_eq(other, storage)
                    {
                        dispatch.shadows.attach(number, &shadow, *offset, &mut self.views[number]);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}
