//! Finds an instruction's place in the source.

use wavegrind_analysis::Analysis;
use wavegrind_findings::Location;
use wavegrind_ir::Origin;
use wavegrind_source::{Position, SourceMap, Span};

/// The place, with the macros and the calls that lead to it.
pub fn locate(kernel: &Analysis, origin: Origin, label: String) -> Option<Location> {
    let sources = &kernel.module.sources;
    let inlined = &kernel.prepared.function.inlined;
    let mut place = locate_span(sources, origin.span, label)?;
    let calls = std::iter::successors(origin.inlined, |&call| inlined[call].call.inlined).map(|call| &inlined[call]);
    let telling = calls.filter(|call| sources.is_users(call.call.span));
    place.chain.extend(telling.filter_map(|call| {
        Some(location(sources.resolve(call.call.span)?.position, format!("in this call of `{}`", call.callee)))
    }));
    Some(place)
}

/// What is known of an instruction that has no place.
pub(crate) fn note_without_lines(kernel: &Analysis, origin: Origin) -> String {
    let function = &kernel.prepared.function;
    let name = origin.inlined.map_or(&function.name, |call| &function.inlined[call].callee);
    format!("this is in `{name}`, which has no lines; to get them, compile it with -g -O0")
}

/// The place, with the macros that lead to it.
pub fn locate_span(sources: &SourceMap, span: Span, label: String) -> Option<Location> {
    let resolved = sources.resolve(span)?;
    let macros =
        resolved.macros.into_iter().map(|(name, position)| location(position, format!("in the macro `{name}`")));
    Some(Location { chain: macros.collect(), ..location(resolved.position, label) })
}

fn location(position: Position, label: String) -> Location {
    let Position { file, line, column, length, text } = position;
    Location { file, line, column, length, text, label, chain: Vec::new() }
}
