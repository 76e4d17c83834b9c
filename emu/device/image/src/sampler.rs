//! A sampler's properties, as kernels have them and as the API has them.
//!
//! A kernel's sampler is one word of `CLK_*` bits, with clang's values. The API gives each of the three properties a
//! `CL_*` value of its own.

pub const NORMALIZED_COORDS: u32 = 1;
pub const ADDRESS_MASK: u32 = 0xE;
pub const ADDRESS_NONE: u32 = 0;
pub const ADDRESS_CLAMP_TO_EDGE: u32 = 2;
pub const ADDRESS_CLAMP: u32 = 4;
pub const ADDRESS_REPEAT: u32 = 6;
pub const ADDRESS_MIRRORED_REPEAT: u32 = 8;
pub const FILTER_NEAREST: u32 = 0x10;
pub const FILTER_LINEAR: u32 = 0x20;

/// One value of a property.
#[derive(Debug, PartialEq, Eq)]
pub struct Mode {
    pub bits: u32,
    pub kernel_name: &'static str,
    pub api_value: u32,
    pub api_name: &'static str,
}

pub struct Property {
    /// Its `cl_sampler_info`.
    pub api_key: u32,
    /// The bits that tell its modes apart.
    mask: u32,
    pub modes: &'static [Mode],
}

macro_rules! modes {
    ($($bits:expr, $kernel_name:ident, $api_name:ident;)*) => {
        &[$(Mode {
            bits: $bits,
            kernel_name: stringify!($kernel_name),
            api_value: opencl_sys::$api_name,
            api_name: stringify!($api_name),
        }),*]
    };
}

pub const COORDINATES: Property = Property {
    api_key: opencl_sys::CL_SAMPLER_NORMALIZED_COORDS,
    mask: NORMALIZED_COORDS,
    modes: modes! {
        0, CLK_NORMALIZED_COORDS_FALSE, CL_FALSE;
        NORMALIZED_COORDS, CLK_NORMALIZED_COORDS_TRUE, CL_TRUE;
    },
};

pub const ADDRESSING: Property = Property {
    api_key: opencl_sys::CL_SAMPLER_ADDRESSING_MODE,
    mask: ADDRESS_MASK,
    modes: modes! {
        ADDRESS_NONE, CLK_ADDRESS_NONE, CL_ADDRESS_NONE;
        ADDRESS_CLAMP_TO_EDGE, CLK_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP_TO_EDGE;
        ADDRESS_CLAMP, CLK_ADDRESS_CLAMP, CL_ADDRESS_CLAMP;
        ADDRESS_REPEAT, CLK_ADDRESS_REPEAT, CL_ADDRESS_REPEAT;
        ADDRESS_MIRRORED_REPEAT, CLK_ADDRESS_MIRRORED_REPEAT, CL_ADDRESS_MIRRORED_REPEAT;
    },
};

/// Sampling looks only at the linear filter's bit, so a sampler with neither bit is nearest.
pub const FILTER: Property = Property {
    api_key: opencl_sys::CL_SAMPLER_FILTER_MODE,
    mask: FILTER_LINEAR,
    modes: modes! {
        FILTER_NEAREST, CLK_FILTER_NEAREST, CL_FILTER_NEAREST;
        FILTER_LINEAR, CLK_FILTER_LINEAR, CL_FILTER_LINEAR;
    },
};

/// In the order of `clCreateSampler`'s arguments.
pub const PROPERTIES: [Property; 3] = [COORDINATES, ADDRESSING, FILTER];

impl Property {
    pub fn mode_of_api_value(&self, value: u32) -> Option<&'static Mode> {
        self.modes.iter().find(|mode| mode.api_value == value)
    }
}

/// A sampler's mode for each of the [`PROPERTIES`]. Bits that name no mode give the first.
pub fn modes(bits: u32) -> [&'static Mode; 3] {
    PROPERTIES.map(|Property { mask, modes, .. }| {
        modes.iter().find(|mode| mode.bits & mask == bits & mask).unwrap_or(&modes[0])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sampler_is_taken_apart_into_the_modes_that_made_it() {
        for coordinates in COORDINATES.modes {
            for addressing in ADDRESSING.modes {
                for filter in FILTER.modes {
                    assert_eq!(
                        modes(coordinates.bits | addressing.bits | filter.bits),
                        [coordinates, addressing, filter]
                    );
                }
            }
        }
    }

    #[test]
    fn a_filter_is_named_as_it_samples() {
        let filter = |bits| modes(bits)[2].api_name;
        assert_eq!([filter(0), filter(FILTER_NEAREST | FILTER_LINEAR)], ["CL_FILTER_NEAREST", "CL_FILTER_LINEAR"]);
    }
}
