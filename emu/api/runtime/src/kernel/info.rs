//! What a kernel says of itself.

use super::{BuiltKernel, Kernel};
use crate::platform::platform;
use crate::{Device, Info, Object, Result, info};
use opencl_sys::*;
use wavegrind_ir::{CType, ImageAccess, KernelParam, Space};
use wavegrind_machine::{Profile, limits};

impl Kernel {
    pub fn info(&self, name: cl_kernel_info) -> Result<Info> {
        Ok(match name {
            CL_KERNEL_FUNCTION_NAME => (*self.name).into(),
            CL_KERNEL_NUM_ARGS => (self.params().len() as u32).into(),
            CL_KERNEL_REFERENCE_COUNT => self.handle().reference_count().into(),
            CL_KERNEL_CONTEXT => self.context().handle().into(),
            CL_KERNEL_PROGRAM => self.program.handle().into(),
            CL_KERNEL_ATTRIBUTES => self.built[0].declaration().attributes.as_str().into(),
            _ => return Err(info::unknown(name)),
        })
    }

    pub fn argument_info(&self, index: usize, name: cl_kernel_arg_info) -> Result<Info> {
        let param = self.param(index)?;
        Ok(match name {
            CL_KERNEL_ARG_NAME => param.name.as_str().into(),
            CL_KERNEL_ARG_TYPE_NAME => param.type_name.as_str().into(),
            CL_KERNEL_ARG_TYPE_QUALIFIER => cl_bitfield::from(type_qualifier(param)).into(),
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => address_qualifier(&param.ty).into(),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => access_qualifier(&param.ty).into(),
            _ => return Err(info::unknown(name)),
        })
    }

    pub fn group_info(&self, device: Option<&Device>, name: cl_kernel_work_group_info) -> Result<Info> {
        let (built, profile) = self.chosen(device)?;
        Ok(match name {
            CL_KERNEL_WORK_GROUP_SIZE => (limits::group_limit(profile, built.declaration()) as usize).into(),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                built.declaration().required_group_size.unwrap_or_default().into_iter().map(|n| n as usize).collect()
            }
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => (profile.lockstep_lanes() as usize).into(),
            CL_KERNEL_LOCAL_MEM_SIZE => self.local_bytes(built)?.into(),
            CL_KERNEL_PRIVATE_MEM_SIZE => built.info()?.private_bytes.into(),
            CL_KERNEL_SPILL_MEM_SIZE_INTEL if profile.has_extension("cl_intel_required_subgroup_size") => 0u64.into(),
            _ => return Err(info::unknown(name)),
        })
    }

    /// `input` is a local size or a count of sub-groups. `room` is how many sizes the answer may hold, if it is wanted.
    pub fn sub_group_info(
        &self,
        device: Option<&Device>,
        name: cl_kernel_sub_group_info,
        input: &[usize],
        room: Option<usize>,
    ) -> Result<Info> {
        let (built, profile) = self.chosen(device)?;
        ensure!(profile.has_extension("cl_khr_subgroups"), CL_INVALID_OPERATION, "{} has no sub-groups", profile.id);
        let width = profile.compute.wavefront_width as usize;
        let limit = limits::group_limit(profile, built.declaration()) as usize;
        let items = || {
            ensure!((1..=3).contains(&input.len()), CL_INVALID_VALUE, "the input must be one to three size_t");
            Ok(input.iter().copied().fold(1, usize::saturating_mul))
        };
        Ok(match name {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => items().map(|_| width)?.into(),
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => items()?.div_ceil(width).into(),
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                let items = items()?.saturating_mul(width);
                let size = if (1..=limit).contains(&items) { [items, 1, 1] } else { [0; 3] };
                size.into_iter().take(room.unwrap_or(3).max(1)).collect()
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => limit.div_ceil(width).into(),
            CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL if profile.has_extension("cl_intel_required_subgroup_size") => {
                if built.declaration().attributes.contains("intel_reqd_sub_group_size") { width } else { 0 }.into()
            }
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => 0usize.into(),
            _ => return Err(info::unknown(name)),
        })
    }

    /// The device may be left out if there is only one.
    fn chosen(&self, device: Option<&Device>) -> Result<(&BuiltKernel, &Profile)> {
        let built = match (device, self.built.as_slice()) {
            (Some(device), _) => {
                self.built_for(device).map_err(|error| error.within(error!(CL_INVALID_DEVICE, "device")))?
            }
            (None, [only]) => only,
            (None, _) => return Err(error!(CL_INVALID_DEVICE, "the device is NULL, and the kernel has several")),
        };
        Ok((built, &platform().machine.profiles()[built.executable.device.0]))
    }
}

fn address_qualifier(ty: &CType) -> cl_kernel_arg_address_qualifier {
    match ty {
        CType::Pointer(to) if to.space == Space::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
        CType::Pointer(to) if to.space == Space::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
        CType::Pointer(_) | CType::Image(..) => CL_KERNEL_ARG_ADDRESS_GLOBAL,
        _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
    }
}

fn access_qualifier(ty: &CType) -> cl_kernel_arg_access_qualifier {
    match ty {
        CType::Image(_, ImageAccess::ReadOnly) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
        CType::Image(_, ImageAccess::WriteOnly) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
        CType::Image(_, ImageAccess::ReadWrite) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
        _ => CL_KERNEL_ARG_ACCESS_NONE,
    }
}

/// The API has 64 bits for these, though the bindings have 32.
fn type_qualifier(param: &KernelParam) -> cl_kernel_arg_type_qualifier {
    let CType::Pointer(to) = &param.ty else { return CL_KERNEL_ARG_TYPE_NONE };
    let qualifiers = [
        (param.qualifiers.is_const || to.space == Space::Constant, CL_KERNEL_ARG_TYPE_CONST),
        (param.qualifiers.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
        (param.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
    ];
    qualifiers.into_iter().filter_map(|(has, bit)| has.then_some(bit)).sum()
}
