//! Differences in return codes.

use crate::pairing::align;
use crate::{Difference, Result, Side, Verdict};
use opencl_sys::*;
use wavegrind_trace::{Call, Trace};

macro_rules! named {
    ($($code:ident: $cause:literal,)*) => { [$(($code, stringify!($code), $cause)),*] };
}

/// The errors that a correct driver may return where another does not.
const ALLOWED: [(i32, &str, &str); 23] = named! {
    CL_MEM_OBJECT_ALLOCATION_FAILURE: "devices differ in how much memory they have",
    CL_OUT_OF_RESOURCES: "devices differ in how many registers and how much local memory they have",
    CL_OUT_OF_HOST_MEMORY: "drivers differ in how much memory they need",
    CL_INVALID_BUFFER_SIZE: "devices differ in CL_DEVICE_MAX_MEM_ALLOC_SIZE",
    CL_MISALIGNED_SUB_BUFFER_OFFSET: "devices differ in CL_DEVICE_MEM_BASE_ADDR_ALIGN",
    CL_INVALID_WORK_GROUP_SIZE: "devices differ in CL_KERNEL_WORK_GROUP_SIZE, and in allowing uneven groups",
    CL_INVALID_WORK_ITEM_SIZE: "devices differ in CL_DEVICE_MAX_WORK_ITEM_SIZES",
    CL_INVALID_ARG_SIZE: "devices differ in CL_DEVICE_ADDRESS_BITS, and so in the size of some types",
    CL_IMAGE_FORMAT_NOT_SUPPORTED: "devices differ in their image formats",
    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR: "devices differ in their image formats and in the alignment of pitches",
    CL_INVALID_IMAGE_SIZE: "devices differ in their largest images",
    CL_BUILD_PROGRAM_FAILURE: "compilers differ in their extensions and in what they let pass",
    CL_COMPILE_PROGRAM_FAILURE: "compilers differ in their extensions and in what they let pass",
    CL_LINK_PROGRAM_FAILURE: "compilers differ in their extensions and in what they let pass",
    CL_INVALID_KERNEL_NAME: "a compiler's own macros may leave a kernel out",
    CL_INVALID_KERNEL_ARGS: "a compiler's own macros may give a kernel other parameters",
    CL_INVALID_ARG_INDEX: "a compiler's own macros may give a kernel other parameters",
    CL_INVALID_IMAGE_DESCRIPTOR: "devices differ in the images that they make from buffers",
    CL_INVALID_OPERATION: "devices differ in their optional features, such as images",
    CL_INVALID_COMPILER_OPTIONS: "compilers differ in their options",
    CL_INVALID_GLOBAL_WORK_SIZE: "devices differ in their largest launches",
    CL_COMPILER_NOT_AVAILABLE: "a device need not have a compiler",
    CL_INVALID_BUILD_OPTIONS: "compilers differ in their options",
};

/// A driver may find that only once the command is to run.
pub fn is_lack_of_memory(code: i32) -> bool {
    [CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY].contains(&code)
}

/// For a call that a driver refused, and the other run's did not.
pub fn refusal(code: i32) -> Difference {
    match ALLOWED.into_iter().find(|(known, ..)| *known == code) {
        Some((_, name, cause)) => {
            let message = format!("it returned {name} ({code}), and succeeded in the other run");
            Difference { notes: vec![cause.into()], ..Difference::new(Verdict::ImplementationDefined, message) }
        }
        None => {
            Difference::new(Verdict::DeviceFault, format!("it returned error {code}, and succeeded in the other run"))
        }
    }
}

/// A call that failed in one run only, and so made no command there.
pub struct Refused {
    pub side: Side,
    pub call: Call,
    /// When the left run made it.
    pub time: u64,
}

/// For each process that either run has.
pub fn refused_calls(left: &Trace, right: &Trace) -> Result<Vec<Vec<Refused>>> {
    let processes = left.processes().len().max(right.processes().len());
    let ours = calls_that_make_commands(left, processes)?;
    let theirs = calls_that_make_commands(right, processes)?;
    Ok(ours.iter().zip(&theirs).map(|(ours, theirs)| refused_among(ours, theirs)).collect())
}

/// By process.
fn calls_that_make_commands(trace: &Trace, processes: usize) -> Result<Vec<Vec<Call>>> {
    const FAMILIES: [&str; 7] =
        ["clEnqueue", "clCreateBuffer", "clCreateSubBuffer", "clCreateImage", "clBuild", "clCompile", "clLink"];
    let mut calls = vec![Vec::new(); processes];
    for call in trace.calls() {
        let (process, call) = call?;
        if FAMILIES.iter().any(|family| call.name.starts_with(family)) {
            calls[process].push(call);
        }
    }
    Ok(calls)
}

fn refused_among(ours: &[Call], theirs: &[Call]) -> Vec<Refused> {
    let [our_names, their_names] = [ours, theirs].map(|calls| Vec::from_iter(calls.iter().map(|call| &call.name)));
    let refused = |(a, b): (usize, usize)| {
        let (side, call) = match (ours[a].result, theirs[b].result) {
            (0, ..0) => (Side::Right, &theirs[b]),
            (..0, 0) => (Side::Left, &ours[a]),
            _ => return None,
        };
        Some(Refused { side, call: call.clone(), time: ours[a].time.start })
    };
    align(&our_names, &their_names).into_iter().filter_map(refused).collect()
}
