//! Where sheets come from: the tape within a kernel, and the trace outside one.

use super::shape::Known;
use super::{Note, Sheet};
use crate::bytes::Bytes;
use crate::timeline::MemoryUse;
use crate::{Debugger, MemorySource, Rerun, Spot, Subject};
use anyhow::{Context, Result};
use wavegrind_command::{Argument, Command, MemoryId, Rect};
use wavegrind_engine::stepping::Home;
use wavegrind_ir::{CType, Target};
use wavegrind_trace::{Object, Objects, Step, Trace, host_rect};

const NO_MEMORY: &str = "there is no memory here";

/// Memory that can be shown, outside a kernel.
enum Candidate {
    Host(Rect),
    Device(MemoryId, Object, Option<Rect>),
}

/// What a command touches, its source first, or else all memory that exists.
fn candidates(mut objects: Objects, step: &Step) -> Result<Vec<Candidate>> {
    if !matches!(step.command, Command::Free(_)) {
        objects.follow(step)?;
    }
    let mut touches = if step.status == 0 { objects.touched_by(&step.command)? } else { Vec::new() };
    touches.dedup_by_key(|touch| (touch.memory, touch.rect));
    let mut found =
        Vec::from_iter(touches.into_iter().map(|touch| Candidate::Device(touch.memory, touch.object, touch.rect)));
    if found.is_empty() {
        found.extend(objects.all().into_iter().rev().map(|(memory, object)| Candidate::Device(memory, object, None)));
    } else if let Some(rect) = host_rect(&step.command) {
        found.insert(usize::from(step.host_after.is_some()), Candidate::Host(rect));
    }
    Ok(found)
}

/// A candidate's bytes after its command. The host's start at the row that holds the first.
fn contents(trace: &Trace, command: usize, step: &Step, candidate: &Candidate) -> Result<Bytes> {
    Ok(match candidate {
        Candidate::Device(_, object, _) => trace.contents_after(command, *object)?.into(),
        Candidate::Host(rect) => {
            let data =
                step.host_after.as_ref().or(step.host_before.as_ref()).context("the trace lacks the host's bytes")?;
            Bytes::defined([vec![0; host_margin(rect)], trace.bytes(data)?].concat())
        }
    })
}

fn host_margin(rect: &Rect) -> usize {
    if rect.is_contiguous() { 0 } else { rect.span().start % rect.row_pitch() }
}

impl Rerun {
    /// The objects in local, global and constant memory that have names.
    fn shown_objects(&self) -> Vec<usize> {
        let is_by_value = |number: usize| {
            self.step.launch().is_some_and(|launch| matches!(launch.arguments[number], Argument::Bytes(_)))
        };
        let objects = self.tape.objects.iter().enumerate().filter(|(_, each)| !each.argument.is_some_and(is_by_value));
        let shown = objects
            .filter(|(_, each)| !each.name.is_empty() && matches!(each.home, Home::Storage(..) | Home::Local(_)));
        let mut shown = Vec::from_iter(shown.map(|(object, _)| object));
        shown.sort_by_key(|&object| self.tape.objects[object].argument.unwrap_or(usize::MAX));
        shown
    }

    /// The sheet that the present statement writes or, failing that, reads.
    pub fn touched_sheet(&self) -> Option<usize> {
        let shown = self.shown_objects();
        let accesses = self.tape.accesses_after(self.tape.at).iter();
        let sheets =
            accesses.filter_map(|access| Some((access.writes, shown.iter().position(|&at| at == access.object)?)));
        sheets.max_by_key(|&(writes, _)| writes).map(|(_, sheet)| sheet)
    }

    /// The bytes of a sheet, without the work of reading them.
    pub fn sheet_size(&self, index: usize) -> u64 {
        self.shown_objects().get(index).map_or(0, |&object| self.tape.objects[object].size)
    }

    fn sheet(&self, object: usize) -> Sheet {
        let placed = &self.tape.objects[object];
        let size = placed.size as usize;
        let whole = self.spot(object, 0..size as i64).unwrap_or(Spot { source: MemorySource::Host, range: 0..size });
        let moment = match self.program.name_of(self.line()) {
            (_, 0) => "at this stop".into(),
            (_, line) => format!("before line {line}"),
        };
        let mut sheet = Sheet::new(placed.name.clone(), moment, whole, self.tape.read(object, 0..size, 0));
        if let Some(ty) = self.element_type(object) {
            sheet.set_type(&ty, self.target());
            if let CType::Array(row, _) = &ty
                && matches!(**row, CType::Array(..))
            {
                sheet.pitch = row.size(self.target()).unwrap_or(0) as usize;
            }
        }
        let accesses = self.tape.accesses_after(self.tape.at).iter().filter(|access| access.object == object);
        let own = accesses.clone().filter_map(|access| {
            let &(_, offset) =
                access.lanes.iter().find(|&&(lane, _)| (access.wave, lane) == (self.wave(), self.lane))?;
            Some((!access.writes, usize::try_from(offset).ok()?))
        });
        sheet.own_touch = own.min_by_key(|&(only_reads, _)| only_reads).map(|(_, offset)| offset);
        for access in accesses {
            let offsets = access.lanes.iter().filter_map(|&(_, offset)| usize::try_from(offset).ok());
            sheet.touched.extend(offsets.map(|offset| (offset..offset + access.bytes as usize, access.writes)));
        }
        if let Home::Local(start) = placed.home {
            sheet.banks = Some((start, self.program.banks() as usize));
        }
        // A buffer has its width from all of its uses.
        let is_buffer = placed.argument.is_some() && !sheet.is_local();
        if let (0, false, Some(launch), Some(ty)) =
            (sheet.pitch, is_buffer, self.step.launch(), self.element_type(object))
        {
            let known = placed.argument.map_or(Known::Variable(&placed.name), Known::Argument);
            sheet.pitch = sheet.indexed_pitch(&self.program, launch, known, &ty).unwrap_or(0);
        }
        sheet
    }
}

impl Debugger {
    /// The present command or, at the end of the trace, the last.
    fn shown_step(&self) -> Result<(usize, Step)> {
        let command = self.command.min(self.trace().len().saturating_sub(1));
        Ok((command, self.trace().step(command)?))
    }

    fn candidates(&self, command: usize, step: &Step) -> Result<Vec<Candidate>> {
        candidates(self.timeline.objects_before(self.trace(), command)?, step)
    }

    fn use_of(&self, command: usize, memory: MemoryId) -> Option<&MemoryUse> {
        self.timeline.uses.get(&(self.trace().process_of(command).ok()?, memory))
    }

    /// The name and the element type of the parameter that the nearest launch passes a memory object to.
    fn parameter(&mut self, command: usize, memory: MemoryId) -> Option<(String, CType, Target)> {
        let (launch, number) = self.use_of(command, memory)?.launch_near(command)?;
        let step = self.trace().step(launch).ok()?;
        let program = self.program(launch).ok()?;
        program.parameter(&step.launch()?.kernel, number).map(|(name, ty)| (name.into(), ty, program.module.target))
    }

    /// The bytes in a row, as the launch in a command indexes one of its arguments.
    fn argument_pitch(&mut self, sheet: &mut Sheet, (command, number): (usize, usize)) -> Option<usize> {
        let step = self.trace().step(command).ok()?;
        let launch = step.launch()?;
        let program = self.program(command).ok()?;
        let (_, element) = program.parameter(&launch.kernel, number)?;
        sheet.indexed_pitch(&program, launch, Known::Argument(number), &element)
    }

    /// Gives a sheet that has no width yet the one that the trace's use of its memory suggests, and its notes.
    fn describe_use(&mut self, sheet: &mut Sheet, command: usize, memory: Option<MemoryId>) -> Result<()> {
        let known = memory.and_then(|memory| self.use_of(command, memory));
        let row_pitch = known.and_then(|known| known.row_pitch);
        let nearest = known.and_then(|known| known.launch_near(command));
        // The nearest may only clear or copy it, as one long row.
        let first = known.and_then(|known| known.launches.first().copied()).filter(|&first| Some(first) != nearest);
        sheet.describe_unwritten(known, command);
        sheet.launch = nearest.map(|(launch, _)| launch);
        if sheet.pitch == 0 {
            let grid = sheet.launch.map(|launch| self.trace().step(launch)).transpose()?;
            let by_grid = grid.and_then(|step| sheet.pitch_by_grid(&step.launch()?.grid));
            let by_image = sheet.image.map(|image| image.row_pitch);
            let indexed = || nearest.into_iter().chain(first).find_map(|launch| self.argument_pitch(sheet, launch));
            sheet.pitch = by_image.or_else(indexed).or(row_pitch).or(by_grid).unwrap_or(0);
        }
        Ok(())
    }

    fn candidate_name(&mut self, command: usize, candidate: &Candidate) -> String {
        match *candidate {
            Candidate::Host(_) => "host".into(),
            Candidate::Device(memory, ..) => {
                self.parameter(command, memory).map_or(format!("buffer {}", memory.0), |(name, ..)| name)
            }
        }
    }

    /// The memory that matters here: a kernel's, or what a command touches.
    pub fn sheet_names(&mut self) -> Result<Vec<String>> {
        if let Some(rerun) = self.rerun() {
            return Ok(rerun
                .shown_objects()
                .into_iter()
                .map(|object| rerun.tape.objects[object].name.clone())
                .collect());
        }
        let (command, step) = self.shown_step()?;
        Ok(self.candidates(command, &step)?.iter().map(|each| self.candidate_name(command, each)).collect())
    }

    /// The sheet to look at first: the one that the statement writes or reads, or that differs from the other run's.
    pub fn first_sheet(&mut self) -> Result<usize> {
        if let Some(rerun) = self.rerun() {
            return Ok(rerun.touched_sheet().unwrap_or(0));
        }
        for index in (0..self.sheet_names()?.len()).rev() {
            if self.counterpart.is_some() && self.sheet(index)?.differing > 0 {
                return Ok(index);
            }
        }
        Ok(0)
    }

    /// One of the [`Self::sheet_names`]. Within a kernel it is as the present statement finds it.
    pub fn sheet(&mut self, index: usize) -> Result<Sheet> {
        let (command, step) = self.shown_step()?;
        if self.rerun().is_none() {
            return self.recorded_sheet(command, &step, index);
        }
        let rerun = self.rerun_mut()?;
        let object = *rerun.shown_objects().get(index).context(NO_MEMORY)?;
        if matches!(rerun.tape.objects[object].home, Home::Storage(..)) {
            rerun.follow_earlier()?;
        }
        let mut sheet = rerun.sheet(object);
        let argument = rerun.tape.objects[object].argument;
        let memory = argument.and_then(|at| step.launch()?.arguments.get(at)?.memory());
        if let Some(memory) = memory {
            sheet.set_image(self.timeline.objects_before(self.trace(), command)?.get(memory)?.image);
        }
        self.describe_use(&mut sheet, command, memory)?;
        Ok(sheet)
    }

    fn recorded_sheet(&mut self, command: usize, step: &Step, index: usize) -> Result<Sheet> {
        let all = self.candidates(command, step)?;
        let candidate = all.get(index).context(NO_MEMORY)?;
        let name = self.candidate_name(command, candidate);
        let bytes = contents(self.trace(), command, step, candidate)?;
        let whole = match candidate {
            Candidate::Host(_) => Spot { source: MemorySource::Host, range: 0..bytes.data.len() },
            Candidate::Device(_, object, _) => {
                Spot { source: MemorySource::Device(object.root), range: object.whole() }
            }
        };
        let mut sheet = Sheet::new(name, format!("after command {command}"), whole, bytes);
        // The host's bytes are of the type of the buffer that they go to or come from.
        let typed = [candidate]
            .into_iter()
            .chain(&all)
            .find_map(|each| if let Candidate::Device(memory, ..) = each { Some(*memory) } else { None });
        typed.and_then(|memory| self.parameter(command, memory)).inspect(|(_, ty, target)| sheet.set_type(ty, *target));
        match *candidate {
            Candidate::Host(rect) => {
                sheet.known_from = host_margin(&rect);
                sheet.describe_rect(Rect::new(
                    [sheet.known_from, 0, 0],
                    rect.extent(),
                    [rect.row_pitch(), rect.slice_pitch()],
                )?);
            }
            Candidate::Device(_, object, rect) => {
                sheet.set_image(object.image);
                rect.into_iter().for_each(|rect| sheet.describe_rect(rect));
            }
        }
        self.describe_use(&mut sheet, command, typed)?;
        self.compare_with_counterpart(&mut sheet, command, index)?;
        Ok(sheet)
    }

    fn compare_with_counterpart(&self, sheet: &mut Sheet, command: usize, index: usize) -> Result<()> {
        let paired = self.counterpart.as_ref().and_then(|other| Some((&other.subject, *other.pairs.get(&command)?)));
        let Some((Subject { name, trace }, command)) = paired else { return Ok(()) };
        let step = trace.step(command)?;
        let Some(candidate) = candidates(trace.objects_before(command)?, &step)?.into_iter().nth(index) else {
            return Ok(());
        };
        sheet.other = Some(contents(trace, command, &step, &candidate)?.data);
        sheet.differing = (0..sheet.len()).filter(|&index| sheet.differs(index)).count();
        if sheet.differing > 0 {
            let text = format!("{} of its {} elements differ in {name}", sheet.differing, sheet.len());
            sheet.notes.push(Note::plain(text));
        }
        Ok(())
    }
}
