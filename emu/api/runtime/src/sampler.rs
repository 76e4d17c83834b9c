//! Samplers.

use crate::handle::{self, Identity, object};
use crate::{Call, Context, Info, Object, Properties, Result, info};
use opencl_sys::*;
use std::sync::Arc;
use wavegrind_image::sampler;

pub struct Sampler {
    identity: Identity,
    pub(crate) context: Arc<Context>,
    /// Normalized coordinates, addressing and filter, as the API has them.
    modes: [u32; 3],
    /// The same, as kernels have them.
    pub(crate) bits: u32,
    properties: Properties,
}

object!(Sampler, "cl_sampler", CL_INVALID_SAMPLER, Counted);

impl Sampler {
    /// The modes are for coordinates, addressing and filter.
    pub fn new(call: &Call, context: Arc<Context>, modes: [u32; 3]) -> Result<Arc<Self>> {
        Self::create(call, context, modes, None)
    }

    pub fn with_properties(call: &Call, context: Arc<Context>, properties: Properties) -> Result<Arc<Self>> {
        let mut given = [None; 3];
        for &[name, value] in properties.iter().flatten() {
            let index = sampler::PROPERTIES.iter().position(|known| u64::from(known.api_key) == name);
            let index =
                index.ok_or_else(|| error!(CL_INVALID_VALUE, "{name:#x} is not a supported sampler property"))?;
            let is_new = given[index].replace(value as u32).is_none();
            ensure!(is_new, CL_INVALID_VALUE, "the sampler property {name:#x} is given twice");
        }
        let defaults = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST];
        Self::create(call, context, std::array::from_fn(|index| given[index].unwrap_or(defaults[index])), properties)
    }

    fn create(call: &Call, context: Arc<Context>, modes: [u32; 3], properties: Properties) -> Result<Arc<Self>> {
        context.check_images()?;
        let bits = kernel_bits(modes)?;
        Ok(handle::create(call, |identity| Self { identity, context, modes, bits, properties }))
    }

    pub fn info(&self, name: cl_sampler_info) -> Result<Info> {
        Ok(match name {
            CL_SAMPLER_REFERENCE_COUNT => self.handle().reference_count().into(),
            CL_SAMPLER_CONTEXT => self.context.handle().into(),
            CL_SAMPLER_NORMALIZED_COORDS => self.modes[0].into(),
            CL_SAMPLER_ADDRESSING_MODE => self.modes[1].into(),
            CL_SAMPLER_FILTER_MODE => self.modes[2].into(),
            CL_SAMPLER_PROPERTIES => (&self.properties).into(),
            _ => return Err(info::unknown(name)),
        })
    }
}

fn kernel_bits([normalized, addressing, filter]: [u32; 3]) -> Result<u32> {
    let addressing = sampler::ADDRESSING
        .mode_of_api_value(addressing)
        .ok_or_else(|| error!(CL_INVALID_VALUE, "{addressing:#x} is not an addressing mode"))?;
    let filter = sampler::FILTER
        .mode_of_api_value(filter)
        .ok_or_else(|| error!(CL_INVALID_VALUE, "{filter:#x} is not a filter mode"))?;
    Ok(addressing.bits | filter.bits | if normalized == CL_FALSE { 0 } else { sampler::NORMALIZED_COORDS })
}
