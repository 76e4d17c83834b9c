//! One expression, checked against a debugger's variables.

use crate::parse::{Given, MARKER};
use crate::{Environment, Reader, Session, Unit, fallback, lower, parse};
use wavegrind_ir::{CType, Module, Span};
use wavegrind_source::Warnings;

#[derive(Debug)]
pub struct Expression {
    /// Its one kernel returns the components of the value or, for an array or a record, the address.
    pub module: Module,
    pub ty: CType,
}

impl Expression {
    /// Whether one of the module's globals stands for the given variable of its name.
    pub fn is_given(global: &wavegrind_ir::Global) -> bool {
        global.variable.span == Span::default()
    }
}

/// Compiles an expression that sees the macros, types and functions of a unit, and some variables, of which
/// the first of each name counts. The error is one line.
pub fn expression(
    environment: &Environment,
    unit: Unit,
    reader: Reader,
    variables: &[Given],
    text: &str,
) -> Result<Expression, String> {
    let compile = |unit| expression_as_given(environment, unit, reader, variables, text);
    // Most units need no fallback, and finding that out would double the time.
    let first = unit.options.without_quotes.is_empty().then(|| compile(unit.clone()).ok()).flatten();
    first.map_or_else(|| compile(fallback::settle(environment, &unit, reader)), Ok)
}

fn expression_as_given(
    environment: &Environment,
    mut unit: Unit,
    reader: Reader,
    variables: &[Given],
    text: &str,
) -> Result<Expression, String> {
    unit.options.warnings = Warnings::Hide;
    unit.source.extend(format!("\n\n{MARKER} {}\n", text.replace(['\n', '\r'], " ")).bytes());
    let (expression, log, _) = Session::run(environment, reader, |session| {
        let (dialect, input) = session.preprocess(&unit)?;
        let Session { sources, diagnostics, program, .. } = session;
        let ty = parse::Parser::new(&input, dialect, sources, diagnostics, program).probe(variables).ok()?;
        let mut target = environment.target;
        target.flush_denormals |= unit.options.denorms_are_zero;
        let module = (!diagnostics.has_errors()).then(|| lower::lower(program, target, false, diagnostics))?;
        Some(Expression { module, ty })
    });
    let first_error = || log.lines().find_map(|line| Some(line.split_once("error: ")?.1));
    expression.ok_or_else(|| first_error().unwrap_or("this is not an expression").into())
}
