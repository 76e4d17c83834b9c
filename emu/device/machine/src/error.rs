//! Why a command fails.

use wavegrind_engine as engine;
use wavegrind_memory::OutOfMemory;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    OutOfHostMemory(#[from] OutOfMemory),
    #[error("{size} bytes do not fit {device}, which has {free} of its {total} bytes free")]
    OutOfDeviceMemory { device: String, size: u64, free: u64, total: u64 },
    #[error("the device's address space has no gap of {0} bytes")]
    OutOfAddresses(u64),
    #[error(transparent)]
    Engine(#[from] engine::Error),
    #[error("the program does not build:\n{0}")]
    Build(String),
    /// The runtime makes no such command, but a damaged trace may hold one.
    #[error("malformed command: {0}")]
    Malformed(&'static str),
}
