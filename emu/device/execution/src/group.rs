//! One work-group in progress. It is reused for the next.
#![allow(unsafe_code)]

mod announce;
mod inspect;
mod turns;

use crate::contain::catch_panic;
use crate::printed::Printing;
use crate::shadows::GroupShadows;
use crate::view::View;
use crate::wavefront::{State, Wavefronts};
use crate::{Call, Dispatch, Error, Listener, ListenerFactory, progress, services};
use std::cell::{Cell, OnceCell, RefCell};
use turns::Turns;
use wavegrind_codegen::abi;
use wavegrind_memory::Pages;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Finished,
    /// It has used up a slice.
    Busy,
    /// It cannot go on until another group changes memory.
    Stalled,
}

/// What a handler's slow path asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Continue,
    /// The wavefront has read undefined bits, and must move to the variant that follows them.
    BecomePrecise,
}

pub struct Group<'a> {
    /// By allocation.
    pub(crate) views: Box<[View]>,
    /// The wavefront that is running.
    pub(crate) running: usize,
    /// Counts what the group does to shared memory, to tell work from spinning.
    pub(crate) changes: u64,
    pub(crate) wavefronts: Wavefronts<'a>,
    /// Local memory, and then its shadow.
    pub(crate) local: Pages,
    pub(crate) shadows: GroupShadows,
    pub(crate) printing: Printing,
    /// The event of its latest async copy.
    pub(crate) last_event: u32,
    /// Whether it is likely to wait soon, so that it is probed before each slice.
    pub(crate) is_late: bool,
    dispatch: &'a Dispatch<'a>,
    /// Its number, with x running fastest.
    number: u64,
    position: u64,
    turns: Turns,
    id: [u64; 3],
    /// How many groups along x have the full width.
    whole_groups_in_row: u64,
    /// An estimate of the nanoseconds that it has taken.
    effort: Cell<u64>,
    listener: RefCell<Box<dyn Listener + 'a>>,
    announces_boundaries: Cell<bool>,
    serialised_sites: RefCell<Vec<u32>>,
    /// The first thing that went wrong in a handler.
    failure: OnceCell<Error>,
}

impl<'a> Group<'a> {
    pub(crate) fn new(dispatch: &'a Dispatch<'a>, listeners: &'a dyn ListenerFactory) -> Result<Self, Error> {
        let local = Pages::zeroed(2 * dispatch.local_bytes())?;
        let grid = dispatch.grid();
        let views =
            Box::from_iter(dispatch.allocations().iter().map(|allocation| View::new(allocation, local.as_ptr())));
        let group = Self {
            wavefronts: Wavefronts::new(dispatch, &views)?,
            views,
            running: 0,
            changes: 0,
            local,
            shadows: GroupShadows::new(dispatch),
            printing: Printing::default(),
            last_event: 0,
            is_late: false,
            dispatch,
            number: 0,
            position: 0,
            turns: Turns::default(),
            id: [0; 3],
            whole_groups_in_row: grid.global[0] / u64::from(grid.local[0]),
            effort: Cell::new(0),
            listener: RefCell::new(listeners.listener()),
            announces_boundaries: Cell::new(false),
            serialised_sites: RefCell::default(),
            failure: OnceCell::new(),
        };
        group.listener.borrow_mut().attach(&group);
        Ok(group)
    }

    /// Becomes the group at this position of the schedule, at its start.
    pub(crate) fn begin(&mut self, position: u64) -> Result<(), Error> {
        let number = self.dispatch.group_at(position);
        // The common case needs no division.
        let is_next_in_row =
            number == self.number + 1 && self.id[0] + 1 < self.whole_groups_in_row && !self.wavefronts.is_empty();
        if is_next_in_row {
            self.id[0] += 1;
        } else {
            self.id = self.dispatch.grid().group_id(number);
        }
        self.number = number;
        self.position = position;
        self.effort.set(0);
        self.last_event = 0;
        self.wavefronts.start(self.id, is_next_in_row)?;
        self.turns.begin(self.dispatch.schedule(), number, self.wavefronts.len());
        // So even a faulty kernel's results do not depend on the group before.
        self.local.fill(0..self.dispatch.local_bytes(), 0);
        if self.dispatch.tracks_undefined_bits() {
            self.reset_shadows();
        }
        self.printing.begin_group(position, &self.dispatch.printed)?;
        self.announce_boundary(|listener| listener.begin_group(self));
        Ok(())
    }

    /// Runs until the group ends, or each of its wavefronts that can run has had a slice.
    pub(crate) fn advance(&mut self) -> Result<Progress, Error> {
        let mut has_worked = false;
        loop {
            let mut any_ready = false;
            let mut any_waiting = false;
            for turn in 0..self.wavefronts.len() {
                let number = self.turns.wavefront_at(turn);
                if self.wavefronts[number].is_ready() {
                    self.running = number;
                    self.take_turn()?;
                    has_worked |= !self.wavefronts[number].is_stalled;
                }
                any_ready |= self.wavefronts[number].is_ready();
                any_waiting |= self.wavefronts[number].state == State::Waiting;
            }
            if any_ready {
                return Ok(if has_worked { Progress::Busy } else { Progress::Stalled });
            }
            if !any_waiting {
                self.announce_boundary(|listener| listener.end_group(self));
                return Ok(Progress::Finished);
            }
            self.release_waiting()?;
            self.turns.pass_barrier(self.dispatch.schedule(), self.number);
        }
    }

    #[inline(always)]
    fn take_turn(&mut self) -> Result<(), Error> {
        if self.wavefronts[self.running].is_stalled {
            return progress::probe_stalled(self);
        }
        if self.is_late && !progress::probe_early(self)? {
            return Ok(());
        }
        self.resume()?;
        if self.wavefronts[self.running].is_ready() { progress::end_slice(self) } else { Ok(()) }
    }

    /// Runs the running wavefront until it finishes, waits for the group or runs out of fuel.
    #[inline(always)]
    pub(crate) fn resume(&mut self) -> Result<(), Error> {
        loop {
            // SAFETY: it is called at once, with its group.
            let has_finished = unsafe { self.wavefronts[self.running].continuation() }((&raw mut *self).cast());
            let wavefront = &mut self.wavefronts[self.running];
            if has_finished {
                wavefront.state = State::Finished;
                self.announce_boundary(|listener| listener.end_wavefront(self));
                return Ok(());
            }
            let site = wavefront.last_call().site();
            if site.is_rendezvous {
                wavefront.state = State::Waiting;
                return Ok(());
            }
            if site.op.is_none() {
                return Ok(());
            }
            self.wavefronts.make_precise(self.running)?;
        }
    }

    /// No wavefront can run, and some wait: does what they wait for, and lets them go.
    ///
    /// Those at one site go on together even if others are missing, as on a card, where a barrier counts wavefronts and
    /// ended ones count as arrived.
    fn release_waiting(&mut self) -> Result<(), Error> {
        while let Some(first) = self.wavefronts.iter().position(|wavefront| wavefront.state == State::Waiting) {
            self.running = first;
            // SAFETY: it is only used in this round.
            let leader = unsafe { self.wavefronts[first].detached_call() };
            services::serve_group(self, leader)?;
            for wavefront in &mut self.wavefronts[first..] {
                if wavefront.state == State::Waiting && wavefront.last_call().site_number() == leader.site_number() {
                    wavefront.state = State::Ready;
                }
            }
        }
        self.settle_local_shadows();
        Ok(())
    }

    /// What a handler returns to stop the running wavefront just after its site.
    #[inline]
    pub(crate) fn stop(&mut self, call: Call) -> u32 {
        self.wavefronts[self.running].stop_at(call)
    }

    /// Runs a handler's slow path, and returns as a handler does. A panic must not unwind into generated code, so it
    /// fails the launch later.
    #[inline(never)]
    pub(crate) fn guarded(&mut self, call: Call, work: impl FnOnce(&mut Self) -> Result<Next, Error>) -> u32 {
        match catch_panic(|| work(self)) {
            Ok(Next::BecomePrecise) => return self.stop(call),
            Ok(Next::Continue) => {}
            Err(error) => self.fail(error),
        }
        abi::CONTINUE
    }

    /// It runs no more groups. Returns what went wrong in any of them.
    pub(crate) fn finish(&mut self) -> Result<(), Error> {
        self.listener.get_mut().finish();
        let handed_over = self.printing.hand_over(&self.dispatch.printed);
        self.failure.take().map_or(handed_over, Err)
    }
}
