//! Image functions.

use crate::Language;
use crate::builtin::{Builtin, FIXED};
use crate::call::Call;
use crate::expr::Expr;
use wavegrind_ir::ImageKind::{self, *};
use wavegrind_ir::{CType, ImageQuery, Scalar, Service, Texel};

const KINDS: &[ImageKind] = &[D2, D3, D2Array, D1, D1Array, D1Buffer];

/// These take the sign of their channels from the image's format. No source can spell them.
pub const READ_INTEGERS: &str = "read_image of integers";
pub const WRITE_INTEGERS: &str = "write_image of integers";

pub fn find(name: &str, language: &Language) -> Option<Builtin> {
    let (verb, rest) = name.split_once("_image").filter(|_| language.images)?;
    let (texel, channel) = match (verb, rest) {
        ("get", _) => return query(rest),
        (_, "f") => (Texel::Float, Scalar::Float),
        (_, "h") => (Texel::Float, Scalar::Half),
        (_, "i") => (Texel::Signed, Scalar::Int),
        (_, "ui") => (Texel::Unsigned, Scalar::UInt),
        (_, " of integers") => (Texel::Integer, Scalar::UInt),
        _ => return None,
    };
    match verb {
        "read" => Some(read(texel, channel)),
        "write" => Some(write(texel, channel)),
        _ => None,
    }
}

fn signature(kinds: &[ImageKind], form: impl Fn(ImageKind) -> String) -> String {
    kinds.iter().map(|&kind| form(kind)).collect::<Vec<_>>().join("|")
}

fn coordinate_width(kind: ImageKind) -> &'static str {
    match kind {
        D1 | D1Buffer => "",
        D2 | D1Array => "2",
        D3 | D2Array => "4",
    }
}

/// Three coordinates: fewer are padded with zeros, and a fourth is ignored.
fn coordinates<'a>(given: &[Expr<'a>]) -> [Expr<'a>; 3] {
    std::array::from_fn(|axis| given.get(axis).copied().unwrap_or_else(|| given[0].constant(0)))
}

fn read(texel: Texel, channel: Scalar) -> Builtin {
    let forms = signature(KINDS, |kind| {
        let start = format!("{}4(readable {}", channel.name(), kind.type_name());
        let width = coordinate_width(kind);
        match kind {
            D1Buffer => format!("{start}, int)"),
            _ => format!("{start}, sampler_t, int{width}) | {start}, sampler_t, float{width}) | {start}, int{width})"),
        }
    });
    Builtin::new(forms, FIXED, move |call| {
        let sampler = if call.args.len() == 3 { call.arg(1) } else { call.code.int(Scalar::UInt, 0) };
        let [x, y, z] = coordinates(&call.args[call.args.len() - 1]);
        let channel = if texel == Texel::Float { Scalar::Float } else { channel };
        call.code.service(Service::ImageRead(texel), &[call.arg(0), sampler, x, y, z], &[channel; 4])
    })
}

fn write(texel: Texel, channel: Scalar) -> Builtin {
    let form = |kind: ImageKind| {
        format!("void(writable {}, int{}, {}4)", kind.type_name(), coordinate_width(kind), channel.name())
    };
    let builtin = Builtin::new(signature(KINDS, form), FIXED, move |call| {
        let operands = [&call.args[0][..], &coordinates(&call.args[1]), &call.args[2]].concat();
        call.code.service(Service::ImageWrite(texel), &operands, &[])
    });
    builtin.half_as_float()
}

fn query(name: &str) -> Option<Builtin> {
    let (result, kinds, query) = match name {
        "_width" => ("int", KINDS, ImageQuery::Width),
        "_height" => ("int", &[D2, D3, D2Array][..], ImageQuery::Height),
        "_depth" => ("int", &[D3][..], ImageQuery::Depth),
        "_array_size" => ("size_t", &[D2Array, D1Array][..], ImageQuery::ArraySize),
        "_channel_data_type" => ("int", KINDS, ImageQuery::ChannelDataType),
        "_channel_order" => ("int", KINDS, ImageQuery::ChannelOrder),
        "_dim" => {
            return Some(Builtin::new("int2(image2d_t) | int2(image2d_array_t) | int4(image3d_t)", FIXED, dimensions));
        }
        _ => return None,
    };
    let forms = signature(kinds, |kind| format!("{result}({})", kind.type_name()));
    Some(Builtin::each(forms, FIXED, move |[image]| ask(image, query)))
}

fn ask(image: Expr<'_>, query: ImageQuery) -> Expr<'_> {
    image.code.service(Service::ImageQuery(query), &[image], &[Scalar::Int])[0]
}

fn dimensions<'a>(call: &Call<'a>) -> Vec<Expr<'a>> {
    let image = call.arg(0);
    let mut sizes = vec![ask(image, ImageQuery::Width), ask(image, ImageQuery::Height)];
    if let CType::Image(D3, _) = call.param(0) {
        sizes.extend([ask(image, ImageQuery::Depth), call.code.int(Scalar::Int, 0)]);
    }
    sizes
}
