//! Answers "where did this value come from?" with a chain of links, each the statement or command that made a value.
//!
//! The kernel is built once more, with a probe at each access, branch and call ([`plan`]). One work-item's probes make
//! its [`journal`], and a [`slice`] of that gives a statement's operands. An operand that was read from shared memory
//! leads to its last [`writes`], in the same group or the same launch, or else in earlier [`commands`]. So the values
//! are the engine's own, and nothing here knows what an operation computes or how the source spells it.

mod commands;
mod control;
mod extent;
mod facts;
mod formula;
mod journal;
mod links;
mod peers;
mod plan;
mod questions;
mod slice;
mod text;
mod tracer;
mod twin;
mod writes;

pub(crate) use tracer::Tracer;

use crate::bytes::Bytes;
use crate::program::{Line, Program};
use crate::recorded_memory::Phase;
use crate::value::scalar_of;
use crate::{Debugger, Value};
use anyhow::{Context, Result, anyhow, ensure};
use extent::Extent;
use journal::Goal;
use std::sync::Arc;
use wavegrind_ir::{Scalar, Target, little_endian};

/// A chain grows by at most this many links at a time.
const MAX_NEW_LINKS: usize = 20_000;
/// A loop is noticed if it comes round within this many links.
const MAX_LOOP_LINKS: usize = 100;

/// From the value that was asked about, back in time.
pub struct Chain {
    pub question: String,
    pub links: Vec<Link>,
}

/// The making of one value.
pub struct Link {
    pub fact: Fact,
    pub command: usize,
    /// Such as "work-item (3, 4)". Empty outside a kernel.
    pub who: String,
    /// The statement, if the source has its text, or else what is done.
    pub deed: String,
    pub statement: Option<Statement>,
    pub notes: Vec<String>,
    /// Whether the NaN, the undefined bits or the difference arises here.
    pub is_origin: bool,
    pub operands: Vec<Operand>,
    /// The operand that the next link explains.
    pub followed: Option<usize>,
    landing: Landing,
}

pub struct Statement {
    pub program: Arc<Program>,
    pub line: Line,
    pub function: String,
}

/// A value with its name.
#[derive(Clone, Default)]
pub struct Fact {
    pub name: String,
    pub value: String,
    pub flaw: Option<Flaw>,
    is_condition: bool,
    /// Empty for a pointer or a condition.
    bytes: Bytes,
}

/// What makes a value suspect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    Undefined,
    Nan,
    Infinite,
    /// It is another in the other run.
    Differs,
}

#[derive(Clone)]
pub struct Operand {
    pub fact: Fact,
    pub role: Role,
    pub remark: String,
    lead: Option<Lead>,
    /// The journal's entry and word that have it.
    witness: Option<(u64, usize)>,
}

/// How an operand bears on a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    Value,
    /// A condition that picks one of the statement's values.
    Choice,
    /// A condition that kept a later store from happening.
    Skip,
    /// It goes into an address.
    Address,
    /// The condition under which the statement runs.
    Guard,
}

/// One work-item of one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Actor {
    command: usize,
    group: u64,
    /// In the group.
    index: usize,
}

/// Where to look for the making of an operand.
#[derive(Clone)]
enum Lead {
    Memory(Extent, Seen),
    /// One of the operands of an entry's instruction or terminator.
    Operand(Actor, Goal, usize),
}

/// When some memory had its value.
#[derive(Clone, Copy)]
enum Seen {
    /// As this entry's instruction found it.
    ByEntry(Actor, u64),
    /// As the work-item found it after beginning so many statements, just before the next.
    ByStatement(Actor, u64),
    /// As the work-item's wavefront left it.
    AtEnd(Actor),
    Outside(usize, Phase),
}

/// Where the debugger goes to show a link.
#[derive(Clone, Copy)]
enum Landing {
    Command,
    /// Before the statement that a work-item begins after so many others.
    Statement(Actor, u64),
    Stop {
        group: u64,
        tick: u64,
        lane: usize,
    },
}

impl Fact {
    fn new(name: String, value: Value, target: Target) -> Self {
        let float = scalar_of(&value.ty).filter(|scalar| scalar.is_float());
        let numbers = |float: Scalar| {
            value.bytes.data.chunks_exact(float.size() as usize).map(move |bytes| float.to_f64(little_endian(bytes)))
        };
        let flaw = match float {
            _ if value.bytes.has_undefined_bits() => Some(Flaw::Undefined),
            Some(float) if numbers(float).any(f64::is_nan) => Some(Flaw::Nan),
            Some(float) if numbers(float).any(f64::is_infinite) => Some(Flaw::Infinite),
            _ => None,
        };
        Self { name, value: value.plain_text(target), flaw, is_condition: false, bytes: value.bytes }
    }
}

impl Operand {
    fn new(fact: Fact, role: Role, lead: Option<Lead>) -> Self {
        Self { fact, role, remark: String::new(), lead, witness: None }
    }

    /// Whether something made it. Nothing makes a work-item's id.
    pub(crate) fn can_be_followed(&self) -> bool {
        self.lead.is_some()
    }
}

impl Link {
    fn outside_kernel(fact: Fact, command: usize, deed: String) -> Self {
        Self {
            fact,
            command,
            who: String::new(),
            deed,
            statement: None,
            notes: Vec::new(),
            is_origin: false,
            operands: Vec::new(),
            followed: None,
            landing: Landing::Command,
        }
    }

    /// The operand that brings this value's flaw.
    fn carrier(&self) -> Option<usize> {
        let with = |flaw| {
            self.operands.iter().position(|each| {
                let is_numeric = matches!(flaw, Flaw::Nan | Flaw::Infinite);
                each.fact.flaw == Some(flaw) && each.can_be_followed() && (each.role == Role::Value || !is_numeric)
            })
        };
        match self.fact.flaw? {
            Flaw::Nan => with(Flaw::Nan).or_else(|| with(Flaw::Infinite)),
            flaw => with(flaw),
        }
    }

    /// The operand that alone decides the value.
    fn sole_operand(&self) -> Option<usize> {
        let of = |roles: &[Role]| {
            Vec::from_iter((0..self.operands.len()).filter(|&at| roles.contains(&self.operands[at].role)))
        };
        // No defined operand explains undefined bits.
        let is_unwritten = self.fact.flaw == Some(Flaw::Undefined);
        let mut deciding = of(if is_unwritten { &[Role::Skip] } else { &[Role::Value, Role::Skip] });
        if deciding.is_empty() {
            deciding = of(&[Role::Choice]);
        }
        deciding.pop().filter(|&only| deciding.is_empty() && self.operands[only].can_be_followed())
    }

    /// The operand that is the same variable or element, as it was before.
    pub fn own_earlier_value(&self) -> Option<usize> {
        self.operands.iter().position(|each| each.role == Role::Value && each.fact.name == self.fact.name)
    }

    /// Whether both are the same statement's making of the same variable or element, in any iteration or launch.
    pub fn repeats(&self, other: &Self) -> bool {
        let key = |link: &Self| link.statement.as_ref().map(|at| (Arc::as_ptr(&at.program), at.line));
        key(self).is_some() && key(self) == key(other) && self.fact.name == other.fact.name
    }
}

impl Debugger {
    /// The latest answer of `why`.
    pub fn chain(&self) -> Option<&Chain> {
        self.chain.as_ref()
    }

    fn link(&self, index: usize) -> Result<&Link> {
        let links = &self.chain().context("ask `why` first")?.links;
        links.get(index).with_context(|| format!("the chain has links 1 to {}", links.len()))
    }

    /// Goes on from one of a link's operands, in place of the links after it.
    pub fn follow_operand(&mut self, link: usize, operand: usize) -> Result<()> {
        let operands = &self.link(link)?.operands;
        let count = operands.len();
        ensure!(count > 0, "the chain ends at link {}, which has no operands", link + 1);
        let chosen = operands.get(operand).with_context(|| format!("link {} has {count} operands", link + 1))?;
        let next = self.explain(&chosen.clone())?;
        let mut chain = self.chain.take().context("ask `why` first")?;
        chain.links.truncate(link + 1);
        chain.links[link].followed = Some(operand);
        chain.links.push(next);
        self.extend(chain);
        Ok(())
    }

    /// Follows the variable that a link's statement updates, such as a sum, back through every time that it does so.
    pub fn unroll(&mut self, link: usize) -> Result<()> {
        self.link(link)?.own_earlier_value().context("this statement does not update its own earlier value")?;
        let mut chain = self.chain.take().context("ask `why` first")?;
        chain.links.truncate(link + 1);
        chain.links[link].followed = None;
        while let [earlier @ .., last] = &mut chain.links[link..]
            && earlier.first().is_none_or(|first| first.repeats(last))
            && let Some(operand) = last.own_earlier_value()
            && let Some(next) = self.explain_or_note(last, operand, earlier.len())
        {
            chain.links.push(next);
        }
        self.chain = Some(chain);
        Ok(())
    }

    /// The link after one, where so many have just been added. If there is to be none, a note says why.
    fn explain_or_note(&mut self, link: &mut Link, operand: usize, added: usize) -> Option<Link> {
        let next = match added < MAX_NEW_LINKS {
            true => self.explain(&link.operands[operand]),
            false => Err(anyhow!("it has grown by {MAX_NEW_LINKS} links")),
        };
        link.followed = next.is_ok().then_some(operand);
        next.map_err(|error| link.notes.push(format!("the chain stops here for now: {error:#}"))).ok()
    }

    fn explain(&mut self, operand: &Operand) -> Result<Link> {
        let lead = operand.lead.clone().with_context(|| format!("no statement makes `{}`", operand.fact.name))?;
        let mut link = self.make_link(lead, operand.fact.clone())?;
        link.notes.extend((operand.role == Role::Skip).then(|| format!("so it {}", operand.remark)));
        Ok(link)
    }

    /// Follows a chain's last link for as long as there is no choice, and keeps the chain.
    fn extend(&mut self, mut chain: Chain) {
        let links = &mut chain.links;
        let start = links.len() - 1;
        // From here on, no link was chosen for a flaw. Those must not go round a loop.
        let mut plain_from = start;
        while let [earlier @ .., last] = &mut links[..] {
            let is_repeat = || earlier[plain_from..].iter().rev().take(MAX_LOOP_LINKS).any(|link| link.repeats(last));
            let carrier = last.carrier();
            let Some(operand) = carrier.or_else(|| last.sole_operand().filter(|_| !is_repeat())) else { break };
            if carrier.is_some() {
                plain_from = earlier.len() + 1;
            }
            let Some(next) = self.explain_or_note(last, operand, earlier.len() - start) else { break };
            links.push(next);
        }
        self.chain = Some(chain);
    }
}
