//! The debugger without its screen: commands in, data and text out.
//!
//! It reads only traces. To look inside a launch it runs one work-group again, on the engine that made the
//! trace, and keeps a *tape* of what each statement changed. Moving in either direction plays that tape.
//!
//! A *stop* is the moment before a wavefront begins a statement, and a *tick* is a stop's number in its group's run.
//!
//! - [`Debugger`] holds the position in the trace. `commands` parses what is typed, and `request` carries it out.
//! - [`Rerun`] is the position within a launch. Its `runner` runs the groups, its `tape` replays one of them, and
//!   `scene` and `evaluate` read frames, variables and expressions at the present stop.
//! - `motion`, `jumps` and `catch` move it. `breakpoints` and `nan` say where to stop, and `search` finds the groups
//!   that are worth taping for that.
//! - A [`Sheet`] is a piece of memory as rows of numbers, and a [`Spot`] names some bytes across commands. `history`
//!   lists all that touches them, and `why` follows a value back to where it came from.
//! - [`Timeline`] lists the commands, findings and differences, and `report` writes the answers as text.
#![forbid(unsafe_code)]

mod activity;
mod breakpoints;
mod bytes;
mod catch;
mod commands;
mod datum;
mod debugger;
mod evaluate;
mod history;
mod jumps;
mod kernel;
mod lanes;
mod leaves;
mod listener;
mod motion;
mod nan;
mod picture;
mod probes;
mod program;
mod recorded_memory;
mod redefinitions;
mod report;
mod request;
mod rerun;
mod runner;
mod scene;
mod search;
mod sheet;
mod spot;
mod tape;
mod timeline;
mod value;
mod viewpoint;
mod why;

pub use activity::{Activity, WORKER_STACK_BYTES};
pub use breakpoints::Breakpoints;
pub use catch::Time;
pub use commands::{COMMANDS, Planted, names_command};
pub use datum::{Datum, Reading};
pub use debugger::{Counterpart, Debugger, Subject};
pub use history::Event;
pub use lanes::{AcrossLanes, LaneValue, Spread};
pub use motion::StepKind;
pub use picture::Pixels;
pub use program::{BreakLocation, Line, Listing, Program, SourceId};
pub use request::{Reason, Reply, Request};
pub use rerun::Rerun;
pub use scene::Frame;
pub use sheet::{Cell, Note, Sheet};
pub use spot::{MemorySource, Spot};
pub use timeline::{Difference, Filter, Fold, Found, Outline, Row, Timeline, What};
pub use value::{UNDEFINED, Value};
pub use viewpoint::Viewpoint;
pub use wavegrind_front::Syntax;
pub use why::{Chain, Fact, Flaw, Link, Operand, Role, Statement};

/// Which way time runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

/// Reads an id such as "3" or "(3, 4)", with or without its punctuation.
pub(crate) fn parse_coordinates(text: &str) -> anyhow::Result<[u64; 3]> {
    let parts = text.split(['(', ')', ',', ' ']).filter(|part| !part.is_empty());
    match parts.map(str::parse).collect::<Result<Vec<u64>, _>>().as_deref() {
        Ok(&[x]) => Ok([x, 0, 0]),
        Ok(&[x, y]) => Ok([x, y, 0]),
        Ok(&[x, y, z]) => Ok([x, y, z]),
        _ => anyhow::bail!("expected one to three numbers, such as `5` or `3, 4`, not `{text}`"),
    }
}
