//! Memory: as matrices in the tree of variables, and as bytes.

use crate::adapter::Adapter;
use crate::variables::{Child, Node};
use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use std::ops::Range;
use wavegrind_model::{Rerun, Sheet, Viewpoint};

/// Of a row, on its own line.
const ELEMENTS_PREVIEWED: usize = 16;
/// More than this is left for a further request.
const MAX_BYTES: usize = 16 << 20;
const SHEET_PREFIX: &str = "buffer:";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReadMemory {
    memory_reference: String,
    #[serde(default)]
    offset: i64,
    count: usize,
}

/// An address in a kernel. That of private memory also says whose, as `ADDRESS:WAVEFRONT:LANE`.
pub fn reference(rerun: &Rerun, address: u64) -> String {
    match rerun.is_private(address) {
        true => format!("{address:#x}:{}:{}", rerun.wave(), rerun.lane),
        false => format!("{address:#x}"),
    }
}

fn parse_reference(text: &str) -> Option<(u64, Option<Viewpoint>)> {
    let mut parts = text.split(':');
    let address = u64::from_str_radix(parts.next()?.strip_prefix("0x")?, 16).ok()?;
    let Some(wave) = parts.next() else { return Some((address, None)) };
    Some((address, Some(Viewpoint { wave: wave.parse().ok()?, frame: 0, lane: Some(parts.next()?.parse().ok()?) })))
}

fn text_of(sheet: &Sheet, index: usize, as_hex: bool) -> String {
    let Some(cell) = sheet.cell(index, as_hex) else { return "<not in the trace>".into() };
    cell.other.map_or(cell.text.clone(), |other| format!("{}, but {other} in the other run", cell.text))
}

impl Adapter<'_> {
    fn sheet(&mut self, index: usize) -> Result<&Sheet> {
        let kept = self.stopped.sheet.take().filter(|(own, _)| *own == index);
        let sheet = kept.map_or_else(|| self.debugger()?.sheet(index), |(_, sheet)| Ok(sheet))?;
        Ok(&self.stopped.sheet.insert((index, sheet)).1)
    }

    pub fn sheets(&mut self) -> Result<Vec<Child>> {
        let debugger = self.debugger()?;
        let count = if debugger.subject.trace.is_empty() { 0 } else { debugger.sheet_names()?.len() };
        let describe = |index: usize| {
            let sheet = self.sheet(index)?;
            let node = match sheet.pitch {
                0 => Node::Elements(index, 0, sheet.len() as u64),
                _ => Node::Rows(index, sheet.len().div_ceil(sheet.columns()) as u64),
            };
            Ok(Child {
                name: sheet.name.clone(),
                text: format!("{}, {}", sheet.shape(), sheet.moment),
                node: Some(node),
                memory: Some(format!("{SHEET_PREFIX}{index}")),
                ..Child::default()
            })
        };
        (0..count).map(describe).collect()
    }

    pub fn rows(&mut self, index: usize, rows: Range<u64>, as_hex: bool) -> Result<Vec<Child>> {
        let sheet = self.sheet(index)?;
        let describe = |row: u64| {
            let start = row as usize * sheet.columns();
            let end = sheet.len().min(start + sheet.columns());
            let first = (start..end).take(ELEMENTS_PREVIEWED).filter_map(|at| Some(sheet.cell(at, as_hex)?.text));
            let rest = (end - start > ELEMENTS_PREVIEWED).then(|| "...".into());
            Child {
                name: format!("[{row}]"),
                text: format!("{{{}}}", Vec::from_iter(first.chain(rest)).join(", ")),
                node: Some(Node::Elements(index, start as u64, (end - start) as u64)),
                ..Child::default()
            }
        };
        Ok(rows.map(describe).collect())
    }

    /// Some elements, counted from `first`.
    pub fn elements(&mut self, index: usize, first: u64, elements: Range<u64>, as_hex: bool) -> Result<Vec<Child>> {
        let sheet = self.sheet(index)?;
        let describe = |element: u64| Child {
            name: format!("[{element}]"),
            text: text_of(sheet, (first + element) as usize, as_hex),
            ty: Some(sheet.scalar.name().into()),
            ..Child::default()
        };
        Ok(elements.map(describe).collect())
    }

    pub fn read_memory(&mut self, arguments: ReadMemory) -> Result<Value> {
        let ReadMemory { memory_reference, offset, count } = arguments;
        let wanted = count.min(MAX_BYTES);
        let unknown = || format!("`{memory_reference}` is no memory reference of this session");
        let (address, bytes) = if let Some(index) = memory_reference.strip_prefix(SHEET_PREFIX) {
            let all = self.sheet(index.parse().ok().with_context(unknown)?)?.data();
            let rest = usize::try_from(offset).ok().and_then(|offset| all.get(offset..)).unwrap_or_default();
            (offset as u64, rest[..wanted.min(rest.len())].to_vec())
        } else {
            let (start, viewpoint) = parse_reference(&memory_reference).with_context(unknown)?;
            let address = start.wrapping_add_signed(offset);
            let debugger = self.debugger()?;
            let bytes = match viewpoint {
                Some(viewpoint) => debugger.viewing(viewpoint, |debugger| debugger.bytes_at(address, wanted))?,
                None => debugger.bytes_at(address, wanted)?,
            };
            (address, bytes)
        };
        Ok(json!({
            "address": format!("{address:#x}"),
            "data": BASE64_STANDARD.encode(&bytes),
            "unreadableBytes": wanted - bytes.len(),
        }))
    }
}
