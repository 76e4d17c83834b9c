//! Where the host program was when it called us.
#![allow(unsafe_code)]

mod python;
mod rules;
#[cfg(target_arch = "x86_64")]
mod walk;

pub(crate) use python::is_in_pytest;
pub use rules::{UnwindRules, unwind_rules};

use python::PythonFrame;
use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use wavegrind_findings::HostFrame;

/// Enough for our own frames, the loader's, and the layers of a binding or a framework.
const DEPTH: usize = 128;

/// The default is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct HostStack {
    /// Raw return addresses.
    addresses: Box<[usize]>,
    python: Box<[PythonFrame]>,
}

impl HostStack {
    pub fn capture() -> Self {
        let mut addresses = [0; DEPTH];
        #[cfg(target_arch = "x86_64")]
        if let Some(count) = walk::walk(&mut addresses) {
            return Self { addresses: addresses[..count].into(), python: python::frames() };
        }
        let count = backtrace(&mut addresses);
        Self { addresses: addresses[..count].into(), python: python::frames() }
    }

    /// The paths of the process's libraries.
    pub fn loaded_modules() -> Vec<String> {
        loaded_modules().into_iter().map(|module| module.path).collect()
    }

    /// The program's own frames, innermost first, for a finding. Python's lines stand in for its interpreter.
    pub fn frames(&self) -> Vec<HostFrame> {
        let modules = loaded_modules();
        let ours = |module: &Module| module.contains((Self::capture as *const ()).addr());
        let interpreter = python::interpreter_address().filter(|_| !self.python.is_empty());
        let in_python = self.python.iter().map(|PythonFrame { file, function, line }| HostFrame {
            module: absolute(file),
            offset: 0,
            python: Some((function.to_string(), *line)),
        });
        self.addresses
            .iter()
            .filter_map(|&address| Some((modules.iter().find(|module| module.contains(address))?, address)))
            .skip_while(|(module, _)| ours(module) || module.is_loader())
            .take_while(|(module, _)| !ours(module) && !interpreter.is_some_and(|address| module.contains(address)))
            .map(|(module, address)| HostFrame {
                module: module.absolute_path(),
                offset: address.wrapping_sub(module.bias) as u64,
                python: None,
            })
            .chain(in_python)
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
        Self { addresses: addresses.into_iter().collect(), python: Box::default() }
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
        match self.path.is_empty() {
            true => std::env::current_exe().unwrap_or_default().to_string_lossy().into_owned(),
            false => absolute(&self.path),
        }
    }
}

fn absolute(path: &str) -> String {
    std::path::absolute(path).map_or_else(|_| path.into(), |path| path.to_string_lossy().into_owned())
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
