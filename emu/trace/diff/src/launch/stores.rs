//! Watches what each work-item of a run stores.

use crate::Result;
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock};
use wavegrind_engine::observer::{Access, Layout, Observer, Sink};
use wavegrind_engine::{AccessKind, Region};
use wavegrind_findings::Location;
use wavegrind_replay::Stage;
use wavegrind_trace::Contents;

/// One work-item's store or atomic.
pub struct Store<'a> {
    /// The number of the watched region that it lies in, and its offset there.
    pub place: Option<(usize, usize)>,
    /// The group's index, and the work-item's in it.
    pub group: u64,
    pub index: u64,
    pub access: &'a Access<'a>,
    pub lane: usize,
    layout: &'a Layout,
}

impl Store<'_> {
    pub fn location(&self) -> Option<Location> {
        self.layout.sites.get(self.access.site as usize).cloned().flatten()
    }
}

/// Shows a closure each store once for each region that it lies in, or once with no place if it lies in none.
pub struct StoreWatch<F> {
    /// Each one's allocation, and its bytes there.
    regions: Vec<(Region, std::ops::Range<usize>)>,
    layout: OnceLock<Layout>,
    visit: Mutex<F>,
}

impl<F: FnMut(Store) + Send> StoreWatch<F> {
    pub fn new(stage: &Stage, regions: &[&Contents], visit: F) -> Result<Self> {
        let locate = |own: &&Contents| Ok((stage.machine.region(own.root)?, own.range.clone()));
        let regions = regions.iter().map(locate).collect::<Result<_>>()?;
        Ok(Self { regions, layout: OnceLock::new(), visit: Mutex::new(visit) })
    }
}

impl<F: FnMut(Store) + Send> Observer for StoreWatch<F> {
    fn begin(&self, layout: Layout) {
        self.layout.get_or_init(|| layout);
    }

    fn sink(&self) -> Box<dyn Sink + '_> {
        Box::new(GroupWatch { watch: self, group: 0 })
    }
}

struct GroupWatch<'a, F> {
    watch: &'a StoreWatch<F>,
    group: u64,
}

impl<F: FnMut(Store) + Send> Sink for GroupWatch<'_, F> {
    fn begin_group(&mut self, group: u64) {
        self.group = group;
    }

    fn access(&mut self, access: &Access) {
        let Some(layout) = self.watch.layout.get() else { return };
        if access.mode == AccessKind::Load || access.faulty {
            return;
        }
        let storage = layout.objects[access.object].storage.as_ref();
        let mut visit = self.watch.visit.lock();
        for lane in wavegrind_ir::lanes_of(access.mask) {
            let place_in = |(number, (region, range)): (usize, &(Region, std::ops::Range<usize>))| {
                let (_, start) = storage.filter(|(own, _)| Arc::ptr_eq(own, &region.storage))?;
                let at = start.checked_add_signed(access.lanes.offset(lane) as isize)?;
                range.contains(&at).then(|| (number, at - range.start))
            };
            let index = (access.wave * layout.wavefront_width as usize + lane) as u64;
            let store = |place| Store { place, group: self.group, index, access, lane, layout };
            let mut places = self.watch.regions.iter().enumerate().filter_map(place_in);
            visit(store(places.next()));
            places.for_each(|place| visit(store(Some(place))));
        }
    }
}
