//! Any text as clang's LLVM IR: the build fails with an error in its log, or gives valid IR.

use wavegrind_front::{Environment, Options, Processor, Unit};

/// Says whether it builds.
pub fn check(text: &[u8]) -> bool {
    let source = [b"; ModuleID = 'input'\n", text].concat();
    let unit = Unit { name: "input.ll".into(), source, options: Options::default(), headers: Vec::new() };
    let environment = Environment { processor: Some(Processor::GFX906), ..Environment::default() };
    super::front::check_built(wavegrind_languages::build(&environment, &[unit], &|_| None))
}
