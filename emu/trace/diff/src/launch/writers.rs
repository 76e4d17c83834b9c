//! Finds which bytes a launch stores to, and who last stored to each element that is shown.

use super::stores::{Store, StoreWatch};
use super::{launch_of, run_and_undo};
use crate::{Place, Result, Writer};
use wavegrind_engine::observer::Control;
use wavegrind_replay::Stage;
use wavegrind_trace::{Contents, Step};

fn watch(stage: &Stage, step: &Step, regions: &[&Contents], visit: impl FnMut(Store) + Send) -> Result<()> {
    let watch = StoreWatch::new(stage, regions, visit)?;
    run_and_undo(stage, step, Control { observer: Some(&watch), ..Control::default() }, || Ok(())).map(drop)
}

/// Each place comes with its bytes on this machine, and with where they start in the run that it speaks of.
pub fn find(stage: &Stage, step: &Step, regions: &[(&Contents, usize)], places: &mut [Place]) -> Result<()> {
    let grid = launch_of(step)?.grid;
    let watched = Vec::from_iter(regions.iter().map(|&(contents, _)| contents));
    watch(stage, step, &watched, |store| {
        let Some((number, offset)) = store.place else { return };
        let start = regions[number].1 + offset;
        let stored = start..start + store.access.bytes as usize;
        for sample in places[number].samples.iter_mut().filter(|sample| stored.contains(&sample.offset)) {
            let work_item = grid.work_item(grid.group_id(store.group), store.index);
            sample.writer = Some(Writer { work_item, location: store.location() });
        }
    })
}

/// For each byte of a region, whether the launch stores to it.
pub fn stored_bytes(stage: &Stage, step: &Step, region: &Contents) -> Result<Vec<bool>> {
    let mut is_stored = vec![false; region.bytes.len()];
    watch(stage, step, &[region], |store| {
        let Some((_, offset)) = store.place else { return };
        // A device may store a vector of three components as one of four.
        let bytes = store.access.bytes as usize;
        let bytes = if bytes.is_multiple_of(3) { bytes.next_power_of_two() } else { bytes };
        is_stored[offset..].iter_mut().take(bytes).for_each(|byte| *byte = true);
    })?;
    Ok(is_stored)
}
