//! The project's devices, how `--target` picks one, and what an overlay can do to them.

use rocsmith_diagnostic::Result;

use super::{PROJECT, TARGETS, assert_refused, files_of, load, project_files, small_files};
use crate::{Catalog, Device, Figure, Overlay};

const DEVICES: &str = "manifests/devices.toml";

/// Figures for the one product of the small catalog.
const ONE: &str = "format = 1
sources.s = 'A manual'
[devices.gfx1.One]
clock-mhz = 1000
vector-cache-kib = 16
l2-kib = 1024
memory-gb-per-s = 100
sources = ['s']
";

fn overlaid(texts: &[(&str, &str)]) -> Result<Catalog> {
    let mut files = small_files();
    files.insert(DEVICES.into(), ONE.into());
    Catalog::load_with(&files, &[Overlay::new("own", files_of(texts))])
}

fn every_device() -> impl Iterator<Item = &'static Device> {
    PROJECT.targets().processors().flat_map(|processor| PROJECT.devices_of(&processor.name))
}

#[test]
fn a_product_has_its_own_device_or_none_and_every_released_target_has_one() {
    let mut without = Vec::new();
    for processor in PROJECT.targets().processors().filter(|processor| !processor.is_generic()) {
        let products = processor.products.iter().map(|product| &product.name);
        for name in products.chain([&processor.name]) {
            match PROJECT.device(name) {
                Ok(device) if *name == processor.name => {
                    assert_eq!(device, &PROJECT.devices_of(name)[0]);
                    assert_eq!(device.compute_units, processor.device.compute_units, "{name}");
                }
                Ok(device) => {
                    assert_eq!(device.target, processor.name);
                    assert!(device.name == *name || device.other_names.contains(name), "{name}");
                }
                Err(_) => without.extend((*name == processor.name).then_some(name.as_str())),
            }
        }
    }
    assert_eq!(
        without,
        ["gfx1154", "gfx1170", "gfx1171", "gfx1172", "gfx1250", "gfx1251", "gfx1310"]
    );
}

#[test]
fn a_default_devices_compute_units_are_only_in_targets_toml() {
    let text = String::from_utf8(project_files()[DEVICES].clone()).unwrap();
    let file: serde_json::Value = toml::from_str(&text).unwrap();
    for device in every_device() {
        let count = &file["devices"][&device.target][&device.name]["compute-units"];
        assert_eq!(count.is_null(), device.default, "{}", device.name);
    }
}

#[test]
fn the_figures_are_plausible() {
    for device in every_device() {
        let processor = PROJECT.targets().processor(&device.target).unwrap();
        let is_rdna = processor.generation >= 10;
        let flops = f64::from(device.compute_units * 128 * device.clock_mhz) * 1e6;
        let flops_per_byte = flops / (f64::from(device.memory_gb_per_s) * 1e9);
        let channel_kib = device.l2_channels.map(|channels| device.l2_kib / channels);
        let checks = [
            (900..=3200).contains(&device.clock_mhz),
            (2.0..64.0).contains(&flops_per_byte),
            device.compute_units.is_multiple_of(device.dies * if is_rdna { 2 } else { 1 }),
            (device.dies > 1) == matches!(&*processor.architecture, "cdna3" | "cdna4"),
            matches!(device.vector_cache_kib, 16 | 32),
            device.gl1_kib.is_some() == matches!(processor.generation, 10 | 11),
            (128..=8192).contains(&device.l2_kib),
            matches!(channel_kib, None | Some(64 | 128 | 256 | 512)),
            device.l3_mib.is_none_or(|size| (16..=256).contains(&size)),
            device.f64_rate.is_some() == (device.target == "gfx906"),
        ];
        assert_eq!(checks.iter().position(|holds| !holds), None, "{device:?}");
    }
}

/// The peaks are from the pages on each microarchitecture in ROCm's documentation.
#[test]
fn clocks_and_compute_units_give_the_peaks_that_amd_states() {
    for (name, f64_teraflops) in [("MI300X", 81.7), ("MI350X", 72.1), ("MI355X", 78.6)] {
        let device = PROJECT.device(name).unwrap();
        let peak = f64::from(device.compute_units * 128 * device.clock_mhz) / 1e6;
        assert!((peak - f64_teraflops).abs() < 0.05, "{name}: {peak}");
    }
}

#[test]
fn a_product_picks_its_device_and_a_target_the_default() {
    for (text, name, compute_units) in [
        ("gfx906", "Instinct MI50", 60),
        ("mi60", "Instinct MI60", 64),
        ("GFX90A:xnack-", "Instinct MI250X", 110),
        ("gfx90a-sramecc+", "Instinct MI250X", 110),
        ("AMD Instinct MI210", "Instinct MI210", 104),
        ("cdna3", "Instinct MI300X", 304),
        ("MI300A", "Instinct MI300A", 228),
        ("rx7900xt", "Radeon RX 7900 XT", 84),
        ("\"RX 7900 XTX;\"", "Radeon RX 7900 XTX", 96),
        ("gfx1100, Radeon_RX_7900_GRE", "Radeon RX 7900 GRE", 80),
        ("AMD Radeon(TM) 760M Graphics", "Radeon 760M", 8),
        ("strix halo, 8060S", "Radeon 8060S", 40),
    ] {
        let device = PROJECT.device(text).unwrap();
        assert_eq!((&*device.name, device.compute_units), (name, compute_units), "{text}");
    }
    assert_eq!(PROJECT.device("Radeon VII").unwrap().f64_rate, Some(0.25));
    assert_eq!(PROJECT.device("780M").unwrap().unverified, [Figure::MemoryGbPerS]);
    assert_eq!(PROJECT.device("gfx941").unwrap().unverified, [Figure::ComputeUnits]);
}

#[test]
fn text_that_names_no_one_device_is_refused() {
    for (text, status, expected) in [
        ("gfx11-generic", 2, "gfx11-generic is a generic target, and has no device"),
        ("gfx1250", 1, "no clock or memory figures are known for AMD Instinct MI450 (gfx1250)"),
        ("mi455x", 1, "are known for Instinct MI455X (gfx1250)"),
        ("MI210, MI250X", 2, "`MI210, MI250X` names more than one device"),
        ("rdna3", 2, "names 4 targets, not one"),
        ("RTX 4090", 2, "unknown target"),
        ("", 2, "no target is named"),
    ] {
        let error = PROJECT.device(text).unwrap_err();
        assert!(error.headline().contains(expected), "{error}");
        assert_eq!(error.exit_code(), status, "{text}");
    }
    assert!(PROJECT.devices_of("gfx11-generic").is_empty());
}

#[test]
fn a_catalog_needs_no_devices() {
    assert_eq!(load(&small_files()).device("One").unwrap_err().exit_code(), 1);
}

#[test]
fn an_overlay_adds_and_replaces_devices() {
    let product = (TARGETS, "format = 1\nprocessors.gfx1.products = ['Uno']");
    let error = overlaid(&[product]).unwrap().device("uno").unwrap_err();
    assert_eq!(error.hints()[0], "they are known for `One`");

    let uno = ONE.replace("One]", "Uno]\ncompute-units = 4");
    let added = overlaid(&[product, (DEVICES, &uno)]).unwrap();
    assert_eq!(added.device("uno").unwrap().compute_units, 4);
    assert_eq!(added.device("gfx1").unwrap().compute_units, 8);

    let faster = ONE.replace("One]", "'AMD one']").replace("1000", "1200");
    let replaced = overlaid(&[(DEVICES, &faster)]).unwrap();
    let [device] = replaced.devices_of("gfx1") else { panic!("there is not one device") };
    assert_eq!((device.clock_mhz, device.default), (1200, true));
}

#[test]
fn an_overlay_can_give_another_name_figures_of_its_own() {
    let steam_deck = ONE.replace("gfx1.One]", "gfx1033.'Steam Deck']\ncompute-units = 8");
    let overlay = Overlay::new("own", files_of(&[(DEVICES, &steam_deck)]));
    let catalog = Catalog::load_with(&project_files(), &[overlay]).unwrap();
    assert_eq!(catalog.device("Steam Deck").unwrap().clock_mhz, 1000);
    assert_eq!(catalog.device("gfx1033").unwrap().clock_mhz, 1600);
}

#[test]
fn an_overlay_that_replaces_a_processor_leaves_its_devices_readable() {
    let with_device = |name: &str| {
        let text = format!(
            "format = 1\nsources.s = ''\n[processors.gfx1]\narchitecture = 'a'\nelf-machine = 1
            device = {{ name = '{name}', compute-units = 6, strength = 'measured' }}
            strength = 'measured'\nsource = 's'"
        );
        overlaid(&[(TARGETS, &text)]).unwrap()
    };
    assert_eq!(with_device("One").device("gfx1").unwrap().compute_units, 6);
    let renamed = with_device("Other");
    assert_eq!(renamed.devices_of("gfx1")[0].compute_units, 8);
    assert!(renamed.device("gfx1").unwrap_err().headline().contains("for Other (gfx1)"));
}

#[test]
fn a_devices_table_is_checked() {
    let product = (TARGETS, "format = 1\nprocessors.gfx1.products = ['Uno']");
    for (old, new, expected) in [
        ("gfx1.", "gfx3.", "3: unknown processor `gfx3`"),
        ("gfx1.", "gfx2.", "3: `One` is not among the `products` of gfx2"),
        ("One]", "Uno]", "3: `compute-units` is missing"),
        ("One]", "One]\nother-names = ['Eins']", "4: `Eins` is not among the `products`"),
        ("One]", "One]\nother-names = ['one']", "4: `one` is listed twice"),
        ("One]", "One]\ncompute-units = 8\ndies = 3", "3: 3 dies cannot share 8 compute units"),
        ("One]", "One]\nf64-rate = 16", "4: the rate must be above 0 and at most 1"),
        ("One]", "One]\nf64-rate = nan", "4: the rate must be above 0 and at most 1"),
        ("One]", "One]\nunverified = ['clock']", "4: unknown variant `clock`"),
        ("1000", "0", "4: the number must be from 1 to 100000, not 0"),
        ("l2-kib", "l2-kb", "6: unknown key `l2-kb`; did you mean `l2-kib`?"),
        ("['s']", "['t']", "8: unknown source `t`"),
        ("format = 1", "format = 2", "1: format 2 is newer than this rocsmith"),
    ] {
        let result = overlaid(&[product, (DEVICES, &ONE.replace(old, new))]);
        assert_refused(result, &format!("own/{DEVICES}:{expected}"));
    }
}
