//! Waivers, the table of coverage, JSON and JUnit.

use rocsmith_formats::tensile::{LibraryFile, Predicate};
use serde_json::json;

use super::{FOLDER, finds, prefix, remove, says, shard, verify};
use crate::support::{ONE_KERNEL, Workspace, assert_has};

const WAIVER: &str = "format = 1\n\n[[waive]]\nid = \"missing-file\"\nfile = \"*_gfx1100.co\"\n\
    target = \"gfx11*\"\ncontains = \"is missing\"\nreason = \"It is in <another> package\"\n";

#[test]
fn a_waiver_accepts_only_what_it_matches() {
    let work = prefix("gfx1100", "");
    work.write("w.toml", WAIVER);
    verify(&work, "usr --waivers w.toml")
        .succeeds(&["a waiver of `missing-file` matches no finding"]);
    remove(&work, &(shard("gfx1100") + ".co"));
    for text in [WAIVER.to_owned(), format!("\u{feff}{}", WAIVER.replace('\n', "\r\n"))] {
        work.write("w.toml", text);
        verify(&work, "usr --waivers w.toml")
            .succeeds(&["passes, with 1 waived", "It is in <another> package"]);
    }
    let answer = verify(&work, "usr --waivers w.toml --json").succeeds(&[]).json();
    assert_eq!(answer["findings"][0]["waived"], "It is in <another> package");
    for (from, to) in [
        ("missing-file", "missing-kernel"),
        (".co", ".dat"),
        ("gfx11*", "gfx9*"),
        ("is missing", "is lost"),
    ] {
        work.write("w.toml", WAIVER.replace(from, to));
        finds(&work, "usr --waivers w.toml", "missing-file");
    }
}

#[test]
fn a_bad_file_of_waivers_is_refused_with_its_lines() {
    let work = Workspace::without_toolchain();
    work.write("w.toml", WAIVER.replace("missing-file", "missing-fil"));
    work.run("verify . --waivers w.toml").fails(2, &["w.toml:4", "`missing-file`"]);
    work.write("w.toml", WAIVER.replace("reason", "why"));
    work.run("verify . --waivers w.toml").fails(2, &["w.toml:8: unknown key `why`", "`reason`"]);
    work.write("w.toml", WAIVER.replace("format = 1", "format = 2"));
    work.run("verify . --waivers w.toml").fails(2, &["upgrade rocsmith"]);
    work.run("verify . --waivers none.toml").fails(2, &["cannot read the waivers none.toml"]);
}

#[test]
fn junit_tells_passed_from_failed_and_skipped() {
    let work = prefix("gfx1030,gfx1100", "");
    remove(&work, &(shard("gfx1100") + ".co"));
    verify(&work, "usr --junit out.xml").fails(1, &["[missing-file]"]);
    let xml = work.read("out.xml");
    let parts = [
        "tests=\"6\"",
        "failures=\"1\"",
        "name=\"missing-file\" classname=\"gfx1100\"",
        "remedy: ",
    ];
    assert_has(&xml, &parts);
    assert_eq!(xml.matches("<skipped").count(), 4, "{xml}");

    work.write("w.toml", WAIVER);
    let ran =
        verify(&work, "usr --junit - --waivers w.toml").succeeds(&["waived: It is in &lt;another"]);
    assert!(ran.stdout.starts_with("<?xml") && !ran.stdout.contains("<failure"));
    work.edit("w.toml", "It is", "It\\uFFFEis");
    verify(&work, "usr --junit - --waivers w.toml").succeeds(&["waived: It\u{fffd}is in"]);
    verify(&work, "usr --junit - --json").fails(2, &["both want stdout"]);
}

#[test]
fn the_table_tells_tuned_from_fallback_and_missing_in_either_layout() {
    const TUNED: &str = "Cijk_Ailk_Bljk_HHS_BH";
    for loading in ["lazy", "single-file"] {
        let work = prefix("gfx1100", &format!("--types {TUNED} --loading {loading}"));
        let line = format!("usr --types {TUNED},Cijk_Ailk_Bjlk_ZB");
        let answer =
            verify(&work, &format!("{line} --json")).fails(1, &["[unserved-problem]"]).json();
        assert_eq!(
            answer["libraries"][0]["gpus"][0]["coverage"],
            json!({ TUNED: "tuned", ONE_KERNEL: "fallback", "Cijk_Ailk_Bjlk_ZB": "missing" })
        );
        let table = verify(&work, &line).stdout;
        assert!(table.contains("HHS_BH\ngfx1100  1d 1x  measured\n"), "{table}");
    }
}

#[test]
fn a_wrong_result_is_a_finding_and_the_seed_chooses_the_sample() {
    const TUNED: &str = "Cijk_Ailk_Bljk_HHS_BH";
    const S_BARRIER: [u8; 4] = 0xbfbd_0000_u32.to_le_bytes();
    const S_NOP: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();
    let work = prefix("gfx1100", &format!("--types {TUNED}"));
    let ran = |seed: u32| {
        let answer = verify(&work, &format!("usr --run sim --sample 1 --seed {seed} --json"))
            .succeeds(&[])
            .json();
        answer["targets"][0]["verification"]["simulated"]["instructions"].as_u64().unwrap()
    };
    assert!((1..4).any(|seed| ran(seed) != ran(0)));

    for (name, bytes) in work.files(FOLDER).into_iter().filter(|(name, _)| name.ends_with(".dat")) {
        let mut file = LibraryFile::parse(&name, &bytes).unwrap();
        // With a stagger, rocBLAS passes one more word than these kernels expect.
        for solution in file.solutions.iter_mut().filter(|solution| solution.name.ends_with("32")) {
            solution.size_mapping.stagger_u = 32;
        }
        work.write(&format!("{FOLDER}/{name}"), file.to_bytes());
    }
    let code = format!("{FOLDER}/{}.co", shard("gfx1100"));
    let mut bytes = std::fs::read(work.path(&code)).unwrap();
    for word in bytes.as_chunks_mut().0.iter_mut().filter(|word| **word == S_BARRIER) {
        *word = S_NOP;
    }
    work.write(&code, bytes);
    verify(&work, "usr").succeeds(&[]);
    // A waiver for the first kernel that fails does not hide the others.
    let run = "usr --run sim --sample 2";
    says(&finds(&work, run, "failed-run"), &["wrong result", "_HPA_"]);
    work.write(
        "w.toml",
        "format = 1\n[[waive]]\nid = 'failed-run'\nfile = '*_HPA_*'\nreason = 'f16'",
    );
    let ran = verify(&work, &format!("{run} --waivers w.toml")).fails(1, &["Cijk_Ailk_Bljk_ZB"]);
    assert!(
        ran.stdout.contains("gfx1100: 1 fault") && ran.stdout.contains("waived     2 "),
        "{}",
        ran.stdout
    );
}

#[test]
fn a_kernel_that_cannot_be_tried_is_not_called_wrong() {
    let work = prefix("gfx1100", "");
    let name = shard("gfx1100") + ".dat";
    let mut file = LibraryFile::parse(&name, &work.files(FOLDER)[&name]).unwrap();
    let mut huge = file.solutions[0].clone();
    let value = [0, 1, 3].map(|index| Predicate::SizeMultiple { index, value: 4096 }).into();
    huge.index = 1;
    huge.problem_predicate = Predicate::And { value };
    file.solutions.insert(0, huge);
    work.write(&format!("{FOLDER}/{name}"), file.to_bytes());
    says(&finds(&work, "usr --run sim", "inconclusive-run"), &["too large", "may well work"]);
}

#[test]
fn a_run_on_a_gpu_that_the_simulator_lacks_is_no_pass() {
    /// Where an ELF header has the low byte of `e_flags`, which numbers the processor.
    const MACHINE: usize = 48;
    let work = prefix("gfx1100", "").with_data();
    work.edit("data/manifests/targets.toml", "elf-machine = 0x41", "elf-machine = 0xfe");
    for (name, mut bytes) in work.files(FOLDER) {
        if bytes.starts_with(b"\x7fELF") {
            bytes[MACHINE] = 0xfe;
            work.write(&format!("{FOLDER}/{name}"), bytes);
        }
    }
    verify(&work, "usr --data data").succeeds(&["gfx1100: sound"]);
    let run = "usr --data data --run sim";
    says(&finds(&work, run, "inconclusive-run"), &["does not model this GPU"]);
    work.write("w.toml", "format = 1\n[[waive]]\nid = 'inconclusive-run'\nreason = 'too new'");
    verify(&work, &format!("{run} --waivers w.toml")).succeeds(&["simulated  skipped"]);
}
