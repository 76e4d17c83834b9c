//! Why a work-item cannot go on.

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the code runs for too long")]
    OutOfFuel,
    #[error("the code needs too much memory")]
    OutOfMemory,
    #[error("division by zero")]
    DivisionByZero,
    #[error("the code traps")]
    Trap,
    #[error("a branch depends on an undefined value")]
    UndefinedBranch,
    #[error("the address is undefined")]
    UndefinedAddress,
    #[error("out of bounds: no object holds the {size} bytes at {address:#x}")]
    OutOfBounds { address: u64, size: usize },
    #[error("the interpreter cannot run {0}")]
    Unsupported(#[from] Unsupported),
}

/// What needs more of a device than its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    #[error("images")]
    Images,
    #[error("printf")]
    Printf,
    /// Collectives and asynchronous copies.
    #[error("a work-group's functions")]
    WorkGroupFunctions,
    #[error("a sub-group's functions")]
    SubGroupFunctions,
    #[error("an operation that only the passes make")]
    OptimizedCode,
}
