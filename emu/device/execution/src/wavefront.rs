//! A group's wavefronts, and their frames.
#![allow(unsafe_code)]

use crate::frame::{Frame, Register};
use crate::kernel::Compiled;
use crate::view::View;
use crate::{Call, Dispatch, Error, frame_cache};
use std::ffi::c_void;
use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::Ordering::Relaxed;
use wavegrind_analysis::Grid;
use wavegrind_codegen::{FrameLayout, Place, Variant, abi};
use wavegrind_ir::{Query, lanes_of};
use wavegrind_memory::Pages;

/// A wavefront lets the others run after this many back-edges.
pub const SLICE: u64 = 1 << 13;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Ready,
    /// At a barrier or another function that the whole group must reach.
    Waiting,
    Finished,
}

pub struct Wavefront<'a> {
    frame: Frame,
    layout: &'a FrameLayout,
    code: &'a Compiled,
    /// Where it goes on, and with which lanes.
    resume_point: u32,
    mask: u64,
    /// The site at which it last stopped.
    site: u32,
    /// The lanes that hold a work-item.
    lanes: u64,
    pub(crate) state: State,
    pub(crate) back_edges: u64,
    /// Whether it was last seen repeating itself exactly.
    pub(crate) is_stalled: bool,
}

/// All that decides what a wavefront does next, but for memory.
pub struct Snapshot {
    resume_point: u32,
    mask: u64,
    values: Vec<u8>,
}

impl<'a> Wavefront<'a> {
    /// The lanes that hold a work-item.
    #[inline]
    pub fn lanes(&self) -> u64 {
        self.lanes
    }

    /// Whether it can run.
    #[inline]
    pub fn is_ready(&self) -> bool {
        self.state == State::Ready
    }

    /// The call at which it waits for the rest of its group.
    #[inline]
    pub fn waiting_call(&self) -> Option<Call<'_>> {
        (self.state == State::Waiting).then(|| self.last_call())
    }

    /// The lanes that wait at a site.
    #[inline]
    pub fn lanes_waiting_at(&self, site: u32) -> u64 {
        if self.state == State::Waiting && self.site == site { self.mask } else { 0 }
    }

    /// The call at which it last stopped.
    #[inline]
    pub fn last_call(&self) -> Call<'_> {
        // SAFETY: the call borrows the wavefront.
        unsafe { self.detached_call() }
    }

    /// As `last_call`, but it leaves the group free to change.
    ///
    /// # Safety
    /// It must not be used once the group has ended.
    #[inline]
    pub(crate) unsafe fn detached_call(&self) -> Call<'a> {
        // SAFETY: the frame was made for this code, and lasts as long as the group.
        unsafe { Call::new(&self.code.sites[self.site as usize], self.frame, self.mask) }
    }

    #[inline]
    pub(crate) fn code(&self) -> &'a Compiled {
        self.code
    }

    #[inline]
    pub(crate) fn frame(&self) -> Frame {
        self.frame
    }

    /// It stops at the back-edge after this many.
    #[inline]
    pub(crate) fn set_fuel(&self, back_edges: u64) {
        // SAFETY: every frame has this place.
        unsafe { self.frame.register(Place::Scalar(abi::FUEL)) }.set(0, back_edges);
    }

    /// Notes where it stops. Returns what a handler returns to stop it just after its site.
    #[inline]
    pub(crate) fn stop_at(&mut self, call: Call) -> u32 {
        self.site = call.site_number();
        self.mask = call.mask();
        self.resume_point = call.site().resume_point();
        self.resume_point
    }

    /// What runs it until it stops, and says whether it has finished. It borrows nothing, as handlers use the group.
    ///
    /// # Safety
    /// It is called at once, with the address of the group in which this is the running wavefront.
    #[inline(always)]
    pub(crate) unsafe fn continuation(&self) -> impl FnOnce(*mut c_void) -> bool + use<> {
        let Self { frame, mask, resume_point, .. } = *self;
        let entry = self.code.code.entry();
        // SAFETY: the frame was made for this code's plan, and the resume point is one of its own.
        move |group| unsafe { entry(group, frame.0, mask, resume_point) == abi::FINISHED }
    }

    /// Clears the shadows that the optimistic variant does not keep, before it moves to the precise one.
    pub(crate) fn clear_unkept_shadows(&self) {
        assert_eq!(self.code.variant, Variant::Optimistic);
        for slot in &self.layout.unshadowed {
            // SAFETY: a frame of this variant has a shadow for each slot.
            unsafe { self.frame.at::<u8>(self.layout.shadow + slot.start).write_bytes(0, slot.len()) }
        }
    }

    /// The lanes that have branched to the block at a position, and wait for its turn.
    pub(crate) fn lanes_held_at(&self, position: usize) -> u64 {
        let at = self.layout.pending(position);
        self.bytes(at..at + 8).first_chunk().map_or(0, |&bytes| u64::from_ne_bytes(bytes))
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        Snapshot { resume_point: self.resume_point, mask: self.mask, values: self.values().to_vec() }
    }

    pub(crate) fn is_as_in(&self, snapshot: &Snapshot) -> bool {
        self.resume_point == snapshot.resume_point && self.mask == snapshot.mask && self.values() == snapshot.values
    }

    fn values(&self) -> &[u8] {
        self.bytes(abi::ADDRESS_SHADOW..self.layout.shadow)
    }

    /// Its frame's bytes from an offset on, and their undefined bits. Those are empty if the launch does not track them.
    pub fn private_memory(&self, start: u32) -> [&[u8]; 2] {
        let end = self.layout.shadow;
        let start = start.min(end);
        let shadow = if self.code.variant == Variant::Plain { 0..0 } else { end + start..2 * end };
        [self.bytes(start..end), self.bytes(shadow)]
    }

    fn bytes(&self, range: Range<u32>) -> &[u8] {
        // SAFETY: all callers stay inside the frame, and it does not run while it is borrowed.
        unsafe { std::slice::from_raw_parts(self.frame.at(range.start), range.len()) }
    }
}

/// A query whose answer is `offset + factor * id[axis]`, for a group's id.
struct GroupQuery {
    home: u32,
    axis: usize,
    factor: u64,
    offset: u64,
}

impl GroupQuery {
    fn new(query: Query, place: Place, grid: &Grid) -> Option<Self> {
        let home = place.offset()?;
        match query {
            Query::GroupId(axis) => Some(Self { home, axis: axis.into(), factor: 1, offset: 0 }),
            Query::GroupStart(axis) => {
                let axis = usize::from(axis);
                Some(Self { home, axis, factor: grid.local[axis].into(), offset: grid.offset[axis] })
            }
            _ => None,
        }
    }
}

/// The wavefronts of one group at a time.
pub struct Wavefronts<'a> {
    all: Vec<Wavefront<'a>>,
    dispatch: &'a Dispatch<'a>,
    frames: Pages,
    frame_bytes: usize,
    group_queries: Vec<GroupQuery>,
    /// That of the group that they were made for.
    group_size: [u32; 3],
    /// The address of the group's views, and their number.
    views: (usize, usize),
}

impl<'a> Wavefronts<'a> {
    /// Generated code reads the views, which must stay where they are for as long as these run.
    pub fn new(dispatch: &'a Dispatch<'a>, views: &[View]) -> Result<Self, Error> {
        let layout = &dispatch.kernel().plan().frame;
        let frame_bytes = layout.shadow as usize * if dispatch.tracks_undefined_bits() { 2 } else { 1 };
        let group_query = |&(query, place)| GroupQuery::new(query, place, dispatch.grid());
        Ok(Self {
            all: Vec::new(),
            dispatch,
            frames: frame_cache::take(dispatch.kernel(), frame_bytes * dispatch.wavefronts_per_group())?,
            frame_bytes,
            group_queries: layout.queries.iter().filter_map(group_query).collect(),
            group_size: [0; 3],
            views: (views.as_ptr().expose_provenance(), views.len()),
        })
    }

    /// Puts them at the start of a group. `has_same_size` promises that it is as large as the last.
    #[inline]
    pub fn start(&mut self, group_id: [u64; 3], has_same_size: bool) -> Result<(), Error> {
        let code = self.dispatch.first_variant()?;
        let mut resume_point = abi::START;
        if !has_same_size {
            let size = self.dispatch.grid().group_size(group_id);
            if size != self.group_size {
                self.rebuild(size, code);
                resume_point = abi::START_WITH_PROLOGUE;
            }
        }
        for wavefront in &mut self.all {
            wavefront.code = code;
            wavefront.resume_point = resume_point;
            wavefront.mask = wavefront.lanes;
            wavefront.state = State::Ready;
            wavefront.back_edges = 0;
            wavefront.is_stalled = false;
            wavefront.set_fuel(SLICE - 1);
        }
        for &GroupQuery { home, axis, factor, offset } in &self.group_queries {
            let answer = offset.wrapping_add(group_id[axis] * factor);
            for wavefront in &self.all {
                // SAFETY: the place is from the frame's layout.
                unsafe { wavefront.frame.register(Place::Scalar(home)) }.set(0, answer);
            }
        }
        Ok(())
    }

    /// Makes the wavefronts for a size of group, with all that does not depend on the group's id.
    fn rebuild(&mut self, size: [u32; 3], code: &'a Compiled) {
        let plan = self.dispatch.kernel().plan();
        let width = self.dispatch.width();
        let items = size.iter().product::<u32>() as usize;
        assert!(items.div_ceil(width) * self.frame_bytes <= self.frames.size());
        self.group_size = size;
        self.all.clear();
        for (number, first_item) in (0..items).step_by(width).enumerate() {
            let frame = Frame(self.frames.as_ptr().wrapping_add(number * self.frame_bytes));
            let lanes = u64::MAX >> (64 - width.min(items - first_item));
            // SAFETY: the frame is one of ours, and each place below is from its plan.
            let register = |place| -> Register { unsafe { frame.register(place) } };
            register(Place::Scalar(abi::VIEWS)).set(0, self.views.0 as u64);
            register(Place::Scalar(abi::VIEW_COUNT)).set(0, self.views.1 as u64);
            for &(param, bits) in self.dispatch.params() {
                plan.place(param).into_iter().for_each(|place| register(place).set_all(bits));
            }
            for &(query, place) in &plan.frame.queries {
                for lane in lanes_of(if let Place::Scalar(_) = place { 1 } else { lanes }) {
                    register(place).set(lane, self.answer(query, number, lane));
                }
            }
            self.all.push(Wavefront {
                frame,
                layout: &plan.frame,
                code,
                resume_point: abi::START_WITH_PROLOGUE,
                mask: lanes,
                site: 0,
                lanes,
                state: State::Finished,
                back_edges: 0,
                is_stalled: false,
            });
        }
    }

    #[inline]
    fn answer(&self, query: Query, wavefront: usize, lane: usize) -> u64 {
        let grid = self.dispatch.grid();
        let item = wavefront * self.dispatch.width() + lane;
        match query {
            Query::WorkDim => grid.dimensions.into(),
            Query::Lane => lane as u64,
            Query::Wavefront => wavefront as u64,
            Query::LocalId(axis) => Grid::local_id(self.group_size, item)[usize::from(axis)].into(),
            Query::LocalSize(axis) => self.group_size[usize::from(axis)].into(),
            Query::EnqueuedLocalSize(axis) => grid.local[usize::from(axis)].into(),
            Query::NumGroups(axis) => grid.groups()[usize::from(axis)],
            Query::GlobalSize(axis) => grid.global[usize::from(axis)],
            Query::GlobalOffset(axis) => grid.offset[usize::from(axis)],
            Query::GroupId(_) | Query::GroupStart(_) => 0,
        }
    }

    /// Moves one, which has just read undefined bits, to the variant that follows them.
    pub fn make_precise(&mut self, wavefront: usize) -> Result<(), Error> {
        assert!(self.dispatch.tracks_undefined_bits());
        self.dispatch.kernel().has_met_undefined_bits.store(true, Relaxed);
        self.all[wavefront].code = self.dispatch.kernel().compiled(Variant::Precise)?;
        Ok(())
    }
}

impl Drop for Wavefronts<'_> {
    fn drop(&mut self) {
        // Only finished wavefronts leave no lanes waiting in their frames.
        if self.all.iter().all(|wavefront| wavefront.state == State::Finished) {
            frame_cache::keep(self.dispatch.kernel(), std::mem::take(&mut self.frames));
        }
    }
}

impl<'a> Deref for Wavefronts<'a> {
    type Target = [Wavefront<'a>];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.all
    }
}

impl DerefMut for Wavefronts<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.all
    }
}
