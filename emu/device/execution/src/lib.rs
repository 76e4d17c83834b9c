//! Runs kernels a wavefront at a time. It is the second of the engine's three layers, and knows no check.
//!
//! A [`Dispatch`] is one launch of a [`Kernel`], with a table of the allocations that it may reach. Threads run its
//! groups in its schedule's order. Generated code does only arithmetic and control flow: for all else it calls a *site's* handler.
//!
//! Bounds, undefined bits and lack of progress are dealt with here, as they decide results and scheduling. What they
//! mean to the user is for the [`Listener`], which also hears of the accesses and the calls that it asks for.

mod access;
mod address;
mod address_index;
mod allocation;
mod bounds;
mod call;
mod capacity;
mod contain;
mod deadlock;
mod dispatch;
mod event;
mod fault;
mod footprint;
mod frame;
mod frame_cache;
mod group;
mod inquiry;
mod kernel;
mod launch;
mod listener;
mod lockstep;
mod printed;
mod progress;
mod request;
mod schedule;
mod services;
mod shadows;
mod site;
mod undefined;
mod variables;
mod view;
mod wavefront;

pub use access::private::private_byte;
pub use allocation::{Allocation, Backing, PointerTarget};
pub use call::{Call, Operand};
pub use capacity::Capacity;
pub use contain::contained;
pub use dispatch::Dispatch;
pub use event::Event;
pub use fault::{BadAccess, Deadlock, Diagnosis, Fault, Problem, Stall};
pub use footprint::{Footprint, lanes_where};
pub use group::Group;
pub use kernel::Kernel;
pub use launch::{Argument, Completion, Error, Launch, LoopBudget, Region, RunOptions};
pub use listener::{Listener, ListenerFactory, SiteWatchers, Watchers};
pub use printed::Printed;
pub use request::AccessKind;
pub use services::{AsyncCopy, Strided};
pub use site::is_rendezvous;
pub use undefined::{LoadedStains, StoredBits, UndefinedBits};
pub use variables::Variables;
pub use wavefront::Wavefront;
pub use wavegrind_codegen::{CHUNK, Summary};
