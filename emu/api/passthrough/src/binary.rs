//! A program that came with no source. Its step keeps what the driver was given, so that a driver can load it again.

use crate::api::{Api, Coded};
use opencl_sys::*;
use std::ptr::null_mut;
use wavegrind_trace::Step;

/// The names of the step's notes. The first two hold the bytes in hexadecimal.
const NATIVE: &str = "binary";
const INTERMEDIATE: &str = "intermediate";
const OPTIONS: &str = "binary-options";

#[derive(Clone)]
pub struct Binary {
    pub(crate) bytes: Vec<u8>,
    /// Whether it is in an intermediate language, such as SPIR-V, and not in the driver's own format.
    pub(crate) is_intermediate: bool,
    pub(crate) options: String,
}

impl Binary {
    /// The one that a build's step holds.
    pub fn of(step: &Step) -> Option<Self> {
        let bytes = hex::decode(step.note(NATIVE).or(step.note(INTERMEDIATE))?).ok()?;
        let options = step.note(OPTIONS).unwrap_or_default().into();
        Some(Self { bytes, is_intermediate: step.note(NATIVE).is_none(), options })
    }

    pub(crate) fn notes(&self) -> [(String, String); 2] {
        let kind = if self.is_intermediate { INTERMEDIATE } else { NATIVE };
        [(kind.into(), hex::encode(&self.bytes)), (OPTIONS.into(), self.options.clone())]
    }

    /// A program that is yet to be built.
    pub(crate) fn create(&self, api: &Api, context: cl_context, device: cl_device_id) -> Coded<cl_program> {
        let mut start = self.bytes.as_ptr();
        let length = self.bytes.len();
        if self.is_intermediate {
            return api.program_with_il(context, &self.bytes);
        }
        let device = &raw const device;
        create!(api, clCreateProgramWithBinary(context, 1, device, &raw const length, &raw mut start, null_mut()))
    }
}
