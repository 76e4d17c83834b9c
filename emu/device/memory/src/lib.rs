//! Device memory that knows which of its bits are defined.

mod definedness;
mod pages;
mod stains;
mod storage;
mod words;

pub use definedness::{Definedness, Shadow};
pub use pages::Pages;
pub use stains::{Stain, Stains};
pub use storage::{Loan, Storage};
pub use words::AtomicWords;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the host cannot provide {0} bytes of memory")]
pub struct OutOfMemory(pub usize);
