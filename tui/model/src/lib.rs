//! The debugger without its screen: commands in, data and text out.
//!
//! It reads only traces. To look inside a launch it runs one work-group again, on the engine that made the
//! trace, and keeps a *tape* of what each statement changed. Moving in either direction plays that tape.
#![forbid(unsafe_code)]

mod activity;
mod breakpoints;
mod catch;
mod commands;
mod datum;
mod debugger;
mod evaluate;
mod history;
mod kernel;
mod landing;
mod lanes;
mod leaves;
mod ledger;
mod lifetimes;
mod listener;
mod motion;
mod nan;
mod picture;
mod probes;
mod program;
mod recorder;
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
pub use lanes::{AcrossLanes, Spread, Written};
pub use motion::Stride;
pub use picture::Pixels;
pub use program::{Line, Listing, Place, Program, SourceId};
pub use request::{Reason, Reply, Request};
pub use rerun::Rerun;
pub use scene::Frame;
pub use sheet::{Cell, Note, Sheet};
pub use spot::{Source, Spot};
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
