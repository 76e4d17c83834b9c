//! The typed SSA form between the front end and the code generator.
//!
//! A function describes what *one work-item* does. All values are scalars: the front end splits
//! vectors into components, and only memory accesses move several components at once. Every source
//! variable starts as a [`Slot`] that is loaded and stored, and later passes promote slots to values.
//! Any control-flow graph is allowed.
#![forbid(unsafe_code)]

mod accuracy;
mod builder;
mod calls;
mod cfg;
mod ctype;
mod function;
mod hazard;
mod library;
mod module;
mod number;
mod op;
mod parts;
mod print;
mod service;
mod target;
mod verify;
mod vocabulary;

pub use accuracy::{BuiltinCall, FloatOptions};
pub use builder::{Builder, StridedLoop, SwitchCase};
pub use calls::check_calls;
pub use cfg::Cfg;
pub use ctype::*;
pub use function::*;
pub use hazard::Hazard;
pub use library::*;
pub use module::*;
pub use number::little_endian;
pub use op::*;
pub use parts::{Part, Selector};
pub use service::*;
pub use target::*;
pub use verify::{verify, verify_function};
pub use vocabulary::{Advice, Vocabulary};
pub use wavegrind_source::{SourceMap, Span};
