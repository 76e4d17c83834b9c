//! Keeps a group's view of memory's shadows up to date. Memory that is wholly defined has none.

use crate::Error;
use crate::allocation::Backing;
use crate::group::Group;
use std::sync::atomic::Ordering::Relaxed;

pub fn begin_group(group: &mut Group) {
    let run = group.run;
    let count = Some(run.new_shadows.load(Relaxed));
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
                let Some(shadow) = storage.definedness().shadow() else { continue };
                (allocation.shadow, allocation.polarity) = (shadow.start.wrapping_add(*offset), shadow.polarity);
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
            let shadow = storage.definedness().require_shadow()?;
            run.new_shadows.fetch_add(1, Relaxed);
            for (allocation, description) in group.allocations.iter_mut().zip(&run.descriptions) {
                if matches!(&description.backing, Backing::Storage(other, _) if std::sync::Arc::ptr_eq(other, storage))
                {
                    let offset = allocation.start.addr() - storage.as_ptr().addr();
                    (allocation.shadow, allocation.polarity) = (shadow.start.wrapping_add(offset), shadow.polarity);
                }
            }
        }
        _ => {}
    }
    Ok(())
}
