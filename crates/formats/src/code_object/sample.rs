//! Writes a small code object for the tests, from the ELF and AMDGPU specifications.

use rmpv::Value;

/// Addresses equal offsets in the file.
pub(super) const DESCRIPTOR: u64 = 0x100;
pub(super) const CODE: u64 = 0x200;
pub(super) const CODE_END: u64 = 0x600;
/// Where the first program header is: that of the segment with the descriptor.
pub(super) const FIRST_SEGMENT: usize = 64;

pub(super) const OBJECT: u8 = 1;
pub(super) const FUNCTION: u8 = 2;
/// A symbol with no type, that the file does not define.
pub(super) const UNDEFINED: u8 = 0;

/// A gfx1100 code object of version 5, with the kernel `add`.
pub(super) struct Sample {
    pub abi_version: u8,
    pub flags: u32,
    pub descriptor: [u32; 16],
    /// Name, kind, address and size. Equal names share their bytes.
    pub symbols: Vec<(String, u8, u64, u64)>,
    /// Address, symbol (from 1), kind and addend.
    pub relocations: Vec<(u64, u32, u32, i64)>,
    pub notes: Vec<Value>,
}

pub(super) fn map<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::Map(fields.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

/// The metadata of one kernel.
pub(super) fn note(symbol: &str) -> Value {
    let argument = |offset: u32, kind: &str| {
        map([(".offset", offset.into()), (".size", 8.into()), (".value_kind", kind.into())])
    };
    let kernel = map([
        (".symbol", symbol.into()),
        (".args", vec![argument(0, "global_buffer"), argument(8, "hidden_none")].into()),
        (".kernarg_segment_size", 16.into()),
        (".group_segment_fixed_size", 512.into()),
        (".private_segment_fixed_size", 4.into()),
        (".vgpr_count", 20.into()),
        (".sgpr_count", 18.into()),
        (".wavefront_size", 32.into()),
        (".max_flat_workgroup_size", 256.into()),
        (".language", "OpenCL C".into()),
    ]);
    map([
        ("amdhsa.target", "amdgcn-amd-amdhsa--gfx1100".into()),
        ("amdhsa.kernels", vec![kernel].into()),
    ])
}

/// Little-endian numbers, each with its width in bytes.
fn fields(fields: &[(u64, usize)]) -> Vec<u8> {
    fields.iter().flat_map(|&(value, width)| value.to_le_bytes().into_iter().take(width)).collect()
}

/// Appends `part` on an 8-byte boundary, and returns its offset and size.
fn append(file: &mut Vec<u8>, part: &[u8]) -> [u64; 2] {
    file.resize(file.len().next_multiple_of(8), 0);
    file.extend(part);
    [(file.len() - part.len()) as u64, part.len() as u64]
}

impl Sample {
    pub(super) fn new() -> Self {
        let mut descriptor = [0; 16];
        descriptor[..5].copy_from_slice(&[512, 4, 16, 0, (CODE - DESCRIPTOR) as u32]);
        descriptor[12..15].copy_from_slice(&[0x00af_0002, 0x0000_0984, 0x0408]);
        Self {
            abi_version: 3,
            flags: 0x41,
            descriptor,
            symbols: vec![
                ("add".into(), FUNCTION, CODE, 0x40),
                ("add.kd".into(), OBJECT, DESCRIPTOR, 64),
                ("elsewhere".into(), UNDEFINED, 0, 0),
            ],
            relocations: vec![(0x180, 2, 3, -8), (0x188, 3, 3, 0), (0x190, 0, 13, 0x200)],
            notes: vec![note("add.kd")],
        }
    }

    pub(super) fn bytes(&self) -> Vec<u8> {
        let mut file = vec![0; DESCRIPTOR as usize];
        file.extend(self.descriptor.iter().flat_map(|word| word.to_le_bytes()));
        file.resize(CODE_END as usize, 0);
        let notes = append(&mut file, &self.note_segment());
        let (symbols, names) = self.symbol_table();
        let symbols = append(&mut file, &symbols);
        let names = append(&mut file, &names);
        let relocations = self.relocations.iter().flat_map(|&(address, symbol, kind, addend)| {
            fields(&[(address, 8), (kind.into(), 4), (symbol.into(), 4), (addend as u64, 8)])
        });
        let relocations = append(&mut file, &Vec::from_iter(relocations));

        // Each is allocated. They are null, DYNSYM, STRTAB and RELA.
        let section = |kind, [offset, size]: [u64; 2], link, entry| {
            let place = [(0, 4), (kind, 4), (2, 8), (offset, 8), (offset, 8), (size, 8)];
            [fields(&place), fields(&[(link, 4), (0, 4), (8, 8), (entry, 8)])].concat()
        };
        let sections = [
            vec![0; 64],
            section(11, symbols, 2, 24),
            section(3, names, 0, 0),
            section(4, relocations, 1, 24),
        ];
        let [sections, _] = append(&mut file, &sections.concat());

        // Two are LOAD, and one is NOTE.
        let segment = |kind, flags, [start, size]: [u64; 2]| {
            let numbers = [start, start, start, size, size, 4].map(|number| (number, 8));
            [fields(&[(kind, 4), (flags, 4)]), fields(&numbers)].concat()
        };
        let head = [
            vec![0x7f, b'E', b'L', b'F', 2, 1, 1, 64, self.abi_version, 0, 0, 0, 0, 0, 0, 0],
            fields(&[(3, 2), (224, 2), (1, 4), (0, 8), (64, 8), (sections, 8)]),
            self.flags.to_le_bytes().into(),
            fields(&[64, 56, 3, 64, 4, 2].map(|number| (number, 2))),
            segment(1, 4, [0, CODE]),
            segment(1, 5, [CODE, CODE_END - CODE]),
            segment(4, 4, notes),
        ]
        .concat();
        file[..head.len()].copy_from_slice(&head);
        file
    }

    fn note_segment(&self) -> Vec<u8> {
        let mut segment = Vec::new();
        for note in &self.notes {
            let mut packed = Vec::new();
            rmpv::encode::write_value(&mut packed, note).unwrap();
            segment.extend(fields(&[(7, 4), (packed.len() as u64, 4), (32, 4)]));
            segment.extend(b"AMDGPU\0\0".iter().chain(&packed));
            segment.resize(segment.len().next_multiple_of(4), 0);
        }
        segment
    }

    fn symbol_table(&self) -> (Vec<u8>, Vec<u8>) {
        let mut table = vec![0; 24];
        let mut names = "\0".to_owned();
        for (name, kind, address, size) in &self.symbols {
            let start = names.find(&format!("\0{name}\0")).unwrap_or_else(|| {
                names += &format!("{name}\0");
                names.len() - name.len() - 2
            });
            let global = 0x10 | u64::from(*kind);
            let section = u64::from(*kind != UNDEFINED);
            table.extend(fields(&[(start as u64 + 1, 4), (global, 2), (section, 2)]));
            table.extend(fields(&[(*address, 8), (*size, 8)]));
        }
        (table, names.into())
    }
}
