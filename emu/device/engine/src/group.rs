//! One work-group in progress: its wavefronts, frames and local memory. It is reused for the next.
#![allow(unsafe_code)]

use crate::allocation::{Allocation, Backing, watch};
use crate::checks::{async_copy, hang, race, uninitialized};
use crate::faults::Faults;
use crate::frame::Frame;
use crate::kernel::Compiled;
use crate::observer::Sink;
use crate::printed::Printing;
use crate::program::caught;
use crate::run::{GroupQuery, Run, local_id};
use crate::site::Call;
use crate::stepping::Inspector;
use crate::{Error, pool, services};
use std::cell::RefCell;
use std::sync::atomic::Ordering;
use wavegrind_codegen::{Place, Variant, abi};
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

#[derive(Clone, Copy)]
pub struct Wave<'a> {
    pub frame: Frame,
    /// The lanes that hold a work-item.
    pub lanes: u64,
    pub state: State,
    /// Where it goes on, with which lanes and in which variant.
    pub resume: u32,
    pub mask: u64,
    pub code: &'a Compiled,
    /// The site at which it last stopped.
    pub site: u32,
    pub back_edges: u64,
    /// Whether it was last seen repeating itself exactly.
    pub stalled: bool,
}

impl<'a> Wave<'a> {
    /// The call at which it last stopped.
    pub fn call(&self) -> Call<'a> {
        Call { site: &self.code.sites[self.site as usize], frame: self.frame, mask: self.mask }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Finished,
    /// It has used up a slice.
    Busy,
    /// It cannot go on until another group changes memory.
    Stalled,
}

pub struct Group<'a> {
    pub allocations: Box<[Allocation]>,
    /// The running wavefront.
    pub wave: usize,
    /// Counts what the group does to shared memory, to tell work from spinning.
    pub changes: u64,
    /// An estimate of the nanoseconds that its loops, faults and race checks have taken.
    pub effort: u64,
    pub run: &'a Run<'a>,
    /// Its number, with x running fastest.
    pub index: u64,
    id: [u64; 3],
    pub waves: Vec<Wave<'a>>,
    size: [u32; 3],
    frames: Pages,
    /// Local memory, and then its undefined bits.
    pub local: Pages,
    pub faults: Faults,
    pub printing: Printing,
    pub undefined: uninitialized::State,
    pub copies: async_copy::State,
    pub races: race::State,
    pub sink: Option<RefCell<Box<dyn Sink + 'a>>>,
    /// What went wrong in a handler.
    failure: Option<Error>,
}

impl<'a> Group<'a> {
    pub fn new(run: &'a Run<'a>) -> Result<Self, Error> {
        let local = Pages::zeroed(2 * run.local_bytes as usize)?;
        let allocation = |(number, description)| {
            let mut allocation = Allocation::new(description, local.as_ptr());
            allocation.watch |= run.races.watch(number) | if run.is_observed(number) { watch::OBSERVER } else { 0 };
            allocation
        };
        Ok(Self {
            allocations: run.descriptions.iter().enumerate().map(allocation).collect(),
            wave: 0,
            changes: 0,
            effort: 0,
            run,
            index: 0,
            id: [0; 3],
            waves: Vec::new(),
            size: [0; 3],
            frames: pool::frames(run.kernel, Self::frame_bytes(run) * run.waves_per_group())?,
            local,
            faults: Faults::default(),
            printing: Printing::default(),
            undefined: uninitialized::State::default(),
            copies: async_copy::State::default(),
            races: race::State::new(run),
            sink: run.control.observer.map(|observer| RefCell::new(observer.sink())),
            failure: None,
        })
    }

    fn frame_bytes(run: &Run) -> usize {
        run.kernel.plan.frame.shadow as usize * if run.tracks_undefined { 2 } else { 1 }
    }

    /// Becomes the group with this number, at its start.
    pub fn begin(&mut self, index: u64) -> Result<(), Error> {
        let (run, code) = (self.run, self.run.first_variant()?);
        let is_next_in_row =
            index == self.index + 1 && self.id[0] + 1 < run.whole_groups_in_row && !self.waves.is_empty();
        let mut resume = abi::START;
        if is_next_in_row {
            self.id[0] += 1;
        } else {
            self.id = run.group_id(index);
            let size = run.group_size(self.id);
            if std::mem::replace(&mut self.size, size) != size {
                self.shape_waves(code);
                resume = abi::START_WITH_PROLOGUE;
            }
        }
        (self.index, self.effort) = (index, 0);
        for wave in &mut self.waves {
            (wave.state, wave.resume, wave.mask, wave.code) = (State::Ready, resume, wave.lanes, code);
            (wave.back_edges, wave.stalled) = (0, false);
            wave.frame.set(Place::Scalar(abi::FUEL), 0, SLICE - 1);
        }
        for &GroupQuery { home, axis, factor, offset } in &run.group_queries {
            let answer = offset.wrapping_add(self.id[axis] * factor);
            self.waves.iter().for_each(|wave| wave.frame.set(Place::Scalar(home), 0, answer));
        }
        if run.local_bytes != 0 {
            // Zeros, so that even a faulty kernel's results do not depend on the group before.
            // SAFETY: local memory is at least this large.
            unsafe {
                self.local.as_ptr().write_bytes(0, run.local_bytes as usize * (1 + usize::from(run.tracks_undefined)))
            }
        }
        if run.tracks_undefined {
            uninitialized::begin_group(self);
        }
        self.printing.begin_group(index, &run.printed)?;
        self.copies.begin_group();
        race::begin_group(self);
        self.sink.iter_mut().for_each(|sink| sink.get_mut().begin_group(index));
        Ok(())
    }

    /// Sets up the wavefronts for a new size of group, with all that does not depend on the group's id.
    fn shape_waves(&mut self, code: &'a Compiled) {
        let (run, size, width) = (self.run, self.size, self.run.width());
        let items = size.iter().product::<u32>() as usize;
        self.waves.clear();
        for (number, first) in (0..items).step_by(width).enumerate() {
            let frame = Frame(self.frames.as_ptr().wrapping_add(number * Self::frame_bytes(run)));
            let lanes = u64::MAX >> (64 - width.min(items - first));
            self.waves.push(Wave {
                frame,
                lanes,
                state: State::Finished,
                resume: 0,
                mask: 0,
                code,
                site: 0,
                back_edges: 0,
                stalled: false,
            });
            run.params.iter().for_each(|&(place, bits)| frame.set_all(place, bits));
            for &(query, place) in &run.kernel.plan.frame.queries {
                let answer = |lane: usize| match query {
                    Query::WorkDim => run.grid.dimensions.into(),
                    Query::Lane => lane as u64,
                    Query::Wavefront => number as u64,
                    Query::LocalId(axis) => local_id(size, first + lane)[usize::from(axis)].into(),
                    Query::LocalSize(axis) => size[usize::from(axis)].into(),
                    Query::EnqueuedLocalSize(axis) => run.grid.local[usize::from(axis)].into(),
                    Query::NumGroups(axis) => run.groups[usize::from(axis)],
                    Query::GlobalSize(axis) => run.grid.global[usize::from(axis)],
                    Query::GlobalOffset(axis) => run.grid.offset[usize::from(axis)],
                    Query::GroupId(_) | Query::GroupStart(_) => 0,
                };
                lanes_of(if matches!(place, Place::Scalar(_)) { 1 } else { lanes })
                    .for_each(|lane| frame.set(place, lane, answer(lane)));
            }
        }
    }

    /// Runs until the group ends, or each of its wavefronts that can run has had a slice.
    pub fn advance(&mut self) -> Result<Progress, Error> {
        let mut worked = false;
        loop {
            let (mut sliced, mut waiting) = (false, false);
            for wave in 0..self.waves.len() {
                if self.waves[wave].state == State::Ready {
                    self.wave = wave;
                    self.take_turn()?;
                    worked |= !self.waves[wave].stalled;
                    sliced |= self.waves[wave].state == State::Ready;
                }
                waiting |= self.waves[wave].state == State::Waiting;
            }
            if sliced {
                return Ok(if worked { Progress::Busy } else { Progress::Stalled });
            }
            if !waiting {
                async_copy::end_group(self);
                self.sink.iter_mut().for_each(|sink| sink.get_mut().end_group());
                return Ok(Progress::Finished);
            }
            services::meet(self);
        }
    }

    #[inline(always)]
    fn take_turn(&mut self) -> Result<(), Error> {
        if self.waves[self.wave].stalled {
            return hang::probe(self);
        }
        self.resume()?;
        if self.waves[self.wave].state == State::Ready { hang::end_of_slice(self) } else { Ok(()) }
    }

    /// Runs the current wavefront until it finishes, waits for the group or runs out of fuel.
    #[inline(always)]
    pub fn resume(&mut self) -> Result<(), Error> {
        loop {
            let Wave { frame, resume, mask, code, .. } = self.waves[self.wave];
            // SAFETY: the frame was made for this code's plan, and the resume point is one of its own.
            let resume = unsafe { code.code.entry()((&raw mut *self).cast(), frame.0, mask, resume) };
            let wave = &mut self.waves[self.wave];
            if resume == abi::FINISHED {
                wave.state = State::Finished;
                let mask = wave.lanes;
                self.show_state(None, mask);
                return Ok(());
            }
            wave.resume = resume;
            match wave.call().site {
                site if site.is_meeting() => wave.state = State::Waiting,
                site if site.op.is_none() => {}
                _ => {
                    self.run.kernel.needs_precision.store(true, Ordering::Relaxed);
                    wave.code = self.run.kernel.compiled(Variant::Precise)?;
                    continue;
                }
            }
            return Ok(());
        }
    }

    /// Lets a debugger look, as the running wavefront comes to a statement's site or ends.
    #[inline]
    pub fn show_state(&self, site: Option<u32>, mask: u64) {
        if let Some(sink) = &self.sink {
            sink.borrow_mut().inspect(&Inspector { group: self, wave: self.wave, site, mask });
        }
    }

    /// What a handler returns to stop the running wavefront just after its site.
    #[inline]
    pub fn stop(&mut self, call: Call) -> u32 {
        let wave = &mut self.waves[self.wave];
        (wave.site, wave.mask) = (call.site.number, call.mask);
        call.site.resume
    }

    /// Runs a handler's slow path, which returns whether the wavefront must stop. A panic must not unwind into generated code, so it fails the launch later.
    #[inline(never)]
    pub fn guarded(&mut self, call: Call, work: impl FnOnce(&mut Self) -> Result<bool, Error>) -> u32 {
        match caught(|| work(self)) {
            Ok(true) => return self.stop(call),
            Ok(false) => {}
            Err(error) => self.fail(error),
        }
        abi::CONTINUE
    }

    pub fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
        self.run.abandoned.store(true, Ordering::Relaxed);
    }

    /// Its frames, if they are fit for another launch: a finished wavefront leaves no lanes waiting in its own.
    pub fn take_frames(&mut self) -> Option<Pages> {
        let finished = self.waves.drain(..).all(|wave| wave.state == State::Finished);
        finished.then(|| std::mem::take(&mut self.frames))
    }

    pub fn take_failure(&mut self) -> Option<Error> {
        self.failure.take()
    }

    /// The index in the group of one of the running wavefront's lanes.
    pub fn item(&self, lane: usize) -> usize {
        self.wave * self.run.width() + lane
    }

    pub fn is_local(&self, allocation: usize) -> bool {
        matches!(self.run.descriptions[allocation].backing, Backing::Local(_))
    }

    /// The work-items that wait at a site: each one's index in the group, call and lane.
    pub fn gathered_at(&self, site: u32) -> impl Iterator<Item = (usize, Call<'a>, usize)> {
        let present =
            self.waves.iter().enumerate().filter(move |(_, wave)| wave.state == State::Waiting && wave.site == site);
        present.flat_map(move |(number, wave)| {
            lanes_of(wave.mask).map(move |lane| (number * self.run.width() + lane, wave.call(), lane))
        })
    }
}
