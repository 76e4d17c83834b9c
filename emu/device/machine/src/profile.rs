//! What a card reports and allows. Profiles are TOML files; these types are version 1 of that format.

use crate::Quirk;
use serde::Deserialize;
use wavegrind_engine::{Capacity, Settings};
use wavegrind_files::document::Document;
use wavegrind_findings::unknown_name;
use wavegrind_ir::Target;
use wavegrind_session::Config;

macro_rules! built_in {
    ($($id:literal),*) => { [$(($id, include_str!(concat!("../profiles/", $id, ".toml")))),*] };
}

const BUILT_IN: [(&str, &str); 10] =
    built_in!("cypress", "cayman", "tahiti", "tonga", "gfx906", "gfx942", "gfx1030", "gfx1100", "gfx1201", "cpu");

pub const IL_EXTENSION: &str = "cl_khr_il_program";
pub const USM_EXTENSION: &str = "cl_intel_unified_shared_memory";

/// The extensions that work, and so the only ones that a profile may list.
const EXTENSIONS: &[&str] = &[
    "cl_amd_bus_addressable_memory",
    "cl_amd_device_attribute_query",
    "cl_amd_fp64",
    "cl_amd_media_ops",
    "cl_amd_media_ops2",
    "cl_amd_popcnt",
    "cl_amd_printf",
    "cl_amd_vec3",
    "cl_ext_atomic_counters_32",
    "cl_intel_required_subgroup_size",
    USM_EXTENSION,
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_expect_assume",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_gl_sharing",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    IL_EXTENSION,
    "cl_khr_image2d_from_buffer",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroups",
];

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// Of the file's format.
    #[serde(rename = "version")]
    _version: u32,
    /// What `--device` calls it.
    pub id: String,
    #[serde(default, rename = "type")]
    pub device_type: DeviceType,
    /// `CL_DEVICE_NAME`.
    pub name: String,
    pub board: String,
    pub pcie_id: u32,
    /// The major and minor version of the graphics IP.
    pub gfxip: [u32; 2],
    pub opencl: Version,
    pub images: bool,
    pub extensions: Vec<String>,
    /// `NAME` or `NAME=BODY`.
    pub macros: Vec<String>,
    pub driver: Driver,
    pub compute: Compute,
    pub memory: Memory,
    pub lds: Lds,
    pub dma: Dma,
    /// The file that it was read from, for a trace to keep.
    #[serde(skip)]
    pub text: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceType {
    #[default]
    Gpu,
    /// It works in the host's memory, and runs no work-items in lockstep.
    Cpu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum Version {
    #[serde(rename = "1.2")]
    V1_2 = 120,
    #[serde(rename = "3.0")]
    V3_0 = 300,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Driver {
    pub family: Family,
    /// `CL_DRIVER_VERSION`.
    pub version: String,
    /// The bugs that some release of it had on this card.
    pub quirks: Vec<Quirk>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    Catalyst,
    Rocm,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compute {
    pub units: u32,
    pub clock_mhz: u32,
    pub wavefront_width: u32,
    pub simds_per_unit: u32,
    pub simd_width: u32,
    /// Operations in one VLIW instruction.
    pub instruction_width: u32,
    /// The most work-items in a group, unless the kernel requires more.
    pub preferred_group_size: u32,
    pub max_group_size: u32,
    /// The most groups that a unit holds at once, the most if each has several wavefronts, and the most wavefronts.
    pub resident_groups: Option<u32>,
    pub resident_large_groups: Option<u32>,
    pub resident_wavefronts: Option<u32>,
    pub flush_denormals: bool,
    /// Preferred for `char`, `short`, `int`, `long`, `float` and `double`.
    pub vector_widths: [u32; 6],
}

/// Sizes are in bytes.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    pub address_bits: u32,
    pub size: u64,
    pub max_allocation: u64,
    pub max_constant_buffer: u64,
    pub base_alignment_bits: u32,
    /// 0 if there is no cache.
    pub cache_line: u32,
    pub cache_size: u64,
    /// What one transaction moves, which is not always the line that the driver reports.
    pub transaction: u32,
    pub channels: u32,
}

/// The local data share, which holds local memory. Sizes are in bytes.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lds {
    pub per_group: u64,
    pub per_unit: u32,
    /// What the groups on one unit really share.
    pub pool: u64,
    pub granule: u64,
    pub banks: u32,
    pub passes: Passes,
}

/// Which lanes the LDS serves together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Passes {
    Gcn,
    Cdna,
    Rdna,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dma {
    pub rect: RectRules,
    /// The largest linear transfer that goes through a staging buffer, and the largest that is pinned whole.
    pub staged_up_to: usize,
    pub pinned_up_to: usize,
}

/// Whose limits decide whether a rectangle is one DMA command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RectRules {
    None,
    Catalyst,
    Pal,
    Rocm,
}

/// Why a profile cannot be used: its name is unknown, or its file has a mistake on the line that this names.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ProfileError(String);

impl Profile {
    /// The built-in profiles, oldest card first, and then the CPU.
    pub fn built_in() -> impl Iterator<Item = Self> {
        BUILT_IN.into_iter().map(|(_, text)| Self::parse_built_in(text))
    }

    /// The built-in profiles that are GPUs.
    pub fn cards() -> impl Iterator<Item = Self> {
        Self::built_in().filter(|profile| !profile.is_cpu())
    }

    pub fn built_in_ids() -> [&'static str; BUILT_IN.len()] {
        BUILT_IN.map(|(id, _)| id)
    }

    /// Whether `--device` takes this for a file's path.
    pub fn is_path(name: &str) -> bool {
        name.contains('/') || name.ends_with(".toml")
    }

    /// A built-in profile by its id, or a file by its path.
    pub fn find(name: &str) -> Result<Self, ProfileError> {
        if Self::is_path(name) {
            let profile = Document::read(name.as_ref()).and_then(Self::of);
            return profile.map_err(|error| ProfileError(format!("{error:#}")));
        }
        match BUILT_IN.into_iter().find(|(id, _)| id.eq_ignore_ascii_case(name)) {
            Some((_, text)) => Ok(Self::parse_built_in(text)),
            None => Err(ProfileError(unknown_name("device", name, Self::built_in_ids()))),
        }
    }

    fn parse_built_in(text: &str) -> Self {
        Self::parse(text).expect("the built-in profiles are tested")
    }

    /// For a profile that is in no file.
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::of(Document::new("profile".as_ref(), text)).map_err(|error| error.to_string())
    }

    fn of(document: Document) -> anyhow::Result<Self> {
        let profile: Self = document.parse()?;
        match profile.mistake() {
            Some((key, cause)) => Err(document.error_at(&Vec::from_iter(key.split('.')), cause)),
            None => Ok(Self { text: document.into_text(), ..profile }),
        }
    }

    /// The key whose value is wrong, and why.
    fn mistake(&self) -> Option<(&str, String)> {
        let Self { compute, memory, lds, .. } = self;
        let rules = [
            (matches!(compute.wavefront_width, 32 | 64), "compute.wavefront_width must be 32 or 64"),
            (compute.units > 0, "compute.units must be at least 1"),
            (compute.max_group_size <= 1024, "compute.max_group_size must be at most 1024"),
            (
                (1..=compute.max_group_size).contains(&compute.preferred_group_size),
                "compute.preferred_group_size must be between 1 and compute.max_group_size",
            ),
            (matches!(memory.address_bits, 32 | 64), "memory.address_bits must be 32 or 64"),
            (memory.address_bits == 64 || !self.has_svm(), "memory.address_bits must be 64 for OpenCL 3.0's SVM"),
            (self.has_svm() || !self.has_usm(), "opencl must be 3.0 for unified shared memory"),
            (memory.address_bits == 64 || !self.has_il(), "memory.address_bits must be 64 for SPIR-V"),
            (memory.max_allocation <= memory.size, "memory.max_allocation must be at most memory.size"),
            (
                memory.base_alignment_bits.is_power_of_two() && memory.base_alignment_bits >= 8,
                "memory.base_alignment_bits must be a power of two, and at least 8",
            ),
            (lds.per_group <= lds.per_unit.into(), "lds.per_group must be at most lds.per_unit"),
            (lds.per_group <= lds.pool, "lds.per_group must be at most lds.pool"),
            (memory.transaction.is_power_of_two(), "memory.transaction must be a power of two"),
            (lds.granule.is_power_of_two(), "lds.granule must be a power of two"),
            (lds.banks.is_power_of_two() && lds.banks <= 64, "lds.banks must be a power of two, and at most 64"),
        ];
        if let Some((_, rule)) = rules.into_iter().find(|(holds, _)| !holds) {
            // Each rule starts with its key.
            return Some((rule.split(' ').next()?, rule.into()));
        }
        let unknown = self.extensions.iter().find(|name| !EXTENSIONS.contains(&name.as_str()))?;
        Some(("extensions", unknown_name("extension", unknown, EXTENSIONS.iter().copied())))
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|listed| listed == name)
    }

    /// Its name without the features, such as `gfx906`.
    pub fn chip(&self) -> &str {
        self.name.split(':').next().unwrap_or_default()
    }

    pub fn is_cpu(&self) -> bool {
        self.device_type == DeviceType::Cpu
    }

    /// How many work-items the device runs in lockstep.
    pub fn lockstep_lanes(&self) -> u32 {
        if self.is_cpu() { 1 } else { self.compute.wavefront_width }
    }

    pub fn has_svm(&self) -> bool {
        self.opencl == Version::V3_0
    }

    pub fn has_il(&self) -> bool {
        self.has_extension(IL_EXTENSION)
    }

    pub fn has_usm(&self) -> bool {
        self.has_extension(USM_EXTENSION)
    }

    /// The optional features of OpenCL C 3.0.
    pub fn features(&self) -> Vec<String> {
        let features = [
            ("3d_image_writes", self.has_extension("cl_khr_3d_image_writes")),
            ("atomic_order_acq_rel", true),
            ("atomic_order_seq_cst", true),
            ("atomic_scope_all_devices", true),
            ("atomic_scope_device", true),
            ("fp64", self.has_extension("cl_khr_fp64")),
            ("generic_address_space", true),
            ("images", self.images),
            ("int64", true),
            ("program_scope_global_variables", true),
            ("read_write_images", self.images),
            ("subgroups", self.has_extension("cl_khr_subgroups")),
            ("work_group_collective_functions", true),
        ];
        let offered = features.into_iter().filter(|&(_, has)| has && self.opencl == Version::V3_0);
        offered.map(|(name, _)| format!("__opencl_c_{name}")).collect()
    }

    pub fn target(&self) -> Target {
        Target {
            address_bits: self.memory.address_bits,
            wavefront_width: self.compute.wavefront_width,
            flush_denormals: self.compute.flush_denormals,
        }
    }

    pub fn capacity(&self) -> Capacity {
        Capacity {
            units: self.compute.units,
            groups: self.compute.resident_groups,
            large_groups: self.compute.resident_large_groups,
            wavefronts: self.compute.resident_wavefronts,
            local_bytes: self.lds.pool,
        }
    }

    /// How the engine is to run this kernel on this card.
    pub fn settings(&self, config: &Config, kernel: &str) -> Settings {
        Settings {
            checks: config.checks_for(kernel),
            lockstep: config.lockstep.min(self.lockstep_lanes() as usize),
            schedule: config.schedule,
            capacity: self.capacity(),
            threads: config.threads,
            loop_budget: config.loop_budget,
            local_granule: self.lds.granule,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_profiles_are_valid_and_carry_their_ids() {
        assert!(Profile::built_in().map(|profile| profile.id).eq(Profile::built_in_ids()));
    }

    #[test]
    fn a_faulty_file_names_its_fault() {
        let error = |from, to| Profile::parse(&BUILT_IN[4].1.replace(from, to)).unwrap_err();
        assert!(error("version = 1", "version = 2\nnew = 1").contains("only version 1"));
        assert!(error("wavefront_width = 64", "wavefront_width = 48").contains("32 or 64"));
        assert!(error("banks", "bancs").contains("bancs"));
        assert!(error("cl_khr_fp16", "cl_khr_d3d10_sharing").contains("cl_khr_d3d10_sharing"));
    }
}
