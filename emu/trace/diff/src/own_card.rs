//! The profile of a real AMD card, which its programs' macros and wavefronts follow.

use opencl_sys::CL_DEVICE_WAVEFRONT_WIDTH_AMD;
use wavegrind_machine::Profile;
use wavegrind_passthrough::number_property;
use wavegrind_trace::Device;

/// A processor's number, such as 0x90a or 0x1101. The last two digits are the minor version and the stepping.
fn processor_number(name: &str) -> Option<u32> {
    u32::from_str_radix(name.strip_prefix("gfx")?, 16).ok()
}

fn generation(number: u32) -> u32 {
    number >> 8
}

/// A built-in one if there is one, or else its nearest relative's under the card's own names.
///
/// ROCm names a device by its target id, such as `gfx90a:sramecc+:xnack-`, and Catalyst by its chip.
pub fn of(device: &Device) -> Option<Profile> {
    let target_id = device.name.trim().to_lowercase();
    let processor = target_id.split(':').next()?;
    let Some(number) = processor_number(processor) else {
        return Profile::cards().find(|card| card.id == processor);
    };
    let numbered = Profile::cards().filter_map(|card| Some((processor_number(&card.id)?, card)));
    let distance = |own: u32| (generation(own).abs_diff(generation(number)), own.abs_diff(number));
    let (relative_number, relative) = numbered.min_by_key(|&(own, _)| distance(own))?;

    let old_width = relative.compute.wavefront_width;
    let reported = number_property(device, CL_DEVICE_WAVEFRONT_WIDTH_AMD).filter(|width| [32, 64].contains(width));
    let width = reported.unwrap_or(old_width.into());
    let rename = |name: &String| match name.split_once('=') {
        Some((own, _)) if own.starts_with("__AMDGCN_WAVEFRONT_SIZE") => format!("{own}={width}"),
        Some((own @ "__amdgcn_target_id__", _)) => format!("{own}=\"{target_id}\""),
        _ if *name == format!("__GFX{:x}__", generation(relative_number)) => format!("__GFX{:x}__", generation(number)),
        _ => name.replace(&relative.id, processor),
    };
    let mut table: toml::Table = relative.text.parse().ok()?;
    table.insert("id".into(), processor.into());
    table.insert("name".into(), target_id.as_str().into());
    table.insert("macros".into(), Vec::from_iter(relative.macros.iter().map(rename)).into());
    let major = format!("{:x}", generation(number)).parse::<u32>().ok()?;
    table.insert("gfxip".into(), vec![major, number >> 4 & 0xf].into());
    table["compute"]["wavefront_width"] = (width as i64).into();
    Profile::parse(&table.to_string()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn card(name: &str) -> Option<Profile> {
        of(&Device { name: name.into(), ..Device::default() })
    }

    #[test]
    fn a_card_with_no_profile_gets_its_relatives_under_its_own_names() {
        let has = |card: &Profile, name: &str| card.macros.iter().any(|own| own == name);
        let navi = card("gfx1032").unwrap();
        assert_eq!((navi.compute.wavefront_width, navi.gfxip), (32, [10, 3]));
        assert!(has(&navi, "__gfx1032__") && has(&navi, "__GFX10__") && !has(&navi, "__gfx1030__"));

        let polaris = card("gfx803:xnack-").unwrap();
        assert_eq!(polaris.compute.wavefront_width, 64);
        assert!(has(&polaris, "__GFX8__") && has(&polaris, "__amdgcn_target_id__=\"gfx803:xnack-\""));

        assert_eq!(card("Tahiti").unwrap().id, "tahiti");
        assert!(card("NVIDIA H100").is_none());
    }
}
