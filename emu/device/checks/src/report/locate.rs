//! Finds an instruction's place in the source.

use wavegrind_analysis::Analysis;
use wavegrind_findings::Location;
use wavegrind_ir::Origin;
use wavegrind_source::Position;

/// The place, with the macros and the calls that lead to it.
pub fn locate(kernel: &Analysis, origin: Origin, label: String) -> Option<Location> {
    let sources = &kernel.module.sources;
    let inlined = &kernel.prepared.function.inlined;
    let resolved = sources.resolve(origin.span)?;
    let macros =
        resolved.macros.into_iter().map(|(name, position)| location(position, format!("in the macro `{name}`")));
    let calls = std::iter::successors(origin.inlined, |&call| inlined[call].call.inlined).filter_map(|call| {
        let call = &inlined[call];
        Some(location(sources.resolve(call.call.span)?.position, format!("in this call of `{}`", call.callee)))
    });
    Some(Location { chain: macros.chain(calls).collect(), ..location(resolved.position, label) })
}

fn location(position: Position, label: String) -> Location {
    let Position { file, line, column, length, text } = position;
    Location { file, line, column, length, text, label, chain: Vec::new() }
}
