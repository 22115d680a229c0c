//! `inspect`, beside LLVM's own tools.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{FOLDER, made_by, made_with_hip, prefix, shard};
use crate::support::{Files, Workspace, context, stack, stack_named, tree};

/// Each `.txt` is what LLVM says of the file with the same stem.
const SAMPLES: &str = r#"
both='--offload-arch=gfx1100 --offload-arch=gfx90a:xnack-'
one='--offload-arch=gfx90a:xnack- --offload-device-only --no-gpu-bundle-output'
for v in 4 5 6; do
  $HIP -DN=1 $one -mcode-object-version=$v -o out/v$v.co
  llvm-readelf -h --notes out/v$v.co > out/v$v.txt
done
$HIP -DN=1 $one -c -emit-llvm -o out/k.bc
$HIP -DN=1 $both --offload-device-only -o out/plain.bundle
ids=$(clang-offload-bundler --list --type=o --input=out/plain.bundle)
for id in $ids; do
  clang-offload-bundler --unbundle --type=o --input=out/plain.bundle --targets=$id --output=$id
  echo $id $(wc -c < $id) >> out/plain.txt; parts="$parts --targets=$id --input=$id"
done
for v in 2 3; do
  COMPRESSED_BUNDLE_FORMAT_VERSION=$v clang-offload-bundler --type=o --compress $parts --output=out/z$v.bundle
done
# No LLVM at hand writes version 1, which is version 2 without its total length.
(printf 'CCOB\1\0\1\0'; tail -c +13 out/z2.bundle) > out/z1.bundle
for v in 1 2 3; do test "$(clang-offload-bundler --list --type=o --input=out/z$v.bundle | sort)" = "$(echo "$ids" | sort)"; done
for n in 1 2 3; do $HIP -DN=$n $both --offload-compress -c -o $n.o; done
clang++ -shared 1.o 2.o 3.o -o out/three.so
clang++ -shared 2.o 3.o -o out/two.so
$HIP -DN=4 $both -fgpu-rdc --no-offload-new-driver -c -o old.o
$HIP -DN=5 $both -fgpu-rdc --offload-new-driver -c -o new.o
echo text > notes.txt; llvm-ar rc out/all.a 1.o old.o new.o notes.txt
"#;

pub(super) fn samples() -> &'static Files {
    static MADE: LazyLock<Files> = LazyLock::new(|| {
        let script = "clang -target amdgcn-amd-amdhsa -nogpulib -mcpu=gfx906 -mcode-object-version=3 k.cl -o out/v3.co
            llvm-readelf -h --notes out/v3.co > out/v3.txt";
        let source = tree(&[("k.cl", b"kernel void clear(global int *x) { *x = 0; }")]);
        let mut made = made_by(&stack_named("trixie", "gfx1100"), "toolchain", script, source);
        made.extend(made_with_hip(SAMPLES));
        made
    });
    &MADE
}

fn with_samples() -> Workspace {
    let work = Workspace::new();
    samples().iter().for_each(|(name, bytes)| work.write(name, bytes));
    work
}

fn inspect(work: &Workspace, line: &str) -> Value {
    work.run(&format!("inspect {line} --json")).succeeds(&[]).json()
}

fn keys(value: &Value) -> Vec<&str> {
    value.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn code_objects_agree_with_llvm_readelf() {
    let work = with_samples();
    for version in 3..=6 {
        let answer = inspect(&work, &format!("v{version}.co"));
        let text = work.read(&format!("v{version}.txt"));
        let all = |key: &str| {
            let values = text
                .lines()
                .filter_map(|line| line.trim_start_matches([' ', '-']).strip_prefix(key));
            Vec::from_iter(values.map(|value| value.trim().trim_matches('\'')))
        };
        let (id, target) = answer["targets"].as_object().unwrap().iter().next().unwrap();
        let flags = all("Flags:")[0].split(',').next().unwrap().trim_start_matches("0x");
        let processor = context().catalog().targets().parse_one(id).unwrap();
        assert_eq!(
            u32::from_str_radix(flags, 16).unwrap() as u8,
            processor.processor().elf_machine
        );
        assert!(
            all("amdhsa.target:")
                .iter()
                .all(|target| *target == format!("amdgcn-amd-amdhsa--{id}"))
        );
        assert_eq!(
            target["code_object_versions"],
            json!([all("ABI Version:")[0].parse::<u8>().unwrap() + 2])
        );
        assert_eq!(target["code_object_versions"][0], version);
        let names =
            Vec::from_iter(all(".symbol:").iter().map(|symbol| symbol.trim_end_matches(".kd")));
        assert_eq!(
            BTreeSet::from_iter(keys(&target["kernels"])),
            BTreeSet::from_iter(names.clone())
        );
        for (ours, theirs) in [
            ("vgprs", ".vgpr_count:"),
            ("sgprs", ".sgpr_count:"),
            ("lds_bytes", ".group_segment_fixed_size:"),
            ("scratch_bytes", ".private_segment_fixed_size:"),
            ("wave_size", ".wavefront_size:"),
        ] {
            let found = names.iter().map(|name| target["kernels"][name][ours].to_string());
            assert_eq!(Vec::from_iter(found), all(theirs), "{ours}");
        }
    }
    work.run("inspect v5.co").succeeds(&["code object", "gfx90a:xnack-", "VGPRs", "reverse1"]);
}

#[test]
fn bundles_agree_with_clang_offload_bundler() {
    let work = with_samples();
    let text = work.read("plain.txt");
    let listed = text
        .lines()
        .filter_map(|line| line.split_once(' '))
        .filter(|(id, _)| !id.starts_with("host"));
    let theirs = BTreeMap::from_iter(listed.map(|(id, bytes)| (id.to_owned(), bytes.to_owned())));
    assert_eq!(theirs.len(), 2);
    for (name, compression) in [("plain", None), ("z1", Some(1)), ("z2", Some(2)), ("z3", Some(3))]
    {
        let answer = inspect(&work, &format!("{name}.bundle"));
        let ours = answer["targets"].as_object().unwrap().values();
        let ours = ours.map(|target| {
            (target["bundle_entries"][0].as_str().unwrap().to_owned(), target["bytes"].to_string())
        });
        assert_eq!(BTreeMap::from_iter(ours), theirs);
        assert_eq!(
            answer["compression"][0],
            json!(compression.map(|version| format!("zstd, version {version}")))
        );
    }
}

#[test]
fn every_padded_bundle_of_a_shared_library_and_every_member_of_an_archive_is_listed() {
    let work = with_samples();
    let library = inspect(&work, "three.so");
    assert_eq!(
        (&library["bundles"], keys(&library["targets"])),
        (&json!(3), vec!["gfx1100", "gfx90a:xnack-"])
    );
    assert_eq!(keys(&library["targets"]["gfx1100"]["kernels"]).len(), 6);
    assert_eq!(library["targets"]["gfx1100"]["kernels"]["reverse3"]["lds_bytes"], 768);

    let archive = inspect(&work, "all.a --target rx7900xtx");
    assert_eq!(keys(&archive["targets"]), ["gfx1100"]);
    let expected = ["reverse1", "reverse4", "reverse5", "scale1", "scale4", "scale5"];
    assert_eq!(keys(&archive["targets"]["gfx1100"]["kernels"]), expected);
    work.run("inspect /bin/sh").succeeds(&["no device code"]);
}

#[test]
fn bitcode_has_its_producer_and_its_functions() {
    let work = with_samples();
    let answer = inspect(&work, "k.bc");
    assert_eq!(keys(&answer["targets"]["gfx90a"]["kernels"]), ["reverse1", "scale1"]);
    let bitcode =
        stack().device_libs().unwrap().outputs.read(stack().engine().store(), "ocml.bc").unwrap();
    work.write("ocml.bc", &bitcode);
    let made =
        made_by(stack(), "toolchain", "llvm-dis a.bc -o out/a.ll", tree(&[("a.bc", &bitcode)]));
    let defined = String::from_utf8_lossy(&made["a.ll"]).matches("\ndefine ").count();
    let any = &inspect(&work, "ocml.bc")["targets"]["any"];
    assert_eq!(
        (&any["functions"], &any["bitcode"]),
        (&json!(defined), &json!(["LLVM21.1.8 for amdgcn-amd-amdhsa"]))
    );
}

#[test]
fn a_diff_shows_what_is_gained_and_lost() {
    let work = with_samples();
    let answer = inspect(&work, "three.so --diff two.so");
    assert_eq!(
        answer["changed"]["gfx1100"]["kernels"],
        json!({ "gained": [], "lost": ["reverse1", "scale1"] })
    );
    work.run("inspect v4.co --diff three.so").succeeds(&[
        "gains targets\n  gfx1100\n",
        "v4 -> v6",
        "gains kernels\n  reverse2",
    ]);
    work.run("inspect plain.bundle --diff v6.co").succeeds(&["loses targets\n  gfx1100\n"]);
    work.run("inspect z2.bundle --diff z3.bundle")
        .succeeds(&["version 2 -> zstd, version 3", "the same kernels"]);
}

#[test]
fn library_files_have_their_solutions_and_the_files_that_they_name() {
    let work = prefix("gfx1100", "");
    let entry = inspect(&work, &format!("{FOLDER}/TensileLibrary_lazy_gfx1100.dat"));
    assert_eq!(entry["files_named"], json!([shard("gfx1100")]));
    let table =
        &inspect(&work, &format!("{FOLDER}/{}.dat", shard("gfx1100")))["targets"]["gfx1100"];
    assert_eq!(
        (&table["solutions"], &table["problem_types"]),
        (&json!(1), &json!(["Cijk_Ailk_Bljk_ZB"]))
    );
    work.build("Cijk_Ailk_Bljk_DB", "--run none --out new").succeeds(&[]);
    let parts = [
        "gains problem types\n  Cijk_Ailk_Bljk_DB\n",
        "loses problem types\n  Cijk_Ailk_Bljk_ZB\n",
    ];
    work.run("inspect usr --diff new").succeeds(&parts);
}
