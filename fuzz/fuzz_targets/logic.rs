#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    rocsmith_fuzz::logic(bytes);
});
