//! Findings, as version 1 stores them. Kinds go by their names, which are for ever.

use super::{Decoded, Wire};
use wavegrind_findings::{Checks, Finding, HostLine, Kind, Location, Severity};

record!(HostLine { module, function, location });
choice!(Severity { 0 => Warning, 1 => Error, 2 => Note });

impl Wire for Kind {
    fn put(&self, out: &mut Vec<u8>) {
        self.name().to_owned().put(out);
    }

    fn take(input: &mut &[u8]) -> Decoded<Self> {
        String::take(input)?.parse().map_err(|_| "this release knows no such kind of finding")
    }
}

impl Wire for Checks {
    fn put(&self, out: &mut Vec<u8>) {
        Vec::from_iter(Kind::ALL.into_iter().filter(|&kind| self.has(kind))).put(out);
    }

    /// A later release's checks are left out.
    fn take(input: &mut &[u8]) -> Decoded<Self> {
        Ok(Vec::<String>::take(input)?.iter().filter_map(|name| name.parse().ok()).fold(Self::NONE, Self::with))
    }
}

/// A location without its chain, which keeps decoding from recursing.
struct Link {
    file: String,
    line: u32,
    column: u32,
    length: u32,
    text: String,
    label: String,
}

record!(Link { file, line, column, length, text, label });

impl From<&Location> for Link {
    fn from(location: &Location) -> Self {
        let Location { file, line, column, length, text, label, chain: _ } = location.clone();
        Self { file, line, column, length, text, label }
    }
}

impl From<Link> for Location {
    fn from(Link { file, line, column, length, text, label }: Link) -> Self {
        Self { file, line, column, length, text, label, chain: Vec::new() }
    }
}

impl Wire for Location {
    fn put(&self, out: &mut Vec<u8>) {
        (Link::from(self), Vec::from_iter(self.chain.iter().map(Link::from))).put(out);
    }

    fn take(input: &mut &[u8]) -> Decoded<Self> {
        let (own, chain): (Link, Vec<Link>) = Wire::take(input)?;
        Ok(Self { chain: chain.into_iter().map(Self::from).collect(), ..own.into() })
    }
}

impl Wire for Finding {
    /// A host stack means nothing without the program.
    fn put(&self, out: &mut Vec<u8>) {
        let Self { kind, severity, message, count, kernel, locations, work_item, call, host_stack: _, notes, help } =
            self.clone();
        ((kind, severity), (message, count)).put(out);
        ((kernel, locations), (work_item, call)).put(out);
        (notes, help).put(out);
    }

    fn take(input: &mut &[u8]) -> Decoded<Self> {
        let ((kind, severity), (message, count)) = Wire::take(input)?;
        let ((kernel, locations), (work_item, call)) = Wire::take(input)?;
        let (notes, help) = Wire::take(input)?;
        let host_stack = Vec::new();
        Ok(Self { kind, severity, message, count, kernel, locations, work_item, call, host_stack, notes, help })
    }
}
