//! A chain as text.

use super::{Chain, Fact, Link, Operand, Role};

/// A long chain is printed as so many links from each end, and from round the flaw's origin.
const LINKS_AT_EACH_END: usize = 6;
/// Of more operands than this, only those with flaws are printed.
const MAX_OPERANDS: usize = 24;

impl std::fmt::Display for Fact {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self { name, value, .. } if value.is_empty() => f.write_str(name),
            Self { name, value, is_condition: true, .. } => write!(f, "{name} is {value}"),
            Self { name, value, .. } => write!(f, "{name} = {value}"),
        }
    }
}

impl Operand {
    /// How it bears on the link's value, and any remark.
    pub fn explanation(&self) -> String {
        let role = match self.role {
            Role::Value | Role::Skip => "",
            Role::Choice => "picks the value",
            Role::Address => "in an address",
            Role::Guard => "lets the statement run",
        };
        Vec::from_iter([role, &self.remark].into_iter().filter(|part| !part.is_empty())).join("; ")
    }
}

impl Link {
    /// Such as "k.cl:7".
    pub fn location(&self) -> Option<String> {
        let statement = self.statement.as_ref()?;
        let (file, line) = statement.program.name_of(statement.line);
        Some(format!("{file}:{line}"))
    }

    /// Such as "command 3, work-item 5, k.cl:7".
    pub fn place(&self) -> String {
        let who = Some(self.who.clone()).filter(|who| !who.is_empty());
        Vec::from_iter([format!("command {}", self.command)].into_iter().chain(who).chain(self.location())).join(", ")
    }

    /// The values that it is made from, less its own earlier one. They tell a loop's iterations apart.
    fn terms(&self) -> String {
        let own = self.own_earlier_value();
        let terms = self.operands.iter().enumerate().filter(|&(at, each)| each.role == Role::Value && Some(at) != own);
        Vec::from_iter(terms.map(|(_, each)| each.fact.to_string())).join(", ")
    }

    fn describe(&self, index: usize, deed: &str, with_operands: bool) -> String {
        let mut lines = vec![format!("#{:<3} {}  ({})", index + 1, self.fact, self.place()), format!("       {deed}")];
        lines.extend(self.notes.iter().map(|note| format!("     note: {note}")));
        let operands = self.operands.iter().enumerate().filter(|_| with_operands);
        let (shown, hidden): (Vec<_>, Vec<_>) = operands.partition(|(at, operand)| {
            *at < MAX_OPERANDS || operand.fact.flaw.is_some() || operand.role != Role::Value
        });
        for (at, operand) in shown {
            let explanation =
                Some(operand.explanation()).filter(|text| !text.is_empty()).map(|text| format!("  ({text})"));
            lines.push(format!("     {:>2}: {}{}", at + 1, operand.fact, explanation.unwrap_or_default()));
        }
        lines.extend((!hidden.is_empty()).then(|| format!("     and {} more operands", hidden.len())));
        lines.join("\n")
    }
}

impl Chain {
    /// What to say of a link in one line. Its statement is not said again for each iteration of a loop.
    pub fn summary(&self, index: usize) -> String {
        let link = &self.links[index];
        let is_repeat = index.checked_sub(1).is_some_and(|before| self.links[before].repeats(link));
        let terms = is_repeat.then(|| link.terms()).filter(|terms| !terms.is_empty());
        terms.map_or_else(|| link.deed.clone(), |terms| format!("with {terms}"))
    }

    fn describe_link(&self, index: usize, with_operands: bool) -> String {
        let link = &self.links[index];
        link.describe(index, &if with_operands { link.deed.clone() } else { self.summary(index) }, with_operands)
    }

    /// The links from one on. The last comes with its operands.
    pub(crate) fn describe(&self, first: usize, in_full: bool) -> String {
        let last = self.links.len() - 1;
        let origins = Vec::from_iter((first..=last).filter(|&index| self.links[index].is_origin));
        let is_shown = |&index: &usize| {
            let is_near = |&anchor: &usize| index.abs_diff(anchor) < LINKS_AT_EACH_END;
            in_full || last - first < 4 * LINKS_AT_EACH_END || [first, last].iter().chain(&origins).any(is_near)
        };
        let mut parts = Vec::new();
        for run in Vec::from_iter(first..=last).chunk_by(|a, b| is_shown(a) == is_shown(b)) {
            match is_shown(&run[0]) {
                true => parts.extend(run.iter().map(|&index| self.describe_link(index, in_full || index == last))),
                false => parts.push(format!("     ... {} more links; `info chain` lists them", run.len())),
            }
        }
        parts.join("\n")
    }
}
