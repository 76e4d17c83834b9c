use crate::{status, terminal};
use anyhow::Result;
use serde_json::{Value, json};
use wavegrind_findings::text::printable;
use wavegrind_machine::{Profile, Quirk};
use wavegrind_passthrough::RealDevice;

/// List the cards and driver bugs that can be emulated, and the real devices on this machine
#[derive(clap::Args)]
pub struct Devices {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Devices {
    pub fn execute(self) -> Result<u8> {
        let real = wavegrind_passthrough::devices();
        terminal::print(if self.json { format!("{:#}\n", as_json(&real)) } else { as_table(&real) })?;
        Ok(status::PASSED)
    }
}

fn opencl_version(profile: &Profile) -> String {
    let number = profile.opencl as u32;
    format!("{}.{}", number / 100, number / 10 % 10)
}

fn cards_with(quirk: Quirk) -> Vec<String> {
    Profile::built_in().filter(|profile| quirk.applies_to(profile)).map(|profile| profile.id).collect()
}

fn as_json(real: &[RealDevice]) -> Value {
    let profiles = Profile::built_in().map(|profile| {
        json!({
            "name": profile.id,
            "device_name": profile.name,
            "type": if profile.is_cpu() { "cpu" } else { "gpu" },
            "board": profile.board,
            "opencl": opencl_version(&profile),
            "wavefront_width": profile.lockstep_lanes(),
            "compute_units": profile.compute.units,
            "local_memory": profile.lds.per_group,
            "address_bits": profile.memory.address_bits,
        })
    });
    let quirks = Quirk::ALL.map(|quirk| {
        json!({
            "name": quirk.name(),
            "summary": quirk.summary(),
            "approximate": quirk.is_approximate(),
            "profiles": cards_with(quirk),
        })
    });
    let real = real
        .iter()
        .map(|found| json!({ "platform": found.platform(), "name": found.record.name, "driver": found.driver() }));
    json!({ "version": 1, "profiles": profiles.collect::<Value>(), "quirks": quirks, "real": real.collect::<Value>() })
}

fn as_table(real: &[RealDevice]) -> String {
    let mut text = String::from("PROFILE   OPENCL  LANES  LOCAL MEMORY  BOARD\n");
    for profile in Profile::built_in() {
        let version = opencl_version(&profile);
        let lanes = profile.lockstep_lanes();
        let kib = profile.lds.per_group >> 10;
        text += &format!("{:10}{version:8}{lanes:<7}{:14}{}\n", profile.id, format!("{kib} KiB"), profile.board);
    }
    text += "\nQuirks:\n";
    for quirk in Quirk::ALL {
        let cards = cards_with(quirk);
        let cards = if cards.len() == Profile::cards().count() { "any card".into() } else { cards.join(", ") };
        text += &format!("  {:25}{}\n  {:25}on {cards}\n", quirk.name(), quirk.summary(), "");
    }
    text += if real.is_empty() { "\nNo real OpenCL device was found.\n" } else { "\nReal devices:\n" };
    for device in real {
        text += &printable(&format!("  {device}\n"));
    }
    text
}
