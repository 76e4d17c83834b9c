//! `hipDeviceProp_t`, from a card's profile. What is not supported is not advertised.

use crate::memory::PITCH_ALIGNMENT;
use crate::state::Card;
use wavegrind_machine::Profile;

/// What a unit is taken to hold if its profile does not say.
const USUAL_WAVEFRONTS: u32 = 40;
/// The bits of `hipDeviceArch_t` for atomics, doubles, votes, shuffles, system fences and grids of three dimensions.
const FEATURES: u32 = 0b1001_0111_1111_1111;
const REGISTERS_PER_BLOCK: i32 = 64 << 10;
const BITS_PER_CHANNEL: u32 = 32;
/// Profiles have no such figure, and programs divide by it.
const MEMORY_CLOCK_KHZ: i32 = 1_000_000;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Properties {
    pub name: [u8; 256],
    pub global_bytes: usize,
    pub shared_bytes_per_block: usize,
    pub registers_per_block: i32,
    pub warp_size: i32,
    pub max_threads_per_block: i32,
    pub max_block: [i32; 3],
    pub max_grid: [i32; 3],
    pub clock_khz: i32,
    pub memory_clock_khz: i32,
    pub memory_bus_bits: i32,
    pub constant_bytes: usize,
    pub major: i32,
    pub minor: i32,
    pub units: i32,
    pub l2_bytes: i32,
    pub max_threads_per_unit: i32,
    pub compute_mode: i32,
    pub instruction_clock_khz: i32,
    pub features: u32,
    pub concurrent_kernels: i32,
    pub pci_domain: i32,
    pub pci_bus: i32,
    pub pci_device: i32,
    pub shared_bytes_per_unit: usize,
    pub is_multi_gpu_board: i32,
    pub can_map_host_memory: i32,
    pub architecture_number: i32,
    pub architecture: [u8; 256],
    pub is_integrated: i32,
    pub cooperative_launch: i32,
    pub cooperative_multi_device_launch: i32,
    pub texture_limits: [i32; 7],
    pub flush_registers: [usize; 2],
    pub max_pitch: usize,
    pub texture_alignment: usize,
    pub texture_pitch_alignment: usize,
    /// From `kernelExecTimeoutEnabled` to `asicRevision`.
    pub absent_features: [i32; 9],
    pub managed_memory: i32,
    /// The host must leave managed memory alone while a kernel uses it, and no kernel reaches pageable memory.
    pub ways_of_sharing: [i32; 4],
}

pub fn resident_wavefronts(profile: &Profile) -> u32 {
    profile.compute.resident_wavefronts.unwrap_or(USUAL_WAVEFRONTS)
}

/// As much as fits, with a final zero.
fn c_string(text: &str) -> [u8; 256] {
    let mut bytes = [0; 256];
    bytes[..255].iter_mut().zip(text.bytes()).for_each(|(byte, own)| *byte = own);
    bytes
}

impl Properties {
    pub fn of(card: &Card) -> Self {
        let profile = card.profile();
        let Profile { compute, memory, lds, .. } = profile;
        let clock_khz = compute.clock_mhz.saturating_mul(1000) as i32;
        Self {
            name: c_string(&profile.board),
            global_bytes: memory.size as usize,
            shared_bytes_per_block: lds.per_group as usize,
            registers_per_block: REGISTERS_PER_BLOCK,
            warp_size: compute.wavefront_width as i32,
            max_threads_per_block: compute.max_group_size as i32,
            max_block: [compute.max_group_size as i32; 3],
            max_grid: [i32::MAX; 3],
            clock_khz,
            memory_clock_khz: MEMORY_CLOCK_KHZ,
            memory_bus_bits: memory.channels.saturating_mul(BITS_PER_CHANNEL) as i32,
            constant_bytes: memory.max_constant_buffer.min(i32::MAX as u64) as usize,
            major: profile.gfxip[0] as i32,
            minor: profile.gfxip[1] as i32,
            units: compute.units as i32,
            l2_bytes: 0,
            max_threads_per_unit: resident_wavefronts(profile).saturating_mul(compute.wavefront_width) as i32,
            compute_mode: 0,
            instruction_clock_khz: clock_khz,
            features: FEATURES,
            concurrent_kernels: 1,
            pci_domain: 0,
            pci_bus: card.ordinal as i32 + 1,
            pci_device: 0,
            shared_bytes_per_unit: lds.per_unit as usize,
            is_multi_gpu_board: 0,
            can_map_host_memory: 1,
            architecture_number: profile.chip().trim_start_matches("gfx").parse().unwrap_or(0),
            architecture: c_string(&profile.name),
            is_integrated: 0,
            cooperative_launch: 1,
            cooperative_multi_device_launch: 0,
            texture_limits: [0; 7],
            flush_registers: [0; 2],
            max_pitch: i32::MAX as usize,
            texture_alignment: PITCH_ALIGNMENT,
            texture_pitch_alignment: PITCH_ALIGNMENT,
            absent_features: [0; 9],
            managed_memory: 1,
            ways_of_sharing: [0; 4],
        }
    }
}
