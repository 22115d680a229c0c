//! The entries of a profile, such as `- { rocblas_function: "rocblas_sgemm", M: 8, call_count: 3 }`.

use super::command::Command;

/// Each entry on `line` as the command that makes its call, and how often it was called.
pub(super) fn entries(line: &str) -> impl Iterator<Item = Result<(Command<'_>, u64), String>> {
    line.split("rocblas_function:").skip(1).map(entry)
}

/// `text` starts at the function's name.
fn entry(text: &str) -> Result<(Command<'_>, u64), String> {
    let (fields, _) =
        text.split_once('}').ok_or("this entry has no `}`; is the line cut short?")?;
    let mut fields = fields.split(',');
    let function = unquoted(fields.next().unwrap_or_default()).trim_start_matches("rocblas_");
    let mut words = match function.split_at_checked(1) {
        Some((precision @ ("h" | "s" | "d" | "c" | "z"), rest)) => {
            vec!["-r", precision, "-f", rest]
        }
        _ => vec!["-f", function],
    };
    let mut count = 1;
    for (name, value) in fields.filter_map(|field| field.split_once(':')) {
        let value = unquoted(value);
        match unquoted(name) {
            "call_count" => {
                count =
                    value.parse().map_err(|_| format!("`call_count: {value:.40}` is no count"))?;
            }
            "flags" => words.extend(["--flags", flags_number(value)]),
            name => words.extend(flag_for(name).into_iter().flat_map(|flag| [flag, value])),
        }
    }
    Ok((Command(words), count))
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

fn flag_for(field: &str) -> Option<&'static str> {
    Some(match field {
        "M" => "-m",
        "N" => "-n",
        "K" => "-k",
        "transA" => "--transposeA",
        "transB" => "--transposeB",
        "batch_count" => "--batch_count",
        "a_type" => "--a_type",
        "d_type" => "--d_type",
        "compute_type" => "--compute_type",
        _ => return None,
    })
}

/// A profile gives a single flag by its name. Only two of them choose other kernels.
fn flags_number(value: &str) -> &str {
    match value {
        "fp16_alt_impl" => "4",
        "fp16_alt_impl_rnz" | "fp16_alt_impl_round" => "16",
        _ if value.starts_with(|first: char| first.is_ascii_digit()) => value,
        _ => "0",
    }
}
