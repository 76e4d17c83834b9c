//! Checks of the host's side: transfers that overrun its memory, and memory that is used while a command owns it.
//!
//! All memory is named by its host address, a memory object's too. So sub-buffers, SVM, `CL_MEM_USE_HOST_PTR` and
//! transfers through a mapping need no rules of their own.

mod bounds;
mod clock;
mod descriptor;
mod footprint;
mod heap;
mod mapped;
mod memory;
mod ownership;
mod plan;
pub mod preload;
mod process;
mod span_index;
mod ticket;
mod unordered;

pub use bounds::{Direction, StandIn, check_bounds};
pub use memory::make_writable;
pub use plan::{Home, Plan, Purpose, Use};
pub use process::{forget, start, stop};
pub use ticket::{Place, Progress, Ticket, Timeline, UserEvent};
