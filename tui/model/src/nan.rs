//! Runs to the first NaN.

use crate::Direction::{Backward, Forward};
use crate::leaves::{has_floats, leaves_in, path_to};
use crate::search::{NanScope, Probes, Search, SearchTerms};
use crate::tape::{Stop, TapedAccess};
use crate::{Debugger, Rerun};
use anyhow::Result;
use std::ops::Range;
use wavegrind_engine::stepping::Home;
use wavegrind_ir::Space;

/// A NaN on the tape.
struct Sighting {
    object: usize,
    bytes: Range<u64>,
    lane: usize,
}

impl Rerun {
    /// The first float that is a NaN, of those that overlap some bytes of an object.
    fn nan_in(&self, object: usize, bytes: Range<u64>, lane: usize) -> Option<Sighting> {
        let placed = &self.tape.objects[object];
        let ty = placed.ty.as_ref().filter(|ty| has_floats(ty))?;
        let leaf =
            leaves_in(ty, bytes, self.target()).take_while(|leaf| leaf.bytes().end <= placed.size).find(|leaf| {
                let range = leaf.offset as usize..leaf.bytes().end as usize;
                leaf.float().is_some_and(|float| self.tape.read(object, range, lane).has_nan(float))
            })?;
        Some(Sighting { object, bytes: leaf.bytes(), lane })
    }

    fn nan_in_variables(&self) -> Option<Sighting> {
        let variables =
            self.variables().into_iter().filter(|each| each.space == Space::Private && has_floats(&each.ty));
        variables.filter_map(|variable| variable.object).find_map(|object| {
            let size = self.tape.objects[object].size;
            (0..self.items().len()).find_map(|lane| self.nan_in(object, 0..size, lane))
        })
    }

    /// In what the last statement wrote.
    fn nan_in_memory(&self, scope: NanScope) -> Option<Sighting> {
        let is_global = |access: &TapedAccess| matches!(self.tape.objects[access.object].home, Home::Storage(..));
        let counts = |access: &&TapedAccess| access.writes && (scope == NanScope::Anywhere || is_global(access));
        self.tape.latest_accesses().iter().filter(counts).find_map(|access| {
            access.lanes.iter().find_map(|&(lane, offset)| {
                let start = u64::try_from(offset).ok()?;
                self.nan_in(access.object, start..start + u64::from(access.bytes), lane)
            })
        })
    }

    /// Stops just after the launch's first statement that leaves a NaN.
    fn search_for_nan(&mut self, scope: NanScope, takes_shortcuts: bool) -> Result<Option<Sighting>> {
        let terms = SearchTerms { probes: Probes { nans: Some(scope), ..Probes::default() }, ..SearchTerms::default() };
        self.drop_tape(0)?;
        let mut search = Search::new(self, Forward, takes_shortcuts.then_some(terms));
        let mut found = None;
        while found.is_none()
            && let Some(group) = search.next(self)?
        {
            self.search(group, |rerun| {
                let in_variables = (scope == NanScope::Anywhere).then(|| rerun.nan_in_variables()).flatten();
                found = in_variables.or_else(|| rerun.nan_in_memory(scope));
                Ok(found.is_some())
            })?;
        }
        Ok(found)
    }

    fn name_sighting(&self, sighting: &Sighting) -> String {
        let placed = &self.tape.objects[sighting.object];
        let path = placed.ty.as_ref().map(|ty| path_to(ty, sighting.bytes.clone(), self.target()));
        format!("{}{}", placed.name, path.unwrap_or_default())
    }
}

impl Debugger {
    /// From the start of the present launch, runs until a NaN is stored, and stops before the statement that does it.
    pub(crate) fn run_to_nan(&mut self, scope: NanScope) -> Result<String> {
        let first = self.upcoming_launch()?;
        let takes_shortcuts = self.takes_shortcuts;
        for launch in Vec::from_iter(self.timeline.launches.iter().copied().filter(|&launch| launch >= first)) {
            let rerun = self.open_launch(launch)?;
            let Some(sighting) = rerun.search_for_nan(scope, takes_shortcuts)? else { continue };
            let name = rerun.name_sighting(&sighting);
            let Stop { wave, is_first, .. } = rerun.stop();
            let depth = rerun.points().count();
            if !is_first {
                rerun.scan(Backward, |rerun| Ok(rerun.wave() == wave))?;
            }
            rerun.lane = sighting.lane.min(rerun.items().len() - 1);
            return Ok(match is_first {
                true => format!("First NaN: the argument `{name}`."),
                false if rerun.points().count() > depth => {
                    format!("First NaN: `{name}` has it once this call returns.")
                }
                false => format!("First NaN: this statement puts it in `{name}`."),
            });
        }
        self.go_to(self.trace().len())?;
        let holder = if scope == NanScope::Anywhere { "No variable and no store" } else { "No store to a buffer" };
        Ok(format!("{holder} holds a NaN, from there to the end of the trace."))
    }
}
