//! Tests of the front end. A new one usually costs a `.cl` file in one of the folders beside this one.

mod files;
mod guards;
mod input;
mod limits;
mod linking;
mod marks;
mod spans;

use wavegrind_front::{Built, Environment, Options, Unit};
use wavegrind_ir::Module;

fn unit(source: impl Into<Vec<u8>>, options: &str) -> Unit {
    Unit {
        name: "test.cl".into(),
        source: source.into(),
        options: Options::parse(options).unwrap(),
        headers: Vec::new(),
    }
}

fn build_units(units: &[Unit]) -> Built {
    let built = wavegrind_front::build(&Environment::default(), units, &|_| None);
    if let Some(module) = &built.module {
        wavegrind_ir::verify(module).unwrap();
    }
    built
}

fn module(source: impl Into<Vec<u8>>) -> Module {
    let built = build_units(&[unit(source, "")]);
    built.module.unwrap_or_else(|| panic!("{}", built.log))
}

#[track_caller]
fn assert_refused(units: &[Unit], message: &str) {
    let built = build_units(units);
    assert!(built.module.is_none() && built.log.contains(message), "no error '{message}' in: {:.600}", built.log);
}
