//! Keeps a group's views of memory's shadows up to date. Memory that is wholly defined has none.

use crate::view::View;
use crate::{Backing, Dispatch, Error, Group};
use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use wavegrind_analysis::Shortcut;
use wavegrind_memory::Shadow;

/// The byte of local memory's shadow that stands for defined bits.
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
    /// The local arrays that start each group undefined.
    tracked: Vec<usize>,
    /// The local arrays that may have undefined bits now.
    unsettled: Vec<Unsettled>,
    /// Whether it still waits for a group that shows which arrays need no tracking.
    awaits_clean_group: bool,
    /// Whether the present group has done nothing that spoils such a trial.
    is_clean: Cell<bool>,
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
            tracked: (0..allocations.len()).filter(is_tracked).collect(),
            unsettled: Vec::new(),
            awaits_clean_group: dispatch.options().may_presume_defined
                && dispatch.analysis().shortcuts.allow(Shortcut::RepeatedDefinition)
                && dispatch.schedule().is_reference()
                && dispatch.grid().is_uniform(),
            is_clean: Cell::new(false),
        }
    }

    /// The group has loaded undefined bits, or has made a faulty access, which may define another array's.
    pub fn note_unclean_group(&self) {
        self.is_clean.set(false);
    }
}

impl Group<'_> {
    /// At a group's start.
    #[inline]
    pub(crate) fn reset_shadows(&mut self) {
        let dispatch = self.dispatch();
        let shadows = &mut self.shadows;
        if shadows.is_clean.replace(true) && std::mem::take(&mut shadows.awaits_clean_group) {
            shadows.tracked.retain(|&array| !dispatch.analysis().groups_use_alike(dispatch.allocations()[array].root));
        }
        for array in shadows.unsettled.drain(..) {
            self.views[array.allocation].shadow = std::ptr::null_mut();
        }
        for index in 0..self.shadows.tracked.len() {
            self.attach_local_shadow(self.shadows.tracked[index], !LOCAL_POLARITY);
        }
        let gained = Some(dispatch.shadows.gained.load(Relaxed));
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

    /// Fills it with a byte.
    fn attach_local_shadow(&mut self, allocation: usize, byte: u8) {
        let local_bytes = self.dispatch().local_bytes();
        let array = &self.dispatch().allocations()[allocation];
        let Backing::Local(offset) = array.backing else { return };
        self.local.fill(local_bytes + offset..local_bytes + offset + array.size as usize, byte);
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
            Backing::Local(_) => self.attach_local_shadow(allocation, LOCAL_POLARITY),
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
