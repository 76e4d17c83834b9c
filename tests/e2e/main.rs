//! End-to-end tests, through the real binary and the system's ICD loader. One test binary, since each costs a link.

mod kernels;
mod random;
mod support;
