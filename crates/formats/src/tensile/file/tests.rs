use std::io::Write;

use rmpv::Value;
use rocsmith_diagnostic::Result;

use super::*;
use crate::tensile::{
    DataType, Decision, Library, Predicate, ProblemType, Property, Row, ScalarValue, SizeMapping,
    Solution, TableRow,
};

/// Two solutions, of which the second splits K, and a row for each.
fn sample() -> LibraryFile {
    let solution = |index: u32| {
        let mut mapping = SizeMapping::new([8, 8, 1], [32, 16], [4, 2], 8);
        mapping.workspace_size_per_elem_c = 16 * index;
        let value = vec![
            Predicate::BetaValue { value: ScalarValue::MinusOne },
            Predicate::F32XdlMathOp { value: DataType::Float },
        ];
        let name = format!("it's: {index}");
        Solution::new(name, index, ProblemType::all()[0], Predicate::And { value }, mapping)
    };
    let table = [1e-7, 3e21].into_iter().zip(0..);
    let library = Library::Matching {
        properties: vec![Property::FreeSizeA { index: 0 }],
        table: table.map(|(speed, index)| TableRow { key: vec![index], index, speed }).collect(),
        distance: "Euclidean".into(),
    };
    let rows = vec![Row { predicate: Predicate::TruePred, library }];
    LibraryFile { solutions: vec![solution(0), solution(1)], library: Library::Problem { rows } }
}

fn read(bytes: &[u8], loader: Loader, format: Format) -> Result<LibraryFile> {
    let parsed = Parsed::read("file", format, bytes)?;
    parsed.require_release("file", loader)?;
    Ok(parsed.file)
}

#[test]
fn yaml_reads_back_however_it_was_saved() {
    let text = String::from_utf8(sample().write(Loader::V6_4, Format::Yaml)).unwrap();
    for text in [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        assert_eq!(read(text.as_bytes(), Loader::V6_4, Format::Yaml), Ok(sample()));
    }
    let cut = &text[..text.find("key: [").unwrap() + 6];
    let error = read(cut.as_bytes(), Loader::V6_4, Format::Yaml).unwrap_err().to_string();
    assert!(error.contains("file.yaml") && error.contains("line "), "{error}");
}

#[test]
fn the_old_release_has_its_own_form_and_reads_no_other() {
    for &format in Format::ALL {
        let old = sample().write(Loader::V5_5, format);
        let new = sample().write(Loader::V7_2, format);
        let solutions = read(&old, Loader::V5_5, format).unwrap().solutions;
        let beta = Predicate::BetaValue { value: ScalarValue::MinusOne };
        assert_eq!(solutions[0].problem_predicate.terms(), [&beta]);
        assert_eq!(solutions[1].problem_predicate.terms(), [&beta, &Predicate::WorkspaceCheck]);
        for (bytes, loader) in [(&old, Loader::V6_4), (&new, Loader::V5_5)] {
            let error = read(bytes, loader, format).unwrap_err();
            assert!(error.is_caused_by(rocsmith_diagnostic::Cause::OtherRocblasRelease), "{error}");
        }
    }
}

#[test]
fn a_solution_in_an_unknown_type_is_refused() {
    let text = String::from_utf8(sample().write(Loader::V7_2, Format::Yaml)).unwrap();
    let with = |kind: &str| text.replacen("aType: Float", &format!("aType: {kind}"), 1);
    let how = (Loader::V7_2, Format::Yaml);
    let error = read(with("Float4").as_bytes(), how.0, how.1).unwrap_err();
    assert!(error.to_string().contains("Float4"));
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn compressed_files_are_read() {
    let plain = sample().to_bytes();
    for bytes in [zlib(&plain), zstd::encode_all(&*plain, 3).unwrap()] {
        assert_eq!(read(&bytes, Loader::V6_4, Format::MessagePack), Ok(sample()));
    }
}

#[test]
fn what_is_past_a_limit_is_refused_by_name() {
    let plain = sample().to_bytes();
    let zeros = vec![0; 8 << 20];
    let under_a_key = |value: &[u8]| [b"\x81\xa1k", value].concat();
    for (bytes, why) in [
        (Vec::new(), "it is empty"),
        (plain[..plain.len() - 1].to_vec(), "cut off"),
        (under_a_key(b"\xdb\xff\xff\xff\xff"), "cut off"),
        (under_a_key(b"\xdd\xff\xff\xff\xff"), "limit of 64000000 values"),
        (under_a_key(&[0x91; 100_000]), "nested more than 96 deep"),
        (zlib(&plain)[..40].to_vec(), "does not decompress"),
        (zlib(&zeros), "more than its limit"),
        (zstd::encode_all(&*zeros, 3).unwrap(), "more than its limit"),
    ] {
        let error = read(&bytes, Loader::V6_4, Format::MessagePack).unwrap_err().to_string();
        assert!(error.contains("file.dat") && error.contains(why), "{why}: {error}");
    }
}

#[test]
fn a_forest_keeps_its_solutions_and_loses_its_nodes() {
    let with = |tree: Vec<Value>| {
        let decision = |index| Decision { tree: tree.clone(), value: Library::Single { index } };
        let trees = vec![decision(0), decision(1)];
        let null_value = sample().library.into();
        let library = Library::DecisionTree { features: Vec::new(), trees, null_value };
        LibraryFile { library, ..sample() }
    };
    let full = with(vec![Value::Map(vec![("tree".into(), vec![Value::from(1)].into())]); 20]);
    assert_eq!(read(&full.to_bytes(), Loader::V6_4, Format::MessagePack), Ok(with(Vec::new())));
    assert_eq!(LibraryFile::parse("file", &full.to_bytes()), Ok(full));
}
