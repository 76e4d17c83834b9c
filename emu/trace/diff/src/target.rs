//! What a run is compared against, and cutting an emulated card down to it.

use crate::{Error, Result, own_card};
use opencl_sys::*;
use std::str::FromStr;
use toml::{Table, Value};
use wavegrind_machine::profile::Version;
use wavegrind_machine::{Profile, Quirk};
use wavegrind_passthrough::{number_property, text_property};
use wavegrind_trace::Device;

#[derive(Clone, Debug)]
pub enum Target {
    /// `gpu`, or part of a platform's or a device's name.
    Real(String),
    /// `emu:PROFILE[,PROFILE...][+QUIRK...]`. The cards stand for a run's devices in turn.
    Emulated { names: Vec<String>, profiles: Vec<Profile>, quirks: Vec<String> },
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some(rest) = text.strip_prefix("emu:") else { return Ok(Self::Real(text.into())) };
        let mut parts = rest.split('+').map(String::from);
        let names = Vec::from_iter(parts.next().unwrap_or_default().split(',').map(String::from));
        let profiles = names.iter().map(|name| Profile::find(name).map_err(|error| Error::Request(error.to_string())));
        let profiles = profiles.collect::<Result<Vec<_>>>()?;
        let quirks = Vec::from_iter(parts);
        quirks.iter().try_for_each(|name| name.parse::<Quirk>().map(drop)).map_err(Error::Request)?;
        Ok(Self::Emulated { names, profiles, quirks })
    }
}

impl Target {
    /// One for each of its cards. Fails if there is no such real device.
    pub fn limits(&self) -> Result<Vec<Limits>> {
        Ok(match self {
            Self::Real(name) => vec![Limits::of_vendor(&wavegrind_passthrough::find(name)?.record)],
            Self::Emulated { profiles, .. } => profiles.iter().map(Limits::of_card).collect(),
        })
    }
}

/// What a recorded device is known to do where the specification leaves it a choice.
#[derive(Clone, Copy)]
pub struct Traits {
    /// For `float`.
    pub flushes_denormals: bool,
    pub wavefront_width: Option<u32>,
}

impl Traits {
    pub fn of(device: &Device) -> Self {
        match device.profile.as_deref().map(Profile::parse) {
            Some(Ok(Profile { compute, .. })) => {
                Self { flushes_denormals: compute.flush_denormals, wavefront_width: Some(compute.wavefront_width) }
            }
            _ => {
                let abilities = number_property(device, CL_DEVICE_SINGLE_FP_CONFIG).unwrap_or(0);
                // A card with 32 lanes can be made to run 64.
                let width = own_card::of(device).map(|card| card.compute.wavefront_width).filter(|&width| width == 64);
                Self { flushes_denormals: abilities & CL_FP_DENORM == 0, wavefront_width: width }
            }
        }
    }
}

/// What a device allows, as far as a program might ask and act on it.
#[derive(Clone, Debug)]
pub struct Limits {
    /// The profile of the same card, if it is a real one of AMD's.
    pub own_card: Option<Profile>,
    pub(crate) is_cpu: bool,
    is_modern: bool,
    has_images: bool,
    extensions: Vec<String>,
    /// `None` keeps them all.
    macros: Option<Vec<String>>,
    units: u64,
    address_bits: u64,
    preferred_group_size: u64,
    max_group_size: u64,
    local_memory: u64,
    memory: u64,
    max_allocation: u64,
    max_constant_buffer: u64,
    base_alignment_bits: u64,
}

impl Limits {
    fn of_card(Profile { opencl, images, extensions, macros, compute, memory, lds, .. }: &Profile) -> Self {
        Self {
            own_card: None,
            is_cpu: false,
            units: compute.units.into(),
            is_modern: *opencl == Version::V3_0,
            has_images: *images,
            extensions: extensions.clone(),
            macros: Some(macros.clone()),
            address_bits: memory.address_bits.into(),
            preferred_group_size: compute.preferred_group_size.into(),
            max_group_size: compute.max_group_size.into(),
            local_memory: lds.per_group,
            memory: memory.size,
            max_allocation: memory.max_allocation,
            max_constant_buffer: memory.max_constant_buffer,
            base_alignment_bits: memory.base_alignment_bits.into(),
        }
    }

    pub(crate) fn of_vendor(device: &Device) -> Self {
        let text = |name| text_property(device, name).unwrap_or_default();
        let limit = |name| number_property(device, name).filter(|&limit| limit > 0).unwrap_or(u64::MAX);
        let extensions = Vec::from_iter(text(CL_DEVICE_EXTENSIONS).split_whitespace().map(String::from));
        let is_amd = extensions.iter().any(|name| name == "cl_amd_device_attribute_query");
        Self {
            own_card: own_card::of(device),
            is_cpu: number_property(device, CL_DEVICE_TYPE).is_some_and(|kind| kind & CL_DEVICE_TYPE_CPU != 0),
            units: limit(CL_DEVICE_MAX_COMPUTE_UNITS),
            is_modern: !text(CL_DEVICE_VERSION).starts_with("OpenCL 1."),
            has_images: number_property(device, CL_DEVICE_IMAGE_SUPPORT) != Some(0),
            macros: (!is_amd).then(Vec::new),
            extensions,
            address_bits: limit(CL_DEVICE_ADDRESS_BITS),
            preferred_group_size: limit(CL_DEVICE_MAX_WORK_GROUP_SIZE),
            // AMD's drivers report their preferred size.
            max_group_size: limit(if is_amd {
                CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD
            } else {
                CL_DEVICE_MAX_WORK_GROUP_SIZE
            }),
            local_memory: limit(CL_DEVICE_LOCAL_MEM_SIZE),
            memory: limit(CL_DEVICE_GLOBAL_MEM_SIZE),
            max_allocation: limit(CL_DEVICE_MAX_MEM_ALLOC_SIZE).min(limit(CL_DEVICE_GLOBAL_MEM_SIZE)),
            max_constant_buffer: limit(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE),
            base_alignment_bits: number_property(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN).unwrap_or(0),
        }
    }

    /// What stands for this device on the emulator: its own card or else this one, holding as many groups as it does.
    pub(crate) fn stand_in(&self, card: &Profile) -> Result<Profile> {
        let mut profile = self.cut(self.own_card.as_ref().unwrap_or(card))?;
        profile.compute.units = self.units.try_into().unwrap_or(profile.compute.units);
        if self.is_cpu {
            profile.compute.resident_groups = Some(1);
        }
        Ok(profile)
    }

    /// The card with nothing that this device lacks. Its wavefronts stay as wide as they are.
    pub fn cut(&self, card: &Profile) -> Result<Profile> {
        let invalid = |cause: String| Error::Request(format!("cannot fit {} to the target: {cause}", card.id));
        let mut table: Table = card.text.parse().map_err(|error: toml::de::Error| invalid(error.to_string()))?;
        let own = Self::of_card(card);
        let shared = |names: &[String], allowed: &[String]| {
            Value::from(Vec::from_iter(names.iter().filter(|name| allowed.contains(name)).cloned()))
        };
        table.insert(
            "opencl".into(),
            if own.is_modern && self.is_modern && self.address_bits > 32 { "3.0" } else { "1.2" }.into(),
        );
        table.insert("images".into(), (own.has_images && self.has_images).into());
        table.insert("extensions".into(), shared(&card.extensions, &self.extensions));
        table.insert("macros".into(), shared(&card.macros, self.macros.as_ref().unwrap_or(&card.macros)));
        let least = |limit: fn(&Self) -> u64| limit(&own).min(limit(self));
        let numbers = [
            ("compute", "units", least(|limits| limits.units)),
            ("compute", "preferred_group_size", least(|limits| limits.preferred_group_size)),
            ("compute", "max_group_size", least(|limits| limits.max_group_size)),
            ("lds", "per_group", least(|limits| limits.local_memory)),
            ("memory", "address_bits", least(|limits| limits.address_bits)),
            ("memory", "size", least(|limits| limits.memory)),
            ("memory", "max_allocation", least(|limits| limits.max_allocation)),
            ("memory", "max_constant_buffer", least(|limits| limits.max_constant_buffer)),
            ("memory", "base_alignment_bits", own.base_alignment_bits.max(self.base_alignment_bits)),
        ];
        for (section, key, number) in numbers {
            table[section][key] = (number as i64).into();
        }
        Profile::parse(&table.to_string()).map_err(invalid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_card_can_be_cut_down_to_every_other() {
        for (card, target) in
            Profile::built_in().flat_map(|card| Profile::built_in().map(move |own| (card.clone(), own)))
        {
            let cut = Limits::of_card(&target).cut(&card).unwrap();
            assert!(cut.extensions.iter().all(|name| target.has_extension(name) && card.has_extension(name)));
            assert_eq!(cut.lds.per_group, card.lds.per_group.min(target.lds.per_group));
            assert_eq!(cut.compute.wavefront_width, card.compute.wavefront_width);
        }
    }
}
