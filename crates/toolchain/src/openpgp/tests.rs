//! The keys and signatures are GnuPG's. `tests/data/openpgp/make` wrote them.

use super::*;

const TEXT: &str = "Suite: demo\n-a line that needs escaping\n\nend";

fn file(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/data/openpgp/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn keyring() -> Keyring {
    Keyring::parse("the keyring", &file("keyring.asc")).unwrap()
}

#[test]
fn good_signatures_pass_with_either_form_of_keyring() {
    let binary = armor::packet_bytes(&file("keyring.asc")).unwrap();
    for keyring in [keyring(), Keyring::parse("the keyring", &binary).unwrap()] {
        for name in ["rsa-subkey.asc", "ed25519.asc", "unknown-and-ed25519.asc"] {
            assert_eq!(keyring.verify_cleartext(&file(name)).as_deref(), Ok(TEXT), "{name}");
        }
        assert_eq!(keyring.verify(&format!("{TEXT}\n"), &file("detached.asc")), Ok(()));
        assert!(keyring.verify(TEXT, &file("detached.asc")).is_err());
    }
}

#[test]
fn a_signature_that_apt_would_refuse_is_refused() {
    for (name, fault) in [
        ("unknown.asc", "is not in the keyring"),
        ("expired.asc", "has expired"),
        ("expired-signature.asc", "made a signature that has expired"),
        ("revoked.asc", "is revoked"),
        ("sha1.asc", "a hash other than"),
        ("critical-notation.asc", "not understood"),
        ("keyring.asc", "not an OpenPGP signed message"),
    ] {
        let found = keyring().verify_cleartext(&file(name)).unwrap_err();
        assert!(found.contains(fault), "{name}: {found}");
    }
}

#[test]
fn text_outside_the_signed_part_is_never_returned() {
    let message = String::from_utf8(file("ed25519.asc")).unwrap();
    let verify = |message: String| keyring().verify_cleartext(message.as_bytes());
    assert!(verify(format!("Suite: other\n\n{message}")).is_err());
    assert!(verify(message.replace("end\n", "end\nSuite: other\n")).is_err());
    assert_eq!(verify(format!("{message}Suite: other\n")).as_deref(), Ok(TEXT));
    assert_eq!(verify(message.replacen('\n', "\nSuite: other\n", 1)).as_deref(), Ok(TEXT));
}

#[test]
fn no_damage_to_a_message_passes_with_another_text() {
    let keyring = keyring();
    for name in ["rsa-subkey.asc", "ed25519.asc"] {
        let message = file(name);
        for place in 0..message.len() {
            let mut flipped = message.clone();
            flipped[place] ^= 1;
            for damaged in [&flipped, &message[..place]] {
                if let Ok(text) = keyring.verify_cleartext(damaged) {
                    assert_eq!(text, TEXT, "{name} at {place}");
                }
            }
        }
    }
}

#[test]
fn a_file_that_is_no_keyring_is_bad_input() {
    let binary = armor::packet_bytes(&file("keyring.asc")).unwrap();
    for bytes in [&b""[..], b"text", &binary[..binary.len() - 1], &file("detached.asc")] {
        assert_eq!(Keyring::parse("a file", bytes).unwrap_err().exit_code(), 2);
    }
}
