//! Finds the work-item and the line that last stored to each element that is shown.

use super::{launch_of, rehearse};
use crate::{Place, Result, Writer};
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock};
use wavegrind_command::Grid;
use wavegrind_engine::observer::{Access, Control, Layout, Observer, Sink};
use wavegrind_engine::{Mode, Region};
use wavegrind_replay::Stage;
use wavegrind_trace::{Contents, Step};

/// For one object: the numbers of the watched bytes in its allocation, and their offsets from its start.
type Within = Vec<(usize, i64)>;

struct Watch {
    /// Each byte's allocation, and its offset there.
    bytes: Vec<(Region, usize)>,
    grid: Grid,
    layout: OnceLock<(Layout, Vec<Within>)>,
    writers: Mutex<Vec<Option<Writer>>>,
}

/// Each place comes with its bytes on this machine, and with where they start in the run that it speaks of.
pub fn find(stage: &Stage, step: &Step, regions: &[(&Contents, usize)], places: &mut [Place]) -> Result<()> {
    let mut bytes = Vec::new();
    for (place, &(contents, base)) in places.iter().zip(regions) {
        let region = stage.machine.region(contents.root)?;
        bytes.extend(place.samples.iter().map(|sample| (region.clone(), contents.range.start + sample.offset - base)));
    }
    let watch = Watch {
        writers: Mutex::new(vec![None; bytes.len()]),
        bytes,
        grid: launch_of(step)?.grid,
        layout: OnceLock::new(),
    };
    rehearse(stage, step, Control { observer: Some(&watch), ..Control::default() }, || Ok(()))?;
    let samples = places.iter_mut().flat_map(|place| &mut place.samples);
    samples.zip(watch.writers.into_inner()).for_each(|(sample, writer)| sample.writer = writer);
    Ok(())
}

impl Observer for Watch {
    fn begin(&self, layout: Layout) {
        let within = layout.objects.iter().map(|object| {
            let offset = |(number, (region, at)): (usize, &(Region, usize))| {
                let (storage, start) = object.storage.as_ref()?;
                Arc::ptr_eq(storage, &region.storage).then_some((number, *at as i64 - *start as i64))
            };
            self.bytes.iter().enumerate().filter_map(offset).collect()
        });
        let within = within.collect();
        self.layout.get_or_init(|| (layout, within));
    }

    fn sink(&self) -> Box<dyn Sink + '_> {
        Box::new(Group { watch: self, id: [0; 3] })
    }
}

struct Group<'a> {
    watch: &'a Watch,
    id: [u64; 3],
}

impl Sink for Group<'_> {
    fn begin_group(&mut self, group: u64) {
        self.id = self.watch.grid.group_id(group);
    }

    fn access(&mut self, access: &Access) {
        let Some((layout, within)) = self.watch.layout.get().filter(|_| access.mode != Mode::Load) else { return };
        for &(number, offset) in &within[access.object] {
            let covers =
                |&lane: &usize| (0..access.bytes.into()).contains(&offset.wrapping_sub(access.lanes.offset(lane)));
            if let Some(lane) = wavegrind_ir::lanes_of(access.mask).filter(covers).last() {
                let item = (access.wave * layout.wavefront_width as usize + lane) as u64;
                let location = layout.sites.get(access.site as usize).cloned().flatten();
                let work_item = self.watch.grid.work_item(self.id, item);
                self.watch.writers.lock()[number] = Some(Writer { work_item, location });
            }
        }
    }
}
