//! Target lists and queries.

use crate::{Matrix, TargetId};

use super::PROJECT;

#[test]
fn lists_are_read_as_people_write_them() {
    let catalog = &*PROJECT;
    for (list, expected) in [
        ("gfx906,gfx1030", "gfx906 gfx1030"),
        ("gfx906 gfx1030", "gfx906 gfx1030"),
        ("GFX906;gfx1030", "gfx906 gfx1030"),
        ("gfx906_gfx1030", "gfx906 gfx1030"),
        ("\u{feff}\"gfx906; gfx1030;\"\r\n", "gfx906 gfx1030"),
        ("gfx90a:xnack+;gfx90a:xnack-", "gfx90a:xnack+ gfx90a:xnack-"),
        ("gfx90a:XNACK-:sramecc+", "gfx90a:sramecc+:xnack-"),
        ("Radeon RX 6700 XT", "gfx1031"),
        ("rx6700xt", "gfx1031"),
        ("AMD Radeon(TM) 780M Graphics", "gfx1103"),
        ("RX 7900 XTX gfx906 mi300x, Radeon VII", "gfx1100 gfx906 gfx942"),
        ("gfx110X-dgpu;gfx94X-dcgpu,gfx950-dcgpu", "gfx1100 gfx1101 gfx1102 gfx942 gfx950"),
        ("amdgpu_targets_gfx1100 amdgpu_targets_gfx90a", "gfx1100 gfx90a"),
        ("amdgcn-amd-amdhsa--gfx1201 --offload-arch=gfx90a:xnack-", "gfx1201 gfx90a:xnack-"),
        ("-DGPU_TARGETS=\"gfx906;gfx1030\"", "gfx906 gfx1030"),
        ("navi31, Sienna Cichlid, vega10", "gfx1100 gfx1030 gfx900"),
        ("Ryzen AI Max+ 395, RX 6800M, RX 560", "gfx1151 gfx1031 gfx803"),
        ("AMD Ryzen 7 7840U w/ Radeon 780M Graphics", "gfx1103"),
        ("Sapphire Pulse Radeon RX 6700 XT 12GB OC", "gfx1031"),
        ("AMD Ryzen 7 7735HS with Radeon Graphics, Instinct MI300X VF", "gfx1035 gfx942"),
        ("AMD Radeon RX 7900 XTX (RADV NAVI31)", "gfx1100"),
        ("AMD Radeon Graphics (RADV PHOENIX)", "gfx1103"),
        ("Granite Ridge [Radeon Graphics]", "gfx1036"),
        ("amdgpu_targets_gfx1100 -amdgpu_targets_gfx906", "gfx1100"),
        ("RX 6750 GRE 10GB", "gfx1032"),
        ("Navi 22 [Radeon RX 6700/6700 XT/6750 XT / 6800M/6850M XT]", "gfx1031"),
        (
            "03:00.0 VGA compatible controller [0300]: Advanced Micro Devices, Inc. [AMD/ATI] \
             Vega 10 XL/XT [Radeon RX Vega 56/64] [1002:687f] (rev c1)\n\
             Aqua Vanjaram [Instinct MI355X]\nKrackan2 [Radeon 820M / 840M Graphics]",
            "gfx900 gfx950 gfx1153",
        ),
        ("gfx1101,RDNA3", "gfx1101 gfx1100 gfx1102 gfx1103"),
        ("cdna2:xnack-,gfx10-3-generic", "gfx90a:xnack- gfx10-3-generic"),
    ] {
        let targets =
            catalog.targets().parse_list(&[list]).unwrap_or_else(|error| panic!("{list}: {error}"));
        let names: Vec<_> = targets.iter().map(TargetId::to_string).collect();
        assert_eq!(names.join(" "), expected, "{list}");
    }
}

#[test]
fn impossible_lists_are_refused() {
    let catalog = &*PROJECT;
    let refusals = [
        "gfx1030gfx1100",
        "gfx110",
        "gfx1130",
        "1100",
        "rdna5",
        "gfx900;gfx900:xnack-",
        "gfx1030:xnack-",
        "gfx90a:xnack",
        "gfx90a:xnak+",
        "gfx90a:xnack+:xnack-",
        "gfx906 RX 6700 XTX",
        "GeForce RTX 4090",
        "RX 7800",
        "Radeon Vega 10",
        "Sapphire Pulse",
        "AMD Radeon Graphics",
        "Ryzen 9 7945HX",
        "GA104 [GeForce RTX 3070]",
        "-amdgpu_targets_gfx906",
        "gfx\u{e9}\u{1b}",
        " ;",
    ]
    .map(|list| {
        let error = catalog.targets().parse_list(&[list]).unwrap_err();
        assert_eq!(error.exit_code(), 2, "{list}");
        format!("{list:?}\n{error}\n")
    });
    insta::assert_snapshot!(refusals.join("\n"));
    assert!(catalog.targets().parse_list(&["gfx900", "gfx900:xnack-"]).is_err());
    assert!(catalog.targets().parse_one("rdna4").unwrap_err().hints()[0].contains("gfx1201"));
}

#[test]
fn every_product_and_folder_name_reads_back() {
    let catalog = &*PROJECT;
    let targets = catalog.targets();
    for processor in targets.processors() {
        for product in &processor.products {
            assert_eq!(targets.parse_one(&product.name).unwrap().processor(), processor);
        }
    }
    let id = targets.parse_one("gfx942:sramecc-:xnack-").unwrap();
    assert_eq!(id.folder_name(), "gfx942-sramecc--xnack-");
    assert_eq!(targets.parse_one(&id.folder_name()).unwrap(), id);
}

#[test]
fn queries_find_names_and_parts_of_names() {
    let catalog = &*PROJECT;
    let names = |query| -> Vec<_> {
        catalog
            .targets()
            .query(query)
            .unwrap()
            .iter()
            .map(|processor| processor.name.as_str())
            .collect()
    };
    assert_eq!(names("RX 6700 XT"), ["gfx1031"]);
    assert_eq!(names("gfx120"), ["gfx1200", "gfx1201"]);
    assert_eq!(names("strix"), ["gfx1150", "gfx1151"]);
    assert_eq!(names("").len(), catalog.targets().processors().count());
    assert_eq!(catalog.targets().query("rtx 4090").unwrap_err().exit_code(), 2);
}

#[test]
fn a_processor_has_its_architectures_limits() {
    let catalog = &*PROJECT;
    let gfx1100 = catalog.targets().processor("gfx1100").unwrap();
    assert_eq!(
        (gfx1100.elf_machine, gfx1100.default_wave_size, gfx1100.matrix),
        (0x41, 32, Matrix::Wmma)
    );
    assert_eq!(serde_json::to_value(gfx1100).unwrap()["tuning"]["logic"][0], "navi31");
    assert_eq!(catalog.targets().processor("gfx11-generic").unwrap().device, gfx1100.device);
}

proptest::proptest! {
    #[test]
    fn any_text_is_read_or_refused(list in "(gfx|90a|1030|:|xnack|[-+,; _]|RX|\\PC){0,12}") {
        let targets = PROJECT.targets();
        match targets.parse_list(&[list]) {
            Ok(ids) => {
                let names: Vec<_> = ids.iter().map(TargetId::to_string).collect();
                assert_eq!(targets.parse_list(&names).unwrap(), ids);
            }
            Err(error) => assert_eq!(error.exit_code(), 2),
        }
    }
}
