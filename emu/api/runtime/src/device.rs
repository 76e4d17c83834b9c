//! Devices, and what they say of themselves.

use crate::handle::{self, Identity, object};
use crate::memory::image_limits;
use crate::platform::platform;
use crate::program::il;
use crate::{Call, Info, Object, Result, info, queue, usm};
use opencl_sys::*;
use std::sync::Arc;
use wavegrind_command::DeviceId;
use wavegrind_machine::Profile;
use wavegrind_machine::profile::{Family, Version};

const AMD_VENDOR_ID: u32 = 0x1002;
const TOPOLOGY_BYTES: usize = 24;
/// The hardware queues that ROCm reports for any card.
const ROCM_QUEUES: u32 = 8;
// AMD's drivers answer these, though Khronos's headers lack them.
const CL_DEVICE_MAX_REAL_TIME_COMPUTE_UNITS_GRANULARITY_AMD: cl_device_info = 0x403A;
const CL_DEVICE_MAX_REAL_TIME_COMPUTE_QUEUES_AMD: cl_device_info = 0x404D;
const CL_DEVICE_MAX_REAL_TIME_COMPUTE_UNITS_AMD: cl_device_info = 0x404E;
const CL_DEVICE_NUM_P2P_DEVICES_AMD: cl_device_info = 0x4088;
const CL_DEVICE_P2P_DEVICES_AMD: cl_device_info = 0x4089;
const CL_DEVICE_MAX_ATOMIC_COUNTERS_EXT: cl_device_info = 0x4032;
const PRECISE_FP: cl_device_fp_config =
    CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;
const ALL_ATOMICS: cl_device_atomic_capabilities = CL_DEVICE_ATOMIC_ORDER_RELAXED
    | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | CL_DEVICE_ATOMIC_SCOPE_DEVICE
    | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;

pub struct Device {
    identity: Identity,
    pub(crate) id: DeviceId,
}

object!(Device, "cl_device_id", CL_INVALID_DEVICE, Permanent);

impl Device {
    pub(crate) fn new(call: &Call, id: DeviceId) -> Arc<Self> {
        handle::create(call, |identity| Self { identity, id })
    }

    pub fn profile(&self) -> &'static Profile {
        &platform().machine.profiles()[self.id.0]
    }

    pub fn free_bytes(&self) -> u64 {
        platform().machine.free_bytes(self.id)
    }

    pub(crate) fn device_type(&self) -> cl_device_type {
        device_type(self.profile())
    }

    /// Nanoseconds on the clock of profiling, which is the host's too.
    pub fn timer(&self) -> u64 {
        platform().now()
    }

    /// `room` is what the program has for the answer.
    pub fn info(&self, name: cl_device_info, room: usize) -> Result<Info> {
        let profile = self.profile();
        let general = [identity_info, compute_info, number_info, memory_info, image_info, language_info, absent_info];
        let answer = general.into_iter().find_map(|answer| answer(profile, name));
        let answer = answer.or_else(|| usm::device_info(profile, name)).or_else(|| il::device_info(profile, name));
        answer.or_else(|| self.amd_info(name, room)).ok_or_else(|| info::unknown(name))
    }

    fn amd_info(&self, name: cl_device_info, room: usize) -> Option<Info> {
        let profile = Some(self.profile()).filter(|profile| profile.has_extension("cl_amd_device_attribute_query"))?;
        // The others describe a GPU.
        let is_for_any_device =
            matches!(name, CL_DEVICE_PROFILING_TIMER_OFFSET_AMD | CL_DEVICE_TOPOLOGY_AMD | CL_DEVICE_BOARD_NAME_AMD);
        if profile.is_cpu() && !is_for_any_device {
            return None;
        }
        let Profile { compute, lds, .. } = profile;
        Some(match name {
            CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD => (compute.preferred_group_size as usize).into(),
            CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD => (compute.max_group_size as usize).into(),
            CL_DEVICE_PREFERRED_CONSTANT_BUFFER_SIZE_AMD => 16384u64.into(),
            CL_DEVICE_PCIE_ID_AMD => profile.pcie_id.into(),
            CL_DEVICE_PROFILING_TIMER_OFFSET_AMD => 0u64.into(),
            CL_DEVICE_TOPOLOGY_AMD if profile.is_cpu() => Info(vec![0; TOPOLOGY_BYTES]),
            CL_DEVICE_BOARD_NAME_AMD if profile.is_cpu() => "".into(),
            CL_DEVICE_TOPOLOGY_AMD => self.topology(),
            CL_DEVICE_BOARD_NAME_AMD => profile.board.as_str().into(),
            CL_DEVICE_GLOBAL_FREE_MEMORY_AMD => {
                let free = self.free_bytes();
                let total_and_block =
                    [free, free.min(profile.memory.max_allocation)].map(|bytes| (bytes >> 10) as usize);
                let count = if room < size_of_val(&total_and_block) { 1 } else { 2 };
                total_and_block.into_iter().take(count).collect()
            }
            CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD => compute.simds_per_unit.into(),
            CL_DEVICE_SIMD_WIDTH_AMD => compute.simd_width.into(),
            CL_DEVICE_SIMD_INSTRUCTION_WIDTH_AMD => compute.instruction_width.into(),
            CL_DEVICE_WAVEFRONT_WIDTH_AMD => compute.wavefront_width.into(),
            CL_DEVICE_GLOBAL_MEM_CHANNELS_AMD => profile.memory.channels.into(),
            CL_DEVICE_GLOBAL_MEM_CHANNEL_BANKS_AMD => 4u32.into(),
            CL_DEVICE_GLOBAL_MEM_CHANNEL_BANK_WIDTH_AMD => 256u32.into(),
            CL_DEVICE_LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD => lds.per_unit.into(),
            CL_DEVICE_LOCAL_MEM_BANKS_AMD => lds.banks.into(),
            CL_DEVICE_THREAD_TRACE_SUPPORTED_AMD => false.into(),
            CL_DEVICE_GFXIP_MAJOR_AMD => profile.gfxip[0].into(),
            CL_DEVICE_GFXIP_MINOR_AMD => profile.gfxip[1].into(),
            CL_DEVICE_AVAILABLE_ASYNC_QUEUES_AMD if profile.driver.family == Family::Catalyst => 1u32.into(),
            _ if profile.driver.family == Family::Catalyst => return None,
            CL_DEVICE_AVAILABLE_ASYNC_QUEUES_AMD | CL_DEVICE_MAX_REAL_TIME_COMPUTE_QUEUES_AMD => ROCM_QUEUES.into(),
            CL_DEVICE_MAX_REAL_TIME_COMPUTE_UNITS_AMD => compute.units.into(),
            CL_DEVICE_MAX_REAL_TIME_COMPUTE_UNITS_GRANULARITY_AMD | CL_DEVICE_NUM_P2P_DEVICES_AMD => 0u32.into(),
            CL_DEVICE_P2P_DEVICES_AMD => Info::default(),
            _ => return None,
        })
    }

    /// A `cl_device_topology_amd`: each card has a PCIe bus of its own.
    fn topology(&self) -> Info {
        const PCIE: u32 = 1;
        const BUS_AT: usize = 21;
        let mut topology = Info::from(PCIE);
        topology.0.resize(TOPOLOGY_BYTES, 0);
        topology.0[BUS_AT] = (self.id.0 + 1) as u8;
        topology
    }
}

fn device_type(profile: &Profile) -> cl_device_type {
    if profile.is_cpu() { CL_DEVICE_TYPE_CPU } else { CL_DEVICE_TYPE_GPU }
}

fn identity_info(profile: &Profile, name: cl_device_info) -> Option<Info> {
    let major = profile.opencl as u32 / 100;
    let minor = profile.opencl as u32 / 10 % 10;
    Some(match name {
        CL_DEVICE_TYPE => device_type(profile).into(),
        CL_DEVICE_PLATFORM => platform().handle().into(),
        CL_DEVICE_NAME => profile.name.as_str().into(),
        CL_DEVICE_VENDOR if profile.is_cpu() => "AuthenticAMD".into(),
        CL_DEVICE_VENDOR => "Advanced Micro Devices, Inc.".into(),
        CL_DEVICE_VENDOR_ID => AMD_VENDOR_ID.into(),
        CL_DEVICE_PROFILE => "FULL_PROFILE".into(),
        CL_DRIVER_VERSION => profile.driver.version.as_str().into(),
        CL_DEVICE_VERSION if profile.driver.family == Family::Catalyst => {
            let release = profile.driver.version.split(' ').next()?;
            format!("OpenCL {major}.{minor} AMD-APP ({release})").into()
        }
        CL_DEVICE_VERSION => format!("OpenCL {major}.{minor} ").into(),
        CL_DEVICE_NUMERIC_VERSION => make_version(major, minor, 0).into(),
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => "v0000-01-01-00".into(),
        CL_DEVICE_EXTENSIONS => profile.extensions.join(" ").into(),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => {
            profile.extensions.iter().map(|name| Info::name_version(name, make_version(1, 0, 0))).collect()
        }
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => true.into(),
        CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => true.into(),
        CL_DEVICE_REFERENCE_COUNT => 1u32.into(),
        _ => return None,
    })
}

fn compute_info(profile: &Profile, name: cl_device_info) -> Option<Info> {
    let compute = &profile.compute;
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => compute.units.into(),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => compute.clock_mhz.into(),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => 3u32.into(),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => [compute.max_group_size as usize; 3].into_iter().collect(),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => (compute.preferred_group_size as usize).into(),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => (profile.lockstep_lanes() as usize).into(),
        CL_DEVICE_MAX_NUM_SUB_GROUPS if profile.has_extension("cl_khr_subgroups") => {
            compute.max_group_size.div_ceil(compute.wavefront_width).into()
        }
        CL_DEVICE_MAX_NUM_SUB_GROUPS => 0u32.into(),
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => profile.has_extension("cl_khr_subgroups").into(),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL if profile.has_extension("cl_intel_required_subgroup_size") => {
            (compute.wavefront_width as usize).into()
        }
        CL_DEVICE_MAX_ATOMIC_COUNTERS_EXT if profile.has_extension("cl_ext_atomic_counters_32") => 8u32.into(),
        CL_DEVICE_MAX_PARAMETER_SIZE => 1024usize.into(),
        CL_DEVICE_PRINTF_BUFFER_SIZE => (4usize << 20).into(),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => 1usize.into(),
        CL_DEVICE_EXECUTION_CAPABILITIES => CL_EXEC_KERNEL.into(),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => queue::QueueFlags::all().bits().into(),
        _ => return None,
    })
}

fn number_info(profile: &Profile, name: cl_device_info) -> Option<Info> {
    let widths = profile.compute.vector_widths;
    let half = profile.has_extension("cl_khr_fp16");
    let double = profile.has_extension("cl_khr_fp64");
    Some(match name {
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => widths[0].into(),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT | CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => widths[1].into(),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_INT => widths[2].into(),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG | CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG => widths[3].into(),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => widths[4].into(),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => only(double, widths[5]),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => only(half, 1u32),
        CL_DEVICE_SINGLE_FP_CONFIG => {
            let denormals = if profile.compute.flush_denormals { 0 } else { CL_FP_DENORM };
            (PRECISE_FP | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT | denormals).into()
        }
        CL_DEVICE_DOUBLE_FP_CONFIG => only(double, PRECISE_FP | CL_FP_DENORM),
        CL_DEVICE_HALF_FP_CONFIG => only(half, PRECISE_FP | CL_FP_DENORM),
        _ => return None,
    })
}

fn memory_info(profile: &Profile, name: cl_device_info) -> Option<Info> {
    let memory = &profile.memory;
    Some(match name {
        CL_DEVICE_ADDRESS_BITS => memory.address_bits.into(),
        CL_DEVICE_GLOBAL_MEM_SIZE => memory.size.into(),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => memory.max_allocation.into(),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => memory.base_alignment_bits.into(),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => 128u32.into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => only(memory.cache_line > 0, CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => memory.cache_line.into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => memory.cache_size.into(),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => memory.max_constant_buffer.into(),
        CL_DEVICE_MAX_CONSTANT_ARGS => 8u32.into(),
        CL_DEVICE_HOST_UNIFIED_MEMORY => profile.is_cpu().into(),
        CL_DEVICE_LOCAL_MEM_TYPE => if profile.is_cpu() { CL_GLOBAL } else { CL_LOCAL }.into(),
        CL_DEVICE_LOCAL_MEM_SIZE => profile.lds.per_group.into(),
        CL_DEVICE_SVM_CAPABILITIES => {
            only(profile.has_svm(), CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER)
        }
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => 0u32.into(),
        _ => return None,
    })
}

fn image_info(profile: &Profile, name: cl_device_info) -> Option<Info> {
    let images = profile.images;
    let from_buffer = profile.has_extension("cl_khr_image2d_from_buffer");
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => images.into(),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => only(images, 128u32),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS => only(images, 64u32),
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => only(images && profile.opencl == Version::V3_0, 64u32),
        CL_DEVICE_MAX_SAMPLERS => only(images, 16u32),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => only(images, image_limits::SIDE_2D),
        CL_DEVICE_IMAGE3D_MAX_WIDTH | CL_DEVICE_IMAGE3D_MAX_HEIGHT | CL_DEVICE_IMAGE3D_MAX_DEPTH => {
            only(images, image_limits::SIDE_3D)
        }
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => {
            only(images, image_limits::BUFFER_TEXELS.min(profile.memory.max_allocation as usize))
        }
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => only(images, image_limits::LAYERS),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            only(from_buffer, image_limits::ALIGNMENT as u32)
        }
        _ => return None,
    })
}

fn language_info(profile: &Profile, name: cl_device_info) -> Option<Info> {
    let modern = profile.opencl == Version::V3_0;
    Some(match name {
        // OpenCL C 2.0 would promise pipes and device-side enqueue.
        CL_DEVICE_OPENCL_C_VERSION => "OpenCL C 1.2 ".into(),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => [(1, 0), (1, 1), (1, 2)]
            .into_iter()
            .chain(modern.then_some((3, 0)))
            .map(|(major, minor)| Info::name_version("OpenCL C", make_version(major, minor, 0)))
            .collect(),
        CL_DEVICE_OPENCL_C_FEATURES => {
            profile.features().iter().map(|name| Info::name_version(name, make_version(3, 0, 0))).collect()
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => only(modern, ALL_ATOMICS),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => only(modern, ALL_ATOMICS | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => modern.into(),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            only(modern, wavegrind_front::MAX_GLOBAL_VARIABLE_BYTES as usize)
        }
        _ => return None,
    })
}

/// The optional parts of OpenCL that no device has.
fn absent_info(_: &Profile, name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_ERROR_CORRECTION_SUPPORT | CL_DEVICE_PIPE_SUPPORT => false.into(),
        CL_DEVICE_BUILT_IN_KERNELS => "".into(),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Info::default(),
        CL_DEVICE_PARENT_DEVICE | CL_DEVICE_PARTITION_PROPERTIES | CL_DEVICE_PARTITION_TYPE => 0usize.into(),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => 0u64.into(),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE => 0u32.into(),
        _ => return None,
    })
}

/// A value if the device has the feature, and otherwise 0.
fn only<T: Default + Into<Info>>(supported: bool, value: T) -> Info {
    if supported { value } else { T::default() }.into()
}
