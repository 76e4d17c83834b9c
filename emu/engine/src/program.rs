//! A program loaded on a device.

use crate::{Error, Launch, Outcome, Settings};
use std::sync::Arc;
use wavegrind_ir::Module;

/// What a kernel may do with the memory behind one argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub reads: bool,
    pub writes: bool,
}

#[derive(Clone, Debug, Default)]
pub struct KernelInfo {
    /// The kernel's own local variables, without local arguments.
    pub local_bytes: u64,
    pub private_bytes: u64,
    /// One for each parameter.
    pub usage: Vec<Usage>,
}

/// A module with its program-scope variables and its machine code, which is made on first use.
pub struct Program {
    module: Arc<Module>,
}

impl Program {
    pub fn new(module: Arc<Module>) -> Result<Self, Error> {
        Ok(Self { module })
    }

    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    pub fn kernel_info(&self, _kernel: usize) -> Result<KernelInfo, Error> {
        Ok(KernelInfo::default())
    }

    /// Runs a kernel to its end. The calling thread takes part.
    pub fn launch(&self, _launch: &Launch, _settings: &Settings) -> Result<Outcome, Error> {
        Err(Error::Refused("kernels cannot run yet".into()))
    }
}
