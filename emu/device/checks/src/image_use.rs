//! `access-mode`, for images: the function does not suit the image's format, or the sampler does not suit the function.
//!
//! The first is a warning, as cards pass the bits on as they are, and some programs rely on that.

use crate::check::{Registration, SimpleCheck};
use crate::report::Explanation;
use crate::{Check, Context};
use wavegrind_execution::Call;
use wavegrind_findings::{Cause, Kind};
use wavegrind_image::sampler;
use wavegrind_ir::{Op, Service, Texel};

pub const CHECK: Registration = Registration::of::<ImageUse>();

#[derive(Default)]
struct ImageUse;

impl SimpleCheck for ImageUse {
    const KINDS: &[Kind] = &[Kind::AccessMode];

    fn wants(op: &Op) -> bool {
        matches!(op, Op::Service(Service::ImageRead(_) | Service::ImageWrite(_)))
    }
}

impl Check for ImageUse {
    fn call(&mut self, cx: &mut Context, call: Call) {
        match call.op() {
            Some(&Op::Service(Service::ImageRead(used))) => call.sets_of_like_lanes(2).for_each(|lanes| {
                check_format(cx, call, lanes, used);
                check_sampler(cx, call, lanes, used);
            }),
            Some(&Op::Service(Service::ImageWrite(used))) => {
                call.sets_of_like_lanes(1).for_each(|lanes| check_format(cx, call, lanes, used));
            }
            _ => {}
        }
    }
}

fn check_format(cx: &mut Context, call: Call, lanes: u64, used: Texel) {
    let operand = call.arg(0).get(lanes.trailing_zeros() as usize);
    let Some((image, layout)) = cx.group.dispatch().image(operand) else { return };
    let held = layout.format.texel();
    if held == used || used == Texel::Integer && held != Texel::Float {
        return;
    }
    let violation = cx.violation(Kind::AccessMode, call.origin(), lanes).because(Cause::TexelType);
    cx.report(violation.warning(), |names| {
        let (used, _) = words(used);
        let (held, suffix) = words(held);
        Explanation {
            message: format!("the image {} is accessed as {used}, but its format gives {held}", names.object(image)),
            label: "the values are undefined".into(),
            help: Some(format!("use read_image{suffix} and write_image{suffix}, or change the channel data type")),
            ..Explanation::default()
        }
    });
}

fn check_sampler(cx: &mut Context, call: Call, lanes: u64, used: Texel) {
    let bits = call.arg(1).get(lanes.trailing_zeros() as usize) as u32;
    let has_integers = !cx.group.dispatch().analysis().prepared.function.ty(call.arg(2).value()).is_float();
    let is_normalized = bits & sampler::NORMALIZED_COORDS != 0;
    let is_linear = bits & sampler::FILTER_LINEAR != 0;
    let repeats = matches!(bits & sampler::ADDRESS_MASK, sampler::ADDRESS_REPEAT | sampler::ADDRESS_MIRRORED_REPEAT);
    // The place of the mode at fault among the sampler's properties.
    let (property, how, help) = match () {
        _ if has_integers && is_normalized => (0, "at integer coordinates", "use CLK_NORMALIZED_COORDS_FALSE"),
        _ if has_integers && is_linear => (2, "at integer coordinates", "use CLK_FILTER_NEAREST, or float coordinates"),
        _ if repeats && !is_normalized => {
            (1, "at coordinates that are not normalised", "normalise the coordinates, or wrap them yourself")
        }
        _ if is_linear && used != Texel::Float => (2, "as integers", "use CLK_FILTER_NEAREST, or a float format"),
        _ => return,
    };
    cx.report(cx.violation(Kind::AccessMode, call.origin(), lanes).because(Cause::Sampler), |_| {
        let modes = sampler::modes(bits).map(|mode| mode.kernel_name);
        Explanation {
            message: format!("an image is read {how}, through a sampler with {}", modes[property]),
            label: "the values are undefined".into(),
            notes: vec![format!("the sampler is {}", modes.join(" | "))],
            help: Some(help.into()),
            ..Explanation::default()
        }
    });
}

/// What its values are, and the suffix of its functions.
fn words(texel: Texel) -> (&'static str, &'static str) {
    match texel {
        Texel::Float => ("floats", "f"),
        Texel::Signed => ("signed integers", "i"),
        Texel::Unsigned => ("unsigned integers", "ui"),
        Texel::Integer => ("integers", "i"),
    }
}
