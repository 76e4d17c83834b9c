//! Builds files and prints their logs: `dump check|ir|preprocess OPTIONS FILE...`.

use std::process::ExitCode;
use wavegrind_front::{Environment, Options, Unit};

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [mode, options, files @ ..] = &arguments[..] else {
        return Err("usage: dump check|ir|preprocess OPTIONS FILE...".into());
    };
    let environment = Environment::default();
    let reader = |path: &str| std::fs::read(path).ok();
    let mut status = ExitCode::SUCCESS;
    for name in files {
        let source = std::fs::read(name)?;
        let options = Options::parse(options)?;
        let unit = Unit { name: name.clone(), source, options, headers: Vec::new() };
        if mode == "preprocess" {
            println!("{}", wavegrind_front::preprocess(&environment, &unit, &reader)?);
            continue;
        }
        let built = wavegrind_front::build(&environment, &[unit], &reader);
        eprint!("{}", built.log);
        let Some(module) = built.module else {
            status = ExitCode::FAILURE;
            continue;
        };
        if mode == "ir" {
            println!("{module}");
        }
        wavegrind_ir::verify(&module).map_err(|error| format!("{name}: {error}"))?;
    }
    Ok(status)
}
