//! `access-mode`, for images: the function does not suit the image's format.
//!
//! It is a warning, as cards pass the bits on as they are, and some programs rely on that.
//!
//! Blind spot: where lanes choose between images, only the first lane's is looked at.

use crate::check::{Registration, SimpleCheck};
use crate::report::{Explanation, Violation};
use crate::{Check, Context};
use wavegrind_execution::Call;
use wavegrind_findings::{Cause, Kind, Severity};
use wavegrind_ir::{Op, Service, Texel};

pub const CHECK: Registration = Registration::of::<TexelType>();

#[derive(Default)]
struct TexelType;

impl SimpleCheck for TexelType {
    const KINDS: &[Kind] = &[Kind::AccessMode];

    fn wants(op: &Op) -> bool {
        matches!(op, Op::Service(Service::ImageRead(_) | Service::ImageWrite(_)))
    }
}

impl Check for TexelType {
    fn call(&mut self, cx: &mut Context, call: Call) {
        let Some(&Op::Service(Service::ImageRead(used) | Service::ImageWrite(used))) = call.op() else { return };
        let Some((image, layout)) = cx.group.dispatch().image(call.first_arg(0)) else { return };
        let held = layout.format.texel();
        if held == used {
            return;
        }
        let violation = cx.violation(Kind::AccessMode, call.origin(), call.mask()).because(Cause::TexelType);
        cx.report(Violation { severity: Severity::Warning, ..violation }, |names| {
            let (used, _) = words(used);
            let (held, suffix) = words(held);
            Explanation {
                message: format!(
                    "the image {} is accessed as {used}, but its format gives {held}",
                    names.object(image)
                ),
                label: "the values are undefined".into(),
                help: Some(format!("use read_image{suffix} and write_image{suffix}, or change the channel data type")),
                ..Explanation::default()
            }
        });
    }
}

/// What its values are, and the suffix of its functions.
fn words(texel: Texel) -> (&'static str, &'static str) {
    match texel {
        Texel::Float => ("floats", "f"),
        Texel::Signed => ("signed integers", "i"),
        Texel::Unsigned => ("unsigned integers", "ui"),
    }
}
