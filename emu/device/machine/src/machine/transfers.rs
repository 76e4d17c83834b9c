//! The commands that move bytes, as the DMA engine sees them.

use super::Machine;
use super::memories::MemoryObject;
use crate::dma::{self, End, Movement, Purpose, Quirk, Route, Source, Steps, Target, uploads};
use crate::{Error, Host, Profile};
use wavegrind_command::{Allocation, Command, DeviceId, Form, HostMemory, Mapping, MemoryId, Rect, Transfer, Work};
use wavegrind_engine::Region;
use wavegrind_findings::{Finding, Kind};
use wavegrind_image::ImageKind;

impl MemoryObject {
    fn end(&self) -> End {
        End { residence: self.residence, offset: self.region.offset }
    }

    /// Some of its bytes, for a command that has no second rectangle.
    fn part(&self, rect: Rect) -> Transfer {
        Transfer::new(if self.image.is_some() { Form::Image } else { Form::Linear }, rect, rect)
    }
}

fn first_contents(allocation: &Allocation) -> Option<(DeviceId, Movement)> {
    let purpose = Purpose::Create { devices: allocation.devices.len() };
    let target = Some(End { residence: allocation.residence, offset: 0 });
    Some((*allocation.devices.first()?, Movement { purpose, transfer: allocation.contents?, source: None, target }))
}

impl Machine {
    /// The card that would move a command's bytes, and how. `None` if it moves none.
    pub fn route(&self, command: &Command) -> Result<Option<(&Profile, Route)>, Error> {
        let moved = self.movement_of(command)?;
        moved.map(|(device, movement)| self.profile(device).map(|card| (card, movement.route(card)))).transpose()
    }

    /// The steps that the driver takes for a command, if a quirk makes them other than the exact ones.
    pub fn faulty_steps(&self, command: &Command) -> Option<Steps> {
        let (device, movement) = self.movement_of(command).ok()??;
        Some(self.quirk(self.profile(device).ok()?, &movement)?.1)
    }

    fn movement_of(&self, command: &Command) -> Result<Option<(DeviceId, Movement)>, Error> {
        Ok(match command {
            Command::Allocate(allocation) => first_contents(allocation),
            Command::Run { device, work, .. } => self.movement(work)?.map(|movement| (*device, movement)),
            _ => None,
        })
    }

    /// What a driver would know of a pointer to the host's side of a transfer.
    pub fn host_memory(&self, address: usize) -> HostMemory {
        HostMemory { misalignment: (address % 16) as u8, pinned: self.memories.lock().is_pinned(address) }
    }

    /// The slice pitch that the driver reports for a mapping, whose real one is `pitch`.
    pub fn mapped_slice_pitch(&self, device: DeviceId, mapping: Mapping, pitch: usize) -> Result<usize, Error> {
        let profile = self.profile(device)?;
        Ok(match self.movement(&Work::Map(mapping))?.and_then(|movement| self.quirk(profile, &movement)) {
            Some((Quirk::MapSlicePitch, _)) => pitch * mapping.rect.extent()[1],
            _ => pitch,
        })
    }

    /// Gives a new allocation its first contents.
    pub(super) fn initialise(
        &self,
        allocation: &Allocation,
        region: &Region,
        bytes: &[u8],
    ) -> Result<Vec<Finding>, Error> {
        let Some((device, movement)) = first_contents(allocation) else { return Ok(Vec::new()) };
        let (steps, findings) = self.plan(self.profile(device)?, &movement);
        dma::carry(Source::Host(bytes), Target::Object(region), &movement.transfer, steps)?;
        Ok(findings)
    }

    pub(super) fn transfer(&self, device: DeviceId, work: &Work, host: Host) -> Result<Vec<Finding>, Error> {
        let profile = self.profile(device)?;
        let region = |memory| self.region_on(device, memory);
        if let Work::Migrate { memories, to_host } | Work::Discard { memories, to_host } = work {
            self.migrate(device, memories, *to_host)?;
        }
        if let Work::Discard { memories, .. } = work {
            memories.iter().try_for_each(|&memory| self.discard_contents(memory))?;
        }
        let Some(movement) = self.movement(work)? else { return Ok(Vec::new()) };
        let (steps, mut findings) = self.plan(profile, &movement);
        match (work, host) {
            (Work::Write { target, transfer }, Host::Source(bytes)) => {
                let target = region(*target)?;
                dma::carry(Source::Host(bytes), Target::Object(&target), transfer, steps)?;
                uploads::record(&target, transfer);
            }
            (Work::Read { source, transfer }, Host::Target(bytes)) => {
                let source = region(*source)?;
                dma::carry(Source::Object(&source), Target::Host(bytes), transfer, steps)?;
                if self.config.checks.has(Kind::Uninitialized) {
                    findings.extend(uploads::explain_read(&source, &transfer.source));
                }
            }
            (Work::Write { .. } | Work::Read { .. }, _) => {
                return Err(Error::Malformed("a transfer lacks the host's bytes"));
            }
            (Work::Copy { source, target, transfer }, _) => {
                let source = region(*source)?;
                dma::carry(Source::Object(&source), Target::Object(&region(*target)?), transfer, steps)?;
                // A frame that goes to an image may be shown without ever being read.
                if transfer.form == Form::Image && self.config.checks.has(Kind::Uninitialized) {
                    findings.extend(uploads::explain_read(&source, &transfer.source));
                }
            }
            (Work::Fill { target, rect, pattern, .. }, _) => dma::fill(&region(*target)?, rect, pattern)?,
            (Work::Map(mapping), _) if mapping.writes => dma::expose(&region(mapping.memory)?, &mapping.rect)?,
            // A mapping is the memory itself.
            _ => {}
        }
        Ok(findings)
    }

    /// The steps that the driver takes, and what the user must hear of them.
    fn plan(&self, profile: &Profile, movement: &Movement) -> (Steps, Vec<Finding>) {
        let quirk = self.quirk(profile, movement);
        let mut findings = self.other_cards.check_movement(movement);
        findings.extend(quirk.map(|(quirk, _)| quirk.note(profile, movement)));
        (quirk.map_or(Steps::Exact, |(_, steps)| steps), findings)
    }

    /// The first of the run's quirks that changes a movement.
    fn quirk(&self, profile: &Profile, movement: &Movement) -> Option<(Quirk, Steps)> {
        self.quirks.iter().find_map(|&quirk| Some((quirk, quirk.steps(profile, movement)?)))
    }

    fn movement(&self, work: &Work) -> Result<Option<Movement>, Error> {
        let end = |memory: MemoryId| self.object(memory).map(|object| Some(object.end()));
        let (purpose, transfer, source, target) = match *work {
            Work::Write { target, transfer } => (Purpose::Move, transfer, None, end(target)?),
            Work::Read { source, transfer } => (Purpose::Move, transfer, end(source)?, None),
            Work::Copy { source, target, transfer } => (Purpose::Move, transfer, end(source)?, end(target)?),
            Work::Fill { target, rect, .. } => (Purpose::Fill, self.object(target)?.part(rect), None, end(target)?),
            Work::Map(Mapping { memory, rect, .. }) => {
                let object = self.object(memory)?;
                let layered = object.image.is_some_and(|layout| layout.kind == ImageKind::D1Array);
                (Purpose::Map { layered }, object.part(rect), Some(object.end()), None)
            }
            Work::Unmap(Mapping { memory, rect, writes: true, .. }) => {
                (Purpose::Unmap, self.object(memory)?.part(rect), None, end(memory)?)
            }
            Work::Unmap(_) | Work::Migrate { .. } | Work::Discard { .. } | Work::Launch(_) => return Ok(None),
        };
        Ok(Some(Movement { purpose, transfer, source, target }))
    }
}
