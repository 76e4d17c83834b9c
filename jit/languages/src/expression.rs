//! A debugger's expression. It is OpenCL C, whatever the kernel's language is.

use crate::is_compiled;
use wavegrind_front::{self as front, Environment, Expression, Given, Options, Reader, Unit};
use wavegrind_ir::{CType, Record};
use wavegrind_preprocess::{Kind, scan};

/// With OpenCL C it sees the unit's macros, types and functions. Otherwise it sees only the variables and their types.
pub fn expression(
    environment: &Environment,
    unit: Unit,
    reader: Reader,
    variables: &[Given],
    text: &str,
) -> Result<Expression, String> {
    if !is_compiled(&unit.source) {
        return front::expression(environment, unit, reader, variables, text);
    }
    // That version has generic pointers.
    let options = Options { version: Some(200), ..Options::default() };
    let environment = Environment { max_version: environment.max_version.max(200), ..environment.clone() };
    let source = if wavegrind_llvm::is_module(&unit.source) { hip_variables(&environment) } else { String::new() };
    front::expression(
        &environment,
        Unit { options, source: source.into(), ..Unit::default() },
        &|_| None,
        variables,
        &with_this(text, variables),
    )
}

/// `threadIdx` and its kin, as macros.
fn hip_variables(environment: &Environment) -> String {
    let ids =
        [("threadIdx", "local_id"), ("blockIdx", "group_id"), ("blockDim", "local_size"), ("gridDim", "num_groups")];
    let define = |(name, query)| format!("#define {name} ((uint3)(get_{query}(0), get_{query}(1), get_{query}(2)))\n");
    String::from_iter(ids.map(define)) + &format!("#define warpSize {}\n", environment.target.wavefront_width)
}

/// Spells out `this->` before the members that C++ lets a function name alone. A lambda's captures are such.
fn with_this(text: &str, variables: &[Given]) -> String {
    let given = |name: &str| variables.iter().find(|variable| variable.name == name);
    let Some(CType::Pointer(this)) = given("this").map(|this| &this.ty) else { return text.into() };
    let CType::Record(record) = &this.ty else { return text.into() };
    let mut spelt = String::new();
    let mut copied = 0;
    let mut follows_object = false;
    for token in scan(text.as_bytes()) {
        let start = token.span.start as usize;
        let word = text.get(start..token.span.end as usize).unwrap_or_default();
        if !follows_object && !word.is_empty() && given(word).is_none() && has_member(record, word) {
            spelt += &text[copied..start];
            spelt += "this->";
            copied = start;
        }
        follows_object = matches!(token.kind, Kind::Dot | Kind::Arrow);
    }
    spelt + &text[copied..]
}

fn has_member(record: &Record, name: &str) -> bool {
    record.layout.get().into_iter().flat_map(|layout| &layout.fields).any(|field| match &field.ty {
        CType::Record(inner) if field.name.is_empty() => has_member(inner, name),
        _ => field.name == name,
    })
}
