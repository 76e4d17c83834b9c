//! Documented bugs of AMD's drivers, which a run can ask for. `docs/reference/amd.md` gives their sources.

use super::{Method, Movement, Purpose, Steps, element_bytes, row_count};
use crate::Profile;
use crate::profile::Family;
use serde::Deserialize;
use std::str::FromStr;
use wavegrind_command::{Form, Transfer};
use wavegrind_findings::{Finding, Kind, Severity, unknown_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Quirk {
    RectPitchIgnored,
    Catalyst1412,
    RectWidthInElements,
    PinnedImagePitchLost,
    ImageCreatePitchLost,
    MapSlicePitch,
    SvmMemcpyIgnored,
}

use Quirk::*;

impl Quirk {
    pub const ALL: [Self; 7] = [
        RectPitchIgnored,
        Catalyst1412,
        RectWidthInElements,
        PinnedImagePitchLost,
        ImageCreatePitchLost,
        MapSlicePitch,
        SvmMemcpyIgnored,
    ];

    pub fn name(self) -> &'static str {
        match self {
            RectPitchIgnored => "rect-pitch-ignored",
            Catalyst1412 => "catalyst-14.12",
            RectWidthInElements => "rect-width-in-elements",
            PinnedImagePitchLost => "pinned-image-pitch-lost",
            ImageCreatePitchLost => "image-create-pitch-lost",
            MapSlicePitch => "map-slice-pitch",
            SvmMemcpyIgnored => "svm-memcpy-ignored",
        }
    }

    pub fn summary(self) -> &'static str {
        match self {
            RectPitchIgnored => "a rect read or write ignores both sides' pitches",
            Catalyst1412 => "a rect DMA command of several rows scrambles its data",
            RectWidthInElements => {
                "a rect DMA command takes its width for a count of elements, and overwrites the gaps"
            }
            PinnedImagePitchLost => "an image read or write ignores the pitches of pinned host memory",
            ImageCreatePitchLost => "an image's first contents are taken as tightly packed",
            MapSlicePitch => "mapping a 1D image array returns too large a slice pitch",
            SvmMemcpyIgnored => "an SVM copy copies nothing",
        }
    }

    /// Whether the wrong bytes are only like the driver's.
    pub fn is_approximate(self) -> bool {
        matches!(self, Catalyst1412 | RectWidthInElements)
    }

    pub fn applies_to(self, profile: &Profile) -> bool {
        // Its report names no card.
        self == RectPitchIgnored && !profile.is_cpu() || profile.driver.quirks.contains(&self)
    }

    pub fn workaround(self) -> &'static str {
        match self {
            RectPitchIgnored => "transfer one row at a time, or use a CL_MEM_USE_HOST_PTR buffer aligned to 4 KiB",
            Catalyst1412 | RectWidthInElements => "transfer one row at a time, or use another release of the driver",
            PinnedImagePitchLost | ImageCreatePitchLost => "pack the host's rows tightly",
            MapSlicePitch => "map one layer at a time",
            SvmMemcpyIgnored => "map the memory, copy on the host, and unmap it",
        }
    }

    /// What it makes of a movement on this card, if it changes it.
    pub(crate) fn steps(self, profile: &Profile, movement: &Movement) -> Option<Steps> {
        let Movement { purpose, transfer, source, target } = *movement;
        let is_call = |form| purpose == Purpose::Move && transfer.form == form;
        let is_rect_dma = || is_call(Form::Rect) && movement.route(profile).method == Method::RectDma;
        // The one object of a read, write or mapping, unless a driver of the time would use the host's memory.
        let crosses_bus = source.xor(target).is_some_and(|end| !end.is_zero_copy(Family::Catalyst));
        let steps =
            match self {
                _ if !self.applies_to(profile) => return None,
                RectPitchIgnored if is_call(Form::Rect) && crosses_bus => Steps::Packed,
                Catalyst1412 if is_rect_dma() => Steps::EverySecond,
                RectWidthInElements if is_rect_dma() => Steps::LongRows(element_bytes(&transfer)),
                PinnedImagePitchLost if is_call(Form::Image) && crosses_bus && transfer.host.pinned => {
                    if source.is_none() { Steps::PackedSource } else { Steps::PackedTarget }
                }
                ImageCreatePitchLost if purpose == (Purpose::Create { devices: 1 }) => Steps::PackedSource,
                SvmMemcpyIgnored if is_call(Form::Svm) => Steps::Nothing,
                // The bytes are right, and only what the host is told is wrong.
                MapSlicePitch if purpose == (Purpose::Map { layered: true }) && crosses_bus => {
                    return (row_count(&transfer.source) > 1).then_some(Steps::Exact);
                }
                _ => return None,
            };
        steps.spoil(&transfer).then_some(steps)
    }

    /// Tells the user that it has changed a call.
    pub(crate) fn note(self, profile: &Profile, movement: &Movement) -> Finding {
        let message = format!("the quirk {} changed this call on {}: {}", self.name(), profile.id, self.summary());
        let mut note = Finding::new(Kind::Portability, Severity::Note, message);
        note.notes.push(describe(&movement.transfer));
        if self.is_approximate() {
            note.notes.push("the wrong bytes are an approximation: the driver's own are not known".into());
        }
        Finding { help: Some(self.workaround().into()), ..note }
    }
}

pub fn describe(Transfer { source, target, .. }: &Transfer) -> String {
    let width = source.extent()[0];
    let from = source.row_pitch();
    let to = target.row_pitch();
    match row_count(source) {
        1 => format!("it moves {width} bytes"),
        rows => format!("it moves {rows} rows of {width} bytes, from a row pitch of {from} to one of {to}"),
    }
}

impl FromStr for Quirk {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|quirk| quirk.name() == name);
        found.ok_or_else(|| unknown_name("quirk", name, Self::ALL.map(Self::name)))
    }
}

impl TryFrom<String> for Quirk {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}
