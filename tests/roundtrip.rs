//! The round-trip cases of `fixtures/roundtrip`.

fn main() {}
