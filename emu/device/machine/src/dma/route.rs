//! How a card's driver would move the bytes, and why. `docs/reference/amd.md` gives each rule's source.

use super::{End, Movement, Purpose, element_bytes, row_count};
use crate::Profile;
use crate::profile::{Family, RectRules};
use std::fmt;
use wavegrind_command::{Form, Rect, Residence, Transfer};

const PAGE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    ToDevice,
    ToHost,
    OnDevice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    /// No byte moves.
    Direct,
    CpuCopy,
    LinearDma,
    /// One DMA command that knows the pitches.
    RectDma,
    RowByRow,
    BlitKernel,
}

/// How the card reaches the host's side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HostPath {
    ZeroCopy,
    Staged,
    Pinned,
    PinnedInPieces,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Route {
    pub direction: Direction,
    pub bytes: usize,
    pub method: Method,
    /// `None` if the host takes no part.
    pub host_path: Option<HostPath>,
    pub reason: String,
}

impl Direction {
    pub fn name(self) -> &'static str {
        match self {
            Self::ToDevice => "to-device",
            Self::ToHost => "to-host",
            Self::OnDevice => "on-device",
        }
    }
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::CpuCopy => "cpu-copy",
            Self::LinearDma => "linear-dma",
            Self::RectDma => "rect-dma",
            Self::RowByRow => "row-by-row",
            Self::BlitKernel => "blit-kernel",
        }
    }
}

impl HostPath {
    pub fn name(self) -> &'static str {
        match self {
            Self::ZeroCopy => "zero-copy",
            Self::Staged => "staged",
            Self::Pinned => "pinned",
            Self::PinnedInPieces => "pinned-in-pieces",
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.method.name())?;
        self.host_path.map_or(Ok(()), |path| write!(f, ", {}", path.name()))?;
        write!(f, ": {}", self.reason)
    }
}

/// A method, with its reason.
type Choice = (Method, String);

impl End {
    /// Whether a driver of this family lets the card use the host's memory itself.
    pub(super) fn is_zero_copy(self, family: Family) -> bool {
        let is_refused = matches!(self.residence, Residence::Host { page_offset } if page_offset % PAGE != 0);
        self.is_in_host_memory() && !(is_refused && family == Family::Catalyst)
    }
}

impl Movement {
    pub(crate) fn route(&self, profile: &Profile) -> Route {
        let on_card =
            |end: Option<End>| !profile.is_cpu() && end.is_some_and(|end| !end.is_zero_copy(profile.driver.family));
        let ((method, reason), host_path) = match (on_card(self.source), on_card(self.target)) {
            (false, false) => (self.within_host(), Some(HostPath::ZeroCopy)),
            _ if self.purpose == Purpose::Fill => ((Method::BlitKernel, "a kernel writes the pattern".into()), None),
            (true, true) => (self.blit("both sides are in the card's memory"), None),
            _ => self.across_bus(profile),
        };
        let direction = match (self.source, self.target) {
            (_, None) => Direction::ToHost,
            (None, _) if self.purpose != Purpose::Fill => Direction::ToDevice,
            _ => Direction::OnDevice,
        };
        Route { direction, bytes: self.transfer.source.volume(), method, host_path, reason }
    }

    fn within_host(&self) -> Choice {
        let is_mapping = matches!(self.purpose, Purpose::Map { .. } | Purpose::Unmap);
        (if is_mapping { Method::Direct } else { Method::CpuCopy }, "the object lives in host memory".into())
    }

    fn across_bus(&self, profile: &Profile) -> (Choice, Option<HostPath>) {
        let (path, why) = self.linear_path(profile);
        match self.transfer.form {
            Form::Rect => (self.rect(profile), Some(HostPath::Pinned)),
            Form::Image => ((Method::BlitKernel, format!("a kernel converts an image's layout; {why}")), Some(path)),
            Form::Linear | Form::Svm => ((Method::LinearDma, why), Some(path)),
        }
    }

    fn linear_path(&self, profile: &Profile) -> (HostPath, String) {
        let bytes = self.transfer.source.volume();
        let staged = profile.dma.staged_up_to;
        let pinned = profile.dma.pinned_up_to;
        match self.purpose {
            Purpose::Map { .. } | Purpose::Unmap => (HostPath::Staged, "the host gets a copy to work on".into()),
            _ if self.transfer.host.pinned || self.source.and(self.target).is_some() => {
                (HostPath::Pinned, "the host's side is pinned already".into())
            }
            _ if bytes <= staged => {
                (HostPath::Staged, format!("up to {} KiB go through a staging buffer", staged >> 10))
            }
            _ if bytes <= pinned => (HostPath::Pinned, format!("over {} KiB are pinned where they lie", staged >> 10)),
            _ => (HostPath::PinnedInPieces, format!("over {} KiB are pinned a piece at a time", pinned >> 10)),
        }
    }

    fn rect(&self, profile: &Profile) -> Choice {
        let rows =
            |why: String| (Method::RowByRow, format!("{why}, so it takes {} copies", row_count(&self.transfer.source)));
        let Transfer { source, target, .. } = self.transfer;
        let [width, height, depth] = source.extent();
        let element = element_bytes(&self.transfer);
        let row_pitch = source.row_pitch().max(target.row_pitch());
        let limits = match profile.dma.rect {
            RectRules::None => return self.blit("the card has no rect DMA"),
            RectRules::Rocm => return self.rect_on_rocm(profile.gfxip[0]).unwrap_or_else(rows),
            RectRules::Catalyst => [0x3fff, 0x7_ffff],
            RectRules::Pal => [(0x3fff * element) | 0xf; 2],
        };
        let sizes = [
            ("width", width, limits[0]),
            ("row pitch", row_pitch, limits[1]),
            ("height", height, 0x3fff),
            ("depth", depth, 0x7ff),
        ];
        match sizes.into_iter().find(|(_, size, limit)| size > limit) {
            _ if self.starts_misaligned(4) => rows(MISALIGNED.into()),
            Some((name, size, limit)) => rows(format!("the {name}, {size}, passes the engine's limit of {limit}")),
            None => (Method::RectDma, "the starts are multiples of 4, and the sizes within the engine's limits".into()),
        }
    }

    /// The error says why it must go row by row.
    fn rect_on_rocm(&self, generation: u32) -> Result<Choice, String> {
        let Transfer { source, target, .. } = self.transfer;
        if let Some(pitch) = self.pitches().into_iter().find(|pitch| !pitch.is_multiple_of(4)) {
            return Err(format!("the pitch {pitch} is no multiple of 4"));
        }
        let (tile, max_pitch) = if generation >= 12 { ([16, 16, 14], 1 << 16) } else { ([14, 14, 11], 1 << 19) };
        let [width, height, depth] = source.extent();
        let element = element_bytes(&self.transfer);
        let pitch = source.row_pitch().max(target.row_pitch()) / element;
        let tiles = [width / element, height, depth].into_iter().zip(tile).map(|(size, bits)| size.div_ceil(1 << bits));
        let aligned = "the starts and pitches are multiples of 4";
        Ok(match tiles.product::<usize>() {
            _ if self.starts_misaligned(4) => self.blit(MISALIGNED),
            _ if pitch > max_pitch => {
                self.blit(&format!("a row pitch of {pitch} elements passes the limit of {max_pitch}"))
            }
            1 => (Method::RectDma, aligned.into()),
            tiles => (Method::RectDma, format!("{aligned}; it is cut into {tiles} tiles")),
        })
    }

    fn blit(&self, why: &str) -> Choice {
        let fits = |&bytes: &usize| element_bytes(&self.transfer) >= bytes && !self.starts_misaligned(bytes);
        let item = [16, 4].into_iter().find(fits).map_or("1 byte".into(), |bytes| format!("{bytes} bytes"));
        (Method::BlitKernel, format!("{why}; each work-item moves {item}"))
    }

    fn pitches(&self) -> [usize; 4] {
        let Transfer { source, target, .. } = self.transfer;
        [source.row_pitch(), target.row_pitch(), source.slice_pitch(), target.slice_pitch()]
    }

    fn starts_misaligned(&self, alignment: usize) -> bool {
        let Transfer { source, target, host, .. } = self.transfer;
        let start =
            |end: Option<End>, rect: Rect| end.map_or(host.misalignment.into(), |end| end.offset) + rect.span().start;
        !(start(self.source, source) | start(self.target, target)).is_multiple_of(alignment)
    }
}

const MISALIGNED: &str = "a start is no multiple of 4";

#[cfg(test)]
mod tests {
    use super::{HostPath::*, Method::*, *};

    const CARD: Option<End> = Some(End { residence: Residence::Device, offset: 0 });

    fn read(form: Form, x: usize, extent: [usize; 3], pitch: usize) -> Movement {
        let [source, target] = [x, 0].map(|x| Rect::new([x, 0, 0], extent, [pitch, 0]).unwrap());
        Movement { purpose: Purpose::Move, transfer: Transfer::new(form, source, target), source: CARD, target: None }
    }

    /// On a card for each set of rules.
    fn routes(movement: Movement) -> [Route; 4] {
        ["gfx906", "tonga", "tahiti", "cypress"].map(|card| movement.route(&Profile::find(card).unwrap()))
    }

    #[test]
    fn a_rectangle_follows_each_drivers_limits() {
        let methods = |x, extent, pitch| routes(read(Form::Rect, x, extent, pitch)).map(|route| route.method);
        assert_eq!(methods(0, [12, 3, 1], 16), [RectDma, RectDma, RectDma, BlitKernel]);
        assert_eq!(methods(1, [12, 3, 1], 16), [BlitKernel, RowByRow, RowByRow, BlitKernel]);
        assert_eq!(methods(0, [12, 3, 1], 15), [RowByRow, RectDma, RectDma, BlitKernel]);
        assert_eq!(methods(0, [0x4000, 2, 1], 0), [RectDma, RectDma, RowByRow, BlitKernel]);
        assert_eq!(methods(0, [16, 2, 1], 0x4_0000), [RectDma, RowByRow, RectDma, BlitKernel]);
        assert_eq!(methods(0, [16, 0x4000, 1], 0), [RectDma, RowByRow, RowByRow, BlitKernel]);
        assert!(routes(read(Form::Rect, 0, [16, 0x4001, 1], 0))[0].reason.ends_with("2 tiles"));
    }

    #[test]
    fn a_linear_transfer_is_staged_or_pinned_by_its_size() {
        let paths = |bytes| routes(read(Form::Linear, 0, [bytes, 1, 1], 0)).map(|route| route.host_path.unwrap());
        assert_eq!(paths(512 << 10), [Staged; 4]);
        assert_eq!(paths(1 << 20), [Staged, Pinned, Pinned, Pinned]);
        assert_eq!(paths(17 << 20), [Pinned, PinnedInPieces, PinnedInPieces, PinnedInPieces]);
    }

    #[test]
    fn only_catalyst_needs_the_programs_memory_aligned() {
        let methods = |page_offset| {
            let source = Some(End { residence: Residence::Host { page_offset }, offset: 0 });
            routes(Movement { source, ..read(Form::Rect, 0, [12, 3, 1], 16) }).map(|route| route.method)
        };
        assert_eq!(methods(0), [CpuCopy; 4]);
        assert_eq!(methods(16), [CpuCopy, RectDma, RectDma, BlitKernel]);
    }

    #[test]
    fn a_copy_on_the_card_moves_as_much_as_its_alignment_allows() {
        let copy = |x| routes(Movement { target: CARD, ..read(Form::Rect, x, [32, 2, 1], 64) })[0].to_string();
        assert_eq!(copy(0), "blit-kernel: both sides are in the card's memory; each work-item moves 16 bytes");
        assert!(copy(4).ends_with("4 bytes") && copy(2).ends_with("1 byte"));
    }
}
