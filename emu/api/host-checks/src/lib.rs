//! Checks of the host's side: transfers that overrun its memory, memory and objects that are used with no order, and
//! arguments that do not suit their kernel.
//!
//! All memory is named by its host address, a memory object's too. So sub-buffers, SVM, `CL_MEM_USE_HOST_PTR` and
//! transfers through a mapping need no rules of their own.

mod between_threads;
mod bounds;
mod byte_set;
mod clock;
mod debug_info;
mod descriptor;
mod footprint;
mod heap;
mod host_array;
mod mapped;
mod memory;
mod ownership;
mod padded;
mod plan;
pub mod preload;
mod process;
mod reservation;
mod shape;
mod shared_kernel;
mod span_index;
mod structs;
mod thread;
mod ticket;
mod undeclared;
mod unordered;
mod users;
mod visible_locks;
mod watching;

pub use bounds::{Direction, StandIn, check_bounds};
pub use host_array::{HostArray, check_aliasing};
pub use memory::{Protection, areas, make_writable};
pub use padded::PaddedRows;
pub use plan::{Home, Plan, Purpose, Use};
pub use process::{forget, start, stop};
pub use reservation::Reservation;
pub use shared_kernel::KernelUsers;
pub use structs::{StructArgument, record_of};
pub use thread::this_thread;
pub use ticket::{Progress, QueuePlace, Ticket, Timeline, UserEvent};
pub use undeclared::{BlockFamily, UndeclaredBlocks};
pub use users::Users;
pub use watching::note_callback;
