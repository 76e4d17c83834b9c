//! Commands: what a program asks of its devices, as plain values.
//!
//! A command holds no host pointer and no reference to a live object, so it can be executed, forwarded
//! to another driver or stored. The host's bytes travel beside it.
#![forbid(unsafe_code)]

mod command;
mod grid;
mod recipe;
mod rect;

pub use command::*;
pub use grid::Grid;
pub use recipe::{Recipe, Source};
pub use rect::{Rect, RectError};
