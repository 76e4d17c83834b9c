//! What a listener may ask of a group.

use super::Group;
use crate::{AccessKind, Call, Dispatch, Error, PointerTarget, Watchers, Wavefront};
use wavegrind_ir::{Value, lanes_of};

impl<'a> Group<'a> {
    #[inline(always)]
    pub fn dispatch(&self) -> &'a Dispatch<'a> {
        self.dispatch
    }

    /// With x running fastest.
    #[inline]
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Its place in the order in which groups start. It rises from each group to the next that a listener hears of.
    #[inline]
    pub fn position(&self) -> u64 {
        self.position
    }

    #[inline]
    pub fn wavefronts(&self) -> &[Wavefront<'a>] {
        &self.wavefronts
    }

    /// The number of the wavefront that is running.
    #[inline]
    pub fn running(&self) -> usize {
        self.running
    }

    #[inline]
    pub fn running_wavefront(&self) -> &Wavefront<'a> {
        &self.wavefronts[self.running]
    }

    pub fn item_count(&self) -> usize {
        self.wavefronts.iter().map(|wavefront| wavefront.lanes().count_ones() as usize).sum()
    }

    /// The number in the group of the work-item in one of the running wavefront's lanes.
    #[inline]
    pub fn item(&self, lane: usize) -> usize {
        self.running * self.dispatch.width() + lane
    }

    /// The work-items that wait at a site: each one's number in the group, call and lane.
    pub fn gathered_at(&self, site: u32) -> impl Iterator<Item = (usize, Call<'_>, usize)> {
        let width = self.dispatch.width();
        self.wavefronts.iter().enumerate().flat_map(move |(number, wavefront)| {
            lanes_of(wavefront.lanes_waiting_at(site))
                .map(move |lane| (number * width + lane, wavefront.last_call(), lane))
        })
    }

    /// Whether the running wavefront's code follows a value's undefined bits. If not, it has none.
    pub fn may_be_undefined(&self, value: Value) -> bool {
        self.running_wavefront().code().taint.has(value)
    }

    /// The byte that a lane would read. `None` if there is no memory there at all.
    pub fn peek(&self, target: PointerTarget, lane: usize) -> Option<u8> {
        self.scalar(target, 1, lane, AccessKind::Load).map(|scalar| self.read(scalar) as u8)
    }

    /// Its local bytes, and their *defined* bits.
    pub fn local_memory(&self) -> [&[u8]; 2] {
        // SAFETY: the memory is this group's alone, and the group does not run while it is borrowed.
        let both = unsafe { std::slice::from_raw_parts(self.local.as_ptr(), self.local.size()) };
        both.split_at(self.dispatch.local_bytes()).into()
    }

    /// From now on, and in later groups too, these hear of the accesses to an allocation at their sites.
    pub fn watch(&self, allocation: usize, watchers: Watchers) {
        self.views[allocation].watchers.update(|present| present | watchers);
    }

    pub fn unwatch(&self, allocation: usize, watchers: Watchers) {
        self.views[allocation].watchers.update(|present| present & !watchers);
    }

    /// From now on, of the accesses at this site and at others that are serialised, only one in the whole launch is
    /// announced and carried out at a time. So listeners hear of them in the order in which they take effect.
    pub fn serialise(&self, site: u32) {
        self.serialised_sites.borrow_mut().push(site);
    }

    pub(crate) fn serialises(&self, site: u32) -> bool {
        self.serialised_sites.borrow().contains(&site)
    }

    /// From now on the listener hears as a group begins or ends, and as a wavefront ends.
    pub fn announce_boundaries(&self) {
        self.announces_boundaries.set(true);
    }

    /// Charges time to the group, so that an endless loop which keeps the listener busy is halted no later.
    #[inline]
    pub fn add_effort(&self, nanoseconds: u64) {
        self.effort.update(|effort| effort + nanoseconds);
    }

    pub(crate) fn effort(&self) -> u64 {
        self.effort.get()
    }

    /// Ends the launch, as soon as each wavefront has come to a back-edge.
    pub fn halt(&self) {
        self.dispatch.halt();
        self.wavefronts.iter().for_each(|wavefront| wavefront.set_fuel(0));
    }

    /// Ends the launch with an error.
    pub fn fail(&self, error: Error) {
        self.failure.get_or_init(|| error);
        self.dispatch.halt();
    }
}
