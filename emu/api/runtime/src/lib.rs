//! OpenCL's objects and rules. It validates calls, turns them into commands, and runs those in order.

#[macro_use]
mod error;

mod abi;
mod bus;
mod call;
mod checks;
mod coherence;
mod context;
mod deadlock;
mod device;
mod direct;
mod enqueue;
mod event;
mod fault;
mod handle;
mod heap;
mod host;
mod info;
mod job;
mod kernel;
mod latent;
mod mapped_region;
mod mappings;
mod memory;
mod opengl;
mod platform;
mod poison;
mod process;
mod program;
mod queue;
mod sampler;
mod scheduler;
mod svm;
mod unchecked;
mod unflushed;
mod usm;

pub use bus::BusAddress;
pub use call::Call;
pub use context::Context;
pub use device::Device;
pub use direct::{BlockInfo, LoadedKernel, LoadedProgram, Pointee};
pub use enqueue::{Enqueue, ImageArea, LaunchArgument, MappedImage, PointerRect};
pub use error::{Error, Result};
pub use event::Event;
pub use handle::{Destructor, Handle, Object};
pub use heap::BlockKind;
pub use host::HostPointer;
pub use info::Info;
pub use kernel::Kernel;
pub use memory::{Memory, MemoryRequest, image_formats};
pub use platform::Platform;
pub use process::settle;
pub use program::Program;
pub use queue::Queue;
pub use sampler::Sampler;
use wavegrind_arguments::Properties;
pub use wavegrind_machine::limits::Request as WorkSize;

/// What the error macros need, wherever they are used.
#[doc(hidden)]
pub use opencl_sys as codes;
