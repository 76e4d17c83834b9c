//! The device code that each object file registers as it is loaded. It is built for a card when that first needs it.

use crate::bundle::Bundle;
use crate::error::status;
use crate::memory::OF_VARIABLE;
use crate::state::{self, Card};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ffi::c_char;
use std::sync::Arc;
use wavegrind_arguments::{In, Out};
use wavegrind_command::Recipe;
use wavegrind_runtime::{BlockKind, Call, Error, HostPointer, LoadedKernel, LoadedProgram, Result};

static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { programs: Vec::new(), linking: None, kernels: BTreeMap::new(), variables: BTreeMap::new() });

struct Registry {
    /// A program's handle is its place here, counted from 1.
    programs: Vec<Arc<Program>>,
    /// The handle of the one that relocatable code joins, until it is built.
    linking: Option<usize>,
    /// These two are by the address that stands for each on the host.
    kernels: BTreeMap<usize, Symbol>,
    variables: BTreeMap<usize, Symbol>,
}

#[derive(Clone)]
pub struct Symbol {
    pub program: Arc<Program>,
    pub name: Arc<str>,
}

/// The code of one source file, or of all that are linked together.
#[derive(Default)]
pub struct Program(Mutex<Parts>);

#[derive(Default)]
struct Parts {
    /// `None` for what another compiler has made.
    bundles: Vec<Option<Bundle>>,
    /// By the card's ordinal.
    builds: BTreeMap<usize, Arc<Built>>,
    /// By the symbol, and by the card's ordinal unless the variable is managed.
    variables: FxHashMap<(Arc<str>, Option<usize>), Variable>,
}

struct Built {
    program: LoadedProgram,
    kernel_numbers: FxHashMap<String, usize>,
}

#[derive(Clone, Copy)]
pub struct Variable {
    pub start: HostPointer,
    pub size: usize,
}

/// A kernel that has been built for one card.
pub struct Kernel {
    pub program: Arc<Program>,
    built: Arc<Built>,
    number: usize,
}

/// What clang passes to `__hipRegisterFatBinary`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Wrapper {
    magic: u32,
    version: u32,
    bundle: In<u8>,
}

fn no_code(why: &str) -> Error {
    error!(hipErrorNoBinaryForGpu, "the kernels cannot run on this card: {why}").unsupported()
}

impl Parts {
    fn built_for(&mut self, call: &Call, card: &Card) -> Result<Arc<Built>> {
        if let Some(built) = self.builds.get(&card.ordinal) {
            return Ok(built.clone());
        }
        let source = |bundle: &Option<Bundle>| match bundle {
            Some(bundle) => bundle.source_for(card.profile()).map_err(|why| no_code(&why)),
            None => Err(no_code("another compiler has made them").help("build all HIP sources with `wavegrind hipcc`")),
        };
        let recipe = Recipe { sources: self.bundles.iter().map(source).collect::<Result<_>>()?, ..Recipe::default() };
        let first_error = |log: String| no_code(log.lines().find(|line| line.contains("error")).unwrap_or(&log));
        let program = LoadedProgram::build(call, &card.device, recipe).map_err(first_error)?;
        let symbols = program.kernels.iter().map(|kernel| kernel.declaration().symbol.clone());
        let kernel_numbers = symbols.zip(0..).collect();
        Ok(self.builds.entry(card.ordinal).or_insert(Arc::new(Built { program, kernel_numbers })).clone())
    }
}

impl Program {
    /// It is given room and its first value when it is first needed.
    pub fn variable(&self, call: &Call, card: &'static Card, symbol: &str) -> Result<Variable> {
        let mut parts = self.0.lock();
        let symbol = Arc::<str>::from(symbol);
        let homes = [None, Some(card.ordinal)];
        if let Some(&known) = homes.into_iter().find_map(|home| parts.variables.get(&(symbol.clone(), home))) {
            return Ok(known);
        }
        let built = parts.built_for(call, card)?;
        let declared = built.program.module().host_variables.iter().find(|(own, _)| **own == *symbol);
        let (_, global) = declared.ok_or_else(|| error!(hipErrorInvalidSymbol, "the device has no `{symbol}`"))?;
        let variable = Variable::new(call, card, BlockKind::Device, global.size as usize, &global.initial)?;
        parts.variables.insert((symbol, Some(card.ordinal)), variable);
        Ok(variable)
    }
}

impl Variable {
    fn new(call: &Call, card: &'static Card, kind: BlockKind, size: usize, initial: &[u8]) -> Result<Self> {
        let start = card.context.allocate(call, kind, &card.device, size.max(1), OF_VARIABLE)?;
        card.null_stream().queue.initialise(call, start, initial)?;
        Ok(Self { start, size })
    }

    pub fn find(call: &Call, card: &'static Card, address: usize) -> Result<Self> {
        let symbol = REGISTRY.lock().variables.get(&address).cloned().ok_or_else(|| {
            let error =
                error!(hipErrorInvalidSymbol, "the symbol is no __device__, __constant__ or __managed__ variable");
            error.help("pass the variable itself, as in HIP_SYMBOL(name), and not its name as a string")
        })?;
        symbol.program.variable(call, card, &symbol.name)
    }
}

impl Kernel {
    pub fn find(call: &Call, card: &Card, address: usize) -> Result<Self> {
        let unknown =
            || error!(hipErrorInvalidDeviceFunction, "the function is no kernel that has been compiled as HIP");
        let Symbol { program, name } = REGISTRY.lock().kernels.get(&address).cloned().ok_or_else(unknown)?;
        let built = program.0.lock().built_for(call, card)?;
        let &number = built.kernel_numbers.get(&*name).ok_or_else(|| {
            let name = wavegrind_findings::text::demangle(&name);
            error!(hipErrorInvalidDeviceFunction, "the code for {} has no kernel `{name}`", card.profile().id)
                .note("on the host, warpSize is 64 and no __gfx*__ macro is defined, whatever the card")
        })?;
        Ok(Self { program, built, number })
    }

    pub fn loaded(&self) -> &LoadedKernel {
        &self.built.program.kernels[self.number]
    }
}

/// After a reset, each starts again with its first value.
pub fn forget_variables(card: &Card) {
    let programs = REGISTRY.lock().programs.clone();
    programs.iter().for_each(|program| program.0.lock().variables.retain(|&(_, home), _| home != Some(card.ordinal)));
}

impl Registry {
    fn symbol(&self, handle: usize, name: &str) -> Option<Symbol> {
        Some(Symbol { program: self.programs.get(handle.checked_sub(1)?)?.clone(), name: name.into() })
    }
}

pub extern "C" fn __hipRegisterFatBinary(wrapper: In<Wrapper>) -> usize {
    let bundle = wrapper.get(0).and_then(|wrapper| Bundle::decode(wrapper.bundle));
    let is_relocatable = bundle.as_ref().is_some_and(|bundle| bundle.is_relocatable);
    let mut registry = REGISTRY.lock();
    let is_open = |&handle: &usize| is_relocatable && registry.programs[handle - 1].0.lock().builds.is_empty();
    let handle = registry.linking.filter(is_open).unwrap_or_else(|| {
        registry.programs.push(Arc::default());
        registry.programs.len()
    });
    if is_relocatable {
        registry.linking = Some(handle);
    }
    registry.programs[handle - 1].0.lock().bundles.push(bundle);
    handle
}

/// The code stays, since destructors that run later may launch it.
pub extern "C" fn __hipUnregisterFatBinary(_handle: usize) {}

pub extern "C" fn __hipRegisterFunction(handle: usize, address: usize, name: In<c_char>) {
    let mut registry = REGISTRY.lock();
    let symbol = registry.symbol(handle, &name.text().unwrap_or_default());
    registry.kernels.extend(symbol.map(|symbol| (address, symbol)));
}

pub extern "C" fn __hipRegisterVar(handle: usize, address: usize, name: In<c_char>) {
    let mut registry = REGISTRY.lock();
    let symbol = registry.symbol(handle, &name.text().unwrap_or_default());
    registry.variables.extend(symbol.map(|symbol| (address, symbol)));
}

/// The host reaches the variable through `pointer`, so it needs its room before the program starts.
pub extern "C" fn __hipRegisterManagedVar(
    handle: usize,
    pointer: Out<HostPointer>,
    initial: In<u8>,
    name: In<c_char>,
    size: usize,
) {
    let name = format!("{}.managed", name.text().unwrap_or_default().trim_end_matches(".managed"));
    status("__hipRegisterManagedVar", |call| {
        let Some(symbol) = REGISTRY.lock().symbol(handle, &name) else { return Ok(()) };
        let variable = Variable::new(call, state::current(call)?, BlockKind::Shared, size, initial.slice(0..size))?;
        symbol.program.0.lock().variables.insert((symbol.name.clone(), None), variable);
        REGISTRY.lock().variables.insert(variable.start.address(), symbol);
        pointer.set(variable.start);
        Ok(())
    });
}
