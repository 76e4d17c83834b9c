//! The OpenCL C front end: from source text to a [`Module`]. It does no I/O.
//!
//! `parse` reads the preprocessor's tokens and has `check` build a typed tree, in which every conversion
//! is a node and constants are folded. `link` joins the units, and `lower` emits what the kernels reach.
#![forbid(unsafe_code)]

mod ast;
mod check;
mod dialect;
mod fallback;
mod fold;
mod highlight;
mod host;
mod input;
mod link;
mod lower;
mod options;
mod parse;
mod predefined;
mod probe;
mod reported;
mod types;

use dialect::Dialect;
pub use highlight::{Syntax, highlight};
pub use input::{Compiler, Environment, HeadersRead, Reader, Unit};
pub use options::{MacroOption, OptionError, Options, link_refusal};
pub use parse::Given;
pub use predefined::MAX_GLOBAL_VARIABLE_BYTES;
pub use probe::{Expression, expression};
pub use wavegrind_builtins::Processor;
use wavegrind_ir::Module;
pub use wavegrind_preprocess::MAX_SOURCE_BYTES;
use wavegrind_preprocess::Preprocessed;
use wavegrind_source::{Diagnostics, SourceMap, Span};
use wavegrind_threads::{Thread, check_headroom};

/// Enough for the deepest program that the limits allow. Only the pages that are used cost memory.
const STACK_BYTES: usize = 256 << 20;

/// The outcome of [`compile`].
#[derive(Debug)]
pub struct Compiled {
    pub log: String,
    pub headers_read: HeadersRead,
    pub ok: bool,
}

/// The outcome of [`build`].
#[derive(Debug)]
pub struct Built {
    pub log: String,
    pub headers_read: HeadersRead,
    /// `None` if the log has an error.
    pub module: Option<Module>,
}

/// Checks one unit, which may use functions and variables that it does not define.
pub fn compile(environment: &Environment, unit: &Unit, reader: Reader) -> Compiled {
    let first = compile_as_given(environment, unit, reader);
    let is_settled = first.ok && unit.options.without_quotes.is_empty();
    if is_settled || !fallback::may_help(environment, unit, &first.headers_read) {
        return first;
    }
    let Some(fallback) = fallback::find(environment, unit, reader) else { return first };
    let mut compiled = compile_as_given(environment, &fallback.unit, reader);
    compiled.headers_read.extend(first.headers_read);
    compiled
}

fn compile_as_given(environment: &Environment, unit: &Unit, reader: Reader) -> Compiled {
    let (checked, log, headers_read) = Session::run(environment, reader, |session| session.check(unit));
    Compiled { log, headers_read, ok: checked.is_some() }
}

/// Compiles units and links them.
pub fn build(environment: &Environment, units: &[Unit], reader: Reader) -> Built {
    let first = build_as_given(environment, units, reader);
    let is_in_doubt = |module: &Module| units.iter().any(|unit| fallback::is_in_doubt(unit, &module.departures));
    let may_help = |unit| fallback::may_help(environment, unit, &first.headers_read);
    if !first.module.as_ref().is_none_or(is_in_doubt) || !units.iter().any(may_help) {
        return first;
    }
    let fallbacks = Vec::from_iter(units.iter().map(|unit| fallback::find(environment, unit, reader)));
    if fallbacks.iter().all(Option::is_none) {
        return first;
    }
    let settled = units.iter().zip(&fallbacks).map(|(unit, new)| new.as_ref().map_or(unit, |new| &new.unit).clone());
    let mut built = build_as_given(environment, &Vec::from_iter(settled), reader);
    built.headers_read.extend(first.headers_read);
    if let Some(module) = &mut built.module {
        module.departures.extend(fallbacks.into_iter().flatten().flat_map(|fallback| fallback.departures));
    }
    built
}

fn build_as_given(environment: &Environment, units: &[Unit], reader: Reader) -> Built {
    let (module, log, headers_read) = Session::run(environment, reader, |session| {
        units.iter().try_for_each(|unit| session.check(unit))?;
        let mut target = environment.target;
        target.flush_denormals |= units.iter().all(|unit| unit.options.denorms_are_zero);
        let module = lower::lower(&session.program, target, environment.guards_suspects, &mut session.diagnostics);
        let departures = std::mem::take(&mut session.program.departures);
        Some(Module { sources: session.sources.clone(), departures, ..module })
    });
    Built { log, headers_read, module }
}

/// The unit's text after preprocessing, or the log if that fails.
pub fn preprocess(environment: &Environment, unit: &Unit, reader: Reader) -> Result<String, String> {
    let unit = &fallback::settle(environment, unit, reader);
    let (text, log, _) = Session::run(environment, reader, |session| Some(session.preprocess(unit)?.1.to_text()));
    text.ok_or(log)
}

/// What the units of one build share.
struct Session<'a> {
    environment: &'a Environment,
    reader: Reader<'a>,
    sources: SourceMap,
    diagnostics: Diagnostics,
    headers_read: HeadersRead,
    program: ast::Program,
}

impl<'a> Session<'a> {
    /// Does the work on a thread of its own, since the caller's stack may be small.
    fn run<T: Send>(
        environment: &'a Environment,
        reader: Reader<'a>,
        work: impl FnOnce(&mut Self) -> Option<T> + Send,
    ) -> (Option<T>, String, HeadersRead) {
        let job = move || {
            let (sources, diagnostics, headers_read, program) = Default::default();
            let mut session = Self { environment, reader, sources, diagnostics, headers_read, program };
            let outcome = work(&mut session).filter(|_| !session.diagnostics.has_errors());
            (outcome, session.diagnostics.render(&session.sources), session.headers_read)
        };
        std::thread::scope(|scope| match Thread::new("build").stack_size(STACK_BYTES).spawn_scoped(scope, job) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => (None, format!("error: cannot start the compiler's thread: {error}\n"), Vec::new()),
        })
    }

    fn preprocess<'u>(&mut self, unit: &'u Unit) -> Option<(Dialect<'u>, Preprocessed)>
    where
        'a: 'u,
    {
        /// The preprocessor allocates far less for a token than the parser does.
        const SOURCE_BYTES_FOR_EACH_ITEM: usize = 32;
        self.require_room(unit.source.len() / SOURCE_BYTES_FOR_EACH_ITEM)?;
        self.diagnostics.warnings = unit.options.warnings;
        let dialect = Dialect::new(self.environment, &unit.options);
        let dialect = dialect.map_err(|message| self.diagnostics.error(Span::default(), message)).ok()?;
        let host = host::UnitHost::new(dialect, unit, self.reader, &mut self.headers_read);
        let sources = &mut self.sources;
        let diagnostics = &mut self.diagnostics;
        let output =
            wavegrind_preprocess::preprocess(&unit.name, &unit.source, &host.prelude(), &host, sources, diagnostics);
        output.is_complete.then_some((dialect, output))
    }

    fn require_room(&mut self, items: usize) -> Option<()> {
        let refusal = |bytes| format!("the host has no room for the compiler's {bytes} bytes");
        check_headroom(items).map_err(|bytes| self.diagnostics.error(Span::default(), refusal(bytes))).ok()
    }

    fn check(&mut self, unit: &Unit) -> Option<()> {
        let (dialect, input) = self.preprocess(unit)?;
        self.require_room(input.tokens.len())?;
        parse::Parser::new(&input, dialect, &self.sources, &mut self.diagnostics, &mut self.program).translation_unit();
        (!self.diagnostics.has_errors()).then_some(())
    }
}
