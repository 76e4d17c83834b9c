//! The memory screen's state, and its actions.

use crate::action::{Look, MemoryAction};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use wavegrind_ir::Scalar;
use wavegrind_model::{Debugger, Pixels, Sheet};

const TYPES: [Scalar; 11] = {
    use Scalar::*;
    [Int, UInt, Float, Double, Long, ULong, Half, Short, UShort, Char, UChar]
};
/// A larger buffer is not read again at each step, unless its screen is chosen.
const MAX_FOLLOWED_BYTES: u64 = 16 << 20;
pub const CHANNELS: [&str; 5] = ["colours", "red", "green", "blue", "alpha"];

/// A picture's reading, with what takes a pass over all of it.
pub struct Picture {
    pub pixels: Pixels,
    pub extremes: (f64, f64),
    pub hint: Option<&'static str>,
}

#[derive(Default)]
pub struct Memory {
    pub names: Vec<String>,
    pub index: usize,
    pub sheet: Option<Sheet>,
    /// The other side of a transfer, with its index.
    pub partner: Option<(usize, Sheet)>,
    pub cursor: usize,
    pub look: Look,
    pub as_hex: bool,
    pub heat: Vec<u32>,
    pub picture: Option<Picture>,
    pub channel: usize,
    format: usize,
    /// The type and the pitch that each sheet had when it was last shown.
    layouts: BTreeMap<usize, (Scalar, usize)>,
    /// The command that the sheet is of, and whether it had been entered.
    place: Option<(usize, bool)>,
}

impl Memory {
    /// Follows the debugger. Within one launch, the user's choices stay.
    pub fn load(&mut self, debugger: &mut Debugger) -> Result<()> {
        self.enter(debugger)?;
        if self.names.is_empty() { Ok(()) } else { self.open(debugger, self.index) }
    }

    /// The same, but it turns to the memory that the present statement touches.
    pub fn follow_statement(&mut self, debugger: &mut Debugger) -> Result<()> {
        self.enter(debugger)?;
        let Some(rerun) = debugger.rerun().filter(|_| !self.names.is_empty()) else { return Ok(()) };
        let index = rerun.touched_sheet().unwrap_or(self.index);
        if rerun.sheet_size(index) > MAX_FOLLOWED_BYTES {
            self.turn_to(index);
            return Ok(());
        }
        // Counting takes a run of the whole launch.
        if self.look == Look::Heat {
            self.look = Look::Values;
        }
        self.open(debugger, index)
    }

    fn enter(&mut self, debugger: &mut Debugger) -> Result<()> {
        let place = Some((debugger.command(), debugger.rerun().is_some()));
        if self.place != place {
            *self = Self { as_hex: self.as_hex, ..Self::default() };
            self.names = debugger.sheet_names()?;
            self.index = debugger.first_sheet()?;
            self.place = place;
        }
        Ok(())
    }

    /// Puts the present sheet away.
    fn turn_to(&mut self, index: usize) {
        self.layouts.extend(self.sheet.take().map(|old| (self.index, (old.scalar, old.pitch))));
        if index != self.index {
            self.look = Look::Values;
            self.format = 0;
            self.cursor = 0;
        }
        self.index = index;
    }

    fn open(&mut self, debugger: &mut Debugger, index: usize) -> Result<()> {
        self.turn_to(index);
        let mut sheet = debugger.sheet(index)?;
        if let Some(&layout) = self.layouts.get(&index) {
            (sheet.scalar, sheet.pitch) = layout;
        }
        let is_transfer = sheet.rect.is_some() && self.names.len() == 2;
        self.partner = is_transfer.then(|| debugger.sheet(1 - index).map(|sheet| (1 - index, sheet))).transpose()?;
        self.cursor = sheet.focus().unwrap_or(self.cursor).min(sheet.len().saturating_sub(1));
        self.sheet = Some(sheet);
        self.prepare(debugger)
    }

    /// Works out what the look needs.
    fn prepare(&mut self, debugger: &mut Debugger) -> Result<()> {
        let look = std::mem::take(&mut self.look);
        let Some(sheet) = &self.sheet else { return Ok(()) };
        match look {
            Look::Values => {}
            Look::Banks => ensure!(sheet.is_local(), "only local memory has banks"),
            Look::Heat => self.heat = debugger.heat(sheet)?,
            Look::Picture => {
                let formats = sheet.pixel_formats();
                let pixels = formats[self.format % formats.len()];
                let extremes = if pixels == Pixels::Grey { sheet.extremes() } else { (0.0, 1.0) };
                self.picture = Some(Picture { pixels, extremes, hint: sheet.alpha_hint(pixels) });
            }
        }
        self.look = look;
        Ok(())
    }

    pub fn sheet(&self) -> Result<&Sheet> {
        self.sheet.as_ref().filter(|sheet| !sheet.is_empty()).context("there is no memory here")
    }

    pub fn move_by(&mut self, columns: isize, rows: isize) {
        let Ok(sheet) = self.sheet() else { return };
        let width = sheet.columns();
        let last = sheet.len() - 1;
        let column = (self.cursor % width).saturating_add_signed(columns).min(width - 1);
        let row = (self.cursor / width).saturating_add_signed(rows).min(last / width);
        self.cursor = last.min(row * width + column);
    }

    /// Moves to the next element that passes a test, going round at the end.
    pub fn seek(&mut self, test: impl Fn(&Sheet, usize) -> bool) -> Result<bool> {
        let sheet = self.sheet()?;
        let found = (self.cursor + 1..sheet.len()).chain(0..=self.cursor).find(|&index| test(sheet, index));
        self.cursor = found.unwrap_or(self.cursor);
        Ok(found.is_some())
    }

    pub fn set_width(&mut self, columns: usize) -> Result<()> {
        let columns = columns.clamp(1, self.sheet()?.len());
        self.sheet.iter_mut().for_each(|sheet| sheet.pitch = columns * sheet.scalar.size() as usize);
        Ok(())
    }

    pub fn act(&mut self, debugger: &mut Debugger, action: MemoryAction) -> Result<()> {
        ensure!(!self.names.is_empty(), "there is no memory here");
        match action {
            MemoryAction::Turn(by) => {
                self.open(debugger, (self.index + self.names.len()).wrapping_add_signed(by) % self.names.len())?
            }
            MemoryAction::PickSheet(index) => self.open(debugger, index)?,
            MemoryAction::Pick(index, element) => {
                if index != self.index {
                    self.open(debugger, index)?;
                }
                self.cursor = element;
            }
            MemoryAction::Toggle(look) => {
                self.look = if self.look == look { Look::Values } else { look };
                self.prepare(debugger)?;
            }
            MemoryAction::NextChannel if self.look == Look::Picture => {
                self.channel = (self.channel + 1) % CHANNELS.len()
            }
            MemoryAction::NextChannel | MemoryAction::NextFormat => {
                self.format += usize::from(self.look == Look::Picture);
                self.look = Look::Picture;
                self.prepare(debugger)?;
            }
            MemoryAction::NextType => {
                let Some(sheet) = &mut self.sheet else { return Ok(()) };
                let byte = self.cursor * sheet.scalar.size() as usize;
                sheet.scalar =
                    TYPES[TYPES.iter().position(|&each| each == sheet.scalar).map_or(0, |at| (at + 1) % TYPES.len())];
                self.cursor = (byte / sheet.scalar.size() as usize).min(sheet.len().saturating_sub(1));
                self.prepare(debugger)?;
            }
            MemoryAction::Hexadecimal => self.as_hex = !self.as_hex,
            MemoryAction::Widen(by) => self.set_width(self.sheet()?.columns().saturating_add_signed(by))?,
            MemoryAction::NextUnwritten => {
                let starts_gap = |sheet: &Sheet, index: usize| {
                    sheet.number(index).is_none() && (index == 0 || sheet.number(index - 1).is_some())
                };
                ensure!(self.seek(starts_gap)?, "all of it has been written");
            }
        }
        Ok(())
    }
}
