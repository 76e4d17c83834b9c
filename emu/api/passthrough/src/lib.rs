//! The second back end: a vendor's own driver, reached through standard OpenCL alone.
//!
//! An [`Executor`] issues commands to it. [`intercept`] goes the other way: it lets a program call the driver,
//! and turns those calls into a trace's commands.
#![allow(non_snake_case)]

#[macro_use]
mod api;
mod binary;
mod executor;
mod groups;
mod images;
mod installed;
pub mod intercept;
mod macros;
mod memory;
mod sources;
mod table;

pub use binary::Binary;
pub use executor::{Executor, Failure};
pub use installed::{LOADER_VARIABLES, NotFound, RealDevice, devices, find};
pub use macros::MACROS_NOTE;
pub use memory::surroundings;

/// A number among a vendor's recorded answers.
pub fn number_property(device: &wavegrind_trace::Device, name: u32) -> Option<u64> {
    api::number(property(device, name)?)
}

/// A string among a vendor's recorded answers.
pub fn text_property(device: &wavegrind_trace::Device, name: u32) -> Option<String> {
    property(device, name).map(api::text)
}

fn property(device: &wavegrind_trace::Device, name: u32) -> Option<&[u8]> {
    device.properties.iter().find(|(key, _)| *key == name).map(|(_, bytes)| &bytes[..])
}
