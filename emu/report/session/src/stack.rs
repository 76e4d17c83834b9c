//! Where the host program was when it called us.
#![allow(unsafe_code)]

mod rules;
#[cfg(target_arch = "x86_64")]
mod walk;

pub use rules::{UnwindRules, unwind_rules};

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use wavegrind_findings::HostFrame;

/// Enough for our own frames, the loader's, and the layers of a binding or a framework.
const DEPTH: usize = 128;

/// Raw return addresses. The default is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct HostStack(Box<[usize]>);

impl HostStack {
    pub fn capture() -> Self {
        let mut addresses = [0; DEPTH];
        #[cfg(target_arch = "x86_64")]
        if let Some(count) = walk::walk(&mut addresses) {
            return Self(addresses[..count].into());
        }
        let count = backtrace(&mut addresses);
        Self(addresses[..count].into())
    }

    /// The paths of the process's libraries.
    pub fn loaded_modules() -> Vec<String> {
        loaded_modules().into_iter().map(|module| module.path).collect()
    }

    /// The program's own frames, innermost first, for a finding.
    pub fn frames(&self) -> Vec<HostFrame> {
        let modules = loaded_modules();
        let ours = |module: &Module| module.contains((Self::capture as *const ()).addr());
        self.0
            .iter()
            .filter_map(|&address| Some((modules.iter().find(|module| module.contains(address))?, address)))
            .skip_while(|(module, _)| ours(module) || module.is_loader())
            .take_while(|(module, _)| !ours(module))
            .map(|(module, address)| HostFrame {
                module: module.absolute_path(),
                offset: address.wrapping_sub(module.bias) as u64,
            })
            .collect()
    }
}

/// Fills in return addresses, and says how many. It takes a few microseconds.
fn backtrace(addresses: &mut [usize]) -> usize {
    // SAFETY: the buffer holds that many pointers.
    unsafe { libc::backtrace(addresses.as_mut_ptr().cast(), addresses.len() as c_int) as usize }
}

impl FromIterator<usize> for HostStack {
    fn from_iter<I: IntoIterator<Item = usize>>(addresses: I) -> Self {
        Self(addresses.into_iter().collect())
    }
}

struct Module {
    /// Empty for the executable.
    path: String,
    bias: usize,
    segments: Vec<Range<usize>>,
}

impl Module {
    fn contains(&self, address: usize) -> bool {
        self.segments.iter().any(|segment| segment.contains(&address))
    }

    fn is_loader(&self) -> bool {
        self.path.rsplit('/').next().is_some_and(|name| name.starts_with("libOpenCL"))
    }

    fn absolute_path(&self) -> String {
        let path = if self.path.is_empty() { std::env::current_exe() } else { std::path::absolute(&self.path) };
        path.map_or_else(|_| self.path.clone(), |path| path.to_string_lossy().into_owned())
    }
}

fn loaded_modules() -> Vec<Module> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _size: usize, modules: *mut c_void) -> c_int {
        // SAFETY: the C library describes one module, with its name and headers, and hands back our vector.
        let (bias, name, headers, modules) = unsafe {
            let info = &*info;
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (info.dlpi_addr as usize, CStr::from_ptr(info.dlpi_name), headers, &mut *modules.cast::<Vec<Module>>())
        };
        let segments = headers.iter().filter(|header| header.p_type == libc::PT_LOAD).map(|header| {
            let start = bias.wrapping_add(header.p_vaddr as usize);
            start..start + header.p_memsz as usize
        });
        modules.push(Module { path: name.to_string_lossy().into_owned(), bias, segments: segments.collect() });
        0
    }

    let mut modules = Vec::<Module>::new();
    // SAFETY: `visit` has the callback's signature, and the vector outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut modules).cast()) };
    modules
}
