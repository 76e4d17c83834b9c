//! `argument-mismatch`: the host lays a struct out otherwise than the kernel that takes it.
//!
//! The host's layout comes from the debug information of the code that sets the argument or launches the kernel. A
//! struct there is a *candidate* if it has the kernel's name or members, and a size that suits the argument. It is
//! reported if one candidate differs and none agrees. With no candidate, only a buffer's size can give it away.

use crate::debug_info::{self, HostStruct};
use crate::shape::Shape;
use wavegrind_findings::{Finding, Kind, Location, Severity};
use wavegrind_ir::{CType, Kernel, KernelParam, Module, Op, Record, Space};
use wavegrind_session::Origin;

/// How many of the lines that use the argument a finding shows.
const USES_SHOWN: usize = 3;
/// Memory pools hand out multiples of this.
const POOL_GRANULE: u64 = 256;

/// The struct that a parameter takes from the host, by value or as a buffer's elements.
pub fn record_of(param: &KernelParam) -> Option<(&CType, &Record)> {
    let ty = match &param.ty {
        CType::Pointer(to) if to.space != Space::Local => &to.ty,
        ty => ty,
    };
    if let CType::Record(record) = ty { Some((ty, record)) } else { None }
}

pub struct StructArgument<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub index: usize,
    /// That of the value, or of the buffer.
    pub size: u64,
}

impl StructArgument<'_> {
    pub fn check(&self, origins: &[Origin]) -> Option<Finding> {
        let (ty, record) = record_of(self.param())?;
        let ours = Shape::of(ty, self.module.target);
        if ours.size() == 0 || ours.members().is_empty() {
            return None;
        }
        let name = self.type_name();
        let units = debug_info::units_of(&Vec::from_iter(origins.iter().flat_map(Origin::frames)));
        let structs = || units.iter().flat_map(|unit| &unit.structs);
        let has_name = |host: &HostStruct| host.names.iter().any(|own| own == name || *own == record.name);
        let candidates =
            Vec::from_iter(structs().filter(|host| self.suits(&host.shape) && resembles(&ours, host, has_name(host))));
        // A program may keep its own struct, and convert it to one such as `GpuBody`.
        let is_mirror = |host: &&HostStruct| {
            host.names.iter().any(|own| own.to_lowercase().contains(&name.to_lowercase()))
                && ours.pair_with(&host.shape).len() == ours.members().len()
        };
        let mut possible = candidates.iter().copied().chain(structs().filter(is_mirror));
        if possible.any(|host| self.suits(&host.shape) && self.complaint(&ours, &host.shape).is_none()) {
            return None;
        }
        match candidates.iter().max_by_key(|host| has_name(host)) {
            Some(host) => self.mismatch(&ours, host),
            None => self.suspect_size(&ours),
        }
    }

    fn param(&self) -> &KernelParam {
        &self.kernel.params[self.index]
    }

    fn type_name(&self) -> &str {
        self.param().type_name.trim_start_matches("struct ").trim_end_matches(['*', ' '])
    }

    /// Whether the argument could be made of such structs.
    fn suits(&self, host: &Shape) -> bool {
        match self.param().ty {
            CType::Pointer(_) => host.size() > 0 && self.size.is_multiple_of(host.size()),
            _ => self.size == host.size(),
        }
    }

    /// Completes "the struct ...".
    fn complaint(&self, ours: &Shape, host: &Shape) -> Option<String> {
        if let Some(difference) = ours.difference(host) {
            let member = difference.path.trim_start_matches('.');
            return Some(format!(
                "member `{member}` is {} in the kernel, and {} on the host",
                difference.kernel, difference.host
            ));
        }
        let has_several = self.size > host.size();
        (has_several && ours.size() != host.size())
            .then(|| format!("it has {} bytes in the kernel, and {} on the host", ours.size(), host.size()))
    }

    fn mismatch(&self, ours: &Shape, host: &HostStruct) -> Option<Finding> {
        let message =
            format!("the host lays `{}` out otherwise: {}", self.type_name(), self.complaint(ours, &host.shape)?);
        let host_name = host.names.first().map_or("struct".into(), |name| format!("`{name}`"));
        let note = format!(
            "the host's {host_name} has {} bytes and the kernel's {}, and the argument has {}",
            host.shape.size(),
            ours.size(),
            self.size
        );
        // A size that suits both may be that of data which the host has converted.
        let is_sure = ours.size() == host.shape.size() || !self.size.is_multiple_of(ours.size());
        Some(self.finding(if is_sure { Severity::Error } else { Severity::Warning }, message, note))
    }

    fn suspect_size(&self, ours: &Shape) -> Option<Finding> {
        let packed = ours.packed_size();
        let is_packed = !self.size.is_multiple_of(ours.size()) && self.size.is_multiple_of(packed);
        if !is_packed || self.size == packed || self.size.is_multiple_of(POOL_GRANULE) {
            return None;
        }
        let name = self.type_name();
        let message =
            format!("a buffer of {} bytes holds no whole number of `{name}`, which has {}", self.size, ours.size());
        let note = format!("it would hold {} of them with no padding, at {packed} bytes each", self.size / packed);
        Some(self.finding(Severity::Warning, message, note))
    }

    fn finding(&self, severity: Severity, message: String, note: String) -> Finding {
        Finding {
            kernel: Some(self.kernel.name.clone()),
            locations: self.locations(),
            signature: Some(format!("struct layout {}", self.param().name)),
            notes: vec![note],
            help: Some("use the cl_ types on the host, in the same order; a vector of 3 has the size and alignment of one of 4".into()),
            ..Finding::new(Kind::ArgumentMismatch, severity, message)
        }
    }

    /// The parameter, and then the first accesses whose text names it.
    fn locations(&self) -> Vec<Location> {
        let locate = |span, label: &str| {
            let at = self.module.sources.resolve(span)?.position;
            let label = label.into();
            Some(Location {
                file: at.file,
                line: at.line,
                column: at.column,
                length: at.length,
                text: at.text,
                label,
                chain: Vec::new(),
            })
        };
        let names_it = |at: &Location| {
            let marked = at.text.get(at.column.saturating_sub(1) as usize..).unwrap_or_default();
            let marked = marked.get(..at.length as usize).unwrap_or(marked);
            marked.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == self.param().name)
        };
        let insts = self.module.functions[self.kernel.function].blocks.values().flat_map(|block| &block.insts);
        let accesses = insts.filter(|inst| matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::Atomic(_)));
        let mut locations = Vec::from_iter(locate(self.param().span, "the kernel takes it here"));
        for at in accesses.filter_map(|inst| locate(inst.origin.span, "and uses it here")).filter(names_it) {
            if locations.len() <= USES_SHOWN && locations.iter().all(|known| known.line != at.line) {
                locations.push(at);
            }
        }
        locations
    }
}

/// Whether the host means this struct to be the kernel's.
fn resembles(ours: &Shape, host: &HostStruct, has_name: bool) -> bool {
    let members = ours.members();
    let theirs = host.shape.members();
    let shared = members.iter().filter(|member| theirs.iter().any(|other| other.name == member.name)).count();
    match has_name {
        true => 2 * shared >= members.len() || members.len() == theirs.len(),
        // Many unrelated structs have an `x` and a `y`.
        false => {
            shared == members.len()
                && shared == theirs.len()
                && shared > 1
                && members.iter().any(|member| member.name.len() > 1)
        }
    }
}
