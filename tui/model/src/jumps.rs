//! Jumps: to a group, a wavefront, a work-item or a finding.

use crate::Direction::{Backward, Forward};
use crate::program::Line;
use crate::tape::ObjectBytes;
use crate::{Debugger, Rerun};
use anyhow::{Context, Result, ensure};
use wavegrind_findings::{Finding, Kind, Location, Party};

impl Rerun {
    /// Whether a work-item, by its wavefront and lane, takes part in the present stop.
    fn runs(&self, wave: usize, lane: usize) -> bool {
        self.wave() == wave && self.is_active(lane)
    }

    /// Whether the present statement holds a place. If it spans lines, it is the first that has the stop.
    fn is_at(&self, place: Line) -> bool {
        let own = self.line();
        let listing = self.listing(place.file);
        let offset = |line: Line| listing.offset(line);
        own.file == place.file && (offset(own)..offset(own) + own.length.max(1)).contains(&offset(place))
    }

    /// Whether a check has found a fault at a place since the previous stop, for the first time.
    fn has_just_found(&self, kind: Kind, place: Line) -> bool {
        let starts_there = |at: Line| at.is_on_row_of(place) && at.column == place.column;
        let mut faults = self.tape.faults.iter().filter(|fault| fault.kind == kind && fault.tick == self.tape.tick());
        faults.any(|fault| self.program.line(fault.span).is_some_and(starts_there))
    }

    /// Goes to a group, and gives a work-item's wavefront and lane in it.
    fn enter_group_of(&mut self, item: [u64; 3]) -> Result<(usize, usize)> {
        self.enter(self.locate(item)?.0, Forward)?;
        self.wave_and_lane(item).context("the work-item is not in its group")
    }

    /// Goes to where some lanes of a wavefront first reach the statement that we were at, or else to their start.
    pub(crate) fn switch_to(&mut self, group: u64, wave: usize, lanes: u64) -> Result<()> {
        /// It is not worth a long search.
        const PATIENCE: u64 = 2047;
        let site = self.is_placed().then(|| self.stop()).filter(|stop| !stop.has_ended).map(|stop| stop.site);
        let is_theirs = |rerun: &Self| rerun.wave() == wave && rerun.mask() & lanes != 0;
        let is_same = |rerun: &Self| is_theirs(rerun) && site.is_none_or(|site| site == rerun.stop().site);
        if group == self.group && self.is_placed() {
            // Within a group, the nearest time is the one that belongs to ours.
            let tick = self.tape.tick();
            let direction = if wave < self.wave() { Backward } else { Forward };
            if is_same(self)
                || self.scan(direction, |rerun| Ok(is_same(rerun) || rerun.tape.tick().abs_diff(tick) > PATIENCE))?
                    && is_same(self)
            {
                return Ok(());
            }
        }
        self.search(group, |rerun| Ok(is_same(rerun) || rerun.tape.tick() >= PATIENCE))?;
        if !is_same(self) {
            self.search(group, |rerun| Ok(is_theirs(rerun)))?;
        }
        Ok(())
    }

    pub(crate) fn go_to_item(&mut self, item: [u64; 3]) -> Result<()> {
        let (group, index) = self.locate(item)?;
        let wave = index / self.width();
        let lane = index % self.width();
        self.switch_to(group, wave, 1 << lane)?;
        self.lane = lane;
        Ok(())
    }

    /// Goes to the statement in which a work-item touches some bytes, after it has done so `skipped` times.
    pub(crate) fn go_to_access(
        &mut self,
        item: [u64; 3],
        places: impl FnOnce(&Self) -> Vec<ObjectBytes>,
        mut skipped: usize,
        at: Option<Line>,
    ) -> Result<bool> {
        let (wave, lane) = self.enter_group_of(item)?;
        let places = places(self);
        let found = self.search(self.group, |rerun| {
            let own = rerun.tape.accesses_after(rerun.tape.at).iter().filter(|access| access.wave == wave);
            let own = own.filter(|access| {
                at.is_none_or(|at| rerun.program.line(access.span).is_some_and(|line| line.is_on_row_of(at)))
            });
            let touching = own.filter(|access| {
                let mut ranges = places.iter().filter(|(object, _)| *object == access.object);
                ranges.any(|(_, range)| access.lanes_in(range.clone()).any(|toucher| toucher == lane))
            });
            let left = skipped.checked_sub(touching.count());
            skipped = left.unwrap_or(0);
            Ok(left.is_none())
        })?;
        // What follows a barrier within one statement comes after the other wavefronts' stops.
        if found && self.wave() != wave {
            self.scan(Backward, |rerun| Ok(rerun.wave() == wave))?;
        }
        self.lane = lane.min(self.items().len() - 1);
        Ok(found)
    }

    /// Goes to the statement in which a finding's work-item does what one of its places says.
    fn land(&mut self, finding: &Finding, location: &Location, party: &Party, item: [u64; 3]) -> Result<()> {
        let (wave, lane) = self.enter_group_of(item)?;
        let Some(place) = self.program.find(location) else { return self.go_to_item(item) };
        let is_there = |rerun: &mut Self| Ok(rerun.runs(wave, lane) && rerun.is_at(place));
        let is_exact = match finding.kind {
            Kind::DataRace | Kind::WaveDependence => {
                // The element is named in terms of the kernel's own variables, and not those of a function that it calls.
                let element = self.search(self.group, is_there)?.then(|| {
                    self.frame = self.points().count() - 1;
                    self.place_of(party.element.as_deref()?).ok()
                });
                let places = Vec::from_iter(element.flatten());
                !places.is_empty() && self.go_to_access(item, |_| places, 0, Some(place))?
            }
            // It takes all of the budget to be found again.
            Kind::Hang => false,
            kind => {
                let is_reported = |rerun: &mut Self| Ok(rerun.has_just_found(kind, place));
                self.search(self.group, is_reported)? && self.scan(Backward, is_there)?
            }
        };
        if !is_exact && !self.search(self.group, is_there)? {
            // The work-item may be at fault for not coming here.
            if !self.search(self.group, |rerun| Ok(rerun.is_at(place)))? {
                return self.go_to_item(item);
            }
        }
        self.lane = lane.min(self.items().len() - 1);
        Ok(())
    }
}

impl Debugger {
    /// Goes to one of a finding's places, or to its command if it has none in a kernel.
    pub(crate) fn visit_finding(&mut self, index: usize, side: usize) -> Result<()> {
        let found = &self.timeline.findings[index];
        let command = found.command;
        let finding = found.finding.clone();
        let location = finding.locations.get(side).filter(|_| self.timeline.launches.contains(&command));
        let party = finding.parties.get(side).cloned().unwrap_or_default();
        match location.zip(party.work_item.or(finding.work_item)) {
            Some((location, item)) => self.open_launch(command)?.land(&finding, location, &party, item)?,
            None => self.go_to(command)?,
        }
        self.finding = Some((index, side));
        Ok(())
    }

    /// Goes to the next place of the finding that was last visited: for a race, its other side.
    pub(crate) fn visit_other_side(&mut self) -> Result<String> {
        let (index, side) = self.finding.context("go to a finding first, with `finding N`")?;
        let locations = &self.timeline.findings[index].finding.locations;
        ensure!(locations.len() > 1, "this finding has no other side");
        let side = (side + 1) % locations.len();
        let label = locations[side].label.clone();
        self.visit_finding(index, side).map(|()| label)
    }
}
