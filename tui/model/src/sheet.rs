//! A piece of memory, laid out as rows of numbers.

use crate::tape::Bytes;
use crate::timeline::Use;
use crate::value::{as_float, format_scalar, little_endian, scalar_of};
use crate::{Debugger, Rerun, Source, Spot};
use anyhow::{Context, Result};
use std::ops::Range;
use wavegrind_command::{Argument, Command, MemoryId, Rect};
use wavegrind_engine::stepping::Home;
use wavegrind_image::{DataType, ImageLayout};
use wavegrind_ir::{CType, Scalar};
use wavegrind_trace::{Object, Step, Trace, host_rect};

const DEFAULT_COLUMNS: usize = 8;
/// The bytes of one bank of local memory.
const BANK_BYTES: usize = 4;

pub struct Sheet {
    pub name: String,
    /// When it has these bytes, such as "after command 3".
    pub moment: String,
    pub scalar: Scalar,
    /// The bytes in a row.
    pub pitch: usize,
    /// What the command transfers.
    pub rect: Option<Rect>,
    pub image: Option<ImageLayout>,
    pub notes: Vec<String>,
    /// How many elements the other run has otherwise.
    pub differing: usize,
    pub(crate) whole: Spot,
    pub(crate) bytes: Bytes,
    /// The host's bytes before these are not in the trace.
    known_from: usize,
    /// The same memory in the other run.
    other: Option<Vec<u8>>,
    /// What the present statement is about to touch, and whether it writes.
    touched: Vec<(Range<usize>, bool)>,
    /// For local memory: its offset in the group's, and the number of banks.
    banks: Option<(usize, usize)>,
}

/// One element of a sheet.
#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    pub text: String,
    pub is_undefined: bool,
    pub is_in_rect: bool,
    /// The other run's value, where that differs.
    pub other: Option<String>,
    /// Whether the present statement writes it, if it touches it at all.
    pub touch: Option<bool>,
    pub bank: Option<usize>,
}

impl Sheet {
    fn new(name: String, moment: String, whole: Spot, bytes: Bytes) -> Self {
        let (rect, image, notes, other, touched, banks, differing) = Default::default();
        let (scalar, pitch, known_from) = (Scalar::Int, 0, 0);
        Self {
            name,
            moment,
            scalar,
            pitch,
            rect,
            image,
            notes,
            whole,
            bytes,
            known_from,
            other,
            touched,
            banks,
            differing,
        }
    }

    /// How many whole elements it has.
    pub fn len(&self) -> usize {
        self.bytes.data.len() / self.scalar.size() as usize
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn size(&self) -> usize {
        self.bytes.data.len()
    }

    pub fn columns(&self) -> usize {
        if self.pitch == 0 { DEFAULT_COLUMNS } else { (self.pitch / self.scalar.size() as usize).max(1) }
    }

    pub fn is_local(&self) -> bool {
        self.banks.is_some()
    }

    fn range(&self, index: usize) -> Range<usize> {
        index * self.scalar.size() as usize..(index + 1) * self.scalar.size() as usize
    }

    pub fn spot(&self, index: usize) -> Spot {
        let (start, range) = (self.whole.range.start, self.range(index));
        Spot { source: self.whole.source, range: start + range.start..start + range.end }
    }

    /// An element as a number, unless it is undefined.
    pub fn number(&self, index: usize) -> Option<f64> {
        let bits = little_endian(self.bytes.data.get(self.range(index))?);
        let integer = if self.scalar.is_signed_integer() {
            self.scalar.value_type().sign_extend(bits) as f64
        } else {
            bits as f64
        };
        (little_endian(&self.bytes.undefined[self.range(index)]) == 0)
            .then(|| as_float(self.scalar, bits).unwrap_or(integer))
    }

    /// `None` where there is no element, or the trace does not have it.
    pub fn cell(&self, index: usize, as_hex: bool) -> Option<Cell> {
        let range = Some(self.range(index)).filter(|range| range.start >= self.known_from)?;
        let show = |bytes: &[u8]| format_scalar(self.scalar, little_endian(bytes), as_hex);
        let (own, is_undefined) = (self.bytes.data.get(range.clone())?, self.number(index).is_none());
        let touches = self.touched.iter().filter(|(touched, _)| touched.start < range.end && range.start < touched.end);
        Some(Cell {
            text: if is_undefined { "?".into() } else { show(own) },
            is_undefined,
            is_in_rect: self.rect.is_some_and(|rect| contains(&rect, range.start)),
            other: self.differs(index).then(|| self.other.as_ref().map(|other| show(&other[range.clone()]))).flatten(),
            touch: touches.map(|&(_, writes)| writes).max(),
            bank: self.banks.map(|(start, count)| (start + range.start) / BANK_BYTES % count),
        })
    }

    /// Whether the other run has another value. What was never written may hold anything.
    pub fn differs(&self, index: usize) -> bool {
        let (range, Some(other)) = (self.range(index), &self.other) else { return false };
        other.get(range.clone()).is_some_and(|theirs| Some(theirs) != self.bytes.data.get(range))
            && self.number(index).is_some()
    }

    /// Where to look first: at a difference, or else at what is touched.
    pub fn focus(&self) -> Option<usize> {
        let touched = self.touched.iter().max_by_key(|(range, writes)| (*writes, std::cmp::Reverse(range.start)));
        let byte = touched.map(|(range, _)| range.start).or(self.rect.map(|rect| rect.span().start));
        let difference = (self.differing > 0).then(|| (0..self.len()).find(|&index| self.differs(index))).flatten();
        difference.or(byte.map(|byte| (byte / self.scalar.size() as usize).min(self.len().saturating_sub(1))))
    }

    fn set_type(&mut self, ty: &CType) {
        self.scalar = scalar_of(ty).filter(|&scalar| scalar != Scalar::Bool).unwrap_or(Scalar::Int);
    }

    /// An image's elements are its channels, unless those are packed.
    fn set_image(&mut self, image: Option<ImageLayout>) {
        use DataType::*;
        self.image = image;
        self.scalar = image.map_or(self.scalar, |image| match image.format.data_type() {
            Snorm8 | Signed8 => Scalar::Char,
            Unorm8 | Unsigned8 => Scalar::UChar,
            Snorm16 | Signed16 => Scalar::Short,
            Unorm16 | Unsigned16 | Unorm565 | Unorm555 => Scalar::UShort,
            Signed32 => Scalar::Int,
            Unsigned32 | Unorm101010 => Scalar::UInt,
            Half => Scalar::Half,
            Float => Scalar::Float,
        });
    }

    fn describe_rect(&mut self, rect: Rect) {
        self.rect = Some(rect);
        let [width, rows, slices] = rect.extent();
        if rows * slices > 1 {
            self.pitch = rect.row_pitch();
            let (rows, start) = (rows * slices, rect.span().start);
            self.notes.push(format!(
                "the rectangle: {rows} rows of {width} bytes from byte {start}, at a pitch of {}",
                self.pitch
            ));
        }
    }

    /// Takes its shape from how the trace uses it, and says what was never written.
    fn describe_use(&mut self, known: &Use, command: usize) {
        let grid = known.launch.map(|(_, grid, _)| grid).filter(|grid| grid.dimensions > 1);
        let by_grid = grid
            .map(|grid| grid.global[1].saturating_mul(grid.global[2]) as usize)
            .filter(|&rows| self.size().is_multiple_of(rows));
        let pitch =
            self.image.map(|image| image.row_pitch).or(known.row_pitch).or(by_grid.map(|rows| self.size() / rows));
        self.pitch = if self.pitch == 0 { pitch.unwrap_or(0) } else { self.pitch };

        let (size, unwritten) = (self.size(), self.bytes.undefined.iter().filter(|&&bits| bits != 0).count());
        let Some(first) = self.bytes.undefined.iter().position(|&bits| bits != 0) else { return };
        self.notes.push(format!("{unwritten} of its {size} bytes were never written, the first at byte {first}"));
        if let Some((upload, range)) = known.uploads.iter().rfind(|(at, range)| *at <= command && range.len() < size) {
            self.notes.push(format!(
                "the upload in command {upload} is short: it writes {} of the {size} bytes",
                range.len()
            ));
        }
    }
}

fn contains(rect: &Rect, byte: usize) -> bool {
    let ([width, rows, _], in_slice) = (rect.extent(), byte.wrapping_sub(rect.span().start) % rect.slice_pitch());
    rect.span().contains(&byte) && in_slice / rect.row_pitch() < rows && in_slice % rect.row_pitch() < width
}

/// Memory that can be shown, outside a kernel.
enum Candidate {
    Host(Rect),
    Device(MemoryId, Object, Option<Rect>),
}

/// What a command touches, its source first, or else all memory that exists.
fn candidates(trace: &Trace, command: usize, step: &Step) -> Result<Vec<Candidate>> {
    let mut objects = trace.objects_before(command)?;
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

    fn sheet(&self, object: usize) -> Sheet {
        let placed = &self.tape.objects[object];
        let size = placed.size as usize;
        let whole = self.spot(object, 0..size as i64).unwrap_or(Spot { source: Source::Host, range: 0..size });
        let moment = format!("before line {}", self.line_name(self.line().file, self.line().row).1);
        let mut sheet = Sheet::new(placed.name.clone(), moment, whole, self.tape.read(object, 0..size, 0));
        if let Some(ty) = self.element_type(object) {
            sheet.set_type(&ty);
            if let CType::Array(row, _) = &ty
                && matches!(**row, CType::Array(..))
            {
                sheet.pitch = row.size(self.target()).unwrap_or(0) as usize;
            }
        }
        let accesses = self.tape.accesses_after(self.tape.at).iter().filter(|access| access.object == object);
        for access in accesses {
            let offsets = access.lanes.iter().filter_map(|&(_, offset)| usize::try_from(offset).ok());
            sheet.touched.extend(offsets.map(|offset| (offset..offset + access.bytes as usize, access.writes)));
        }
        if let Home::Local(start) = placed.home {
            sheet.banks = Some((start, self.program.banks() as usize));
        }
        sheet
    }
}

impl Debugger {
    /// At the end of the trace, the last command stands in.
    fn shown_step(&self) -> Result<(usize, Step)> {
        let command = self.command.min(self.trace().len().saturating_sub(1));
        Ok((command, self.trace().step(command)?))
    }

    fn use_of(&self, command: usize, memory: MemoryId) -> Result<Use> {
        Ok(self.timeline.uses.get(&(self.trace().process_of(command)?, memory)).cloned().unwrap_or_default())
    }

    /// What a kernel calls a memory object, and takes its elements for.
    fn parameter(&mut self, command: usize, memory: MemoryId) -> Option<(String, CType)> {
        let own = self.trace().step(command).ok()?.launch().and_then(|launch| {
            let is_it = |argument: &_| matches!(argument, Argument::Memory { memory: given, .. } if *given == memory);
            Some((command, launch.arguments.iter().position(is_it)?))
        });
        let (launch, number) =
            own.or(self.use_of(command, memory).ok()?.launch.map(|(launch, _, number)| (launch, number)))?;
        let (step, program) = (self.trace().step(launch).ok()?, self.program(launch).ok()?);
        program.parameter(&step.launch()?.kernel, number).map(|(name, ty)| (name.into(), ty))
    }

    fn candidate_name(&mut self, command: usize, candidate: &Candidate) -> String {
        match *candidate {
            Candidate::Host(_) => "host".into(),
            Candidate::Device(memory, ..) => {
                self.parameter(command, memory).map_or(format!("buffer {}", memory.0), |(name, _)| name)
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
        Ok(candidates(self.trace(), command, &step)?.iter().map(|each| self.candidate_name(command, each)).collect())
    }

    /// The sheet to look at first: the one that the statement writes or reads, or that differs from the other run's.
    pub fn first_sheet(&mut self) -> Result<usize> {
        if let Some(rerun) = self.rerun() {
            let access = rerun.tape.accesses_after(rerun.tape.at).iter().max_by_key(|access| access.writes);
            return Ok(access
                .and_then(|at| rerun.shown_objects().iter().position(|&object| object == at.object))
                .unwrap_or(0));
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
        const NONE: &str = "there is no memory here";
        let (command, step) = self.shown_step()?;
        if self.rerun().is_none() {
            let all = candidates(self.trace(), command, &step)?;
            return self.recorded_sheet(command, &step, &all, index).and_then(|sheet| sheet.context(NONE));
        }
        let rerun = self.rerun_mut()?;
        let object = *rerun.shown_objects().get(index).context(NONE)?;
        if matches!(rerun.tape.objects[object].home, Home::Storage(..)) {
            rerun.follow_earlier()?;
        }
        let (mut sheet, argument) = (rerun.sheet(object), rerun.tape.objects[object].argument);
        let mut known = Use::default();
        if let Some(&Argument::Memory { memory, .. }) = argument.and_then(|at| step.launch()?.arguments.get(at)) {
            known = self.use_of(command, memory)?;
            sheet.set_image(self.trace().objects_before(command)?.get(memory)?.image);
        }
        sheet.describe_use(&known, command);
        Ok(sheet)
    }

    fn recorded_sheet(
        &mut self,
        command: usize,
        step: &Step,
        all: &[Candidate],
        index: usize,
    ) -> Result<Option<Sheet>> {
        let Some(candidate) = all.get(index) else { return Ok(None) };
        let (name, bytes) =
            (self.candidate_name(command, candidate), contents(self.trace(), command, step, candidate)?);
        let whole = match candidate {
            Candidate::Host(_) => Spot { source: Source::Host, range: 0..bytes.data.len() },
            Candidate::Device(_, object, _) => Spot { source: Source::Device(object.root), range: object.whole() },
        };
        let mut sheet = Sheet::new(name, format!("after command {command}"), whole, bytes);
        // The host's bytes are of the type of the buffer that they go to or come from.
        let typed = [candidate]
            .into_iter()
            .chain(all)
            .find_map(|each| if let Candidate::Device(memory, ..) = each { Some(*memory) } else { None });
        let known = typed.map(|memory| self.use_of(command, memory)).transpose()?.unwrap_or_default();
        typed.and_then(|memory| self.parameter(command, memory)).inspect(|(_, ty)| sheet.set_type(ty));
        match *candidate {
            Candidate::Host(rect) => {
                sheet.known_from = host_margin(&rect);
                sheet.describe_rect(Rect::new(
                    [sheet.known_from, 0, 0],
                    rect.extent(),
                    [rect.row_pitch(), rect.slice_pitch()],
                )?);
                sheet.describe_use(&known, command);
            }
            Candidate::Device(_, object, rect) => {
                sheet.set_image(object.image);
                rect.into_iter().for_each(|rect| sheet.describe_rect(rect));
                sheet.describe_use(&known, command);
            }
        }
        sheet.other = self.other_contents(command, index)?;
        let differing =
            if sheet.other.is_some() { (0..sheet.len()).filter(|&index| sheet.differs(index)).count() } else { 0 };
        sheet.differing = differing;
        if let Some(other) = self.counterpart.as_ref().filter(|_| differing > 0) {
            sheet.notes.push(format!("{differing} of its {} elements differ in {}", sheet.len(), other.subject.name));
        }
        Ok(Some(sheet))
    }

    fn other_contents(&self, command: usize, index: usize) -> Result<Option<Vec<u8>>> {
        let paired =
            self.counterpart.as_ref().and_then(|other| Some((&other.subject.trace, *other.pairs.get(&command)?)));
        let Some((trace, command)) = paired else { return Ok(None) };
        let step = trace.step(command)?;
        candidates(trace, command, &step)?
            .get(index)
            .map(|each| Ok(contents(trace, command, &step, each)?.data))
            .transpose()
    }
}
