//! A unit is first read as AMD's driver reads it. If it does not build so, two more forgiving readings may save it.
//!
//! - ROCm keeps the quotes of `-DSIZE="4"`, where some other drivers drop them.
//! - ROCm's compiler names itself in macros. Sources put assembly behind those, and plain OpenCL C in the `#else`.

use crate::{Compiler, Environment, HeadersRead, MacroOption, Reader, Session, Unit};
use wavegrind_ir::{Departure, DepartureKind, Span};

const COMPILER_MACROS: [&str; 4] = ["__AMDGCN__", "__clang__", "__llvm__", "__GNUC__"];

/// A unit with other macros than its driver would give it.
#[derive(Clone)]
pub(crate) struct Fallback {
    pub unit: Unit,
    pub departures: Vec<Departure>,
}

/// Whether a unit that built may have done so only by our lenience: `int n = "4"` is no error here.
pub(crate) fn is_in_doubt(unit: &Unit, departures: &[Departure]) -> bool {
    !unit.options.without_quotes.is_empty() && departures.iter().any(|departure| departure.reason == POINTER_AS_INTEGER)
}

pub(crate) const POINTER_AS_INTEGER: &str = "the compiler needs a cast between a pointer and an integer";

/// The compiler's macros that a unit or the files that it includes mention.
fn mentioned_macros(environment: &Environment, unit: &Unit, files: &HeadersRead) -> Vec<&'static str> {
    let texts = || files.iter().chain(&unit.headers).map(|(_, text)| text).chain([&unit.source]);
    let is_mentioned = |name: &&str| {
        environment.macros.iter().any(|(defined, _)| defined == name)
            && texts().any(|text| text.windows(name.len()).any(|window| window == name.as_bytes()))
    };
    COMPILER_MACROS.into_iter().filter(is_mentioned).collect()
}

/// Whether a unit that has read these files can be read in another way at all.
pub(crate) fn may_help(environment: &Environment, unit: &Unit, files: &HeadersRead) -> bool {
    !unit.options.without_quotes.is_empty() || !mentioned_macros(environment, unit, files).is_empty()
}

/// Checks a unit. The complaint is `None` if it builds beyond doubt.
fn try_out(environment: &Environment, unit: &Unit, reader: Reader) -> (Option<String>, HeadersRead) {
    let (is_sound, log, files) = Session::run(environment, reader, |session| {
        session.check(unit)?;
        Some(!is_in_doubt(unit, &session.program.departures))
    });
    let first_error = || log.lines().find(|line| line.contains("error: ")).unwrap_or(POINTER_AS_INTEGER).to_owned();
    ((is_sound != Some(true)).then(first_error), files)
}

/// `None` if the unit builds as it is, or in no way.
pub(crate) fn find(environment: &Environment, unit: &Unit, reader: Reader) -> Option<Fallback> {
    let (complaint, files) = try_out(environment, unit, reader);
    let complaint = complaint?;
    let mentioned = mentioned_macros(environment, unit, &files);
    let original = Fallback { unit: unit.clone(), departures: Vec::new() };
    let unquoted = original.without_quotes(environment.compiler);
    let anonymous = original.without_macros(&mentioned, &complaint);
    let both = unquoted.as_ref().and_then(|unquoted| unquoted.without_macros(&mentioned, &complaint));
    let builds = |fallback: &Fallback| try_out(environment, &fallback.unit, reader).0.is_none();
    [unquoted, anonymous, both].into_iter().flatten().find(builds)
}

/// The unit as [`build`](crate::build) reads it.
pub(crate) fn settle(environment: &Environment, unit: &Unit, reader: Reader) -> Unit {
    find(environment, unit, reader).map_or_else(|| unit.clone(), |fallback| fallback.unit)
}

impl Fallback {
    fn without_quotes(&self, compiler: Compiler) -> Option<Self> {
        let name = self.unit.options.without_quotes.first()?.1.name();
        let mut new = self.clone();
        let options = &mut new.unit.options;
        options.without_quotes.drain(..).for_each(|(index, definition)| options.macros[index] = definition);
        // What Catalyst's compiler did with them is not known.
        new.departures.extend((compiler == Compiler::Rocm).then(|| Departure {
            kind: DepartureKind::Refused,
            span: Span::default(),
            reason: format!("the driver keeps the quotes in a -D option, which makes a string of `{name}`"),
            help: "leave the quotes out, or put them around the whole definition, as in -D \"NAME=a b\"",
        }));
        Some(new)
    }

    fn without_macros(&self, names: &[&str], complaint: &str) -> Option<Self> {
        names.first()?;
        let mut new = self.clone();
        new.unit.options.macros.splice(..0, names.iter().map(|&name| MacroOption::Undefine(name.into())));
        new.departures.push(Departure {
            kind: DepartureKind::OtherCode,
            span: Span::default(),
            reason: format!("the program builds here only without {}; otherwise {complaint}", names.join(" and ")),
            help: "only the other branch is checked; test for a built-in with __has_builtin",
        });
        Some(new)
    }
}
