//! What the commands print.

use crate::breakpoints::Trigger;
use crate::program::BreakLocation;
use crate::{Debugger, Rerun, Row, Sheet, What};
use anyhow::Result;
use wavegrind_findings::text::printable;
use wavegrind_ir::lanes_of;

/// How much of a sheet is printed.
const SHEET_ROWS: usize = 16;
const SHEET_COLUMNS: usize = 16;
/// The lines that a listing has on each side.
const LIST_CONTEXT: usize = 5;

pub(crate) fn lines(lines: impl IntoIterator<Item = String>, if_none: &str) -> String {
    Some(Vec::from_iter(lines)).filter(|lines| !lines.is_empty()).map_or(if_none.into(), |lines| lines.join("\n"))
}

impl Rerun {
    /// Such as "work-item 5 (group 0, wavefront 0, lane 5)".
    pub fn who(&self) -> String {
        let item = self.item_name(self.lane);
        let group = self.group_name();
        let wave = self.wave();
        let lane = self.lane;
        let state = if self.is_active(lane) { "" } else { ", inactive" };
        format!("work-item {item} (group {group}, wavefront {wave}, lane {lane}{state})")
    }

    fn source_line(&self, file: usize, row: usize) -> String {
        format!("{}\t{}", self.line_name(file, row).1, String::from_utf8_lossy(self.listing(file).text(row)))
    }

    /// A module with no debug records has no lines.
    fn describe_frame(&self, frame: &crate::Frame) -> String {
        match self.program.name_of(frame.line) {
            (_, 0) => format!("{} ()", frame.function),
            (file, line) => format!("{} () at {file}:{line}", frame.function),
        }
    }

    pub(crate) fn backtrace(&self) -> Vec<String> {
        let describe = |(number, frame): (usize, crate::Frame)| format!("#{number}  {}", self.describe_frame(&frame));
        self.frames().into_iter().enumerate().map(describe).collect()
    }

    pub(crate) fn list(&self, around: Option<u32>) -> String {
        let line = self.line();
        let listing = self.listing(self.line().file);
        let named =
            around.and_then(|number| (0..listing.row_count()).find(|&row| self.line_name(line.file, row).1 == number));
        let middle = named.unwrap_or(line.row);
        let rows = middle.saturating_sub(LIST_CONTEXT)..listing.row_count().min(middle + LIST_CONTEXT + 1);
        lines(
            rows.map(|row| {
                format!("{}{}", if row == line.row { "=> " } else { "   " }, self.source_line(line.file, row))
            }),
            "",
        )
    }

    /// An expression's value in one lane, or why it has none.
    pub(crate) fn show_value(&self, text: &str, lane: usize, as_hex: bool) -> String {
        self.evaluate(text, lane).map_or_else(|error| format!("<{error}>"), |value| self.format(&value, as_hex))
    }

    pub(crate) fn locals(&self) -> String {
        let local = |name| format!("{name} = {}", self.show_value(name, self.lane, false));
        lines(self.variable_names().into_iter().map(local), "No locals.")
    }

    pub(crate) fn lane_table(&self, expression: &str) -> Result<String> {
        if !expression.is_empty() {
            self.compile(expression)?;
        }
        let active = lanes_of(self.mask()).count();
        let count = self.items().len();
        let mask = self.mask();
        let title = format!(
            "wavefront {} of group {}: {active} of {count} lanes active, mask {mask:#x}",
            self.wave(),
            self.group_name()
        );
        let row = |lane: usize| {
            let marker = if lane == self.lane { '*' } else { ' ' };
            let state = if self.is_active(lane) { "active" } else { "inactive" };
            let value = if expression.is_empty() { String::new() } else { self.show_value(expression, lane, false) };
            format!("{marker} {lane:<4}  {state:<8}  {:<9}  {value}", self.item_name(lane)).trim_end().into()
        };
        let header = format!("  Lane  State     Work-item  {expression}").trim_end().into();
        Ok(lines([title, header].into_iter().chain((0..count).map(row)), ""))
    }
}

impl Sheet {
    /// The rows around an element, or else around what matters most. Brackets mark a transfer's rectangle, and a slash the other run's value.
    pub(crate) fn describe(&self, wanted: Option<usize>) -> String {
        let title = format!(
            "{} {}: {} × {}, {} in a row",
            self.name,
            self.moment,
            self.len(),
            self.scalar.name(),
            self.columns()
        );
        let columns = self.columns();
        let focus = wanted.or(self.focus()).unwrap_or(0);
        let window = |at: usize, size: usize, all: usize| at / size * size..all.min(at / size * size + size);
        let rows = window(focus / columns, SHEET_ROWS, self.len().div_ceil(columns));
        let shown = window(focus % columns, SHEET_COLUMNS, columns);
        let text = |index| {
            let Some(cell) = self.cell(index, false) else { return String::new() };
            let text = cell.other.map_or(cell.text.clone(), |other| format!("{}/{other}", cell.text));
            if cell.is_in_rect { format!("[{text}]") } else { format!(" {text} ") }
        };
        let width = rows
            .clone()
            .flat_map(|row| shown.clone().map(move |column| text(row * columns + column).len()))
            .max()
            .unwrap_or(0);
        let row = |row: usize| {
            let cells =
                String::from_iter(shown.clone().map(|column| format!(" {:>width$}", text(row * columns + column))));
            format!("{:>8}:{}", row * columns + shown.start, cells.trim_end())
        };
        let hint = self.pixel_formats().first().filter(|_| self.pitch > 0).and_then(|&pixels| self.alpha_hint(pixels));
        let notes = self.notes.iter().map(|note| note.text.as_str()).chain(hint).map(|note| format!("note: {note}"));
        let element = wanted.map(|index| self.describe_element(index, false));
        lines([title].into_iter().chain(rows.map(row)).chain(notes).chain(element), "")
    }

    /// Such as "C[1869] (row 37, column 19) = 4".
    pub fn describe_element(&self, index: usize, as_hex: bool) -> String {
        let facts = self.cell(index, as_hex).map_or("is not in the trace".into(), |cell| {
            let mut facts =
                vec![if cell.is_undefined { "was never written".into() } else { format!("= {}", cell.text) }];
            facts.extend(cell.other.map(|other| format!("but {other} in the other run")));
            facts.extend(cell.bank.map(|bank| format!("bank {bank}")));
            facts.extend(
                cell.touch.map(|writes| format!("this statement {} it", if writes { "writes" } else { "reads" })),
            );
            facts.join(", ")
        });
        let name = &self.name;
        let row = index / self.columns();
        let column = index % self.columns();
        match self.field(column) {
            Some(field) => format!("{name}[{row}]{field} (row {row}, column {column}) {facts}"),
            None => format!("{name}[{index}] (row {row}, column {column}) {facts}"),
        }
    }
}

impl Debugger {
    /// Where it is, with the values that are to be displayed there.
    pub fn position(&self) -> String {
        let Some(rerun) = self.rerun() else {
            let row = self
                .timeline
                .rows
                .get(self.timeline.row_of(self.command))
                .filter(|_| self.command < self.trace().len());
            return row.map_or("at the end of the trace".into(), |row| {
                format!("at command {}", self.describe_row(row).trim_start())
            });
        };
        let line = rerun.line();
        let frame = &rerun.frames()[rerun.frame];
        let verb = if rerun.has_ended() { "at the end of" } else { "in" };
        let title = format!("command {}, {} {verb} {}", self.command, rerun.who(), rerun.describe_frame(frame));
        let display = |(index, text): (usize, &String)| {
            format!("{}: {text} = {}", index + 1, rerun.show_value(text, rerun.lane, false))
        };
        lines(
            [title]
                .into_iter()
                .chain(rerun.listing(line.file).has_text().then(|| rerun.source_line(line.file, line.row)))
                .chain(self.displays.iter().enumerate().map(display))
                .chain(rerun.caveats().map(|caveat| format!("note: {caveat}"))),
            "",
        )
    }

    pub(crate) fn list_rows(&self, wanted: fn(&What) -> bool, if_none: &str) -> String {
        lines(self.timeline.rows.iter().filter(|row| wanted(&row.what)).map(|row| self.describe_row(row)), if_none)
    }

    pub(crate) fn list_breakpoints(&self) -> String {
        let describe = |each: &crate::breakpoints::Breakpoint| {
            let what = match &each.trigger {
                Trigger::At(BreakLocation::Line(None, line), _) => format!("breakpoint at line {line}"),
                Trigger::At(BreakLocation::Line(Some(file), line), _) => format!("breakpoint at {file}:{line}"),
                Trigger::At(BreakLocation::Row(_, row), _) => {
                    format!("breakpoint at line {} of a kernel's source", row + 1)
                }
                Trigger::At(BreakLocation::Function(name), _) => format!("breakpoint in {name}"),
                Trigger::Watch(watch) => format!("watchpoint on {}", watch.text),
            };
            let condition = each.condition.as_ref().map(|condition| format!(" if {condition}")).unwrap_or_default();
            format!(
                "{}  {what}{condition}, hits: {}{}",
                each.number,
                each.hits,
                if each.is_enabled { "" } else { ", disabled" }
            )
        };
        lines(self.breakpoints.all.iter().map(describe), "No breakpoints or watchpoints.")
    }

    /// All that is known of a row of the timeline.
    pub fn details(&self, row: &Row) -> Result<String> {
        let call = match &row.what {
            &What::Finding { index, .. } => return Ok(self.timeline.findings[index].render()),
            &What::Difference { index, .. } => return Ok(self.timeline.differences[index].details.clone()),
            What::Command { call, .. } => call,
        };
        let step = self.trace().step(row.command)?;
        let mut parts = vec![format!("command {}: {call}", row.command)];
        parts.extend(self.row_lines(row));
        parts.extend(step.error.clone());
        parts.extend(
            step.launch()
                .filter(|launch| launch.grid.local_was_chosen)
                .map(|_| "the driver chose the local size".into()),
        );
        if let Some(other) = &self.counterpart {
            let differs = self.timeline.differs(row.command);
            parts.push(match other.pairs.get(&row.command) {
                None => format!("it was not compared with {}", other.subject.name),
                Some(_) if differs => format!("its result differs in {}", other.subject.name),
                Some(_) => format!("no difference arises here in {}", other.subject.name),
            });
        }
        if !step.printed.is_empty() {
            parts.push(format!(
                "it printed:\n{}",
                printable(&String::from_utf8_lossy(&self.trace().bytes(&step.printed)?))
            ));
        }
        Ok(parts.join("\n"))
    }

    /// The verdict on the present command, if its result differs.
    pub fn difference_story(&self) -> Option<Vec<String>> {
        let difference = self.timeline.differences.iter().find(|each| each.command == self.command)?;
        Some(vec![format!("{}: {}", difference.verdict, difference.message.lines().next()?)])
    }

    pub fn finding_has_other_side(&self) -> bool {
        self.finding.is_some_and(|(index, _)| self.timeline.findings[index].finding.locations.len() > 1)
    }

    /// Whether the finding that was last visited was made by a command that moves bytes.
    pub fn finding_is_of_transfer(&self) -> bool {
        let made_it = |step: wavegrind_trace::Step, index: usize| {
            let message = &self.timeline.findings[index].finding.message;
            step.work().is_some() && step.findings.iter().any(|finding| finding.message == *message)
        };
        self.finding.zip(self.trace().step(self.command).ok()).is_some_and(|((index, _), step)| made_it(step, index))
    }

    /// What the finding that was last visited says, while we are in its command: its message, the label of the
    /// place that we went to, its notes and its help.
    pub fn finding_story(&self) -> Option<Vec<String>> {
        let (index, side) = self.finding?;
        let finding = &self.timeline.findings[index].finding;
        let label = finding.locations.get(side).map(|at| at.label.clone());
        let label = label.filter(|label| !label.is_empty() && (side > 0 || !finding.message.starts_with(label)));
        let title = format!("{}: {}", finding.kind.name(), finding.message);
        let help = finding.help.as_ref().map(|help| format!("help: {help}"));
        Some([title].into_iter().chain(label).chain(finding.notes.iter().cloned()).chain(help).collect())
    }
}
