//! The commands that show values and memory.

use super::{Reply, moved, optional, said, split_word};
use crate::report::lines;
use crate::sheet::split_subscripts;
use crate::value::scalar_of;
use crate::{Debugger, Rerun, Sheet, Spot, Value, What};
use anyhow::{Context, Result, anyhow, bail, ensure};
use wavegrind_findings::unknown_name;
use wavegrind_ir::{CType, Scalar};

/// Takes `/FORMAT` off an expression.
fn split_format(text: &str) -> Result<(&str, &str)> {
    let (format, expression) = text.strip_prefix('/').map_or(("", text), split_word);
    ensure!(!expression.is_empty(), "this command needs an expression");
    Ok((format, expression))
}

fn is_hex(format: &str) -> Result<bool> {
    ensure!(matches!(format, "" | "x" | "d"), "`/{format}` is not a format; use /x for hexadecimal");
    Ok(format == "x")
}

impl Debugger {
    /// The launch, ready to evaluate an expression.
    fn ready_for(&mut self, text: &str) -> Result<&Rerun> {
        let rerun = self.rerun_mut()?;
        rerun.prepare_for(text).map(|()| &*rerun)
    }

    pub(super) fn print(&mut self, text: &str) -> Result<Reply> {
        let (format, text) = split_format(text)?;
        let rerun = self.ready_for(text)?;
        let value = rerun.format(&rerun.evaluate(text, rerun.lane)?, is_hex(format)?);
        self.printed += 1;
        said(format!("${} = {value}", self.printed))
    }

    pub(super) fn examine(&mut self, text: &str) -> Result<Reply> {
        let (format, text) = split_format(text)?;
        let (count, format) = format.split_at(format.find(|c: char| !c.is_ascii_digit()).unwrap_or(format.len()));
        let count = optional(count)?.unwrap_or(1u32);
        let as_hex = is_hex(format)?;
        let rerun = self.ready_for(&format!("({text})[0]"))?;
        let start = rerun.evaluate(&format!("&({text})[0]"), rerun.lane)?;
        let CType::Pointer(to) = &start.ty else { bail!("`{text}` is not a pointer") };
        let ty = CType::Array(to.ty.clone().into(), Some(count.into()));
        let bytes = rerun.read_memory(start.bits(), ty.size(rerun.target()).unwrap_or(0) as usize, rerun.lane)?;
        said(rerun.format(&Value { ty, bytes }, as_hex))
    }

    pub(super) fn display(&mut self, text: &str) -> Result<Reply> {
        let rerun = self.ready_for(split_format(text)?.1)?;
        rerun.compile(text)?;
        let value = rerun.show_value(text, rerun.lane, false);
        self.displays.push(text.into());
        said(format!("{}: {text} = {value}", self.displays.len()))
    }

    pub(super) fn undisplay(&mut self, text: &str) -> Result<Reply> {
        match optional::<usize>(text)? {
            None => self.displays.clear(),
            Some(number) if (1..=self.displays.len()).contains(&number) => _ = self.displays.remove(number - 1),
            Some(number) => bail!("there is no display {number}"),
        }
        said("")
    }

    pub(super) fn info(&mut self, text: &str) -> Result<Reply> {
        const TOPICS: [&str; 10] = [
            "locals",
            "lanes",
            "breakpoints",
            "watchpoints",
            "commands",
            "findings",
            "differences",
            "args",
            "timeline",
            "chain",
        ];
        let (name, rest) = split_word(text);
        said(match TOPICS.into_iter().find(|topic| !name.is_empty() && topic.starts_with(name)) {
            Some("locals" | "args") => self.rerun_mut()?.locals(),
            Some("lanes") => self.ready_for(rest)?.lane_table(rest)?,
            Some("breakpoints" | "watchpoints") => self.list_breakpoints(),
            Some("commands") => self.list_timeline(rest, false)?,
            Some("timeline") => self.list_timeline(rest, true)?,
            Some("chain") => self.chain().context("ask `why` first")?.describe(0, true),
            Some("findings") => {
                let listed = self.list_rows(|what| matches!(what, What::Finding { .. }), "No findings.");
                match self.timeline.suppressed() {
                    0 => listed,
                    count => format!("{listed}\n{count} suppressed."),
                }
            }
            Some(_) => self.list_rows(|what| matches!(what, What::Difference { .. }), "No differences."),
            None => bail!(unknown_name("topic", name, TOPICS)),
        })
    }

    pub(super) fn memory(&mut self, wanted: &str) -> Result<Reply> {
        if wanted.contains('[') {
            let (sheet, index) = self.sheet_element(wanted)?;
            return said(sheet.describe(Some(index)));
        }
        let names = self.sheet_names()?;
        let chosen = Vec::from_iter((0..names.len()).filter(|&index| wanted.is_empty() || names[index] == wanted));
        ensure!(
            wanted.is_empty() || !chosen.is_empty(),
            unknown_name("memory", wanted, names.iter().map(String::as_str))
        );
        let sheets: Vec<_> =
            chosen.into_iter().map(|index| Ok(self.sheet(index)?.describe(None))).collect::<Result<_>>()?;
        said(lines(sheets, "There is no memory here."))
    }

    /// `NAME[INDEX]` or `NAME[ROW, COLUMN]` of what `memory` shows.
    fn sheet_element(&mut self, text: &str) -> Result<(Sheet, usize)> {
        let (name, _) = split_subscripts(text).context("name an element, as in `out[5]` or `out[2, 3]`")?;
        let names = self.sheet_names()?;
        let index = names.iter().position(|each| each == name);
        let sheet =
            self.sheet(index.ok_or_else(|| anyhow!(unknown_name("memory", name, names.iter().map(String::as_str))))?)?;
        let index = self.element_index(&sheet, text)?;
        Ok((sheet, index))
    }

    /// Whether some text names an element by its row and column, where the kernel's language would not.
    pub(super) fn is_row_and_column(&self, text: &str) -> bool {
        let is_pair = split_subscripts(text).is_some_and(|(_, subscripts)| subscripts.len() == 2);
        is_pair && self.rerun().is_none_or(|rerun| !text.contains("][") || rerun.compile(text).is_err())
    }

    /// An lvalue of the kernel, or an element of what `memory` shows.
    pub(super) fn element(&mut self, text: &str) -> Result<(Spot, Scalar)> {
        if self.rerun().is_some() && !self.is_row_and_column(text) {
            let rerun = self.ready_for(split_format(text)?.1)?;
            let (object, range) = rerun.place_of(text)?;
            return Ok((rerun.spot(object, range)?, scalar_of(&rerun.compile(text)?.ty).unwrap_or(Scalar::Int)));
        }
        let (sheet, index) = self.sheet_element(text)?;
        Ok((sheet.spot(index), sheet.scalar))
    }

    pub(super) fn list_history(&mut self, text: &str) -> Result<Reply> {
        let (spot, scalar) = self.element(text)?;
        said(lines(self.history(&spot, scalar)?.iter().map(ToString::to_string), "Nothing touches it."))
    }

    pub(super) fn go_to_writer(&mut self, text: &str) -> Result<Reply> {
        let (spot, scalar) = self.element(text)?;
        moved(self.visit_writer(&spot, scalar)?)
    }
}
