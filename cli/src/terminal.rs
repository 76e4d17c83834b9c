//! What the tool prints.

use anyhow::{Context, Result};
use std::io::{self, ErrorKind, IsTerminal, Write};
use wavegrind_findings::text;
use wavegrind_report::Entry;

/// In one write, so that it does not mix with the program's own output.
fn to_stderr(text: String) {
    // With stderr closed, the reports and the exit status are still wanted.
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn say(message: impl AsRef<str>) {
    to_stderr(format!("wavegrind: {}\n", text::printable(message.as_ref())));
}

pub fn build_log(log: &str) {
    to_stderr(text::printable(log));
}

pub fn show(entry: &Entry) {
    to_stderr(entry.render(text::stderr_has_colour()) + "\n\n");
}

pub fn show_difference(difference: &wavegrind_diff::Difference) {
    to_stderr(difference.render(text::stderr_has_colour()) + "\n\n");
}

/// Writes to stdout. A reader that has seen enough, such as `head`, is no error.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout"),
    }
}

/// What a kernel printed. A file or a pipe gets its bytes, and a terminal gets nothing to obey.
pub fn print_from_kernel(printed: &wavegrind_machine::Printed) -> Result<()> {
    printed.pieces().try_for_each(|piece| {
        let bytes = piece?;
        if io::stdout().is_terminal() { print(text::printable(&String::from_utf8_lossy(&bytes))) } else { print(bytes) }
    })
}
