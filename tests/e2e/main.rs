//! End-to-end tests, through the real binary and the system's ICD loader. One test binary, since each costs a link.

mod amd;
mod api;
mod data_files;
mod debugger;
mod diff;
mod engine;
mod examples;
mod fuzz;
mod host_checks;
mod input;
mod installed;
mod kernels;
mod launch;
mod limits;
mod process;
mod profile;
mod random;
mod reports;
mod run;
mod scenarios;
mod stress;
mod support;
mod text;
mod traces;
