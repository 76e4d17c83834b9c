//! Any bytes as a kernel's source, or as a compiled module: the build fails with an error in its log, or gives valid IR.

use wavegrind_front::{Built, Environment, Options, Unit};
use wavegrind_passes::Mode;

/// The first byte's place among these is the language, so that a plain `.cl` file is an input.
const VERSIONS: [u32; 3] = [120, 200, 300];

pub fn check(source: &[u8]) {
    let version = VERSIONS[usize::from(source.first().copied().unwrap_or(0)) % VERSIONS.len()];
    let options = Options { version: Some(version), ..Options::default() };
    let unit = Unit { name: "input.cl".into(), source: source.into(), options, headers: Vec::new() };
    let environment = Environment { guards_suspects: source.len().is_multiple_of(2), ..Environment::default() };
    check_built(wavegrind_languages::build(&environment, &[unit], &|_| None));
}

/// Says whether there is a module.
pub fn check_built(built: Built) -> bool {
    let Some(module) = built.module else {
        assert!(built.log.contains("error"), "the build failed with no error: {}", built.log);
        return false;
    };
    assert_eq!(wavegrind_ir::verify(&module), Ok(()));
    for kernel in &module.kernels {
        if let Ok(prepared) = wavegrind_passes::prepare(&module, kernel, Mode::Optimize) {
            assert_eq!(wavegrind_ir::verify_function(&module, &prepared.function), Ok(()));
        }
    }
    true
}
