//! Keeps a group's view of memory's shadows up to date. Memory that is wholly defined has none.

use crate::Error;
use crate::allocation::{Allocation, Backing};
use crate::group::Group;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use wavegrind_memory::Shadow;

/// The references that keep shadows alive until a launch ends, whatever other devices do with the same memory.
#[derive(Default)]
pub struct Shadows {
    /// By allocation number.
    held: Box<[OnceLock<Shadow>]>,
    /// How often memory has gained a shadow during the launch.
    gained: AtomicU32,
}

impl Shadows {
    pub fn new(allocations: usize) -> Self {
        Self { held: (0..allocations).map(|_| OnceLock::new()).collect(), gained: AtomicU32::new(0) }
    }

    /// Points a group's view of an allocation, which starts at `offset` in its storage, at the storage's shadow.
    fn attach(&self, number: usize, shadow: &Shadow, offset: usize, allocation: &mut Allocation) {
        let held = self.held[number].get_or_init(|| shadow.clone());
        allocation.shadow = held.as_ptr().wrapping_add(offset);
        allocation.polarity = held.polarity();
    }
}

pub fn begin_group(group: &mut Group) {
    let run = group.run;
    let count = Some(run.shadows.gained.load(Ordering::Relaxed));
    let stale = std::mem::replace(&mut group.undefined.shadows_seen, count) != count;
    group.undefined.sources.clear();
    group.undefined.treatments.clear();
    group.undefined.unsettled.clear();
    for (number, description) in run.descriptions.iter().enumerate() {
        let allocation = &mut group.allocations[number];
        allocation.holds_computed = false;
        match &description.backing {
            Backing::Local(_) => shadow_local(group, number),
            Backing::Storage(storage, offset) if stale => {
                if let Some(shadow) = storage.definedness().shadow() {
                    run.shadows.attach(number, shadow, *offset, allocation);
                }
            }
            _ => {}
        }
    }
}

/// Local memory's shadow follows it, and is zero where it is undefined.
fn shadow_local(group: &mut Group, number: usize) {
    let allocation = &mut group.allocations[number];
    (allocation.shadow, allocation.polarity) = (allocation.start.wrapping_add(group.run.local_bytes as usize), u8::MAX);
    group.undefined.unsettled.push((number, 0));
}

/// At a barrier: local arrays that have become wholly defined need no more look-ups.
pub fn settle_local(group: &mut Group) {
    let Group { undefined, allocations, local, run, .. } = group;
    undefined.unsettled.retain_mut(|(number, checked)| {
        let description = &run.descriptions[*number];
        let Backing::Local(offset) = description.backing else { return false };
        let start = run.local_bytes as usize + offset;
        match local.first_other(start + *checked..start + description.size as usize, u8::MAX) {
            Some(gap) => *checked = gap - start,
            None if *checked != 0 && local.first_other(start..start + *checked, u8::MAX).is_some() => *checked = 0,
            None => allocations[*number].shadow = std::ptr::null_mut(),
        }
        !allocations[*number].shadow.is_null()
    });
}

/// Gives an allocation a shadow, as undefined bits are about to be stored in it.
pub fn require_shadow(group: &mut Group, number: usize) -> Result<(), Error> {
    let run = group.run;
    match &run.descriptions[number].backing {
        _ if !run.tracks_undefined => {}
        Backing::Local(_) => shadow_local(group, number),
        Backing::Storage(storage, _) if !storage.host_writes_directly() => {
            let shadow = storage.definedness().require_shadow()?.clone();
            run.shadows.gained.fetch_add(1, Ordering::Relaxed);
            for (alias, description) in run.descriptions.iter().enumerate() {
                if let Backing::Storage(other, offset) = &description.backing
                    && std::sync::Arc::ptr_eq(other, storage)
                {
                    run.shadows.attach(alias, &shadow, *offset, &mut group.allocations[alias]);
                }
            }
        }
        _ => {}
    }
    Ok(())
}
