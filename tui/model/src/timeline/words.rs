//! The timeline's rows as text, and the choice of rows by their text.

use super::{Fold, Outline, Row, What};
use crate::bytes::Bytes;
use crate::report::lines;
use crate::{Debugger, Value};
use anyhow::Result;
use wavegrind_command::{Argument, Launch};
use wavegrind_findings::text::counted;
use wavegrind_ir::{KernelParam, Target};
use wavegrind_replay::{argument_summary, launch_summary};

/// How many rows are searched between two reports of progress.
const BATCH: usize = 1024;

/// Phrases with commas between them. A row must have one of the plain ones, and none of those that start with `!`.
pub struct Filter {
    wanted: Vec<String>,
    unwanted: Vec<String>,
}

/// `buffer 1` is not found in `buffer 12`.
fn has_phrase(text: &str, phrase: &str) -> bool {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let goes_on = |at: usize| phrase.ends_with(is_digit) && text[at + phrase.len()..].starts_with(is_digit);
    text.match_indices(phrase).any(|(at, _)| !goes_on(at))
}

impl Filter {
    pub fn new(text: &str) -> Self {
        let mut filter = Self { wanted: Vec::new(), unwanted: Vec::new() };
        for phrase in text.to_lowercase().split(',').map(str::trim).filter(|phrase| !matches!(*phrase, "" | "!")) {
            match phrase.strip_prefix('!') {
                Some(unwanted) => filter.unwanted.push(unwanted.trim().into()),
                None => filter.wanted.push(phrase.into()),
            }
        }
        filter
    }

    /// For the rows that have this very text.
    pub fn phrase(text: &str) -> Self {
        Self { wanted: vec![text.to_lowercase()], unwanted: Vec::new() }
    }

    fn is_empty(&self) -> bool {
        self.wanted.is_empty() && self.unwanted.is_empty()
    }
}

fn show_argument(param: &KernelParam, argument: &Argument, target: Target) -> String {
    match argument {
        Argument::Bytes(bytes) if param.ty.size(target) == Some(bytes.len() as u64) => {
            Value { ty: param.ty.clone(), bytes: Bytes::defined(bytes.clone()) }.plain_text(target)
        }
        _ => argument_summary(argument),
    }
}

impl Debugger {
    /// Each argument of a launch, as `show` writes it. `None` if its program does not tell their types.
    fn arguments(
        &self,
        command: usize,
        launch: &Launch,
        show: fn(&KernelParam, String) -> String,
    ) -> Option<Vec<String>> {
        let built = self.built(command, launch.program).ok()?;
        let pairs = built.kernel(launch).ok()?.params.iter().zip(&launch.arguments);
        Some(pairs.map(|(param, argument)| show(param, show_argument(param, argument, built.module.target))).collect())
    }

    /// What a row says, with a line for each argument of a launch.
    pub(crate) fn row_lines(&self, row: &Row) -> Vec<String> {
        let declare = |param: &KernelParam, value| format!("  {} {} = {value}", param.type_name, param.name);
        let typed =
            row.launch.as_ref().and_then(|launch| Some((launch, self.arguments(row.command, launch, declare)?)));
        match typed.filter(|(_, arguments)| !arguments.is_empty()) {
            Some((launch, arguments)) => [vec![launch_summary(launch, &["…".into()]) + &row.text], arguments].concat(),
            None => vec![self.row_text(row)],
        }
    }

    /// What a row says after its call. A launch starts with its kernel's name.
    pub fn row_text(&self, row: &Row) -> String {
        let Some(launch) = &row.launch else { return row.text.clone() };
        let named = self.arguments(row.command, launch, |param, value| match param.name.is_empty() {
            true => value,
            false => format!("{}={value}", param.name),
        });
        let arguments = named.unwrap_or_else(|| launch.arguments.iter().map(argument_summary).collect());
        launch_summary(launch, &arguments) + &row.text
    }

    /// A row as a line of a list.
    pub fn describe_row(&self, row: &Row) -> String {
        let text = self.row_text(row);
        match &row.what {
            What::Command { call, .. } => format!("{:>4}  {call}  {text}", row.command),
            What::Finding { index, severity } => format!("      finding {}, {}: {text}", index + 1, severity.name()),
            What::Difference { .. } => format!("      difference, {text}"),
        }
    }

    /// Such as "the 2 commands above, 49 more times: commands 7 to 104".
    pub fn describe_fold(&self, fold: &Fold) -> String {
        let above = if fold.period == 1 { "the command".into() } else { format!("the {} commands", fold.period) };
        let [first, last] = [fold.first_row, fold.last_row].map(|row| self.timeline.rows[row].command);
        format!("{above} above, {}: commands {first} to {last}", counted(fold.times as u64, "more time"))
    }

    /// The first of some rows that passes a filter.
    pub fn find_row(&self, rows: impl Iterator<Item = usize>, filter: &Filter) -> Result<Option<usize>> {
        for row in rows {
            if self.passes(row, filter)? {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    fn passes(&self, row: usize, filter: &Filter) -> Result<bool> {
        if filter.is_empty() {
            return Ok(true);
        }
        let rows = &self.timeline.rows;
        match row.is_multiple_of(BATCH) {
            true => self.activity.reach(format!("searching row {row} of {}", rows.len()))?,
            false => self.activity.check()?,
        }
        let text = self.describe_row(&rows[row]).to_lowercase();
        let has = |phrase: &String| has_phrase(&text, phrase);
        Ok((filter.wanted.is_empty() || filter.wanted.iter().any(has)) && !filter.unwanted.iter().any(has))
    }

    /// The rows that pass a filter, folded. A command brings its findings and its difference with it.
    pub fn outline(&self, filter: &Filter) -> Result<Outline> {
        let mut chosen = Vec::new();
        let mut chosen_command = None;
        for (index, row) in self.timeline.rows.iter().enumerate() {
            if chosen_command == Some(row.command) || self.passes(index, filter)? {
                chosen.push((index, row.pattern));
                chosen_command = Some(row.command).filter(|_| row.is_command()).or(chosen_command);
            }
        }
        Ok(Outline::new(chosen))
    }

    pub(crate) fn list_timeline(&self, filter: &str, is_folded: bool) -> Result<String> {
        let mut outline = self.outline(&Filter::new(filter))?;
        outline.set_folded(is_folded);
        let describe = |entry: usize| match outline.fold(entry) {
            Some(fold) => Some(format!("      ... {}", self.describe_fold(&fold))),
            None => Some(self.describe_row(&self.timeline.rows[outline.row(entry)?])),
        };
        let if_none = if self.timeline.rows.is_empty() { "The trace is empty." } else { "No command matches." };
        Ok(lines((0..outline.len()).filter_map(describe), if_none))
    }
}
