//! Programs that are made from a SPIR-V module.

use super::{Build, Input, Program};
use crate::platform::platform;
use crate::{Call, Context, HostPointer, Info, Result};
use opencl_sys::*;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use wavegrind_machine::Profile;
use wavegrind_machine::profile::IL_EXTENSION;
use wavegrind_spirv::{VERSIONS, Words, constant_sizes, specialise};

pub(super) struct Intermediate {
    /// As the program gave them.
    pub bytes: Vec<u8>,
    words: Words,
    /// Of the specialisation constants, by their ids.
    sizes: BTreeMap<u32, usize>,
    values: Mutex<BTreeMap<u32, Vec<u8>>>,
}

impl Intermediate {
    /// With the values that its constants have now.
    pub fn specialised(&self) -> Vec<u8> {
        specialise(&self.words, &self.values.lock())
    }
}

pub(crate) fn device_info(profile: &Profile, name: cl_device_info) -> Option<Info> {
    let versions = VERSIONS.into_iter().filter(|_| profile.has_il());
    Some(match name {
        CL_DEVICE_IL_VERSION => {
            Vec::from_iter(versions.map(|(major, minor)| format!("SPIR-V_{major}.{minor}"))).join(" ").into()
        }
        CL_DEVICE_ILS_WITH_VERSION => {
            versions.map(|(major, minor)| Info::name_version("SPIR-V", make_version(major, minor, 0))).collect()
        }
        _ => return None,
    })
}

fn check_supported(context: &Context) -> Result<()> {
    ensure!(context.profiles().any(Profile::has_il), CL_INVALID_OPERATION, "no device of the context takes SPIR-V");
    Ok(())
}

impl Program {
    pub fn with_il(call: &Call, context: Arc<Context>, module: HostPointer, length: usize) -> Result<Arc<Self>> {
        check_supported(&context)?;
        ensure!(!module.is_null() && length > 0, CL_INVALID_VALUE, "the module is NULL or has length 0");
        let bytes = module.bytes(length);
        let words = Words::new(bytes).map_err(|cause| error!(CL_INVALID_VALUE, "cannot take the module: {cause}"))?;
        call.report_all(platform().machine.check_extra_extension(IL_EXTENSION));
        let sizes = constant_sizes(&words);
        let module = Intermediate { bytes: bytes.into(), words, sizes, values: Mutex::default() };
        let devices = context.devices.clone();
        let builds = vec![Build::NONE; devices.len()];
        Ok(Self::create(call, context, devices, Input::Intermediate(module), builds))
    }

    /// It counts from the next build on.
    pub fn set_constant(&self, id: u32, size: usize, value: HostPointer) -> Result<()> {
        check_supported(&self.context)?;
        let Input::Intermediate(module) = &self.made_from else {
            return Err(error!(CL_INVALID_PROGRAM, "the program was not made from SPIR-V"));
        };
        let unknown = || error!(CL_INVALID_SPEC_ID, "the module has no specialisation constant {id}");
        let needed = *module.sizes.get(&id).ok_or_else(unknown)?;
        ensure!(size == needed, CL_INVALID_VALUE, "the size is {size}, and constant {id} has {needed} bytes");
        ensure!(!value.is_null(), CL_INVALID_VALUE, "the value is NULL");
        module.values.lock().insert(id, value.bytes(size).into());
        Ok(())
    }
}
