//! Asks `llvm-objdump` what machine code means.

use rocsmith_diagnostic::Result;

/// The arguments for `llvm-objdump`, to be followed by the file.
pub const OBJDUMP_ARGS: [&str; 2] = ["--disassemble", "--disassemble-zeroes"];

pub(crate) const ELF_HEADER_BYTES: usize = 64;
const SECTION_HEADER_BYTES: u16 = 64;
const SECTION_NAMES: &[u8; 24] = b"\0.text\0.shstrtab\0\0\0\0\0\0\0\0";

/// The source of instruction text.
pub trait Disassembler: Send + Sync {
    /// What `llvm-objdump` prints for the ELF file `object`, given [`OBJDUMP_ARGS`].
    fn disassemble(&self, object: &[u8]) -> Result<String>;
}

/// An ELF file that has nothing but `code`, for the same processor as `code_object`.
pub(crate) fn object_with(code_object: &[u8], code: &[u8]) -> Vec<u8> {
    const RELOCATABLE: u16 = 1;
    const PROGRAM_BITS: u32 = 1;
    const STRING_TABLE: u32 = 3;
    const ALLOCATED_AND_EXECUTABLE: u64 = 6;
    let code_at = ELF_HEADER_BYTES + SECTION_NAMES.len();
    let sections_at = (code_at + code.len()).next_multiple_of(8);

    // The original's header says which processor it is for. It gets no segments, and three sections.
    let mut file = code_object[..ELF_HEADER_BYTES].to_vec();
    file[16..18].copy_from_slice(&RELOCATABLE.to_le_bytes());
    file[24..40].fill(0);
    file[40..48].copy_from_slice(&(sections_at as u64).to_le_bytes());
    let segments = 0;
    let sections = 3;
    let section_with_names = 2;
    let counts = [segments, SECTION_HEADER_BYTES, sections, section_with_names];
    file[56..64].copy_from_slice(counts.map(u16::to_le_bytes).as_flattened());
    file.extend(SECTION_NAMES);
    file.extend(code);
    file.resize(sections_at, 0);

    let sections = [
        (0_u32, 0, 0, 0, 0),
        (1, PROGRAM_BITS, ALLOCATED_AND_EXECUTABLE, code_at, code.len()),
        (7, STRING_TABLE, 0, ELF_HEADER_BYTES, SECTION_NAMES.len()),
    ];
    for (name, kind, flags, offset, size) in sections {
        file.extend([name, kind].map(u32::to_le_bytes).as_flattened());
        let rest = [flags, 0, offset as u64, size as u64, 0, 0, 0];
        file.extend(rest.map(u64::to_le_bytes).as_flattened());
    }
    file
}

/// The encoding and the text of each instruction in a disassembly.
pub(crate) fn instructions(disassembly: &str) -> impl Iterator<Item = (Vec<u8>, &str)> {
    disassembly.lines().filter_map(instruction)
}

/// Reads a line such as `s_endpgm // 000000001600: BFB00000`. Data, as in `.long 0`, is no
/// instruction.
fn instruction(line: &str) -> Option<(Vec<u8>, &str)> {
    let (text, comment) = line.strip_prefix('\t')?.split_once("// ")?;
    let (_address, words) = comment.split_once(':')?;
    let words = words.split_ascii_whitespace().map_while(|word| u32::from_str_radix(word, 16).ok());
    let encoding: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
    (!encoding.is_empty() && !text.starts_with('.')).then(|| (encoding, text.trim_ascii_end()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_data_and_branch_targets_are_no_part_of_an_instruction() {
        let disassembly = "0000000000000000 <.text>:\n\
            \ts_mov_b32 m0, 0x2200   // 000000000000: BEFC00FF 00002200\n\
            \t.long 0xffffffff       // 000000000008: FFFFFFFF\n\
            \ts_branch 3             // 00000000000C: BF820003 <.text+0x1c>\n";
        let expected = [
            (vec![0xff, 0, 0xfc, 0xbe, 0, 0x22, 0, 0], "s_mov_b32 m0, 0x2200"),
            (vec![3, 0, 0x82, 0xbf], "s_branch 3"),
        ];
        assert_eq!(Vec::from_iter(instructions(disassembly)), expected);
    }
}
