//! How undefined bits pass through a call of the library, or of another function with no effects.
#![allow(unsafe_code)]

use crate::abi::Place;
use wavegrind_ir::{Lanes, MAX_LANES, Type, lanes_of};

pub struct ShadowCall {
    pub lanes: Lanes,
    /// The places of the shadows.
    pub args: Vec<Place>,
    pub results: Vec<(Place, Type)>,
    /// The place of the value: a shuffle's lane, or a reduction's cluster size.
    pub last_operand: Place,
}

impl ShadowCall {
    /// # Safety
    /// `frame` is a frame of the plan that the places came from.
    pub unsafe extern "C" fn run(&self, frame: *mut u8, mask: u64) {
        // SAFETY: as the caller promises.
        let get = |place: &Place, lane| unsafe { place.get(frame, lane) };
        // SAFETY: as above.
        let is_zero = |place: &Place| unsafe { place.is_zero(frame) };
        if self.lanes == Lanes::Shuffle && is_zero(&self.args[1]) {
            // SAFETY: as above.
            return unsafe { self.shuffle(frame, mask) };
        }
        if self.args.iter().all(is_zero) {
            // SAFETY: as above.
            return self.results.iter().for_each(|(place, _)| unsafe { place.set_all(frame, 0) });
        }
        let is_spoiled = |&lane: &usize| self.args.iter().any(|arg| get(arg, lane) != 0);
        let spoiled = lanes_of(mask).filter(is_spoiled).fold(0, |lanes: u64, lane| lanes | 1 << lane);
        let all_if_any_of = |sources: u64| if spoiled & sources != 0 { u64::MAX } else { 0 };
        for lane in lanes_of(mask) {
            let own = 1 << lane;
            let undefined = match self.lanes {
                Lanes::Independent => all_if_any_of(own),
                Lanes::Ballot => spoiled,
                Lanes::InclusiveScan => all_if_any_of(own | (own - 1)),
                Lanes::ExclusiveScan => all_if_any_of(own - 1),
                Lanes::Reduce => {
                    let size = (get(&self.last_operand, lane) as usize).clamp(1, MAX_LANES);
                    all_if_any_of(u64::MAX >> (MAX_LANES - size) << (lane / size * size))
                }
                Lanes::Shuffle => match get(&self.last_operand, lane) as usize {
                    source if source < MAX_LANES && mask >> source & 1 != 0 && get(&self.args[1], lane) == 0 => {
                        get(&self.args[0], source)
                    }
                    _ => u64::MAX,
                },
            };
            // SAFETY: as above.
            self.results.iter().for_each(|(place, ty)| unsafe { place.set(frame, lane, undefined & ty.mask()) });
        }
    }

    /// The common shuffle, whose lane numbers are defined. Reductions do little else, so its loop is kept tight.
    ///
    /// # Safety
    /// As for [`Self::run`].
    unsafe fn shuffle(&self, frame: *mut u8, mask: u64) {
        let (result, ty) = self.results[0];
        let sources = self.last_operand;
        let values = self.args[0];
        for lane in 0..MAX_LANES - mask.leading_zeros() as usize {
            // SAFETY: as the caller promises.
            unsafe {
                let source = sources.get(frame, lane);
                let is_active = mask.unbounded_shr(source as u32) & 1 != 0;
                result.set(frame, lane, if is_active { values.get(frame, source as usize) } else { ty.mask() });
            }
        }
    }
}
