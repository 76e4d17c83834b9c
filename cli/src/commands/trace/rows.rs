//! Results on stdout as they are found: a table, or JSON lines. Nothing is held back, so columns have fixed widths.

use crate::progress::Progress;
use serde::Serialize;
use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Stdout, Write};
use wavegrind_findings::text::printable;

/// A title, and a width: negative for a column that is aligned to the left.
pub type Column = (&'static str, isize);

const PROGRESS_STEPS: f64 = 1000.0;

pub struct Rows<'a> {
    out: BufWriter<Stdout>,
    /// `None` for JSON.
    columns: Option<&'static [Column]>,
    /// Rows that share its terminal end it.
    progress: Option<&'a Progress>,
    count: u64,
}

pub fn progress() -> Progress {
    Progress::new("searching", PROGRESS_STEPS as u64)
}

/// Shows the share of the work that is done.
pub fn show_share(progress: &Progress, share: f64) {
    progress.reach((share * PROGRESS_STEPS) as u64);
}

impl<'a> Rows<'a> {
    pub fn new(json: bool, columns: &'static [Column], progress: &'a Progress) -> Self {
        let progress = io::stdout().is_terminal().then_some(progress);
        Self { out: BufWriter::new(io::stdout()), columns: (!json).then_some(columns), progress, count: 0 }
    }

    /// `cells` is called only for a table.
    pub fn add<T: Serialize>(&mut self, row: &T, cells: impl FnOnce(&T) -> Vec<String>) -> io::Result<()> {
        self.progress.take().inspect(|progress| progress.end());
        self.count += 1;
        let Some(columns) = self.columns else {
            serde_json::to_writer(&mut self.out, row)?;
            return writeln!(self.out);
        };
        if self.count == 1 {
            self.line(columns, columns.iter().map(|(title, _)| title))?;
        }
        self.line(columns, cells(row))
    }

    fn line(&mut self, columns: &[Column], cells: impl IntoIterator<Item: Display>) -> io::Result<()> {
        let cell = |(&(_, width), cell): (&Column, _)| match width {
            ..0 => format!("{cell:<0$}  ", width.unsigned_abs()),
            _ => format!("{cell:>0$}  ", width.unsigned_abs()),
        };
        let line: String = columns.iter().zip(cells).map(cell).collect();
        writeln!(self.out, "{}", printable(line.trim_end()).replace('\n', " "))
    }

    /// `nothing` is said on stderr if there was no row.
    pub fn finish(mut self, nothing: &str) -> io::Result<()> {
        if self.count == 0 {
            self.progress.inspect(|progress| progress.end());
            crate::terminal::say(nothing);
        }
        self.out.flush()
    }
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn reader_has_left(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref() {
        Some(wavegrind_replay::Error::Io(cause)) => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe)
}

pub fn coordinates([x, y, z]: [u64; 3]) -> String {
    format!("{x},{y},{z}")
}

pub fn or_blank(value: Option<impl ToString>) -> String {
    value.map_or(String::new(), |value| value.to_string())
}
