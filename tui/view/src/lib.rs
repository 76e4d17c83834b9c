//! The debugger's terminal interface: four screens over `wavegrind_model`.
//!
//! Keys and clicks become [`Action`](action::Action)s, which change the [`App`]. Drawing only reads it, apart from
//! scrolling and noting what can be clicked.
#![forbid(unsafe_code)]

mod action;
mod app;
mod draw;
mod keys;
mod memory;
mod source;
mod terminal;
mod text;
mod theme;

pub use app::App;
pub use keys::key_reference;
pub use terminal::run;
pub use theme::Colours;
