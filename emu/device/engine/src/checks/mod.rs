//! One module for each kind of finding inside kernels. Each states its model and its blind spots.

pub mod async_copy;
pub mod barrier;
pub mod bounds;
pub mod division;
pub mod hang;
pub mod race;
pub mod uninitialized;
